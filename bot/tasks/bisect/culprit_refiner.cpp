#include "bot/tasks/bisect/culprit_refiner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "bot/tasks/bisect/effects.h"
#include "bot/tasks/bisect/findings.h"
#include "bot/tasks/bisect/priors.h"
#include "bot/tasks/bisect/verified_search.h"
#include "bot/tasks/build_checks.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// Whether the path is among the suite's `sources`. A submodule is a source if the files in it are.
bool is_source(const SuiteCell& cell, const BuildPart& part, const std::string& path) {
  const std::string whole = part.name.empty() ? path : part.name + "/" + path;
  return std::ranges::any_of(cell.sources, [&](const std::string& glob) {
    return glob_match(glob, whole) || glob_match(glob, whole + "/");
  });
}

const SuiteCell& cell_for(std::span<const SuiteCell> cells, const SeriesKey& key) {
  return *std::ranges::find(cells, key.suite, [](auto& cell) { return cell.workload.suite; });
}

// For a suite without `sources`: the changed files that its command names, or that are named like
// benchmarks.
std::vector<std::string> likely_benchmark_files(const SuiteCell& cell,
                                                const CommitDiff& difference) {
  constexpr std::size_t kMaxNamed = 5;
  std::vector<std::string> files;
  if (!cell.sources.empty()) return files;
  const std::vector<std::string> words = words_of_command(cell.workload.command);
  for (const std::string& path : difference.paths) {
    const bool likely =
        std::ranges::count(words, path) > 0 || glob_match("*bench*", to_lower(path));
    if (likely && files.size() < kMaxNamed) files.push_back(path);
  }
  return files;
}

// The suspect's parent, with the suspect's version of these cells' sources.
Revision parent_with_sources(const Suspect& suspect, const CommitDiff& difference,
                             std::span<const SuiteCell* const> cells) {
  Revision parent = suspect.before;
  parent.overlay.commit = suspect.after.commit;
  std::set<std::string> globs;
  for (const SuiteCell* cell : cells) {
    globs.insert(cell->sources.begin(), cell->sources.end());
    for (const PinChange& move : difference.bumps) {
      if (is_source(*cell, {}, move.file)) parent = with_commit(parent, move.part, move.after);
    }
  }
  parent.overlay.globs = {globs.begin(), globs.end()};
  return parent;
}

