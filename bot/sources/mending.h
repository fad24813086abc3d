// A mirror is only a copy. When a failure reads like damage, the mirrors are checked, and one that
// is damaged is set aside and fetched anew. A check reads every pack, so it is not made for a
// failure of any other sort.
#pragma once

#include <memory>

#include "bot/sources/source.h"

namespace perfsheriff {

// Wraps a source so that damaged mirrors are replaced. When an error message suggests damage, the
// mirrors are checked, and a damaged one is moved aside and fetched again. A check reads every
// pack, so other errors do not trigger one. The configuration must outlive the result.
std::unique_ptr<Source> with_mirror_repair(const Config& config, std::unique_ptr<Source> source);

}  // namespace perfsheriff
