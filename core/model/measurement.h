#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"

namespace perfsheriff {

enum class Better { Lower, Higher };
constexpr auto names_of(Better) { return names("lower", "higher"); }

enum class Status { Ok, Failed, Timeout, Skipped };
constexpr auto names_of(Status) { return names("ok", "failed", "timeout", "skipped"); }

// Named facts, such as a machine's fingerprint or a harness's context.
using Facts = std::map<std::string, std::string>;

// One metric of one benchmark, from one process.
struct Measurement {
  std::string name;
  std::string metric = "time";
  std::string unit = "s";  // Seconds, bytes and per second, never their multiples.
  Better better = Better::Lower;
  Status status = Status::Ok;
  std::optional<double> value;  // Finite, and present exactly when the status is Ok.
  std::vector<double> samples;
  std::string reason;    // Why the status is not Ok, or why samples were dropped.
  std::string selector;  // What the harness's own filter calls it, where that is not `name`.
};

// What one result file or one run's output holds.
struct Results {
  std::string format;
  std::string commit;  // The commit that it says it measured, if it does.
  Facts environment;
  std::vector<Measurement> measurements;
};

}  // namespace perfsheriff
