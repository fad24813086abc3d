#include "bot/pulls/objections.h"

#include <algorithm>

#include "bot/analysis/compare.h"
#include "bot/analysis/ranking.h"
#include "bot/analysis/statistics.h"
#include "bot/cases/triage.h"
#include "bot/model/derived_series.h"
#include "bot/tasks/suite_cells.h"

namespace perfsheriff::pulls {
namespace {

bool is_unclear(const Comparison& row, double threshold) {
  // The slowest samples are too noisy for their estimate alone to mean anything.
  if (series_kind(row.series.key) == SeriesKind::Tail) return false;
  // A comparison may stop before a derived series is decided, and its estimate is then mere noise.
  if (is_derived(row.series.key) && row.rounds < analysis::kInterimAnalyses.back()) return false;
  // The unit has changed, or the value has moved and it is unknown which direction is better.
  if (row.verdict == Verdict::Incomparable) return row.before && row.after;
  if (row.verdict != Verdict::Inconclusive) return false;
  if (!row.before) return false;
  if (!row.after || row.rounds < analysis::kInterimAnalyses.front()) return true;
  const double move = analysis::relative_move(*row.before, *row.after);
  return analysis::passes(move, threshold) &&
         analysis::verdict_for_move(row.series.better, move) != Verdict::Improved;
}

std::optional<Objection::Kind> objection_to(const Comparison& row, double threshold) {
  if (row.verdict == Verdict::Regressed) return Objection::Kind::Regressed;
  if (is_unclear(row, threshold)) return Objection::Kind::Unclear;
  // A derived series fails or goes away only with the benchmarks that it is derived from.
  if (is_derived(row.series.key)) return std::nullopt;
  if (analysis::is_regression(row)) return Objection::Kind::Broken;
  if (row.verdict == Verdict::Removed) return Objection::Kind::Removed;
  return std::nullopt;
}

// Why the cell counts as not run, if it does.
std::optional<CellFailure> failure_in(const Task& comparison, const Workload& cell) {
  if (!comparison.answer) {
    return CellFailure{.status = Status::Skipped, .reason = comparison.failure.message};
  }
  const auto& answer = std::get<CompareAnswer>(*comparison.answer);
  for (const CellFailure& failure : answer.failures) {
    if (is_same_cell(failure, cell)) return failure;
  }
  bool reported = false;
  for (const Comparison& row : answer.rows) {
    if (!is_same_cell(row.series.key, cell) || is_derived(row.series.key)) continue;
    if (row.before || row.after) return std::nullopt;
    reported = true;
  }
  // A cell has no rows at all if the rules or a glob leave out all of its benchmarks.
  if (!reported) return std::nullopt;
  return CellFailure{.reason = "all of its benchmarks failed or were skipped"};
}

}  // namespace

std::vector<Objection> find_objections(const Task& comparison, const Config& config) {
  std::vector<Objection> objections;
  for (const SuiteCell& cell : comparison.cells) {
    const Workload& workload = cell.workload;
    if (const std::optional<CellFailure> failure = failure_in(comparison, workload)) {
      objections.push_back({Objection::Kind::NotRun,
                            {.series = {{comparison.testbed, workload.suite, workload.cell}},
                             .verdict = Verdict::Failed,
                             .reason = failure->reason,
                             .status_after = failure->status}});
    }
  }
  if (!comparison.answer) return objections;
  const SeriesFilter& filter = std::get<CompareRequest>(comparison.request).filter;
  for (const Comparison& row : std::get<CompareAnswer>(*comparison.answer).rows) {
    const SeriesKey& key = row.series.key;
    const double threshold = threshold_at(
        key, tasks::threshold_in(filter, config, key).value_or(config.threshold), row.before);
    if (const auto kind = objection_to(row, threshold))
      objections.push_back({*kind, row, threshold});
  }
  return objections;
}

void apply_waiver(PullCheck& check) {
  if (!check.waiver) return;
  for (Objection& objection : check.objections) {
    const auto covers_it = [&](const Comparison& waived) {
      const bool has_sizes = !cases::is_unmeasured(waived) && !cases::is_unmeasured(objection.row);
      return (has_sizes || check.is_waived_head()) &&
             waived.series.key == objection.row.series.key &&
             cases::is_no_worse(waived, objection.row, objection.threshold);
    };
    if (objection.is_open() &&
        (check.is_waived_at_any_size() || std::ranges::any_of(check.waiver->sizes, covers_it))) {
      objection.excuse = Objection::Excuse::Waived;
    }
  }
}

}  // namespace perfsheriff::pulls
