#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/cli/torchbench/results.h"
#include "bot/config/setting.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/quantity.h"

namespace perfsheriff::torchbench {

inline constexpr double kUsualThreshold = 0.07;

// TorchBench's branches differ on torch-nightly: `main` watches every key at 7%, and `v3.0` only
// latencies, at 10%.
enum class Branch { Main, V3 };
constexpr auto names_of(Branch) { return names("main", "v3.0"); }

// Whose rule the TorchBench checkout in the current folder has. With no checkout, `main`.
Branch branch_of_checkout();

struct Change {
  Entry control;
  Entry treatment;
  std::optional<double> delta;  // A fraction. Unset from zero, or if either side is a word.

  // "OLD -> NEW"
  std::string transition() const { return control.text + " -> " + treatment.text; }
};

struct Signals {
  std::vector<Change> changes;
  Entries control_only;
  Entries treatment_only;

  bool empty() const { return changes.empty() && control_only.empty() && treatment_only.empty(); }
};

// That of a userbenchmark's key in a bisection. Its nightly detection may be coarser.
double threshold_of(std::string_view userbenchmark, std::string_view key);

// `threshold` replaces the userbenchmark's own. Throws bad input if the files are not of one kind.
Signals find_signals(const MetricsFile& control, const MetricsFile& treatment, Branch branch,
                     std::optional<double> threshold);

// V3's regression file, or V2's bisection configuration.
std::string regression_yaml(const MetricsFile& control, const MetricsFile& treatment,
                            const Signals& signals, std::optional<double> threshold);

// 1000 times the geometric mean of reference / measured, over the stable tests of V2's or V3's
// reference YAML. Throws bad input if the run lacks one of them.
double score_of(const MetricsFile& run, const std::string& reference_file);

inline ConfigFile read_yaml_file(const std::string& path) {
  return {path, fs::absolute(path).parent_path(), parse_yaml(read_file(path), path)};
}

inline double positive_number(const Setting& setting) {
  const std::optional<double> number = parse_number(setting.text());
  if (!number || *number <= 0) throw setting.fault("this is no positive number");
  return *number;
}

}  // namespace perfsheriff::torchbench
