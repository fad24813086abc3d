// Steps that hold more than one commit: merges, submodule bumps and companions' moves.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "bot/tasks/bisect/inquiry.h"
#include "bot/tasks/bisect/shares.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// Takes from `effects` those that the steps account for, and returns the steps with those alone.
std::vector<Step> hand_over(std::vector<Comparison>& effects, std::vector<Step> steps) {
  std::set<SeriesKey> taken;
  std::erase_if(effects, [&](const Comparison& effect) {
    return account_for(steps, effect) && taken.insert(effect.series.key).second;
  });
  for (Step& step : steps) {
    std::erase_if(step.effects, [&](auto& effect) { return !taken.contains(effect.series.key); });
  }
  std::erase_if(steps, [](const Step& step) { return step.effects.empty(); });
  return steps;
}

// Whether a line's ends differ by most of each of these effects.
bool hold_most_of(std::span<const Comparison> ends, std::span<const Comparison> effects) {
  return std::ranges::all_of(effects, [&](const Comparison& effect) {
    const auto row = std::ranges::find(ends, effect.series, &Comparison::series);
    return row != ends.end() && row->change && is_a_percentage(effect) &&
           std::log1p(*row->change) / std::log1p(*effect.change) >= kLeastShare;
  });
}

// From the suspect's parent to the suspect, making the moves one by one.
std::vector<Revision> line_of_moves(const Suspect& suspect, std::span<const Move> moves,
                                    std::span<const std::size_t> order) {
  Revision revision = suspect.before;
  for (const Move& move : moves) revision = with_commit(revision, move.part, move.before);
  std::vector line{suspect.before};
  for (const std::size_t index : order) {
    revision = with_commit(revision, moves[index].part, moves[index].after);
    line.push_back(revision);
  }
  line.back() = suspect.after;
  return line;
}

std::string names_in(std::span<const Move> moves, const Part& but) {
  std::vector<std::string> names;
  for (const Move& move : moves) {
    if (move.part.name != but.name) names.push_back(move.part.name);
  }
  return join(names, ", ");
}

std::string via_of(const Suspect& suspect) {
  return suspect.via.empty() ? suspect.commits.back().sha : suspect.via;
}

}  // namespace

void Inquiry::look_inside(Suspect& suspect, const Line& line, const std::string& place) {
  const std::vector<Comparison> effects = suspect.effects;
  std::vector<Step> steps{{{0, 1}, effects, 1}};
  // A line of the suspect's own two builds has been measured.
  if (line.revisions != std::vector{suspect.before, suspect.after}) {
    Subject subject = line.subject("inside " + place);
    subject.may_stop_early = true;
    Outcome outcome = search(line.revisions, effects, subject);
    if (outcome.stopped_early && !hold_most_of(outcome.ends, effects)) {
      subject.may_stop_early = false;
      outcome = search(line.revisions, effects, subject);
    }
    steps = outcome.steps;
    set_aside_undone(steps, line);
    if (steps.empty() && (outcome.unstable_build || outcome.dependency)) {
      return findings_.doubt(
          suspect, std::exchange(suspect.effects, {}),
          fmt::format("Inside {}, builds of one commit differ by as much", place));
    }
    if (outcome.stopped_early && !steps.empty()) {  // The rest lies in the line's other commits.
      findings_.note_early_stop();
      suspect.effects.clear();
      return examine_inside(suspect, steps, line);
    }
    if (steps.empty()) {
      findings_.note(fmt::format("No single commit inside {} shows the change{}", place,
                                 outcome.out_of_budget ? " within the budget" : ""));
    }
  }
  steps = hand_over(suspect.effects, std::move(steps));
  const std::vector<Target> targets = searcher_.targets_of(effects);
  for (std::size_t index = 0; index < effects.size(); ++index) {
    if (echo_of(effects[index], steps) == nullptr) continue;
    const auto rest = rest_of(effects[index], steps, targets[index].threshold);
    if (rest) findings_.leave_unexplained(*rest);
  }
  examine_inside(suspect, steps, line);
}

void Inquiry::examine_inside(const Suspect& suspect, std::span<const Step> steps,
                             const Line& line) {
  for (Step step : steps) {
    step.confidence *= suspect.confidence;
    examine(line.suspect_at(step));
  }
}

