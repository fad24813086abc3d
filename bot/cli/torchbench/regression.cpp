#include "bot/cli/torchbench/regression.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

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

namespace {

constexpr int kV2TimeoutMinutes = 120;

// PyYAML reads 1e-05 as text, and 1.0e-05 as a number.
std::string yaml_number(double value) {
  std::string text = fmt::format("{}", value);
  const std::size_t exponent = text.find('e');
  if (exponent != std::string::npos && text.find('.') == std::string::npos) {
    text.insert(exponent, ".0");
  }
  return text;
}

// Text is always quoted, or a SHA such as 1234e56 and the word True would change their type.
class Writer {
 public:
  Writer() { out_ << YAML::BeginMap; }

  void text(const std::string& key, const std::string& value) {
    name(key) << YAML::DoubleQuoted << value;
  }
  void number(const std::string& key, double value) { name(key) << yaml_number(value); }
  void null(const std::string& key) { name(key) << YAML::LowerNull << YAML::Null; }
  void value(const std::string& key, const Entry& entry) {
    entry.number ? number(key, *entry.number) : text(key, entry.text);
  }
  void list(const std::string& key, const std::vector<Change>& changes) {
    name(key) << YAML::BeginSeq;
    for (const Change& change : changes) out_ << YAML::DoubleQuoted << change.control.key;
    out_ << YAML::EndSeq;
  }
  void open(const std::string& key, bool empty = false) {
    name(key) << (empty ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  }
  void close() { out_ << YAML::EndMap; }
  void entries(const std::string& key, const Entries& entries) {
    open(key, entries.empty());
    for (const Entry& entry : entries) value(entry.key, entry);
    close();
  }

  std::string finish() {
    close();
    return std::string(out_.c_str()) + "\n";
  }

 private:
  YAML::Emitter& name(const std::string& key) {
    const bool is_word = key.size() > 2 && key != "true" && key != "false" && key != "null" &&
                         key != "yes" && key != "off" &&
                         key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
    out_ << YAML::Key;
    if (!is_word) out_ << YAML::DoubleQuoted;
    return out_ << key << YAML::Value;
  }

  YAML::Emitter out_;
};

Entries environment_of(const MetricsFile& file) {
  Entries entries = file.environment;
  std::erase_if(entries, [](const Entry& entry) { return entry.key == "git_commit_hash"; });
  entries.push_back({"git_commit_hash", file.commit});
  return entries;
}

std::string v3_yaml(const MetricsFile& control, const MetricsFile& treatment,
                    const Signals& signals) {
  Writer out;
  out.text("name", control.name);
  out.entries("control_env", environment_of(control));
  out.entries("treatment_env", environment_of(treatment));
  out.open("details", signals.changes.empty());
  for (const Change& change : signals.changes) {
    out.open(change.control.key);
    out.value("control", change.control);
    out.value("treatment", change.treatment);
    out.value("delta", {.text = change.transition(), .number = change.delta});
    out.close();
  }
  out.close();
  out.entries("control_only_metrics", signals.control_only);
  out.entries("treatment_only_metrics", signals.treatment_only);
  out.text("bisection", "pytorch");
  out.text("bisection_mode", "bisect");
  out.null("bisection_config_file_path");
  return out.finish();
}

std::string v2_yaml(const MetricsFile& control, const MetricsFile& treatment,
                    const Signals& signals, double threshold) {
  Writer out;
  out.text("start", control.commit);
  out.text("end", treatment.commit);
  out.number("threshold", std::round(threshold * 1e8) / 1e6);
  out.text("direction", "both");
  out.number("timeout", kV2TimeoutMinutes);
  out.list("tests", signals.changes);
  out.text("start_version", control.pytorch_version);
  out.text("end_version", treatment.pytorch_version);
  out.text("start_git_version", control.commit);
  out.text("end_git_version", treatment.commit);
  out.open("details");
  for (const Change& change : signals.changes) {
    change.delta ? out.number(change.control.key, 100 * *change.delta)
                 : out.text(change.control.key, change.transition());
  }
  out.close();
  return out.finish();
}

}  // namespace

std::string regression_yaml(const MetricsFile& control, const MetricsFile& treatment,
                            const Signals& signals, std::optional<double> threshold) {
  if (control.version == Version::V3) return v3_yaml(control, treatment, signals);
  return v2_yaml(control, treatment, signals, threshold.value_or(kUsualThreshold));
}

namespace {

struct Reference {
  double target = 1000;
  double noise = kUsualThreshold;  // A test that is this near counts as unchanged.
  std::map<std::string, double> stable_tests;
};

Reference v2_reference(const Setting& root) {
  Reference reference;
  if (const auto target = root.find("target")) reference.target = positive_number(*target);
  if (const auto noise = root.find("stable_threshold")) reference.noise = positive_number(*noise);
  for (const Setting& test : root.require("tests", "{NAME: {norm: 0.5, stable: true}}").entries()) {
    if (!test.require("stable", "true").flag()) continue;
    reference.stable_tests[test.key()] = positive_number(test.require("norm", "0.5"));
  }
  return reference;
}

Reference v3_reference(const Setting& root) {
  Reference reference;
  const Setting metadata = root.require("metadata", "{devices: [cuda]}");
  for (const std::string& device : metadata.require("devices", "[cuda]").lines()) {
    for (const Setting& test : root.require(device, "[]").items()) {
      if (!test.require("stable", "true").flag()) continue;
      const std::string key =
          fmt::format("test_{}[{}-{}-eager]_latency", test.require("test", "eval").text(),
                      test.require("model", "resnet50").text(), device);
      reference.stable_tests[key] = positive_number(test.require("median_latency", "12.5"));
    }
  }
  return reference;
}

}  // namespace

double score_of(const MetricsFile& run, const std::string& reference_file) {
  const ConfigFile file = read_yaml_file(reference_file);
  const Setting root(file);
  const Reference reference = run.version == Version::V2 ? v2_reference(root) : v3_reference(root);
  if (reference.stable_tests.empty()) throw root.fault("no test is marked stable");
  double logs = 0;
  for (const auto& [test, norm] : reference.stable_tests) {
    const auto found = run.scored.find(test);
    if (found == run.scored.end() || !(found->second > 0)) {
      throw bad_input_at({run.path}, fmt::format("the stable test {} has no time", quote(test)),
                         "A score needs every stable test of " + reference_file);
    }
    const double measured = found->second;
    const double gap = std::abs(measured - norm) / (run.version == Version::V2 ? norm : measured);
    if (gap > reference.noise) logs += std::log(norm / measured);
  }
  return reference.target * std::exp(logs / static_cast<double>(reference.stable_tests.size()));
}

}  // namespace perfsheriff::torchbench