// The submodules that only one of the suspect's two builds had, according to the builds' own
// records. A remote runner fetches with other credentials than ours, so our mirrors cannot tell.
std::vector<std::string> submodules_on_one_side(SearchContext& context, const Recipe& recipe,
                                                const Suspect& suspect) {
  constexpr std::string_view kPrefix = "submodule ";
  const BuildLog& log = context.log_of(recipe);
  const BuildLog::Success* before = log.made(key_of({recipe, suspect.before}));
  const BuildLog::Success* after = log.made(key_of({recipe, suspect.after}));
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

bool is_confirmed_on(SearchContext& context, std::span<const SuiteCell> clean,
                     const Culprit& culprit) {
  const SearchOutcome outcome =
      verified_search(context, clean, std::array{culprit.before, culprit.after},
                      context.targets_of(culprit.effects),
                      {"confirming " + short_sha(culprit.commits.back().sha) + " on clean builds"});
  return std::ranges::all_of(culprit.effects, [&](const Comparison& effect) {
    return find_matching_effect(effect, outcome.steps) != nullptr;
  });
}

// Removes from `effects` those that the steps explain, and returns the steps with only those
// effects.
std::vector<ChangePoint> take_explained_effects(std::vector<Comparison>& effects,
                                                std::vector<ChangePoint> steps) {
  std::set<SeriesKey> taken;
  std::erase_if(effects, [&](const Comparison& effect) {
    return account_for(steps, effect) && taken.insert(effect.series.key).second;
  });
  for (ChangePoint& step : steps) {
    std::erase_if(step.effects, [&](auto& effect) { return !taken.contains(effect.series.key); });
  }
  std::erase_if(steps, [](const ChangePoint& step) { return step.effects.empty(); });
  return steps;
}

// Whether a sequence's ends differ by at least half of each of these effects.
bool hold_most_of(std::span<const Comparison> ends, std::span<const Comparison> effects) {
  return std::ranges::all_of(effects, [&](const Comparison& effect) {
    const auto row = std::ranges::find(ends, effect.series, &Comparison::series);
    return row != ends.end() && row->change && is_a_percentage(effect) &&
           std::log1p(*row->change) / std::log1p(*effect.change) >= kMinShare;
  });
}

// The revisions from the suspect's parent to the suspect, making the moves one at a time.
std::vector<Revision> sequence_of_moves(const Suspect& suspect, std::span<const PinChange> moves,
                                        std::span<const std::size_t> order) {
  Revision revision = suspect.before;
  for (const PinChange& move : moves) revision = with_commit(revision, move.part, move.before);
  std::vector sequence{suspect.before};
  for (const std::size_t index : order) {
    revision = with_commit(revision, moves[index].part, moves[index].after);
    sequence.push_back(revision);
  }
  sequence.back() = suspect.after;
  return sequence;
}

std::string names_in(std::span<const PinChange> moves, const BuildPart& but) {
  std::vector<std::string> names;
  for (const PinChange& move : moves) {
    if (move.part.name != but.name) names.push_back(move.part.name);
  }
  return join(names, ", ");
}

Arrival arrival_through_merge(const Suspect& merge) {
  return {merge.via.empty() ? merge.commits.back().sha : merge.via, merge.update, merge.pin_update};
}

// How the commits that `move` spans reached the project, if the suspect makes that move.
Arrival arrival_through_update(const Suspect& suspect, const PinChange& move) {
  Arrival arrival{suspect.via, suspect.update, suspect.pin_update};
  if (suspect.part.kind == BuildPart::Kind::Project) {
    arrival.update = suspect.commits.back();
    if (arrival.via.empty()) arrival.via = arrival.update->sha;
  }
  if (move.part.kind == BuildPart::Kind::Companion) arrival.pin_update = arrival.update;
  return arrival;
}

}  // namespace

// An incremental build depends on what was built in its directory before. If that has misled the
// search once, the whole search is repeated on clean builds.
Findings search_commits(SearchContext& context, std::vector<SuiteCell> cells,
                        const std::vector<SeriesThreshold>& targets, const CommitRange& range) {
  Findings findings = CulpritRefiner(context, cells, targets).run(range);
  if (!cells[0].recipe.incremental) return findings;
  for (SuiteCell& cell : cells) cell.recipe.incremental = false;
  const auto holds = [&](const auto& culprit) { return is_confirmed_on(context, cells, culprit); };
  if (std::ranges::all_of(findings.culprits(), holds)) return findings;

  findings = CulpritRefiner(context, cells, targets).run(range);
  findings.note("What incremental builds showed was not confirmed, so clean builds were searched");
  return findings;
}

Findings CulpritRefiner::run(const CommitRange& range) {
  const auto& [good, bad, fork] = range;
  if (fork.to_good.size() == 1) {
    BuildSequence sequence = project_sequence(context_, fork.to_bad, good, bad);
    const SearchOutcome outcome =
        search_main_range(context_, cells_, targets_, sequence, findings_,
                          [&](std::span<const ChangePoint> steps) { announce(steps, sequence); });
    refine(outcome, sequence);
    if (outcome.kind == SearchVerdict::Kind::NoChange && !outcome.dependency &&
        !outcome.unstable_build) {
      check_for_same_code(sequence);
    }
  } else {
    follow_the_side_that_changed(fork, good, bad);
  }
  return findings_;
}

