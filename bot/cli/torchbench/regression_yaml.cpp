#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "bot/cli/torchbench/signals.h"

namespace perfsheriff::torchbench {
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

}  // namespace perfsheriff::torchbench
