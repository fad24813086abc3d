#include "bot/tasks/bisect/versions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/tasks/bisect/culprit_refiner.h"
#include "bot/tasks/bisect/effects.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/verified_search.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Why commits cannot be compiled, or empty if they can.
std::string why_not_compiled(const Config& config, const Recipe& recipe) {
  if (config.project.repo.empty()) return "no project.repo is configured";
  return recipe.command.empty() ? "no build command is configured" : "";
}

// Installs the version, and runs nothing.
void install(SearchContext& context, std::span<const SuiteCell> cells, const Revision& published) {
  const std::string label = "install " + key_of({cells[0].recipe, published});
  if (!context.replay(label).empty()) return;
  context.task_context().report("installing " + label_of(published));
  context.task_context().run(label, tasks::job_for(cells, {&published, 1}, 0));
  throw tasks::Waiting{};
}

// What installing a version has shown.
struct Installed {
  Revision published;  // With the project's commit, or else the one that it reported.
  Revision source;     // The revision to compile. Its commit is empty if that is not known.
  Facts packages;
};

Installed inspect_installed(SearchContext& context, const Recipe& recipe, Revision published) {
  const BuildOutcome outcome = context.outcome_of_build({recipe, published});
  if (!outcome.commit.empty()) published.commit = outcome.commit;
  Installed installed{.published = published, .packages = outcome.packages};
  for (const auto& [name, version] : published.packages) installed.packages.emplace(name, version);
  for (const auto& [name, commit] : published.companions) {
    installed.packages.emplace(name, short_sha(commit));
  }
  if (!context.config().project.repo.empty()) {
    installed.source = context.try_asking(OriginQuestion{published}).value_or(Revision{});
  }
  if (!installed.source.commit.empty()) installed.published.commit = installed.source.commit;
  return installed;
}

// Follows one step between versions into the commits.
class VersionTracer {
 public:
  VersionTracer(SearchContext& context, const std::vector<SuiteCell>& cells,
                const BuildSequence& sequence, const ChangePoint& found, Findings& findings)
      : context_(context),
        cells_(cells),
        findings_(findings),
        before_(inspect_installed(context, cells[0].recipe, sequence.revisions[found.range.good])),
        after_(inspect_installed(context, cells[0].recipe, sequence.revisions[found.range.bad])),
        step_{.before = before_.published,
              .after = after_.published,
              .effects = found.effects,
              .packages = facts_that_differ(before_.packages, after_.packages),
              .confidence = found.confidence} {
    for (Position position = found.range.good + 1; position < found.range.bad; ++position) {
      step_.skipped.push_back(sequence.revisions[position].version);
    }
  }

  void trace() {
    if (!step_.before.commit.empty() && step_.before.commit == step_.after.commit) {
      return end_as(BisectVerdict::OnlyPublished, step_.effects,
                    "both were made from the same commit, " + short_sha(step_.after.commit));
    }
    CommitRange range{before_.source, after_.source};
    const std::string no_commits = find_commits(range);
    const std::string no_build = why_not_compiled(context_.config(), cells_[0].recipe);
    if (no_commits.empty() && no_build.empty()) return compile(range);
    end_as(BisectVerdict::BetweenVersions, step_.effects, no_build.empty() ? no_commits : no_build);
  }

 private:
  // Fills in the commits between the two versions. Returns the reason if there are none.
  std::string find_commits(CommitRange& range) {
    for (const Installed* end : {&before_, &after_}) {
      if (!end->source.commit.empty()) continue;
      const Revision& published = end->published;
      if (published.commit.empty()) {
        return fmt::format("the commit of {} is not known (nightly.commit can print it)",
                           published.version);
      }
      return fmt::format("{} names the commit {}, which was not found in the repository",
                         published.version, short_sha(published.commit));
    }
    range.fork = context_.try_asking(MergeBaseQuestion{{}, range.good.commit, range.bad.commit})
                     .value_or(MergeBasePaths{});
    if (range.fork.to_bad.empty()) return "no history was found that joins their commits";
    if (range.fork.to_bad.size() == 1) return "the later version was made from an earlier commit";
    step_.commits = {range.fork.to_bad.begin() + 1, range.fork.to_bad.end()};
    return {};
  }

  // Lowers each threshold to at most half of the effect's size, so that ends that agree rule the
  // effect out.
  std::vector<SeriesThreshold> tightened_targets() const {
    std::vector<SeriesThreshold> targets = context_.targets_of(step_.effects);
    for (std::size_t index = 0; index < targets.size(); ++index) {
      const Comparison& effect = step_.effects[index];
      if (!is_a_percentage(effect)) continue;
      double& threshold = targets[index].threshold;
      threshold = std::min(threshold, kMinShare * std::abs(*effect.change));
    }
    return targets;
  }