void Inquiry::look_inside_merge(Suspect& suspect, const Difference& difference) {
  for (const std::string& parent : difference.parents) {
    if (parent == suspect.parent.sha || suspect.effects.empty()) continue;
    const Fork fork = searcher_.ask(ForkQuestion{suspect.part, suspect.parent.sha, parent});
    if (fork.to_bad.size() < 2) continue;
    Line branch = Line::through(suspect.part, fork.to_bad, suspect.after);
    branch.url = suspect.repository_url;
    branch.via = via_of(suspect);
    branch.leads_to = suspect.after;
    if (fork.to_good.size() == 1) branch.revisions.front() = suspect.before;
    look_inside(suspect, branch, "the merge " + short_sha(suspect.commits.back().sha));
  }
}

// The suspect's two builds differ by this move alone. Where it goes to another branch, the search
// starts at the merge base; where it goes back, there is nothing to search.
void Inquiry::look_inside_move(Suspect& suspect, const Move& move, const std::string& via) {
  const Fork fork = searcher_.ask(ForkQuestion{move.part, move.before, move.after});
  if (fork.to_bad.size() < 2) return;
  Line line = Line::through(move.part, fork.to_bad, suspect.after);
  line.url = fork.url;
  line.via = via;
  if (fork.to_good.size() == 1) line.revisions.front() = suspect.before;
  line.revisions.back() = suspect.after;
  look_inside(suspect, line, move.part.name);
}

// A project and its parts often build only in step, so a second order is tried for what the first
// leaves open.
std::vector<std::pair<std::size_t, Suspect>> Inquiry::take_apart(Suspect& suspect,
                                                                 std::span<const Move> moves) {
  std::vector<std::pair<std::size_t, Suspect>> parts;
  if (moves.size() == 1) {
    parts.emplace_back(0, suspect);
    suspect.effects.clear();
    return parts;
  }
  std::vector<std::size_t> order(moves.size());
  std::iota(order.begin(), order.end(), 0);
  for (int attempt = 0; attempt < 2 && !suspect.effects.empty(); ++attempt) {
    const std::vector<Revision> line = line_of_moves(suspect, moves, order);
    const std::string purpose = fmt::format(
        "telling {} from {}", short_sha(suspect.commits.back().sha), names_in(moves, suspect.part));
    std::vector<Step> steps = search(line, suspect.effects, {purpose}).steps;
    std::erase_if(steps, [](const Step& step) { return step.range.candidates() > 1; });
    for (Step& step : hand_over(suspect.effects, std::move(steps))) {
      Suspect& part = parts.emplace_back(order[step.range.good], suspect).second;
      part.before = line[step.range.good];
      part.after = line[step.range.bad];
      part.effects = std::move(step.effects);
      part.confidence *= step.confidence;
    }
    std::ranges::reverse(order);
  }
  return parts;
}

// Unlike a bump, a companion's move is not the commit's doing: what stays unclear blames nobody.
void Inquiry::separate_companions(Suspect suspect, std::vector<Move> moves) {
  const std::string companions = names_in(moves, suspect.part);
  if (suspect.before.commit != suspect.after.commit) {
    moves.push_back({suspect.part, suspect.before.commit, suspect.after.commit});
  }
  for (auto& [index, part] : take_apart(suspect, moves)) {
    const Move& move = moves[index];
    if (move.part.kind == Part::Kind::Project) {
      examine(std::move(part));
      continue;
    }
    look_inside_move(part, move, "");
    findings_.doubt(suspect, part.effects,
                    fmt::format("The change comes from the companion {}, between {} and {}",
                                move.part.name, short_sha(move.before), short_sha(move.after)));
  }
  findings_.doubt(suspect, suspect.effects,
                  fmt::format("The change comes with {}, but could not be told apart from {}, "
                              "which moved at the same time",
                              short_sha(suspect.after.commit), companions));
}

void Inquiry::separate_submodules(Suspect& suspect, const Difference& difference) {
  if (difference.bumps.empty() || suspect.effects.empty()) return;
  std::vector<Move> moves = difference.bumps;
  const auto own_paths = std::ssize(difference.paths) - std::ssize(moves) -
                         std::ranges::count(difference.paths, ".gitmodules");
  // One that holds the benchmarks is already the same on both sides.
  std::erase_if(moves, [&](const Move& move) {
    return std::ranges::count(suspect.before.submodules, Pin{move.part.name, move.after}) > 0;
  });
  if (moves.empty()) return;
  if (own_paths > 0) moves.push_back({suspect.part, suspect.parent.sha, suspect.commits[0].sha});
  for (auto& [index, part] : take_apart(suspect, moves)) {
    const Move& move = moves[index];
    if (move.part.name != suspect.part.name) look_inside_move(part, move, via_of(suspect));
    findings_.blame(part);
  }
}

}  // namespace perfsheriff::bisection
