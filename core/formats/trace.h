// A trace in Chrome's format, as PyTorch's profiler (Kineto) writes it, read as a profile.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/profile.h"

namespace perfsheriff {

// An entry for each name and set of input shapes. At each instant a thread's time goes to its
// innermost event, so the self times add up. The bytes may be gzipped. Throws bad input.
std::vector<ProfileEntry> read_trace(std::string bytes, std::string_view origin);

// Of an event's category, in lower case.
bool runs_on_gpu(std::string_view category);

}  // namespace perfsheriff
