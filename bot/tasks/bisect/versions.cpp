#include "bot/tasks/bisect/versions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "bot/domain/questions.h"
#include "bot/tasks/bisect/inquiry.h"
#include "bot/tasks/bisect/main_line.h"
#include "bot/tasks/bisect/shares.h"
#include "bot/tasks/bisect/verified_search.h"
#include "core/base/error.h"

namespace perfsheriff::bisection {
namespace {

// Empty if there is no obstacle.
std::string why_not_compiled(const Config& config, const Recipe& recipe) {
  if (config.project.repo.empty()) return "no project.repo is configured";
  return recipe.command.empty() ? "no build command is configured" : "";
}

// What installing a version has shown.
struct Installed {
  Revision published;  // With the project's commit, or else the one that it reported.
  Revision source;     // To compile. Its commit is empty if that is not known.
  Facts packages;
};

Installed look_at(Searcher& searcher, const Recipe& recipe, Revision published) {
  const BuildOutcome outcome = searcher.outcome_of_build({recipe, published});
  if (!outcome.commit.empty()) published.commit = outcome.commit;
  Installed installed{.published = published, .packages = outcome.packages};
  for (const auto& [name, version] : published.packages) installed.packages.emplace(name, version);
  for (const auto& [name, commit] : published.companions)
    installed.packages.emplace(name, short_sha(commit));
  if (!searcher.config().project.repo.empty()) {
    installed.source = searcher.try_asking(OriginQuestion{published}).value_or(Revision{});
  }
  if (!installed.source.commit.empty()) installed.published.commit = installed.source.commit;
  return installed;
}

// Follows one step between versions into the commits.
class Tracer {
 public:
  Tracer(Searcher& searcher, const std::vector<Bench>& benches, const Line& line, const Step& found,
         Findings& findings)
      : searcher_(searcher),
        benches_(benches),
        findings_(findings),
        before_(look_at(searcher, benches[0].recipe, line.revisions[found.range.good])),
        after_(look_at(searcher, benches[0].recipe, line.revisions[found.range.bad])),
        step_{.before = before_.published,
              .after = after_.published,
              .effects = found.effects,
              .packages = facts_that_differ(before_.packages, after_.packages),
              .confidence = found.confidence} {
    for (Position position = found.range.good + 1; position < found.range.bad; ++position) {
      step_.skipped.push_back(line.revisions[position].version);
    }
  }

  void trace() {
    if (!step_.before.commit.empty() && step_.before.commit == step_.after.commit) {
      return end_as(BisectVerdict::OnlyPublished, step_.effects,
                    "both were made from the same commit, " + short_sha(step_.after.commit));
    }
    CommitRange range{before_.source, after_.source};
    const std::string no_commits = find_commits(range);
    const std::string no_build = why_not_compiled(searcher_.config(), benches_[0].recipe);
    if (no_commits.empty() && no_build.empty()) return compile(range);
    end_as(BisectVerdict::BetweenVersions, step_.effects, no_build.empty() ? no_commits : no_build);
  }

 private:
  // Returns why there are none, if so.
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
    range.fork = searcher_.try_asking(ForkQuestion{{}, range.good.commit, range.bad.commit})
                     .value_or(Fork{});
    if (range.fork.to_bad.empty()) return "no history was found that joins their commits";
    if (range.fork.to_bad.size() == 1) return "the later version was made from an earlier commit";
    step_.commits = {range.fork.to_bad.begin() + 1, range.fork.to_bad.end()};
    return {};
  }

  // At half of each effect's size, ends that agree rule that effect out.
  std::vector<Target> sharp_targets() const {
    std::vector<Target> targets = searcher_.targets_of(step_.effects);
    for (std::size_t index = 0; index < targets.size(); ++index) {
      const Comparison& effect = step_.effects[index];
      if (!is_a_percentage(effect)) continue;
      double& threshold = targets[index].threshold;
      threshold = std::min(threshold, kLeastShare * std::abs(*effect.change));
    }
    return targets;
  }

  void compile(const CommitRange& range) {
    const Outcome compiled =
        verified_search(searcher_, benches_, std::array{range.good, range.bad}, sharp_targets(),
                        {.purpose = fmt::format("confirming {}..{} on their commits, compiled",
                                                step_.before.version, step_.after.version),
                         .leads_to = step_.after});
    std::set<SeriesKey> settled = compiled.agreeing;
    for (const Step& step : compiled.steps) {
      for (const Comparison& effect : step.effects) {
        if (effect.before && effect.after) settled.insert(effect.series.key);
      }
    }
    std::vector<Comparison> present;
    std::vector<Comparison> absent;
    std::vector<Comparison> unclear;
    for (const Comparison& effect : step_.effects) {
      const bool shows = echo_of(effect, compiled.steps) != nullptr;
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
    const bool says_why = compiled.kind == Verdict::Kind::Inconclusive;
    end_as(BisectVerdict::BetweenVersions, unclear,
           "their commits, compiled, gave no clear answer" +
               (says_why ? ". " + compiled.reason : std::string()));
  }

  void search(const CommitRange& range, const std::vector<Comparison>& effects,
              std::span<const Step> compiled) {
    const std::vector<Target> targets = searcher_.targets_of(effects);
    Findings commits = search_commits(searcher_, benches_, targets, range);
    for (std::size_t index = 0; index < effects.size(); ++index) {
      const auto rest = rest_of(effects[index], compiled, targets[index].threshold);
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

  Searcher& searcher_;
  const std::vector<Bench>& benches_;
  Findings& findings_;
  Installed before_;
  Installed after_;
  VersionStep step_;
};

}  // namespace

Line version_line(Searcher& searcher, const Revision& good, const Revision& bad) {
  if (good.version == bad.version) {
    throw bad_input("both ends are the same version, {}. Give an older one as the good end",
                    good.version);
  }
  // An index drops old builds. The two ends may still be installed here.
  const auto listed = searcher.try_asking(VersionsQuestion{good.version, bad.version});
  if (listed && listed->empty()) {
    throw bad_input(
        "the ends are in the wrong order: the bad version {} comes before the good version {}. "
        "Swap them: the good one is the older, also when an improvement is sought",
        bad.version, good.version);
  }
  Line line{.revisions = {good}};
  for (const auto& [revision, position] : listed.value_or(VersionsQuestion::Answer{})) {
    const bool is_an_end = revision.version == good.version || revision.version == bad.version;
    if (!is_an_end) line.revisions.push_back(revision);
  }
  line.revisions.push_back(bad);
  return line;
}

Findings search_versions(Searcher& searcher, const std::vector<Bench>& benches,
                         const std::vector<Target>& targets, Line line) {
  Findings findings;
  const Outcome outcome = search_main_line(searcher, benches, targets, line, findings);
  findings.conclude(outcome, line);
  for (const Step& step : outcome.steps) Tracer(searcher, benches, line, step, findings).trace();
  return findings;
}

Revision compiled_instead(Searcher& searcher, const std::vector<Bench>& benches,
                          const Revision& published) {
  std::string obstacle = why_not_compiled(searcher.config(), benches[0].recipe);
  if (obstacle.empty()) {
    if (published.commit.empty()) searcher.install(benches, published);
    Revision source = look_at(searcher, benches[0].recipe, published).source;
    if (!source.commit.empty()) return source;
    obstacle = "its commit is not known";
  }
  throw bad_input(
      "a published build is never compared with a compiled one, and {} cannot be compiled: {}. "
      "Give two versions, or two commits",
      published.version, obstacle);
}

}  // namespace perfsheriff::bisection
