#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff {

// Unknown is for a unit that is not recognised. A change in such a series gets no verdict.
enum class Better { Lower, Higher, Unknown };
constexpr auto names_of(Better) { return names("lower", "higher", "unknown"); }

enum class Status { Ok, Failed, Timeout, Skipped };
constexpr auto names_of(Status) { return names("ok", "failed", "timeout", "skipped"); }

// Named facts, such as a machine's fingerprint or a harness's context.
using Facts = std::map<std::string, std::string>;

// One metric of one benchmark, from one process.
struct Measurement {
  std::string name;  // The shortest form of the identity that tells it from the others here.
  std::string metric = "time";
  std::string unit = "s";  // Seconds, bytes and per second, never their multiples.
  Better better = Better::Lower;
  Status status = Status::Ok;
  std::optional<double> value;  // Finite, and present exactly when the status is Ok.
  std::vector<double> samples;
  std::string reason;    // Why the status is not Ok, or why samples were dropped.
  std::string selector;  // What the harness's own filter calls it, where that is not `name`.
  // The name with its file, package, target and parameters, where that is more than `name`. It is
  // the same whichever other benchmarks ran.
  std::string identity;
};

// What one result file or one run's output holds.
struct Results {
  std::string format;
  std::string commit;  // The commit that it says it measured, if it does.
  Facts environment;
  std::vector<Measurement> measurements;
};

}  // namespace perfsheriff
