// Pairs the GPU kernels of two builds whose names differ only in a serial number.
//
// Inductor numbers the kernels of a graph in order, so one more kernel renames all later ones. By
// name, each of those would have vanished and another appeared. Dropping the numbers is no answer:
// a model has many different kernels called "triton_poi_fused_add_N", and their sum would hide the
// one that changed. So the kernels that share a stem are paired one to one. First come those that
// their launches tell apart. The rest keep their order, and are aligned as the lines of a diff are.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/model/job_result.h"

namespace perfsheriff::analysis {

// Gives the kernels of `before` the names that they have in `after`. Returns the old name for each
// new one that differs.
std::map<std::string, std::string> match_kernels(std::span<Run> before, std::span<const Run> after);

}  // namespace perfsheriff::analysis
