// TorchBench's own regression detection: its thresholds, the YAML file that reports a regression,
// and its score. The rules are reproduced exactly: one run is compared with one run against a fixed
// threshold, with none of perfsheriff's statistics.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/torchbench/results.h"
#include "bot/config/value.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/numbers.h"

namespace perfsheriff::cli::torchbench {

inline constexpr double kDefaultThreshold = 0.07;

// TorchBench's branches differ on torch-nightly: `main` watches every key at 7%, and `v3.0` only
// latencies, at 10%.
enum class Branch { Main, V3 };
constexpr auto names_of(Branch) { return names("main", "v3.0"); }

// Returns the branch whose rule the TorchBench checkout in the current directory has. Without a
// checkout, that is `main`.
Branch detect_branch();

struct MetricChange {
  RawValue control;
  RawValue treatment;
  // The relative change. Unset if the control is zero, or if either side is not a number.
  std::optional<double> delta;

  // "OLD -> NEW"
  std::string transition() const { return control.text + " -> " + treatment.text; }
};

// What differs between two runs: metrics that changed, and metrics that only one run has.
struct RunDifferences {
  std::vector<MetricChange> changes;
  RawValues control_only;
  RawValues treatment_only;

  bool empty() const { return changes.empty() && control_only.empty() && treatment_only.empty(); }
};

// Returns the threshold for bisecting a userbenchmark's metric. Nightly detection may use a larger
// one.
double bisection_threshold(std::string_view userbenchmark, std::string_view key);

// If set, `threshold` replaces the userbenchmark's own. Throws bad input if the two files are from
// different benchmarks.
RunDifferences find_differences(const MetricsFile& control, const MetricsFile& treatment,
                                Branch branch, std::optional<double> threshold);

// Returns the text of V3's regression file, or of V2's bisection configuration.
std::string regression_yaml(const MetricsFile& control, const MetricsFile& treatment,
                            const RunDifferences& differences, std::optional<double> threshold);

// Returns TorchBench's score: 1000 times the geometric mean of reference / measured, over the
// stable tests in V2's or V3's reference YAML. Throws bad input if the run lacks one of those
// tests.
double compute_score(const MetricsFile& run, const std::string& reference_file);

// These two read TorchBench's YAML files: score references and bisection configurations.
inline ConfigFile read_yaml_file(const std::string& path) {
  return {path, fs::absolute(path).parent_path(), parse_yaml(read_file(path), path)};
}

inline double positive_number(const ConfigValue& setting) {
  const std::optional<double> number = parse_number(setting.text());
  if (!number || *number <= 0) throw setting.error("this is no positive number");
  return *number;
}

}  // namespace perfsheriff::cli::torchbench