void CulpritRefiner::follow(const BuildSequence& sequence, const ChangePoint& step,
                            std::string purpose) {
  const std::vector<SeriesThreshold> targets = context_.targets_of(step.effects);
  SearchSubject subject = sequence.subject(std::move(purpose));
  subject.may_stop_early = true;
  subject.known_noise = step.known_noise;
  subject.on_proven = [&](std::span<const ChangePoint> steps) { announce(steps, sequence); };
  refine(verified_search(context_, cells_, sequence.revisions, targets, subject), sequence);
}

void CulpritRefiner::refine(const SearchOutcome& outcome, const BuildSequence& sequence) {
  findings_.conclude(outcome, sequence);
  std::vector<ChangePoint> steps = outcome.steps;
  set_aside_undone(context_, sequence, steps, findings_);
  if (steps.empty() && !outcome.steps.empty()) findings_.conclude_all_undone(outcome);
  for (const ChangePoint& step : steps) examine(sequence.suspect_at(step));
}

// Announces culprits while the search continues. These steps are examined again when it ends, which
// reuses the jobs that are requested here.
void CulpritRefiner::announce(std::span<const ChangePoint> steps,
                              const BuildSequence& sequence) const {
  if (cells_[0].recipe.incremental) return;  // Wait for confirmation on clean builds.
  for (const ChangePoint& step : steps) {
    CulpritRefiner refiner(context_, cells_, targets_);
    refiner.examine(sequence.suspect_at(step));
    for (const auto& culprit : refiner.findings_.culprits())
      context_.task_context().announce(culprit);
  }
}

void CulpritRefiner::check_for_same_code(const BuildSequence& sequence) {
  const bool same = tasks::read_the_same_files(
      context_.task_context(), tasks::narrow_to(cells_, targets_),
      std::array{sequence.revisions.front(), sequence.revisions.back()}, false);
  if (same) findings_.note_same_code();
}

void CulpritRefiner::follow_the_side_that_changed(const MergeBasePaths& fork, const Revision& good,
                                                  const Revision& bad) {
  const Commit& base = fork.to_bad.front();
  const BuildSequence ends{.commits = {fork.to_good.back(), base, fork.to_bad.back()},
                           .revisions = {good, with_commit(good, {}, base.sha), bad}};
  SearchOutcome outcome = verified_search(context_, cells_, ends.revisions, targets_,
                                          {"measuring the merge base " + short_sha(base.sha)});
  outcome.narrowed.clear();  // These three are not a range of commits.
  if (outcome.steps.empty()) return findings_.conclude(outcome, ends);
  for (const Comparison& rest : outcome.unexplained) findings_.leave_unexplained(rest);

  for (const ChangePoint& step : outcome.steps) {
    if (step.range.candidates() > 1) {
      Suspect both_sides = ends.suspect_at(step);
      both_sides.commits = {fork.to_bad.begin() + 1, fork.to_bad.end()};
      findings_.add_unproven(
          both_sides, step.effects,
          fmt::format("The ends differ, but their merge base {} cannot be measured, so "
                      "either side may have changed. Give ends on one branch",
                      short_sha(base.sha)));
    } else if (step.range.good == 0) {
      findings_.note(
          fmt::format("The good end gained a change after the merge base {} that the "
                      "bad end lacks",
                      short_sha(base.sha)));
      follow(project_sequence(context_, fork.to_good, ends.revisions[1], good), step,
             "on the good end's side");
    } else {
      follow(project_sequence(context_, fork.to_bad, ends.revisions[1], bad), step,
             "on the bad end's side");
    }
  }
}

SearchOutcome CulpritRefiner::search(std::span<const Revision> sequence,
                                     std::span<const Comparison> effects,
                                     const SearchSubject& subject) {
  return verified_search(context_, cells_, sequence, context_.targets_of(effects), subject);
}

