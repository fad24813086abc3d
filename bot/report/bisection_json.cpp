#include <algorithm>

#include "bot/report/bisection.h"
#include "bot/report/or_null.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/median.h"

namespace perfsheriff {
namespace {

Json scaled(std::optional<double> value, double scale = 1) {
  return value ? Json(*value * scale) : Json();
}

Json rows_of(const std::vector<Comparison>& effects) {
  Json rows = Json::array();
  for (const Comparison& effect : effects) {
    const SeriesKey& key = effect.series.key;
    Json& row = rows.emplace_back();
    row["name"] = key.name;
    row["metric"] = key.metric;
    row["suite"] = key.suite;
    row["cell"] = key.cell;
    row["unit"] = effect.series.unit;
    row["old"] = scaled(effect.before);
    row["new"] = scaled(effect.after);
    row["change_pct"] = scaled(effect.change, 100);
    Json& interval = row["interval_pct"];
    if (effect.interval) interval = {100 * effect.interval->low, 100 * effect.interval->high};
    row["verdict"] = name_of(effect.verdict);
    row["status"] = name_of(effect.status_after);
  }
  return rows;
}

Json json_of(const Culprit& culprit) {
  Json json;
  for (const Commit& commit : culprit.commits) json["commits"].push_back(commit.sha);
  std::vector<std::string> names;
  for (const Comparison& effect : culprit.effects) {
    const std::string& name = effect.series.key.name;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  json["metrics"] = names;
  // Always a number: a failure proves no change of value, so alone it gives 0.
  const auto sized = std::ranges::find_if(culprit.effects, [](auto& one) { return !!one.change; });
  json["change_pct"] = sized != culprit.effects.end() ? 100 * *sized->change : 0;
  json["confidence"] = culprit.confidence;
  json["parent"] = culprit.parent.sha;
  if (culprit.commits.size() == 1) {
    const Commit& commit = culprit.commits.front();
    json["subject"] = commit.subject;
    json["author"] = commit.author_name;
    json["author_email"] = commit.author_email;
  }
  json["repository"] = or_null(culprit.repository);
  json["via"] = or_null(culprit.via);
  json["effects"] = rows_of(culprit.effects);
  json["benchmark_files"] = culprit.benchmark_files;
  json["undone"] = false;
  return json;
}

Json json_of(const std::vector<FactChange>& changes) {
  Json list = Json::array();
  for (const auto& [name, before, after] : changes) {
    list.push_back({{"name", name}, {"old", before}, {"new", after}});
  }
  return list;
}

Json json_of(const std::optional<BuildDifference>& difference) {
  if (!difference) return {};
  return {{"commit", difference->revision.commit},
          {"effects", rows_of(difference->effects)},
          {"inputs", json_of(difference->inputs)}};
}

Json json_of(const Probe& probe) {
  return {{"commit", or_null(probe.revision.commit)},
          {"version", or_null(probe.revision.version)},
          {"subject", probe.subject},
          {"status", name_of(probe.status)},
          {"value", probe.values.empty() ? Json() : Json(median_of(probe.values))},
          {"runs", probe.values.size()},
          {"build_failure", or_null(redact(probe.failure))}};
}

Json json_of(const Revision& published) {
  return {{"version", published.version}, {"commit", or_null(published.commit)}};
}

Json json_of(const VersionStep& step) {
  Json json{{"good", json_of(step.before)},     {"bad", json_of(step.after)},
            {"verdict", name_of(step.verdict)}, {"confidence", step.confidence},
            {"skipped", step.skipped},          {"culprits", step.culprits},
            {"commits", Json::array()},         {"packages", json_of(step.packages)},
            {"effects", rows_of(step.effects)}};
  for (const Commit& commit : step.commits) json["commits"].push_back(commit.sha);
  return json;
}

Json json_of(const IssueText& issue) { return {{"title", issue.title}, {"body", issue.body}}; }

template <class T>
Json json_of(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(json_of(item));
  return list;
}

}  // namespace

std::string bisection_json(const Bisection& bisection, const std::vector<IssueText>& issues,
                           const std::filesystem::path& state_dir) {
  Json json;
  json["verdict"] = name_of(bisection.verdict);
  json["reason"] = bisection.reason;
  json["commits"] = bisection.commits;
  json["versions"] = bisection.versions;
  json["builds"] = bisection.effort.builds;
  json["failed_builds"] = bisection.effort.failed_builds;
  json["runs"] = bisection.effort.runs;
  json["seconds"] = bisection.effort.time.count();
  json["culprits"] = json_of(bisection.culprits);
  for (const Culprit& undone : bisection.undone) {
    json["culprits"].emplace_back(json_of(undone))["undone"] = true;
  }
  json["benchmark_changes"] = json_of(bisection.benchmark_changes);
  json["version_steps"] = json_of(bisection.version_steps);
  json["unexplained"] = rows_of(bisection.unexplained);
  Json& narrowed = json["narrowed"];
  if (!bisection.narrowed_bad.empty()) {
    narrowed["good"] = bisection.narrowed_good;
    narrowed["bad"] = bisection.narrowed_bad;
    narrowed["commits"] = bisection.narrowed_commits;
  }
  json["dependency"] = json_of(bisection.dependency);
  json["unstable_build"] = json_of(bisection.unstable_build);
  json["ends"] = rows_of(bisection.ends);
  json["same_code"] = bisection.same_code;
  json["stopped_early"] = bisection.stopped_early;
  json["measured"] = {{"name", bisection.probed.key.name},
                      {"metric", bisection.probed.key.metric},
                      {"unit", bisection.probed.unit},
                      {"builds", json_of(bisection.probes)}};
  json["state_dir"] = or_null(state_dir.string());
  json["issues"] = json_of(issues);
  return dump_json(json, 2) + "\n";
}

}  // namespace perfsheriff
