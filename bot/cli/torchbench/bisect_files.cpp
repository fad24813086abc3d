#include "bot/cli/torchbench/bisect_files.h"

#include <algorithm>
#include <cmath>

#include "bot/cli/torchbench/project.h"
#include "bot/cli/torchbench/regression.h"
#include "bot/cli/torchbench/workflow.h"
#include "bot/report/markdown.h"
#include "core/base/json.h"
#include "core/formats/reader.h"

namespace perfsheriff::cli::torchbench {
namespace {

// Treats a null value as missing, because PyYAML writes Python's None for what is unset.
std::optional<ConfigValue> find_value(const ConfigValue& map, std::string_view key) {
  std::optional<ConfigValue> value = map.find(key);
  return value && value->items().empty() ? std::nullopt : value;
}

std::string optional_text(const ConfigValue& map, std::string_view key) {
  const std::optional<ConfigValue> value = find_value(map, key);
  return value ? value->text_or_empty() : "";
}

std::string read_commit(const ConfigValue& environment) {
  const std::optional<ConfigValue> hash = find_value(environment, "git_commit_hash");
  return (hash ? *hash : environment.require("pytorch_git_version", "SHA")).line();
}

void read_v2(const ConfigValue& root, BisectInput& config) {
  config.version = Version::V2;
  config.start = root.require("start", "SHA").line();
  config.end = root.require("end", "SHA").line();
  config.start_version = optional_text(root, "start_version");
  config.end_version = optional_text(root, "end_version");
  config.threshold_percent = positive_number(root.require("threshold", "7"));
  constexpr auto kDirections = names_of(Direction{});
  config.direction = parse_name<Direction>(
      root.require("direction", "both").one_of({kDirections.begin(), kDirections.end()}));
  config.timeout_minutes = positive_number(root.require("timeout", "120"));
  if (const auto tests = root.find("tests")) config.tests = tests->lines();
}

void read_v3(const ConfigValue& root, BisectInput& config) {
  config.userbenchmark = root.require("name", "torch-nightly").word();
  const ConfigValue control = root.require("control_env", "{git_commit_hash: SHA}");
  const ConfigValue treatment = root.require("treatment_env", "{git_commit_hash: SHA}");
  config.start = read_commit(control);
  config.end = read_commit(treatment);
  config.start_version = optional_text(control, "pytorch_version");
  config.end_version = optional_text(treatment, "pytorch_version");
  if (const auto target = find_value(root, "bisection")) {
    config.target = target->one_of(repository_names());
  }
  if (const auto mode = find_value(root, "bisection_mode"); mode && mode->text() != "bisect") {
    throw mode->error(fmt::format("the mode '{}' is not supported", mode->line()),
                      "Write 'bisect', or compare two commits with `perfsheriff compare`");
  }
  const ConfigValue details =
      root.require("details", "{KEY: {control: 1, treatment: 2, delta: 1}}");
  for (const ConfigValue& metric : details.entries()) config.tests.push_back(metric.key());
  if (config.tests.empty()) throw details.error("no metric changed, so there is nothing to bisect");
}

}  // namespace

bool BisectInput::reports(const Comparison& effect) const {
  if (version == Version::V3) return true;
  // A test that stops working counts as infinitely slower.
  if (!effect.before || !effect.after) {
    return direction != (effect.before ? Direction::Decrease : Direction::Increase);
  }
  const double difference = *effect.after - *effect.before;
  return direction != (difference > 0 ? Direction::Decrease : Direction::Increase) &&
         100 * std::abs(difference) >= threshold_percent * std::min(*effect.before, *effect.after);
}

BisectInput read_bisect_input(const std::string& path) {
  const ConfigFile file = read_yaml_file(path);
  const ConfigValue root(file);
  BisectInput config{.path = fs::absolute(path).string()};
  root.find("control_env") || root.find("name") ? read_v3(root, config) : read_v2(root, config);
  return config;
}

namespace {

// The length that git uses in a repository of PyTorch's size.
constexpr std::size_t kShortShaLength = 11;

enum class Side { Before, After };

Json integer_if_whole(double value) {
  const bool whole = value == std::round(value) && value < 1e15;
  return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

// Returns one commit's results, which TorchBench calls a digest. Values are in the units of
// TorchBench's own files.
Json digest_json(const Culprit& culprit, Side side, const BisectInput& config) {
  Json values = Json::object();
  for (const Comparison& effect : culprit.effects) {
    const std::string& key = effect.series.key.name;
    const std::optional<double> value = side == Side::After ? effect.after : effect.before;
    const Status status = side == Side::After ? effect.status_after : effect.status_before;
    if (config.version == Version::V2 && status == Status::Timeout) return "timeout";
    const double scale =
        config.version == Version::V2 ? 1 : formats::torchbench_metric(key).unit.scale;
    values[key] = value ? Json(*value / scale) : Json(name_of(status));
  }
  if (config.version == Version::V2) return values;
  const std::string& sha = (side == Side::After ? culprit.commits.back() : culprit.parent).sha;
  Json digest = Json::object();
  digest["name"] = config.userbenchmark;
  if (config.target == "pytorch") digest["environ"]["pytorch_git_version"] = sha;
  digest["environ"]["git_commit_hash"] = sha;
  digest["metrics"] = std::move(values);
  return digest;
}

Json commit_pair_json(const Culprit& culprit, const BisectInput& config) {
  Json pair = Json::object();
  const auto add = [&](const std::string& key, const Commit& commit, Side side) {
    pair[key] = commit.sha.substr(0, kShortShaLength);
    pair[key + "_time"] = git_time(commit.time);
    pair[key + "_digest"] = digest_json(culprit, side, config);
  };
  add("commit1", culprit.parent, Side::Before);
  add("commit2", culprit.commits.back(), Side::After);
  pair["confidence"] = culprit.confidence;
  if (!culprit.repository.empty()) pair["repository"] = culprit.repository;
  return pair;
}

Json result_header_json(const BisectInput& config, const std::string& torchbench_branch) {
  Json json = Json::object();
  if (config.version == Version::V2) {
    json["start"] = config.start;
    json["end"] = config.end;
    json["threshold"] = integer_if_whole(config.threshold_percent);
    json["timeout"] = integer_if_whole(config.timeout_minutes);
    json["torchbench_branch"] = torchbench_branch;
  } else {
    json["target_repo"] = config.target;
    json["start"] = config.start;
    json["start_version"] = config.start_version;
    json["end"] = config.end;
    json["end_version"] = config.end_version;
  }
  return json;
}

std::string bisection_issue_body(const BisectInput& config, const Json& pairs) {
  const auto line = [](std::string_view label, const std::string& text) {
    return fmt::format("{}: {}", label, issue_text(text));
  };
  const std::string result =
      report::markdown::shorten(dump_json(pairs, 2), report::markdown::kBodyLimit / 2);
  return report::markdown::paragraphs(
             {"A performance signal in TorchBench's results was bisected.",
              line("Control PyTorch commit", config.start),
              line("Control PyTorch version", config.start_version),
              line("Treatment PyTorch commit", config.end),
              line("Treatment PyTorch version", config.end_version),
              "Bisection result:", report::markdown::fenced("json", result), issue_footer({})}) +
         "\n";
}

}  // namespace

BisectResult format_bisect_result(const Bisection& bisection, const BisectInput& config,
                                  const std::string& torchbench_branch) {
  Json pairs = Json::array();
  Json candidates = Json::array();
  for (Culprit culprit : bisection.culprits) {
    std::erase_if(culprit.effects,
                  [&](const Comparison& effect) { return !config.reports(effect); });
    if (culprit.effects.empty()) continue;
    if (culprit.commits.size() == 1) {
      pairs.push_back(commit_pair_json(culprit, config));
    } else {
      for (const Commit& commit : culprit.commits) candidates.push_back(commit.sha);
    }
  }
  Json json = result_header_json(config, torchbench_branch);
  json["result"] = pairs;
  if (!candidates.empty()) json["candidates"] = std::move(candidates);
  json["verdict"] = name_of(bisection.verdict);
  json["reason"] = bisection.reason;
  return {dump_json(json, 2) + "\n", pairs.empty() ? "" : bisection_issue_body(config, pairs)};
}

}  // namespace perfsheriff::cli::torchbench
