// Reads a trace in Chrome's trace event format, as PyTorch's profiler (Kineto) writes it, into a
// profile. readers/pytorch.cpp reads the same format as benchmark results.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff::formats {

// Returns an entry for each name and set of input shapes. A thread's time is attributed to its
// innermost open event, so the self times add up. The bytes may be gzipped. Throws bad input.
// An SQLite file is read as an export of Nsight Systems (nsys_export.h).
std::vector<ProfileEntry> read_trace(std::string bytes, std::string_view origin);

// Whether events of this lower-case category run on the GPU.
bool runs_on_gpu(std::string_view category);

}  // namespace perfsheriff::formats