void CulpritRefiner::examine(Suspect suspect) {
  if (suspect.part.kind == BuildPart::Kind::Project) {
    std::vector<PinChange> moves = companion_moves(suspect.before, suspect.after);
    if (!moves.empty()) return separate_companions(std::move(suspect), std::move(moves));
  }
  const CommitDiff difference = context_.ask(
      CommitDiffQuestion{suspect.part, suspect.parent.sha, suspect.commits.back().sha});
  const std::vector<std::string> unfetched =
      difference.unfetched.empty() ? submodules_on_one_side(context_, cells_[0].recipe, suspect)
                                   : difference.unfetched;
  if (!unfetched.empty()) {
    return findings_.add_unproven(
        suspect, suspect.effects,
        fmt::format("The change comes with {}, but one side of it was built without the submodule "
                    "{}, which could not be fetched. If no build needs it, leave it out of "
                    "project.submodules",
                    short_sha(suspect.commits.back().sha), join(unfetched, ", ")));
  }
  // A suspect with several candidates blames nobody, and its commits cannot be built separately.
  const bool is_single = suspect.commits.size() == 1;
  if (is_single) look_inside_merge(suspect, difference);
  if (suspect.part.kind != BuildPart::Kind::Companion)
    separate_benchmark_changes(suspect, difference);
  if (is_single && !suspect.effects.empty() && suspect.part.kind == BuildPart::Kind::Project) {
    suspect.benchmark_files =
        likely_benchmark_files(cell_for(cells_, suspect.effects[0].series.key), difference);
  }
  if (is_single) separate_updates(suspect, difference);
  findings_.blame(suspect);
}

void CulpritRefiner::separate_benchmark_changes(Suspect& suspect, const CommitDiff& difference) {
  std::vector<Comparison> only_sources;
  std::vector<Comparison> sources_and_code;
  std::vector<const SuiteCell*> touched;
  for (Comparison& effect : std::exchange(suspect.effects, {})) {
    const SuiteCell& cell = cell_for(cells_, effect.series.key);
    const auto sources = std::ranges::count_if(
        difference.paths, [&](auto& path) { return is_source(cell, suspect.part, path); });
    if (sources == 0) {
      suspect.effects.push_back(std::move(effect));
    } else if (sources == std::ssize(difference.paths)) {
      only_sources.push_back(std::move(effect));
    } else {
      sources_and_code.push_back(std::move(effect));
      touched.push_back(&cell);
    }
  }
  findings_.add_benchmark_change(suspect, std::move(only_sources));
  if (sources_and_code.empty()) return;
  if (suspect.part.kind == BuildPart::Kind::Project) {
    return check_with_same_sources(suspect, std::move(sources_and_code),
                                   parent_with_sources(suspect, difference, touched));
  }
  findings_.add_unproven(
      suspect, sources_and_code,
      fmt::format("{} in {} changes both the benchmark and the code, which cannot be "
                  "built apart inside a submodule",
                  short_sha(suspect.commits.back().sha), suspect.part.name));
}

void CulpritRefiner::check_with_same_sources(Suspect& suspect, std::vector<Comparison> effects,
                                             const Revision& parent) {
  const std::string name = short_sha(suspect.commits.back().sha);
  const SearchOutcome outcome =
      search(std::array{parent, suspect.after}, effects,
             {"measuring the parent of " + name + " with its benchmarks"});
  std::vector<Comparison> gone;
  std::vector<Comparison> unclear;
  for (Comparison& effect : effects) {
    const SeriesKey& key = effect.series.key;
    const bool is_open = outcome.kind == SearchVerdict::Kind::Inconclusive ||
                         std::ranges::any_of(outcome.unexplained,
                                             [&](auto& rest) { return rest.series.key == key; });
    if (const Comparison* match = find_matching_effect(effect, outcome.steps)) {
      suspect.effects.push_back(*match);
      suspect.before = parent;
    } else if (outcome.out_of_budget || outcome.unstable_build || outcome.dependency ||
               (is_open && outcome.measured_first.contains(key))) {
      unclear.push_back(std::move(effect));
    } else {
      gone.push_back(std::move(effect));
    }
  }
  findings_.add_benchmark_change(suspect, std::move(gone));
  findings_.add_unproven(
      suspect, unclear,
      fmt::format("{} changes the benchmark too, and its own part is unclear. {}", name,
                  outcome.reason));
}

