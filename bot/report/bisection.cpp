#include "bot/report/bisection.h"

#include <algorithm>
#include <functional>
#include <span>

#include <fmt/core.h>

#include "bot/model/bisection.h"
#include "bot/model/case.h"
#include "bot/report/json.h"
#include "bot/report/rows.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

// Lists are cut to fit a screen. The JSON is complete.
constexpr std::size_t kLongestList = 12;
constexpr std::size_t kLongestSubject = 60;

template <class T, class Describe>
std::string indented_list(const std::vector<T>& items, Describe describe) {
  std::string list;
  for (const T& item : first_of(items, kLongestList)) {
    list += "  " + printable(describe(item)) + "\n";
  }
  if (items.size() > kLongestList) {
    list += fmt::format("  and {} more (see --json)\n", items.size() - kLongestList);
  }
  return list;
}

std::string describe_outcome(const Comparison& effect) {
  const std::string& unit = effect.series.unit;
  if (effect.status_after == Status::Failed) return "fails";
  if (effect.status_after == Status::Timeout) {
    if (!effect.change) return "times out";
    return "times out, so at least " + describe_change(100 * *effect.change, unit);
  }
  if (effect.status_before != Status::Ok) return "works again";
  const bool has_values = effect.before && effect.after;
  if (!has_values) return effect.change ? describe_change(100 * *effect.change, unit) : "changes";
  return fmt::format("{}, from {} to {}",
                     effect.change ? describe_change(100 * *effect.change, unit)
                                   : describe_change(*effect.before, *effect.after, unit),
                     format_value(*effect.before, unit), format_value(*effect.after, unit));
}

std::string plain_series_name(const SeriesKey& key) {
  std::string text = key.name;
  if (!key.cell.empty()) text += " [" + label_of(key.cell) + "]";
  if (key.metric != "time") text += " " + key.metric;
  return text;
}

std::string describe_effect(const Comparison& effect) {
  const std::string text = plain_series_name(effect.series.key) + ": " + describe_outcome(effect);

  std::vector<std::string> evidence;
  if (effect.exact) {
    evidence.emplace_back("the same in every run");
  } else if (effect.interval) {
    evidence.push_back("interval " + interval_in_words(effect));
  }
  if (effect.rounds > 0) {
    evidence.push_back(pluralize(static_cast<std::size_t>(effect.rounds), "run") + " a side");
  }
  return evidence.empty() ? text : text + " (" + join(evidence, "; ") + ")";
}

std::string describe_commit(const Commit& commit) {
  return short_sha(commit.sha) + " " + commit.subject;
}

std::string describe_repository(const Culprit& culprit) {
  std::string place = culprit.repository.empty() ? "" : " in " + printable(culprit.repository);
  if (!culprit.via.empty()) place += ", brought in by " + short_sha(culprit.via);
  return place;
}

std::string describe_undone(const Culprit& change) {
  return fmt::format("{}; {}", describe_commit(change.commits.back()),
                     describe_effect(change.effects.front()));
}

std::string describe_end(const Comparison& row) {
  const std::string& unit = row.series.unit;
  return fmt::format("{}: {} at the good end, {} at the bad end ({} a side)",
                     plain_series_name(row.series.key), format_value(*row.before, unit),
                     format_value(*row.after, unit),
                     pluralize(static_cast<std::size_t>(row.rounds), "run"));
}

// This list is never cut, because readers check the verdict against it.
std::string describe_probes(const Bisection& bisection) {
  std::string text = fmt::format("Measured, oldest first ({}):\n",
                                 printable(plain_series_name(bisection.probed.key)));
  for (const Probe& probe : bisection.probes) {
    const std::string figure = probe.status != Status::Ok ? "does not build"
                               : probe.values.empty()
                                   ? "no value"
                                   : format_value(median_of(probe.values), bisection.probed.unit);
    const std::string runs = probe.values.empty() ? "" : pluralize(probe.values.size(), "run");
    const bool recovered = probe.status == Status::Ok && !probe.failure.empty();
    const std::string line = fmt::format("{}  {:>14}  {:>8}  {}{}", label_of(probe.revision),
                                         figure, runs, first_bytes(probe.subject, kLongestSubject),
                                         recovered ? " (a build of it failed)" : "");
    text += "  " + printable(trim(line)) + "\n";
  }
  return text;
}

std::string describe_benchmark_change(const Culprit& change) {
  return fmt::format("The benchmark changed{}, so nobody is blamed for this:\n{}{}",
                     describe_repository(change), indented_list(change.commits, describe_commit),
                     indented_list(change.effects, describe_effect));
}

std::string describe_version(const Revision& revision) {
  return printable(revision.version) +
         (revision.commit.empty() ? "" : " (" + short_sha(revision.commit) + ")");
}

std::string describe_package(const FactChange& package) {
  return fmt::format("{}: {} to {}", package.name, package.before, package.after);
}

