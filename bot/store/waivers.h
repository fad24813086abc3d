// Waivers that were given on a pull request, before it had a case.
#pragma once

#include <cstdint>
#include <optional>

#include "bot/domain/case.h"
#include "bot/store/store.h"

namespace perfsheriff::waivers {

void set(Store& store, std::int64_t pull_request, const Waiver& waiver);
std::optional<Waiver> find(Store& store, std::int64_t pull_request);

}  // namespace perfsheriff::waivers
