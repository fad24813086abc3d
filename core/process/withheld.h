#pragma once

#include <string_view>

namespace perfsheriff {

// Whether builds and benchmarks get this variable only from `env`, and never from the caller.
bool is_withheld(std::string_view variable);

}  // namespace perfsheriff
