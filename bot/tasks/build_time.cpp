#include "bot/tasks/build_time.h"

#include <algorithm>
#include <array>
#include <deque>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/tasks/suite_cells.h"

namespace perfsheriff {

std::optional<Comparison> compare_build_times(TaskContext& context, const CompareRequest& request,
                                              const SeriesThreshold& target,
                                              const Comparison& first) {
  constexpr auto kMostPairs = static_cast<std::size_t>(kInterimAnalyses[2]);
  if (!first.before || !first.after) return first;
  Comparison row = compare_values(target, *first.before, *first.after);
  if (row.verdict == Verdict::Unchanged) return row;

  const std::vector<SuiteCell> cells = narrow_to(context.task().cells, {&target, 1});
  // Cells with the same recipe share these builds.
  const std::string label = "timing " + key_of({cells.at(0).recipe, request.before});
  std::deque<Measurement> times;
  std::vector<MeasurementPair> pairs;
  for (const FinishedJob& finished : context.jobs()) {
    if (finished.label != label) continue;
    std::array<const Measurement*, 2> sides{};
    for (const BuildOutcome& build : finished.result.builds) {
      if (build.status != Status::Ok) continue;
      sides.at((build.build + pairs.size()) % 2) =
          &times.emplace_back(Measurement{.value = build.made_in.count()});
    }
    pairs.push_back({sides[0], sides[1]});
    if (std::ranges::count(kInterimAnalyses, std::ssize(pairs)) == 0) continue;
    row = compare_rounds(target, pairs, 1);
    if (row.verdict != Verdict::Inconclusive || pairs.size() == kMostPairs) return row;
  }
  if (context.effort().time >= context.task().budget) {
    row.verdict = Verdict::Inconclusive;
    row.reason = "the budget does not pay for enough builds to time";
    return row;
  }

  std::array revisions{request.before, request.after};
  // They take turns to be built first, since the second may find warm caches.
  if (pairs.size() % 2 == 1) std::ranges::reverse(revisions);
  for (std::size_t side = 0; side < revisions.size(); ++side) {
    revisions.at(side).copy = fmt::format("{} timing {} {}", context.batch(), pairs.size(), side);
  }
  context.report(fmt::format("building both again to time them, pair {}", pairs.size() + 1));
  context.run(label, job_for(cells, revisions, 0));
  return std::nullopt;
}

}  // namespace perfsheriff