std::string describe_version_step(const VersionStep& step) {
  std::string text =
      fmt::format("From {} to {}, as published:\n{}", describe_version(step.before),
                  describe_version(step.after), indented_list(step.effects, describe_effect));
  if (!step.skipped.empty()) {
    text += "Versions between them that could not be installed or measured:\n" +
            indented_list(step.skipped, std::identity());
  }
  if (is_traced(step)) return text;
  if (step.verdict != BisectVerdict::OnlyPublished && !step.commits.empty()) {
    text += "The commits between them:\n" + indented_list(step.commits, describe_commit);
  }
  if (step.packages.empty()) return text;
  return text + "The packages that differ:\n" + indented_list(step.packages, describe_package);
}

std::string_view verdict_prefix(BisectVerdict verdict) {
  switch (verdict) {
    case BisectVerdict::NoChange:
      return "No change. ";
    case BisectVerdict::Gradual:
      return "A gradual change. ";
    case BisectVerdict::Inconclusive:
      return "Inconclusive. ";
    case BisectVerdict::BetweenVersions:
    case BisectVerdict::OnlyPublished:
    case BisectVerdict::Dependency:
    case BisectVerdict::UnstableBuild:
      return "Nobody is blamed. ";
    case BisectVerdict::Found:
    case BisectVerdict::BenchmarkChanged:
      break;
  }
  return "";
}

// A reason may end with several lines of a log, which are indented.
std::string describe_reason(const Bisection& bisection) {
  const std::string reason = redact(bisection.reason);
  std::vector<std::string> lines;
  for (const std::string_view line : split(reason, '\n')) lines.push_back(printable(line));
  return fmt::format("{}{}\n", verdict_prefix(bisection.verdict), join(lines, "\n  "));
}

}  // namespace

std::string culprit_text(const Culprit& culprit) {
  std::string text;
  if (culprit.commits.size() == 1) {
    const Commit& commit = culprit.commits.front();
    text = fmt::format("The culprit is {}{}\n  \"{}\"\n  by {} <{}>, {}\n", commit.sha,
                       describe_repository(culprit), printable(commit.subject),
                       printable(commit.author_name), printable(commit.author_email),
                       git_time(commit.time));
  } else {
    text = fmt::format(
        "The change is in one of {} commits{}. All but the last cannot be built or measured, so "
        "nobody is blamed:\n{}",
        culprit.commits.size(), describe_repository(culprit),
        indented_list(culprit.commits, describe_commit));
  }
  // Capped, so that rounding never prints 100%.
  const double confidence = std::min(100 * culprit.confidence, 99.9);
  text +=
      fmt::format("Against {}, with a confidence of {:.1f}%:\n{}", short_sha(culprit.parent.sha),
                  confidence, indented_list(culprit.effects, describe_effect));
  if (culprit.benchmark_files.empty()) return text;
  return text + fmt::format(
                    "It changes {}, so it may have changed the benchmark and not the code. "
                    "--sources tells the two apart.\n",
                    printable(join(culprit.benchmark_files, ", ")));
}

std::string search_size_in_words(const Bisection& bisection) {
  std::string commits = pluralize(bisection.commits, "commit");
  if (bisection.versions == 0) return commits;
  const std::string versions = pluralize(bisection.versions, "version");
  const bool searched_commits = !bisection.culprits.empty() || !bisection.benchmark_changes.empty();
  return searched_commits ? versions + " and " + commits : versions;
}

std::string bisection_text(const Bisection& bisection) {
  std::vector<std::string> paragraphs;
  std::ranges::transform(bisection.version_steps, std::back_inserter(paragraphs),
                         describe_version_step);
  std::ranges::transform(bisection.culprits, std::back_inserter(paragraphs), culprit_text);
  std::ranges::transform(bisection.benchmark_changes, std::back_inserter(paragraphs),
                         describe_benchmark_change);
  if (!bisection.reason.empty()) paragraphs.push_back(describe_reason(bisection));
  if (bisection.verdict == BisectVerdict::Found) {
    if (const auto& change = bisection.dependency) {
      paragraphs.push_back(printable(reason_for_dependency(*change)) + "\n");
    }
    if (const auto& difference = bisection.unstable_build) {
      paragraphs.push_back(printable(reason_for_unstable_build(*difference)) + "\n");
    }
  } else if (bisection.verdict == BisectVerdict::NoChange && !bisection.ends.empty()) {
    paragraphs.back() += indented_list(bisection.ends, describe_end);
  }
  if (!bisection.undone.empty()) {
    paragraphs.push_back("Undone within the range, so nobody is blamed for these:\n" +
                         indented_list(bisection.undone, describe_undone));
  }

  std::string unresolved;
  if (!bisection.unexplained.empty()) {
    unresolved =
        "Not explained by any commit:\n" + indented_list(bisection.unexplained, describe_effect);
  }
  if (!bisection.narrowed_bad.empty()) {
    unresolved += fmt::format("The range that is left is {}..{} ({}).\n",
                              short_sha(bisection.narrowed_good), short_sha(bisection.narrowed_bad),
                              pluralize(bisection.narrowed_commits, "commit"));
  }
  if (!unresolved.empty()) paragraphs.push_back(unresolved);
  if (!bisection.probes.empty()) paragraphs.push_back(describe_probes(bisection));

  const Effort& effort = bisection.effort;
  if (bisection.commits + bisection.versions == 0 && effort.runs == 0)
    return join(paragraphs, "\n");
  paragraphs.push_back(fmt::format(
      "Searched {} with {}{} and {}, in {}.\n", search_size_in_words(bisection),
      pluralize(static_cast<std::size_t>(effort.builds), "build"),
      effort.failed_builds > 0 ? fmt::format(" ({} failed)", effort.failed_builds) : "",
      pluralize(static_cast<std::size_t>(effort.runs), "run"), format_duration(effort.time)));
  return join(paragraphs, "\n");
}

