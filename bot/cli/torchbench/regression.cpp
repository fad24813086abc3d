#include "bot/cli/torchbench/regression.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/formats/document.h"

namespace perfsheriff::cli::torchbench {
namespace {

constexpr double kV3NightlyThreshold = 0.10;
constexpr double kOptimThreshold = 0.30;
constexpr double kOptimCompileThreshold = 2.0;

// Returns nothing if nightly detection ignores the key.
std::optional<double> nightly_threshold(const MetricsFile& file, std::string_view key,
                                        Branch branch) {
  if (file.name != "torch-nightly") return bisection_threshold(file.name, key);
  if (key.find("torchrec_dlrm") != std::string_view::npos) return std::nullopt;
  if (branch == Branch::Main) return kDefaultThreshold;
  if (key.find("latency") == std::string_view::npos) return std::nullopt;
  return kV3NightlyThreshold;
}

std::optional<MetricChange> find_change(const RawValue& control, const RawValue& treatment,
                                        double threshold, Version version) {
  MetricChange change{control, treatment};
  if (!control.number || !treatment.number) {
    return control.text == treatment.text ? std::nullopt : std::optional(change);
  }
  if (*control.number == 0) return *treatment.number == 0 ? std::nullopt : std::optional(change);
  change.delta = (*treatment.number - *control.number) / *control.number;
  const double size = std::abs(*change.delta);
  const bool exceeds = size > threshold || (size == threshold && version == Version::V2);
  return exceeds ? std::optional(change) : std::nullopt;
}

std::map<std::string_view, const RawValue*> by_key(const RawValues& entries) {
  std::map<std::string_view, const RawValue*> index;
  for (const RawValue& entry : entries) index[entry.key] = &entry;
  return index;
}

}  // namespace

Branch detect_branch() {
  const fs::path detector = "userbenchmark/torch-nightly/regression_detector.py";
  const bool is_v3 = fs::is_regular_file(detector) &&
                     read_file(detector).find("THRESHOLD = 0.1") != std::string::npos;
  return is_v3 ? Branch::V3 : Branch::Main;
}

double bisection_threshold(std::string_view userbenchmark, std::string_view key) {
  if (userbenchmark != "optim") return kDefaultThreshold;
  return key.find("compile_time") != std::string_view::npos ? kOptimCompileThreshold
                                                            : kOptimThreshold;
}

RunDifferences find_differences(const MetricsFile& control, const MetricsFile& treatment,
                                Branch branch, std::optional<double> threshold) {
  if (control.version != treatment.version || control.name != treatment.name) {
    const auto kind = [](const MetricsFile& file) {
      return file.version == Version::V2 ? "pytest-benchmark" : formats::quote(file.name);
    };
    throw bad_input_at({treatment.path},
                       fmt::format("these are results of {}, and those in {} of {}",
                                   kind(treatment), control.path, kind(control)),
                       "Give two runs of one benchmark");
  }
  const auto control_index = by_key(control.metrics);
  const auto treatment_index = by_key(treatment.metrics);
  RunDifferences differences;
  for (const RawValue& before : control.metrics) {
    const auto after = treatment_index.find(before.key);
    if (after == treatment_index.end()) {
      differences.control_only.push_back(before);
    } else if (const std::optional<double> own = nightly_threshold(control, before.key, branch)) {
      auto change = find_change(before, *after->second, threshold.value_or(*own), control.version);
      if (change) differences.changes.push_back(std::move(*change));
    }
  }
  for (const RawValue& after : treatment.metrics) {
    if (!control_index.contains(after.key)) differences.treatment_only.push_back(after);
  }
  // V2 ignores tests that only one run has.
  if (control.version == Version::V2) return {std::move(differences.changes)};
  return differences;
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

// Writes YAML for PyYAML to read. Text is always quoted, because otherwise a SHA such as 1234e56
// would be read as a number, and the word True as a boolean.
class YamlWriter {
 public:
  YamlWriter() { out_ << YAML::BeginMap; }

  void text(const std::string& key, const std::string& value) {
    name(key) << YAML::DoubleQuoted << value;
  }
  void number(const std::string& key, double value) { name(key) << yaml_number(value); }
  void null(const std::string& key) { name(key) << YAML::LowerNull << YAML::Null; }
  void value(const std::string& key, const RawValue& entry) {
    entry.number ? number(key, *entry.number) : text(key, entry.text);
  }
  void list(const std::string& key, const std::vector<MetricChange>& changes) {
    name(key) << YAML::BeginSeq;
    for (const MetricChange& change : changes) out_ << YAML::DoubleQuoted << change.control.key;
    out_ << YAML::EndSeq;
  }
  void open(const std::string& key, bool empty = false) {
    name(key) << (empty ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  }
  void close() { out_ << YAML::EndMap; }
  void entries(const std::string& key, const RawValues& entries) {
    open(key, entries.empty());
    for (const RawValue& entry : entries) value(entry.key, entry);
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

RawValues environment_with_commit(const MetricsFile& file) {
  RawValues entries = file.environment;
  std::erase_if(entries, [](const RawValue& entry) { return entry.key == "git_commit_hash"; });
  entries.push_back({"git_commit_hash", file.commit});
  return entries;
}

std::string v3_yaml(const MetricsFile& control, const MetricsFile& treatment,
                    const RunDifferences& differences) {
  YamlWriter out;
  out.text("name", control.name);
  out.entries("control_env", environment_with_commit(control));
  out.entries("treatment_env", environment_with_commit(treatment));
  out.open("details", differences.changes.empty());
  for (const MetricChange& change : differences.changes) {
    out.open(change.control.key);
    out.value("control", change.control);
    out.value("treatment", change.treatment);
    out.value("delta", {.text = change.transition(), .number = change.delta});
    out.close();
  }
  out.close();
  out.entries("control_only_metrics", differences.control_only);
  out.entries("treatment_only_metrics", differences.treatment_only);
  out.text("bisection", "pytorch");
  out.text("bisection_mode", "bisect");
  out.null("bisection_config_file_path");
  return out.finish();
}

std::string v2_yaml(const MetricsFile& control, const MetricsFile& treatment,
                    const RunDifferences& differences, double threshold) {
  YamlWriter out;
  out.text("start", control.commit);
  out.text("end", treatment.commit);
  out.number("threshold", std::round(threshold * 1e8) / 1e6);
  out.text("direction", "both");
  out.number("timeout", kV2TimeoutMinutes);
  out.list("tests", differences.changes);
  out.text("start_version", control.pytorch_version);
  out.text("end_version", treatment.pytorch_version);
  out.text("start_git_version", control.commit);
  out.text("end_git_version", treatment.commit);
  out.open("details");
  for (const MetricChange& change : differences.changes) {
    change.delta ? out.number(change.control.key, 100 * *change.delta)
                 : out.text(change.control.key, change.transition());
  }
  out.close();
  return out.finish();
}

}  // namespace

std::string regression_yaml(const MetricsFile& control, const MetricsFile& treatment,
                            const RunDifferences& differences, std::optional<double> threshold) {
  if (control.version == Version::V3) return v3_yaml(control, treatment, differences);
  return v2_yaml(control, treatment, differences, threshold.value_or(kDefaultThreshold));
}

namespace {

struct ScoreReference {
  double target = 1000;
  // A test within this fraction of its reference counts as unchanged.
  double noise = kDefaultThreshold;
  std::map<std::string, double> stable_tests;
};

ScoreReference v2_reference(const ConfigValue& root) {
  ScoreReference reference;
  if (const auto target = root.find("target")) reference.target = positive_number(*target);
  if (const auto noise = root.find("stable_threshold")) reference.noise = positive_number(*noise);
  for (const ConfigValue& test :
       root.require("tests", "{NAME: {norm: 0.5, stable: true}}").entries()) {
    if (!test.require("stable", "true").flag()) continue;
    reference.stable_tests[test.key()] = positive_number(test.require("norm", "0.5"));
  }
  return reference;
}

ScoreReference v3_reference(const ConfigValue& root) {
  ScoreReference reference;
  const ConfigValue metadata = root.require("metadata", "{devices: [cuda]}");
  for (const std::string& device : metadata.require("devices", "[cuda]").lines()) {
    for (const ConfigValue& test : root.require(device, "[]").items()) {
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

double compute_score(const MetricsFile& run, const std::string& reference_file) {
  const ConfigFile file = read_yaml_file(reference_file);
  const ConfigValue root(file);
  const ScoreReference reference =
      run.version == Version::V2 ? v2_reference(root) : v3_reference(root);
  if (reference.stable_tests.empty()) throw root.error("no test is marked stable");
  double log_sum = 0;
  for (const auto& [test, norm] : reference.stable_tests) {
    const auto found = run.scored.find(test);
    if (found == run.scored.end() || !(found->second > 0)) {
      throw bad_input_at({run.path},
                         fmt::format("the stable test {} has no time", formats::quote(test)),
                         "A score needs every stable test of " + reference_file);
    }
    const double measured = found->second;
    const double deviation =
        std::abs(measured - norm) / (run.version == Version::V2 ? norm : measured);
    if (deviation > reference.noise) log_sum += std::log(norm / measured);
  }
  return reference.target * std::exp(log_sum / static_cast<double>(reference.stable_tests.size()));
}

}  // namespace perfsheriff::cli::torchbench
