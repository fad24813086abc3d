#include "bot/tasks/bisect/main_line.h"

#include <algorithm>
#include <optional>
#include <string>

#include "bot/tasks/bisect/verified_search.h"

namespace perfsheriff::bisection {
namespace {

bool only_starts_working(const Step& step) {
  return std::ranges::count(step.effects, Status::Ok, &Comparison::status_before) == 0;
}

Line from_first_that_has(Searcher& searcher, std::span<const Bench> benches,
                         std::span<const Target> targets, Line line) {
  const auto first = std::ranges::partition_point(
      line.revisions.begin() + 1, line.revisions.end() - 1,
      [&](const Revision& revision) { return !searcher.has_any(benches, revision, targets); });
  if (!line.commits.empty()) {
    line.commits.erase(line.commits.begin(),
                       line.commits.begin() + (first - line.revisions.begin()));
  }
  line.revisions.erase(line.revisions.begin(), first);
  return line;
}

}  // namespace

Outcome search_main_line(Searcher& searcher, std::span<const Bench> benches,
                         std::span<const Target> targets, Line& line, Findings& findings,
                         const std::function<void(std::span<const Step>)>& on_proven) {
  const auto search = [&](std::span<const Target> sought) {
    Subject subject = line.subject("");
    subject.is_main = true;
    subject.may_stop_early = true;
    subject.on_proven = [&](std::span<const Step> proven) {
      std::vector<Step> steps;
      std::ranges::remove_copy_if(proven, std::back_inserter(steps), only_starts_working);
      if (on_proven) on_proven(steps);
    };
    return verified_search(searcher, benches, line.revisions, sought, subject);
  };
  Outcome outcome = search(targets);
  if (searcher.request().seeks_repair && !outcome.steps.empty()) return outcome;
  std::optional<std::string> start;
  if (!outcome.newcomers.empty() && outcome.steps.empty() && !outcome.out_of_budget) {
    const Line rest = from_first_that_has(searcher, benches, outcome.newcomers, line);
    start = label_of(rest.revisions.front());
    if (rest.revisions.size() > 1) {
      line = rest;
      outcome = search(outcome.newcomers);
    }
  } else if (outcome.measured_first.empty() && !outcome.steps.empty() &&
             only_starts_working(outcome.steps.front())) {
    // Without its script or its program, it was not absent but failed.
    start = label_of(line.revisions[outcome.steps.front().range.bad]);
    outcome.steps.erase(outcome.steps.begin());
    outcome.reason.clear();
    if (outcome.steps.empty()) outcome.kind = Verdict::Kind::NoChange;
  }
  if (!start) return outcome;
  findings.note("The good end gives no result; the benchmark's values start at " + *start);
  if (outcome.kind == Verdict::Kind::NoChange) {
    outcome.kind = Verdict::Kind::Inconclusive;
    outcome.reason = "No change was found after that";
  }
  return outcome;
}

}  // namespace perfsheriff::bisection
