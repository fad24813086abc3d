#include "bot/cli/torchbench/bisect_config.h"

#include <algorithm>
#include <cmath>

#include "bot/cli/torchbench/project.h"
#include "bot/cli/torchbench/yaml_file.h"

namespace perfsheriff::torchbench {
namespace {

// PyYAML writes None for what is unset.
std::optional<Setting> find_value(const Setting& map, std::string_view key) {
  std::optional<Setting> value = map.find(key);
  return value && value->items().empty() ? std::nullopt : value;
}

std::string text_of(const Setting& map, std::string_view key) {
  const std::optional<Setting> value = find_value(map, key);
  return value ? value->text_or_empty() : "";
}

std::string commit_of(const Setting& environment) {
  const std::optional<Setting> hash = find_value(environment, "git_commit_hash");
  return (hash ? *hash : environment.require("pytorch_git_version", "SHA")).line();
}

void read_v2(const Setting& root, BisectConfig& config) {
  config.version = Version::V2;
  config.start = root.require("start", "SHA").line();
  config.end = root.require("end", "SHA").line();
  config.start_version = text_of(root, "start_version");
  config.end_version = text_of(root, "end_version");
  config.threshold_percent = positive_number(root.require("threshold", "7"));
  constexpr auto kDirections = names_of(Direction{});
  config.direction = parse_name<Direction>(
      root.require("direction", "both").one_of({kDirections.begin(), kDirections.end()}));
  config.timeout_minutes = positive_number(root.require("timeout", "120"));
  if (const auto tests = root.find("tests")) config.tests = tests->lines();
}

void read_v3(const Setting& root, BisectConfig& config) {
  config.userbenchmark = root.require("name", "torch-nightly").word();
  const Setting control = root.require("control_env", "{git_commit_hash: SHA}");
  const Setting treatment = root.require("treatment_env", "{git_commit_hash: SHA}");
  config.start = commit_of(control);
  config.end = commit_of(treatment);
  config.start_version = text_of(control, "pytorch_version");
  config.end_version = text_of(treatment, "pytorch_version");
  if (const auto target = find_value(root, "bisection"))
    config.target = target->one_of(repository_names());
  if (const auto mode = find_value(root, "bisection_mode"); mode && mode->text() != "bisect") {
    throw mode->fault(fmt::format("the mode '{}' is not supported", mode->line()),
                      "Write 'bisect', or compare two commits with `perfsheriff compare`");
  }
  const Setting details = root.require("details", "{KEY: {control: 1, treatment: 2, delta: 1}}");
  for (const Setting& metric : details.entries()) config.tests.push_back(metric.key());
  if (config.tests.empty()) throw details.fault("no metric changed, so there is nothing to bisect");
}

}  // namespace

bool BisectConfig::reports(const Comparison& effect) const {
  if (version == Version::V3) return true;
  // A test that stops working has become slower without limit.
  if (!effect.before || !effect.after) {
    return direction != (effect.before ? Direction::Decrease : Direction::Increase);
  }
  const double gap = *effect.after - *effect.before;
  return direction != (gap > 0 ? Direction::Decrease : Direction::Increase) &&
         100 * std::abs(gap) >= threshold_percent * std::min(*effect.before, *effect.after);
}

BisectConfig read_bisect_config(const std::string& path) {
  const ConfigFile file = read_yaml_file(path);
  const Setting root(file);
  BisectConfig config{.path = fs::absolute(path).string()};
  root.find("control_env") || root.find("name") ? read_v3(root, config) : read_v2(root, config);
  return config;
}

}  // namespace perfsheriff::torchbench
