#include "bot/tasks/bisect/inquiry.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bot/tasks/benches.h"
#include "bot/tasks/bisect/main_line.h"
#include "bot/tasks/bisect/shares.h"
#include "bot/tasks/bisect/verified_search.h"
#include "bot/tasks/same_code.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// A submodule is a source if the files in it are.
bool is_source(const Bench& bench, const Part& part, const std::string& path) {
  const std::string whole = part.name.empty() ? path : part.name + "/" + path;
  return std::ranges::any_of(bench.sources, [&](const std::string& glob) {
    return glob_match(glob, whole) || glob_match(glob, whole + "/");
  });
}

const Bench& bench_of(std::span<const Bench> benches, const SeriesKey& key) {
  return *std::ranges::find(benches, key.suite, [](auto& bench) { return bench.workload.suite; });
}

// With no `sources` to go by: the changed files that the command names, or that are named like
// benchmarks.
std::vector<std::string> likely_benchmark_files(const Bench& bench, const Difference& difference) {
  constexpr std::size_t kMostNamed = 5;
  std::vector<std::string> files;
  if (!bench.sources.empty()) return files;
  std::string command = replace_all(bench.workload.command, "./", " ");
  std::ranges::replace_if(
      command,
      [](char letter) {
        return std::string_view("\n\t;|&()<>='\"").find(letter) != std::string_view::npos;
      },
      ' ');
  const std::vector<std::string_view> words = split(command, ' ');
  for (const std::string& path : difference.paths) {
    const bool likely =
        std::ranges::count(words, path) > 0 || glob_match("*bench*", to_lower(path));
    if (likely && files.size() < kMostNamed) files.push_back(path);
  }
  return files;
}

// The suspect's parent, with these benches' sources as the suspect has them.
Revision parent_with_sources(const Suspect& suspect, const Difference& difference,
                             std::span<const Bench* const> benches) {
  Revision parent = suspect.before;
  parent.overlay.commit = suspect.after.commit;
  std::set<std::string> globs;
  for (const Bench* bench : benches) {
    globs.insert(bench->sources.begin(), bench->sources.end());
    for (const auto& [part, before, after] : difference.bumps) {
      if (is_source(*bench, {}, part.name)) parent = with_commit(parent, part, after);
    }
  }
  parent.overlay.globs = {globs.begin(), globs.end()};
  return parent;
}

// Those that one of the suspect's two builds lacked, by their own records. A remote runner fetches
// with other credentials than ours, so our mirrors cannot tell.
std::vector<std::string> submodules_on_one_side(Searcher& searcher, const Recipe& recipe,
                                                const Suspect& suspect) {
  constexpr std::string_view kPrefix = "submodule ";
  const BuildLog& log = searcher.log_of(recipe);
  const BuildLog::Made* before = log.made(key_of({recipe, suspect.before}));
  const BuildLog::Made* after = log.made(key_of({recipe, suspect.after}));
  std::vector<std::string> paths;
  if (before == nullptr || after == nullptr) return paths;
  for (const auto& [one, other] : {std::pair(before, after), std::pair(after, before)}) {
    for (const auto& [name, value] : one->last->tools) {
      if (name.starts_with(kPrefix) && !other->last->tools.contains(name)) {
        paths.push_back(name.substr(kPrefix.size()));
      }
    }
  }
  return paths;
}

bool holds_on(Searcher& searcher, std::span<const Bench> clean,
              const perfsheriff::Culprit& culprit) {
  const Outcome outcome =
      verified_search(searcher, clean, std::array{culprit.before, culprit.after},
                      searcher.targets_of(culprit.effects),
                      {"confirming " + short_sha(culprit.commits.back().sha) + " on clean builds"});
  return std::ranges::all_of(culprit.effects, [&](const Comparison& effect) {
    return echo_of(effect, outcome.steps) != nullptr;
  });
}

}  // namespace

// What an incremental build holds depends on what was built there before. If that has misled the
// search once, none of it can be trusted.
Findings search_commits(Searcher& searcher, std::vector<Bench> benches,
                        const std::vector<Target>& targets, const CommitRange& range) {
  Findings findings = Inquiry(searcher, benches, targets).run(range);
  if (!benches[0].recipe.incremental) return findings;
  for (Bench& bench : benches) bench.recipe.incremental = false;
  const auto holds = [&](const auto& culprit) { return holds_on(searcher, benches, culprit); };
  if (std::ranges::all_of(findings.culprits(), holds)) return findings;

  findings = Inquiry(searcher, benches, targets).run(range);
  findings.note("What incremental builds showed was not confirmed, so clean builds were searched");
  return findings;
}

