// Reads what the sampling profilers print: `perf report`, `perf script` and py-spy. A function gets
// the same name in every build, and in both of perf's outputs. Lines that cannot be read are
// skipped, since these programs also print warnings.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/measurement.h"
#include "core/model/profile.h"

namespace perfsheriff::formats {

// The name that the perf event with call stacks must have. The other event gives the self times.
inline constexpr std::string_view kStackEvent = "stacks";

// Removes the suffix that a compiler adds to distinguish copies of a function, as in "f.isra.0",
// "f() [clone .cold]" and "f::h0123…".
std::string_view without_compiler_suffix(std::string_view symbol);

struct PerfReport {
  std::vector<ProfileEntry> entries;
  double interpreter_seconds = 0;  // In the main loop of CPython.
  double python_seconds = 0;       // In the programs that ran that loop.
};

// Reads `perf report --fields=period,comm,dso,symbol`, separated by tabs. Leaves out the stack
// event, and py-spy's own samples.
PerfReport read_perf_report(std::string_view report);

// Where a function's machine code is.
struct CodePlace {
  std::string binary;        // An absolute path.
  std::uint64_t offset = 0;  // Of one of its instructions, in that file.
};

struct PerfStacks {
  CallTreeBuilder calls;
  std::map<std::string, CodePlace> places;  // By function name.
};

// Reads the stack event's samples from `perf script --fields=comm,period,event,ip,sym,dso`.
// A stack starts at the program's own outermost function, such as `main`.
PerfStacks read_perf_script(std::string_view script);

struct PythonStacks {
  CallTreeBuilder calls;
  std::vector<ProfileEntry> entries;  // One for each function, including those that only call.
};

// Reads `py-spy record --format=raw --full-filenames`. `source_of` returns a file's path within the
// checkout, or an empty string. Leaves out py-spy's own child, which only starts the command.
PythonStacks read_py_spy(std::string_view folded, double seconds_per_sample,
                         const std::function<std::string(std::string_view file)>& source_of);

}  // namespace perfsheriff::formats