void CulpritRefiner::look_inside(Suspect& suspect, const BuildSequence& sequence,
                                 const std::string& place) {
  const std::vector<Comparison> effects = suspect.effects;
  std::vector<ChangePoint> steps{{{0, 1}, effects, 1}};
  // A sequence of only the suspect's own two builds has already been measured.
  if (sequence.revisions != std::vector{suspect.before, suspect.after}) {
    SearchSubject subject = sequence.subject("inside " + place);
    subject.may_stop_early = true;
    subject.known_noise = suspect.known_noise;
    SearchOutcome outcome = search(sequence.revisions, effects, subject);
    if (outcome.stopped_early && !hold_most_of(outcome.ends, effects)) {
      subject.may_stop_early = false;
      outcome = search(sequence.revisions, effects, subject);
    }
    steps = outcome.steps;
    set_aside_undone(context_, sequence, steps, findings_);
    if (steps.empty() && (outcome.unstable_build || outcome.dependency)) {
      return findings_.add_unproven(
          suspect, std::exchange(suspect.effects, {}),
          fmt::format("Inside {}, builds of one commit differ by as much", place));
    }
    if (outcome.stopped_early && !steps.empty()) {  // The rest lies in the other commits.
      findings_.note_early_stop();
      suspect.effects.clear();
      return examine_inside(suspect, steps, sequence);
    }
    if (steps.empty()) {
      findings_.note(fmt::format("No single commit inside {} shows the change{}", place,
                                 outcome.out_of_budget ? " within the budget" : ""));
    }
  }
  steps = take_explained_effects(suspect.effects, std::move(steps));
  const std::vector<SeriesThreshold> targets = context_.targets_of(effects);
  for (std::size_t index = 0; index < effects.size(); ++index) {
    if (find_matching_effect(effects[index], steps) == nullptr) continue;
    const auto rest = residual_effect(effects[index], steps, targets[index].threshold);
    if (rest) findings_.leave_unexplained(*rest);
  }
  examine_inside(suspect, steps, sequence);
}

void CulpritRefiner::examine_inside(const Suspect& suspect, std::span<const ChangePoint> steps,
                                    const BuildSequence& sequence) {
  for (ChangePoint step : steps) {
    step.confidence *= suspect.confidence;
    examine(sequence.suspect_at(step));
  }
}

void CulpritRefiner::look_inside_merge(Suspect& suspect, const CommitDiff& difference) {
  for (const std::string& parent : difference.parents) {
    if (parent == suspect.parent.sha || suspect.effects.empty()) continue;
    const MergeBasePaths fork =
        context_.ask(MergeBaseQuestion{suspect.part, suspect.parent.sha, parent});
    if (fork.to_bad.size() < 2) continue;
    BuildSequence branch = BuildSequence::through(suspect.part, fork.to_bad, suspect.after);
    branch.url = suspect.repository_url;
    branch.arrival = arrival_through_merge(suspect);
    branch.leads_to = suspect.after;
    if (fork.to_good.size() == 1) branch.revisions.front() = suspect.before;
    look_inside(suspect, branch, "the merge " + short_sha(suspect.commits.back().sha));
  }
}

// The suspect's two builds differ by this move alone. If the move goes to another branch, the
// search starts at the merge base. If it goes backwards, there is nothing to search.
void CulpritRefiner::look_inside_move(Suspect& suspect, const PinChange& move, Arrival arrival) {
  const MergeBasePaths fork = context_.ask(MergeBaseQuestion{move.part, move.before, move.after});
  if (fork.to_bad.size() < 2) return;
  BuildSequence sequence = BuildSequence::through(move.part, fork.to_bad, suspect.after);
  sequence.url = fork.url;
  sequence.arrival = std::move(arrival);
  if (fork.to_good.size() == 1) sequence.revisions.front() = suspect.before;
  sequence.revisions.back() = suspect.after;
  look_inside(suspect, sequence, move.part.name);
}