Findings Inquiry::run(const CommitRange& range) {
  const auto& [good, bad, fork] = range;
  if (fork.to_good.size() == 1) {
    Line line = project_line(searcher_, fork.to_bad, good, bad);
    const Outcome outcome =
        search_main_line(searcher_, benches_, targets_, line, findings_,
                         [&](std::span<const Step> steps) { announce(steps, line); });
    take_up(outcome, line);
    if (outcome.kind == Verdict::Kind::NoChange && !outcome.dependency && !outcome.unstable_build) {
      check_for_same_code(line);
    }
  } else {
    follow_the_side_that_changed(fork, good, bad);
  }
  return findings_;
}

void Inquiry::follow(const Line& line, std::span<const Target> targets, std::string purpose) {
  Subject subject = line.subject(std::move(purpose));
  subject.may_stop_early = true;
  subject.on_proven = [&](std::span<const Step> steps) { announce(steps, line); };
  take_up(verified_search(searcher_, benches_, line.revisions, targets, subject), line);
}

void Inquiry::take_up(const Outcome& outcome, const Line& line) {
  findings_.conclude(outcome, line);
  std::vector<Step> steps = outcome.steps;
  set_aside_undone(steps, line);
  for (const Step& step : steps) examine(line.suspect_at(step));
}

// These steps are examined again once the search has ended, on the jobs that they get here.
void Inquiry::announce(std::span<const Step> steps, const Line& line) const {
  if (benches_[0].recipe.incremental) return;  // Clean builds have the last word.
  for (const Step& step : steps) {
    Inquiry inquiry(searcher_, benches_, targets_);
    inquiry.examine(line.suspect_at(step));
    for (const auto& culprit : inquiry.findings_.culprits()) searcher_.desk().announce(culprit);
  }
}

void Inquiry::check_for_same_code(const Line& line) {
  const std::optional<bool> same =
      read_the_same_files(searcher_.desk(), narrow_to(benches_, targets_),
                          std::array{line.revisions.front(), line.revisions.back()}, false);
  if (!same) throw Waiting{};
  if (*same) findings_.note_same_code();
}

void Inquiry::follow_the_side_that_changed(const Fork& fork, const Revision& good,
                                           const Revision& bad) {
  const Commit& base = fork.to_bad.front();
  const Line ends{.commits = {fork.to_good.back(), base, fork.to_bad.back()},
                  .revisions = {good, with_commit(good, {}, base.sha), bad}};
  Outcome outcome = verified_search(searcher_, benches_, ends.revisions, targets_,
                                    {"measuring the merge base " + short_sha(base.sha)});
  outcome.narrowed.clear();  // These three are not a range of commits.
  if (outcome.steps.empty()) return findings_.conclude(outcome, ends);
  for (const Comparison& rest : outcome.unexplained) findings_.leave_unexplained(rest);

  for (const Step& step : outcome.steps) {
    const std::vector<Target> targets = searcher_.targets_of(step.effects);
    if (step.range.candidates() > 1) {
      Suspect both_sides = ends.suspect_at(step);
      both_sides.commits = {fork.to_bad.begin() + 1, fork.to_bad.end()};
      findings_.doubt(both_sides, step.effects,
                      fmt::format("The ends differ, but their merge base {} cannot be measured, so "
                                  "either side may have changed. Give ends on one branch",
                                  short_sha(base.sha)));
    } else if (step.range.good == 0) {
      findings_.note(
          fmt::format("The good end gained a change after the merge base {} that the "
                      "bad end lacks",
                      short_sha(base.sha)));
      follow(project_line(searcher_, fork.to_good, ends.revisions[1], good), targets,
             "on the good end's side");
    } else {
      follow(project_line(searcher_, fork.to_bad, ends.revisions[1], bad), targets,
             "on the bad end's side");
    }
  }
}

Outcome Inquiry::search(std::span<const Revision> line, std::span<const Comparison> effects,
                        const Subject& subject) {
  return verified_search(searcher_, benches_, line, searcher_.targets_of(effects), subject);
}

