// A mirror is only a copy. When a failure reads like damage, the mirrors are checked, and one that
// is damaged is set aside and fetched anew. A check reads every pack, so it is not made for a
// failure of any other sort.
#pragma once

#include <memory>

#include "bot/sources/source.h"

namespace perfsheriff {

// The configuration must outlive it.
std::unique_ptr<Source> with_mended_mirrors(const Config& config, std::unique_ptr<Source> source);

}  // namespace perfsheriff
