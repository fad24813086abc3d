// What a benchmark run produces: measurements, whatever their original format, and profiles. These
// structs are stored as JSON (core/model/json.cpp), so their field names are fixed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff {

// Which direction is an improvement. A series with an unrecognised unit is Unknown, and its changes
// get no verdict.
enum class Better { Lower, Higher, Unknown };
constexpr auto names_of(Better) { return names("lower", "higher", "unknown"); }

enum class Status { Ok, Failed, Timeout, Skipped };
constexpr auto names_of(Status) { return names("ok", "failed", "timeout", "skipped"); }

// Key-value metadata, such as a machine's fingerprint or a harness's context.
using Facts = std::map<std::string, std::string>;

// One metric of one benchmark, from one process.
struct Measurement {
  std::string name;  // The shortest form of the identity that is unique within these results.
  std::string metric = "time";
  std::string unit = "s";  // A base unit such as "s", "B" or "1/s", never a multiple such as "ms".
  Better better = Better::Lower;
  Status status = Status::Ok;
  std::optional<double> value;  // Finite, and present exactly when the status is Ok.
  std::vector<double> samples;
  std::string reason;    // Why the status is not Ok, or why samples were dropped.
  std::string selector;  // The name for the harness's own filter, if that differs from `name`.
  // The name with its file, package, target and parameters. Unlike `name`, it does not depend on
  // which other benchmarks ran. Empty if it equals `name`.
  std::string identity;
};

// The contents of one result file, or of one run's output.
struct Results {
  std::string format;
  std::string commit;  // The measured commit, if the file names one.
  Facts environment;
  std::vector<Measurement> measurements;
};

// What a profile entry stands for. A copy may also be a memset. GpuIdle is the time in which a GPU
// ran neither a kernel nor a copy. A Python function's time includes the native code that it calls,
// so Python entries are a second view of the time in the Host entries.
enum class Activity { Host, Python, Kernel, Copy, GpuIdle };
constexpr auto names_of(Activity) { return names("host", "python", "kernel", "copy", "gpu_idle"); }

// How a GPU kernel was launched. What the profiler does not give is unset or empty.
struct LaunchSettings {
  std::optional<std::int64_t> registers;     // For each thread.
  std::optional<std::int64_t> shared_bytes;  // For each block, static and dynamic together.
  std::vector<std::int64_t> grid;
  std::vector<std::int64_t> block;

  bool operator==(const LaunchSettings&) const = default;
};

// One function, or one operator on one set of input shapes.
struct ProfileEntry {
  std::string name;
  std::string shapes;                 // Empty where the profiler gives none.
  std::optional<std::int64_t> calls;  // Unset for a sampling profiler.
  double self_seconds = 0;
  Activity activity = Activity::Host;
  std::string binary;     // Relative to the checkout. Empty if unknown, or outside the build.
  std::string source;     // Likewise, the source file.
  LaunchSettings launch;  // Only the settings that all launches of the kernel share.
};

// One node of a call tree. A tree is a list in depth-first order, so a node's caller is the last
// node before it with a smaller depth.
struct CallNode {
  std::string name;
  int depth = 0;
  double seconds = 0;  // Including its callees.
};

// Where one run spent its time.
struct Profile {
  std::vector<ProfileEntry> entries;
  std::string failure;              // Why there are no entries.
  std::vector<CallNode> call_tree;  // Empty if the profiler gives no call stacks.
  std::vector<CallNode> python_call_tree;
  std::string remark;  // What the profile lacks, such as Python's functions without py-spy.
};

}  // namespace perfsheriff