namespace {

Json effects_json(const std::vector<Comparison>& effects) {
  Json rows = Json::array();
  for (const Comparison& effect : effects) rows.push_back(row_json(effect));
  return rows;
}

Json as_json(const Culprit& culprit) {
  Json json;
  for (const Commit& commit : culprit.commits) json["commits"].push_back(commit.sha);
  std::vector<std::string> names;
  for (const Comparison& effect : culprit.effects) {
    const std::string& name = effect.series.key.name;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  json["metrics"] = names;
  // `change_pct` is always a number. A culprit that only makes benchmarks fail gives 0.
  const auto with_change =
      std::ranges::find_if(culprit.effects, [](auto& one) { return !!one.change; });
  json["change_pct"] = with_change != culprit.effects.end() ? 100 * *with_change->change : 0;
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
  json["effects"] = effects_json(culprit.effects);
  json["benchmark_files"] = culprit.benchmark_files;
  json["undone"] = false;
  return json;
}

Json as_json(const std::optional<BuildDifference>& difference) {
  if (!difference) return {};
  return {{"commit", difference->revision.commit},
          {"effects", effects_json(difference->effects)},
          {"inputs", fact_changes_json(difference->inputs)}};
}

Json as_json(const Probe& probe) {
  return {{"commit", or_null(probe.revision.commit)},
          {"version", or_null(probe.revision.version)},
          {"subject", probe.subject},
          {"status", name_of(probe.status)},
          {"value", probe.values.empty() ? Json() : Json(median_of(probe.values))},
          {"runs", probe.values.size()},
          {"build_failure", or_null(redact(probe.failure))}};
}

Json as_json(const Revision& published) {
  return {{"version", published.version}, {"commit", or_null(published.commit)}};
}

Json as_json(const VersionStep& step) {
  Json json{{"good", as_json(step.before)},
            {"bad", as_json(step.after)},
            {"verdict", name_of(step.verdict)},
            {"confidence", step.confidence},
            {"skipped", step.skipped},
            {"culprits", step.culprits},
            {"commits", Json::array()},
            {"packages", fact_changes_json(step.packages)},
            {"effects", effects_json(step.effects)}};
  for (const Commit& commit : step.commits) json["commits"].push_back(commit.sha);
  return json;
}

Json as_json(const IssueText& issue) { return {{"title", issue.title}, {"body", issue.body}}; }

template <class T>
Json as_json(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(as_json(item));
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
  json["culprits"] = as_json(bisection.culprits);
  for (const Culprit& undone : bisection.undone) {
    json["culprits"].emplace_back(as_json(undone))["undone"] = true;
  }
  json["benchmark_changes"] = as_json(bisection.benchmark_changes);
  json["version_steps"] = as_json(bisection.version_steps);
  json["unexplained"] = effects_json(bisection.unexplained);
  Json& narrowed = json["narrowed"];
  if (!bisection.narrowed_bad.empty()) {
    narrowed["good"] = bisection.narrowed_good;
    narrowed["bad"] = bisection.narrowed_bad;
    narrowed["commits"] = bisection.narrowed_commits;
  }
  json["dependency"] = as_json(bisection.dependency);
  json["unstable_build"] = as_json(bisection.unstable_build);
  json["ends"] = effects_json(bisection.ends);
  json["same_code"] = bisection.same_code;
  json["stopped_early"] = bisection.stopped_early;
  json["measured"] = {{"name", bisection.probed.key.name},
                      {"metric", bisection.probed.key.metric},
                      {"unit", bisection.probed.unit},
                      {"builds", as_json(bisection.probes)}};
  json["state_dir"] = or_null(state_dir.string());
  json["issues"] = as_json(issues);
  return dump_json(json, 2) + "\n";
}

}  // namespace perfsheriff::report