  void compile(const CommitRange& range) {
    const SearchOutcome compiled =
        verified_search(context_, cells_, std::array{range.good, range.bad}, tightened_targets(),
                        {.purpose = fmt::format("confirming {}..{} on their commits, compiled",
                                                step_.before.version, step_.after.version),
                         .leads_to = step_.after});
    std::set<SeriesKey> settled = compiled.agreeing;
    for (const ChangePoint& step : compiled.steps) {
      for (const Comparison& effect : step.effects) {
        if (effect.before && effect.after) settled.insert(effect.series.key);
      }
    }
    std::vector<Comparison> present;
    std::vector<Comparison> absent;
    std::vector<Comparison> unclear;
    for (const Comparison& effect : step_.effects) {
      const bool shows = find_matching_effect(effect, compiled.steps) != nullptr;
      (shows ? present : settled.contains(effect.series.key) ? absent : unclear).push_back(effect);
    }
    if (!present.empty()) search(range, present, compiled.steps);
    end_as(BisectVerdict::OnlyPublished, absent,
           fmt::format("it is absent when their commits, {} and {}, are compiled",
                       label_of(range.good), label_of(range.bad)));
    if (unclear.size() < step_.effects.size()) {
      for (const Comparison& effect : unclear) findings_.leave_unexplained(effect);
      return;
    }
    const bool says_why = compiled.kind == SearchVerdict::Kind::Inconclusive;
    end_as(BisectVerdict::BetweenVersions, unclear,
           "their commits, compiled, gave no clear answer" +
               (says_why ? ". " + compiled.reason : std::string()));
  }

  void search(const CommitRange& range, const std::vector<Comparison>& effects,
              std::span<const ChangePoint> compiled) {
    const std::vector<SeriesThreshold> targets = context_.targets_of(effects);
    Findings commits = search_commits(context_, cells_, targets, range);
    for (std::size_t index = 0; index < effects.size(); ++index) {
      const auto rest = residual_effect(effects[index], compiled, targets[index].threshold);
      if (!rest || account_for(compiled, effects[index])) continue;
      commits.leave_unexplained(*rest);
      commits.note(fmt::format("Most of the change from {} to {} is only in the published builds",
                               step_.before.version, step_.after.version));
    }
    VersionStep step = step_;
    step.effects = effects;
    findings_.add_step(std::move(step), commits);
  }

  void end_as(BisectVerdict verdict, const std::vector<Comparison>& effects,
              const std::string& why) {
    if (effects.empty()) return;
    VersionStep step = step_;
    step.effects = effects;
    step.verdict = verdict;
    step.reason =
        fmt::format("The change from {} to {} {}: {}", step.before.version, step.after.version,
                    verdict == BisectVerdict::OnlyPublished ? "is only in the published builds"
                                                            : "was not traced to a commit",
                    why);
    findings_.add_step(std::move(step));
  }

  SearchContext& context_;
  const std::vector<SuiteCell>& cells_;
  Findings& findings_;
  Installed before_;
  Installed after_;
  VersionStep step_;
};

}  // namespace

BuildSequence version_sequence(SearchContext& context, const Revision& good, const Revision& bad) {
  if (good.version == bad.version) {
    throw bad_input("both ends are the same version, {}. Give an older one as the good end",
                    good.version);
  }
  // A package index drops old versions, so the lookup may fail. The two ends may still be installed
  // here.
  const auto listed = context.try_asking(VersionsQuestion{good.version, bad.version});
  if (listed && listed->empty()) {
    throw bad_input(
        "the ends are in the wrong order: the bad version {} comes before the good version {}. "
        "Swap them: the good one is the older, also when an improvement is sought",
        bad.version, good.version);
  }
  BuildSequence sequence{.revisions = {good}};
  for (const auto& [revision, position] : listed.value_or(VersionsQuestion::Answer{})) {
    const bool is_an_end = revision.version == good.version || revision.version == bad.version;
    if (!is_an_end) sequence.revisions.push_back(revision);
  }
  sequence.revisions.push_back(bad);
  return sequence;
}

Findings search_versions(SearchContext& context, const std::vector<SuiteCell>& cells,
                         const std::vector<SeriesThreshold>& targets, BuildSequence sequence) {
  Findings findings;
  const SearchOutcome outcome = search_main_range(context, cells, targets, sequence, findings);
  findings.conclude(outcome, sequence);
  for (const ChangePoint& step : outcome.steps) {
    VersionTracer(context, cells, sequence, step, findings).trace();
  }
  return findings;
}

Revision compiled_instead(SearchContext& context, const std::vector<SuiteCell>& cells,
                          const Revision& published) {
  std::string obstacle = why_not_compiled(context.config(), cells[0].recipe);
  if (obstacle.empty()) {
    if (published.commit.empty()) install(context, cells, published);
    Revision source = inspect_installed(context, cells[0].recipe, published).source;
    if (!source.commit.empty()) return source;
    obstacle = "its commit is not known";
  }
  throw bad_input(
      "a published build is never compared with a compiled one, and {} cannot be compiled: {}. "
      "Give two versions, or two commits",
      published.version, obstacle);
}

}  // namespace perfsheriff::bisection
