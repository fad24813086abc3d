#include <algorithm>
#include <functional>
#include <span>

#include <fmt/core.h>

#include "bot/domain/build_difference.h"
#include "bot/domain/version_steps.h"
#include "bot/report/bisection.h"
#include "bot/report/first_of.h"
#include "core/base/log.h"
#include "core/base/median.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// A screenful. The JSON has them all.
constexpr std::size_t kLongestList = 12;
constexpr std::size_t kLongestSubject = 60;

template <class T, class Describe>
std::string list_of(const std::vector<T>& items, Describe describe) {
  std::string list;
  for (const T& item : first_of(items, kLongestList)) {
    list += "  " + printable(describe(item)) + "\n";
  }
  if (items.size() > kLongestList) {
    list += fmt::format("  and {} more (see --json)\n", items.size() - kLongestList);
  }
  return list;
}

std::string what_happens(const Comparison& effect) {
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

std::string name_in_text(const SeriesKey& key) {
  std::string text = key.name;
  if (!key.cell.empty()) text += " [" + label_of(key.cell) + "]";
  if (key.metric != "time") text += " " + key.metric;
  return text;
}

std::string describe_effect(const Comparison& effect) {
  const std::string text = name_in_text(effect.series.key) + ": " + what_happens(effect);

  std::vector<std::string> evidence;
  if (effect.exact) {
    evidence.emplace_back("the same in every run");
  } else if (effect.interval) {
    evidence.push_back(fmt::format("interval {:+.1f}% to {:+.1f}%", 100 * effect.interval->low,
                                   100 * effect.interval->high));
  }
  if (effect.rounds > 0) {
    evidence.push_back(count_of(static_cast<std::size_t>(effect.rounds), "run") + " a side");
  }
  return evidence.empty() ? text : text + " (" + join(evidence, "; ") + ")";
}

std::string describe_commit(const Commit& commit) {
  return short_sha(commit.sha) + " " + commit.subject;
}

std::string place_of(const Culprit& culprit) {
  std::string place = culprit.repository.empty() ? "" : " in " + printable(culprit.repository);
  if (!culprit.via.empty()) place += ", brought in by " + short_sha(culprit.via);
  return place;
}

std::string describe_culprit(const Culprit& culprit) {
  std::string text;
  if (culprit.commits.size() == 1) {
    const Commit& commit = culprit.commits.front();
    text = fmt::format("The culprit is {}{}\n  \"{}\"\n  by {} <{}>, {}\n", commit.sha,
                       place_of(culprit), printable(commit.subject), printable(commit.author_name),
                       printable(commit.author_email), git_time(commit.time));
  } else {
    text = fmt::format(
        "The change is in one of {} commits{}. All but the last cannot be built or measured, so "
        "nobody is blamed:\n{}",
        culprit.commits.size(), place_of(culprit), list_of(culprit.commits, describe_commit));
  }
  // Rounding must not make it certain.
  const double confidence = std::min(100 * culprit.confidence, 99.9);
  text +=
      fmt::format("Against {}, with a confidence of {:.1f}%:\n{}", short_sha(culprit.parent.sha),
                  confidence, list_of(culprit.effects, describe_effect));
  if (culprit.benchmark_files.empty()) return text;
  return text + fmt::format(
                    "It changes {}, so it may have changed the benchmark and not the code. "
                    "--sources tells the two apart.\n",
                    printable(join(culprit.benchmark_files, ", ")));
}

std::string describe_undone(const Culprit& change) {
  return fmt::format("{}; {}", describe_commit(change.commits.back()),
                     describe_effect(change.effects.front()));
}

std::string describe_end(const Comparison& row) {
  const std::string& unit = row.series.unit;
  return fmt::format("{}: {} at the good end, {} at the bad end ({} a side)",
                     name_in_text(row.series.key), format_value(*row.before, unit),
                     format_value(*row.after, unit),
                     count_of(static_cast<std::size_t>(row.rounds), "run"));
}

// All of them, however many: this is what a reader checks the verdict against.
std::string describe_probes(const Bisection& bisection) {
  std::string text =
      fmt::format("Measured, oldest first ({}):\n", printable(name_in_text(bisection.probed.key)));
  for (const Probe& probe : bisection.probes) {
    const std::string figure = probe.status != Status::Ok ? "does not build"
                               : probe.values.empty()
                                   ? "no value"
                                   : format_value(median_of(probe.values), bisection.probed.unit);
    const std::string runs = probe.values.empty() ? "" : count_of(probe.values.size(), "run");
    const bool recovered = probe.status == Status::Ok && !probe.failure.empty();
    const std::string line = fmt::format("{}  {:>14}  {:>8}  {}{}", label_of(probe.revision),
                                         figure, runs, head_of(probe.subject, kLongestSubject),
                                         recovered ? " (a build of it failed)" : "");
    text += "  " + printable(trim(line)) + "\n";
  }
  return text;
}

std::string describe_benchmark_change(const Culprit& change) {
  return fmt::format("The benchmark changed{}, so nobody is blamed for this:\n{}{}",
                     place_of(change), list_of(change.commits, describe_commit),
                     list_of(change.effects, describe_effect));
}

std::string name_of_version(const Revision& revision) {
  return printable(revision.version) +
         (revision.commit.empty() ? "" : " (" + short_sha(revision.commit) + ")");
}

std::string describe_package(const FactChange& package) {
  return fmt::format("{}: {} to {}", package.name, package.before, package.after);
}

std::string describe_step(const VersionStep& step) {
  std::string text =
      fmt::format("From {} to {}, as published:\n{}", name_of_version(step.before),
                  name_of_version(step.after), list_of(step.effects, describe_effect));
  if (!step.skipped.empty()) {
    text += "Versions between them that could not be installed or measured:\n" +
            list_of(step.skipped, std::identity());
  }
  if (is_traced(step)) return text;
  if (step.verdict != BisectVerdict::OnlyPublished && !step.commits.empty()) {
    text += "The commits between them:\n" + list_of(step.commits, describe_commit);
  }
  if (step.packages.empty()) return text;
  return text + "The packages that differ:\n" + list_of(step.packages, describe_package);
}

std::string_view heading_of(BisectVerdict verdict) {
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

// A reason may end in the lines of a log.
std::string describe_reason(const Bisection& bisection) {
  const std::string reason = redact(bisection.reason);
  std::vector<std::string> lines;
  for (const std::string_view line : split(reason, '\n')) lines.push_back(printable(line));
  return fmt::format("{}{}\n", heading_of(bisection.verdict), join(lines, "\n  "));
}

}  // namespace

std::string size_of_search(const Bisection& bisection) {
  std::string commits = count_of(bisection.commits, "commit");
  if (bisection.versions == 0) return commits;
  const std::string versions = count_of(bisection.versions, "version");
  const bool searched_commits = !bisection.culprits.empty() || !bisection.benchmark_changes.empty();
  return searched_commits ? versions + " and " + commits : versions;
}

std::string culprit_text(const Culprit& culprit) { return describe_culprit(culprit); }

std::string bisection_text(const Bisection& bisection) {
  std::vector<std::string> paragraphs;
  std::ranges::transform(bisection.version_steps, std::back_inserter(paragraphs), describe_step);
  std::ranges::transform(bisection.culprits, std::back_inserter(paragraphs), describe_culprit);
  std::ranges::transform(bisection.benchmark_changes, std::back_inserter(paragraphs),
                         describe_benchmark_change);
  if (!bisection.reason.empty()) paragraphs.push_back(describe_reason(bisection));
  if (bisection.verdict == BisectVerdict::Found) {
    if (const auto& change = bisection.dependency) {
      paragraphs.push_back(printable(reason_for_dependency(*change)) + "\n");
    }
    if (const auto& chance = bisection.unstable_build) {
      paragraphs.push_back(printable(reason_for_unstable_build(*chance)) + "\n");
    }
  } else if (bisection.verdict == BisectVerdict::NoChange && !bisection.ends.empty()) {
    paragraphs.back() += list_of(bisection.ends, describe_end);
  }
  if (!bisection.undone.empty()) {
    paragraphs.push_back("Undone within the range, so nobody is blamed for these:\n" +
                         list_of(bisection.undone, describe_undone));
  }

  std::string open;
  if (!bisection.unexplained.empty()) {
    open = "Not explained by any commit:\n" + list_of(bisection.unexplained, describe_effect);
  }
  if (!bisection.narrowed_bad.empty()) {
    open += fmt::format("The range that is left is {}..{} ({}).\n",
                        short_sha(bisection.narrowed_good), short_sha(bisection.narrowed_bad),
                        count_of(bisection.narrowed_commits, "commit"));
  }
  if (!open.empty()) paragraphs.push_back(open);
  if (!bisection.probes.empty()) paragraphs.push_back(describe_probes(bisection));

  const Effort& effort = bisection.effort;
  if (bisection.commits + bisection.versions == 0 && effort.runs == 0)
    return join(paragraphs, "\n");
  paragraphs.push_back(fmt::format(
      "Searched {} with {}{} and {}, in {}.\n", size_of_search(bisection),
      count_of(static_cast<std::size_t>(effort.builds), "build"),
      effort.failed_builds > 0 ? fmt::format(" ({} failed)", effort.failed_builds) : "",
      count_of(static_cast<std::size_t>(effort.runs), "run"), format_duration(effort.time)));
  return join(paragraphs, "\n");
}

}  // namespace perfsheriff