// A project and its parts often build only in matching versions, so the reverse order is tried for
// the effects that the first order leaves open.
std::vector<std::pair<std::size_t, Suspect>> CulpritRefiner::isolate_moves(
    Suspect& suspect, std::span<const PinChange> moves) {
  std::vector<std::pair<std::size_t, Suspect>> parts;
  if (moves.size() == 1) {
    parts.emplace_back(0, suspect);
    suspect.effects.clear();
    return parts;
  }
  std::vector<std::size_t> order(moves.size());
  std::iota(order.begin(), order.end(), 0);
  for (int attempt = 0; attempt < 2 && !suspect.effects.empty(); ++attempt) {
    const std::vector<Revision> sequence = sequence_of_moves(suspect, moves, order);
    const std::string purpose = fmt::format(
        "telling {} from {}", short_sha(suspect.commits.back().sha), names_in(moves, suspect.part));
    std::vector<ChangePoint> steps = search(sequence, suspect.effects, {purpose}).steps;
    std::erase_if(steps, [](const ChangePoint& step) { return step.range.candidates() > 1; });
    for (ChangePoint& step : take_explained_effects(suspect.effects, std::move(steps))) {
      Suspect& part = parts.emplace_back(order[step.range.good], suspect).second;
      part.before = sequence[step.range.good];
      part.after = sequence[step.range.bad];
      part.effects = std::move(step.effects);
      part.confidence *= step.confidence;
    }
    std::ranges::reverse(order);
  }
  return parts;
}

// Unlike an update of a submodule or a pin, this move is not made by the commit. So an effect that
// stays unclear blames nobody.
void CulpritRefiner::separate_companions(Suspect suspect, std::vector<PinChange> moves) {
  const std::string companions = names_in(moves, suspect.part);
  if (suspect.before.commit != suspect.after.commit) {
    moves.push_back({suspect.part, suspect.before.commit, suspect.after.commit});
  }
  for (auto& [index, part] : isolate_moves(suspect, moves)) {
    const PinChange& move = moves[index];
    if (move.part.kind == BuildPart::Kind::Project) {
      examine(std::move(part));
      continue;
    }
    look_inside_move(part, move, {});
    findings_.add_unproven(
        suspect, part.effects,
        fmt::format("The change comes from the companion {}, between {} and {}", move.part.name,
                    short_sha(move.before), short_sha(move.after)));
  }
  findings_.add_unproven(
      suspect, suspect.effects,
      fmt::format("The change comes with {}, but could not be told apart from {}, "
                  "which moved at the same time",
                  short_sha(suspect.after.commit), companions));
}

void CulpritRefiner::separate_updates(Suspect& suspect, const CommitDiff& difference) {
  if (difference.bumps.empty() || suspect.effects.empty()) return;
  std::vector<PinChange> moves = difference.bumps;
  // A repository that holds the benchmarks is already the same on both sides.
  std::erase_if(moves, [&](const PinChange& move) {
    return with_commit(suspect.before, move.part, move.after) == suspect.before;
  });
  if (moves.empty()) return;
  if (!difference.only_bumps) {
    moves.push_back({suspect.part, suspect.parent.sha, suspect.commits[0].sha});
  }
  for (auto& [index, part] : isolate_moves(suspect, moves)) {
    const PinChange& move = moves[index];
    if (move.part.name != suspect.part.name) {
      look_inside_move(part, move, arrival_through_update(suspect, move));
    }
    findings_.blame(part);
  }
}

}  // namespace perfsheriff::bisection