void Inquiry::examine(Suspect suspect) {
  if (suspect.part.kind == Part::Kind::Project) {
    std::vector<Move> moves = companion_moves(suspect.before, suspect.after);
    if (!moves.empty()) return separate_companions(std::move(suspect), std::move(moves));
  }
  const Difference difference = searcher_.ask(
      DifferenceQuestion{suspect.part, suspect.parent.sha, suspect.commits.back().sha});
  const std::vector<std::string> unfetched =
      difference.unfetched.empty() ? submodules_on_one_side(searcher_, benches_[0].recipe, suspect)
                                   : difference.unfetched;
  if (!unfetched.empty()) {
    return findings_.doubt(
        suspect, suspect.effects,
        fmt::format("The change comes with {}, but one side of it was built without the submodule "
                    "{}, which could not be fetched. If no build needs it, leave it out of "
                    "project.submodules",
                    short_sha(suspect.commits.back().sha), join(unfetched, ", ")));
  }
  // Several candidates blame nobody as they are, and cannot be built apart.
  const bool is_single = suspect.commits.size() == 1;
  if (is_single) look_inside_merge(suspect, difference);
  if (suspect.part.kind != Part::Kind::Companion) excuse_benchmark_changes(suspect, difference);
  if (is_single && !suspect.effects.empty() && suspect.part.kind == Part::Kind::Project) {
    suspect.benchmark_files =
        likely_benchmark_files(bench_of(benches_, suspect.effects[0].series.key), difference);
  }
  if (is_single) separate_submodules(suspect, difference);
  findings_.blame(suspect);
}

void Inquiry::excuse_benchmark_changes(Suspect& suspect, const Difference& difference) {
  std::vector<Comparison> only_sources;
  std::vector<Comparison> sources_and_code;
  std::vector<const Bench*> touched;
  for (Comparison& effect : std::exchange(suspect.effects, {})) {
    const Bench& bench = bench_of(benches_, effect.series.key);
    const auto sources = std::ranges::count_if(
        difference.paths, [&](auto& path) { return is_source(bench, suspect.part, path); });
    if (sources == 0) {
      suspect.effects.push_back(std::move(effect));
    } else if (sources == std::ssize(difference.paths)) {
      only_sources.push_back(std::move(effect));
    } else {
      sources_and_code.push_back(std::move(effect));
      touched.push_back(&bench);
    }
  }
  findings_.excuse(suspect, std::move(only_sources));
  if (sources_and_code.empty()) return;
  if (suspect.part.kind == Part::Kind::Project) {
    return check_with_same_sources(suspect, std::move(sources_and_code),
                                   parent_with_sources(suspect, difference, touched));
  }
  findings_.doubt(suspect, sources_and_code,
                  fmt::format("{} in {} changes both the benchmark and the code, which cannot be "
                              "built apart inside a submodule",
                              short_sha(suspect.commits.back().sha), suspect.part.name));
}

void Inquiry::check_with_same_sources(Suspect& suspect, std::vector<Comparison> effects,
                                      const Revision& parent) {
  const std::string name = short_sha(suspect.commits.back().sha);
  const Outcome outcome = search(std::array{parent, suspect.after}, effects,
                                 {"measuring the parent of " + name + " with its benchmarks"});
  std::vector<Comparison> gone;
  std::vector<Comparison> unclear;
  for (Comparison& effect : effects) {
    const SeriesKey& key = effect.series.key;
    const bool is_open = outcome.kind == Verdict::Kind::Inconclusive ||
                         std::ranges::any_of(outcome.unexplained,
                                             [&](auto& rest) { return rest.series.key == key; });
    if (const Comparison* echo = echo_of(effect, outcome.steps)) {
      suspect.effects.push_back(*echo);
      suspect.before = parent;
    } else if (outcome.out_of_budget || outcome.unstable_build || outcome.dependency ||
               (is_open && outcome.measured_first.contains(key))) {
      unclear.push_back(std::move(effect));
    } else {
      gone.push_back(std::move(effect));
    }
  }
  findings_.excuse(suspect, std::move(gone));
  findings_.doubt(suspect, unclear,
                  fmt::format("{} changes the benchmark too, and its own part is unclear. {}", name,
                              outcome.reason));
}

}  // namespace perfsheriff::bisection
