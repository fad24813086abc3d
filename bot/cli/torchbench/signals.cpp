#include "bot/cli/torchbench/signals.h"

#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/formats/document.h"

namespace perfsheriff::torchbench {
namespace {

constexpr double kV3NightlyThreshold = 0.10;
constexpr double kOptimThreshold = 0.30;
constexpr double kOptimCompileThreshold = 2.0;

// Unset if the key is not watched.
std::optional<double> nightly_threshold(const MetricsFile& file, std::string_view key,
                                        Branch branch) {
  if (file.name != "torch-nightly") return threshold_of(file.name, key);
  if (key.find("torchrec_dlrm") != std::string_view::npos) return std::nullopt;
  if (branch == Branch::Main) return kUsualThreshold;
  if (key.find("latency") == std::string_view::npos) return std::nullopt;
  return kV3NightlyThreshold;
}

std::optional<Change> change_of(const Entry& control, const Entry& treatment, double threshold,
                                Version version) {
  Change change{control, treatment};
  if (!control.number || !treatment.number) {
    return control.text == treatment.text ? std::nullopt : std::optional(change);
  }
  if (*control.number == 0) return *treatment.number == 0 ? std::nullopt : std::optional(change);
  change.delta = (*treatment.number - *control.number) / *control.number;
  const double size = std::abs(*change.delta);
  const bool fires = size > threshold || (size == threshold && version == Version::V2);
  return fires ? std::optional(change) : std::nullopt;
}

std::map<std::string_view, const Entry*> by_key(const Entries& entries) {
  std::map<std::string_view, const Entry*> index;
  for (const Entry& entry : entries) index[entry.key] = &entry;
  return index;
}

}  // namespace

Branch branch_of_checkout() {
  const fs::path detector = "userbenchmark/torch-nightly/regression_detector.py";
  const bool is_v3 = fs::is_regular_file(detector) &&
                     read_file(detector).find("THRESHOLD = 0.1") != std::string::npos;
  return is_v3 ? Branch::V3 : Branch::Main;
}

double threshold_of(std::string_view userbenchmark, std::string_view key) {
  if (userbenchmark != "optim") return kUsualThreshold;
  return key.find("compile_time") != std::string_view::npos ? kOptimCompileThreshold
                                                            : kOptimThreshold;
}

Signals find_signals(const MetricsFile& control, const MetricsFile& treatment, Branch branch,
                     std::optional<double> threshold) {
  if (control.version != treatment.version || control.name != treatment.name) {
    const auto kind = [](const MetricsFile& file) {
      return file.version == Version::V2 ? "pytest-benchmark" : quote(file.name);
    };
    throw bad_input_at({treatment.path},
                       fmt::format("these are results of {}, and those in {} of {}",
                                   kind(treatment), control.path, kind(control)),
                       "Give two runs of one benchmark");
  }
  const auto old_ones = by_key(control.metrics);
  const auto new_ones = by_key(treatment.metrics);
  Signals signals;
  for (const Entry& old_one : control.metrics) {
    const auto new_one = new_ones.find(old_one.key);
    if (new_one == new_ones.end()) {
      signals.control_only.push_back(old_one);
    } else if (const std::optional<double> own = nightly_threshold(control, old_one.key, branch)) {
      auto change = change_of(old_one, *new_one->second, threshold.value_or(*own), control.version);
      if (change) signals.changes.push_back(std::move(*change));
    }
  }
  for (const Entry& new_one : treatment.metrics) {
    if (!old_ones.contains(new_one.key)) signals.treatment_only.push_back(new_one);
  }
  // V2 passes over tests that only one run has.
  if (control.version == Version::V2) return {std::move(signals.changes)};
  return signals;
}

}  // namespace perfsheriff::torchbench
