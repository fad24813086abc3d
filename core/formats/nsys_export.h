// Reads the SQLite export of Nsight Systems (`nsys profile --export=sqlite`) into a profile of the
// GPU: its kernels, its copies and its idle time.
//
// A GPU is idle between its first and last activity whenever no kernel and no copy runs on it. The
// `shapes` of an idle entry name what it waited for: the CUDA call that the host was in, such as
// cudaMalloc, or else the kernel or copy that came next. Short gaps are all "next launch".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"
#include "core/model/measurement.h"

namespace perfsheriff::formats {

bool is_sqlite_file(std::string_view bytes);

// A kernel's `binary` is its process's program, as the command named it. Throws bad input, also
// if SQLite takes longer than `time_limit` over the file.
std::vector<ProfileEntry> read_nsys_export(std::string bytes, std::string_view origin,
                                           Duration time_limit = 5min);

}  // namespace perfsheriff::formats
