#include "bot/analysis/case_report.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "bot/analysis/ranking.h"
#include "bot/config/rules.h"
#include "bot/model/case.h"

namespace perfsheriff::analysis {
namespace {

// The interleaved rerun if there is one, or else the values from the nightly history.
Comparison signal_figures(const Signal& signal) {
  if (signal.rerun) return *signal.rerun;
  Comparison figures{.series = signal.series,
                     .verdict = signal.worse ? Verdict::Regressed : Verdict::Improved,
                     .before = signal.before,
                     .after = signal.after};
  if (signal.before && signal.after && *signal.before > 0) {
    figures.change = *signal.after / *signal.before - 1;
  }
  if (signal.kind == SignalKind::Failure) figures.status_after = Status::Failed;
  if (signal.kind == SignalKind::Timeout) figures.status_after = Status::Timeout;
  if (signal.kind == SignalKind::Vanished) figures.verdict = Verdict::Removed;
  return figures;
}

// The whole suite's rows, together with the reruns of the case's own signals.
std::vector<Comparison> merged_rows(const Case& c, const std::vector<CaseFinding>& findings) {
  std::map<SeriesKey, const Comparison*> own;
  for (const CaseFinding& finding : findings) {
    if (finding.own && finding.signal->rerun) own[finding.key()] = &finding.figures;
  }
  // Once the case is narrowed to a culprit or two versions, the signals and the whole suite were
  // measured on the same two builds. The signal's figures are then used for both, so that an issue
  // never shows two figures for one series.
  const bool narrowed = c.culprit || narrowed_version_step(c) != nullptr;
  std::vector<Comparison> rows = c.whole_suite;
  for (Comparison& row : rows) {
    const auto same = own.extract(row.series.key);
    if (same && (narrowed || row.verdict == Verdict::Inconclusive)) row = *same.mapped();
  }
  for (const CaseFinding& finding : findings) {
    if (own.erase(finding.key()) > 0) rows.push_back(finding.figures);
  }
  return rows;
}

std::vector<Comparison> also_moved_rows(const CaseReport& report) {
  std::set<SeriesKey> own;
  for (const CaseFinding& finding : report.findings) {
    if (finding.own) own.insert(finding.key());
  }
  std::vector<Comparison> moved;
  for (const Comparison* row : worst_first(report.rows)) {
    if ((has_moved(*row) || is_regression(*row)) && !own.contains(row->series.key)) {
      moved.push_back(*row);
    }
  }
  return moved;
}

}  // namespace

std::vector<CaseFinding> case_findings(const Case& c) {
  std::vector<CaseFinding> findings;
  findings.reserve(c.signals.size());
  for (const Signal& signal : c.signals) {
    findings.push_back(
        {.signal = &signal, .figures = signal_figures(signal), .own = is_own(c, signal)});
  }
  std::ranges::stable_sort(findings, std::ranges::greater(), [](const CaseFinding& finding) {
    return std::tuple(finding.own, finding.signal->cause != SignalCause::Noise,
                      finding.signal->worse,
                      is_speed(finding.signal->series) || !finding.figures.after,
                      change_size(finding.figures.change));
  });
  return findings;
}

Cell CaseReport::matrix_cell(const SeriesKey& key) const {
  return several_testbeds ? cell_with_testbed(key) : key.cell;
}

CaseReport make_case_report(const Case& c, const Config& config) {
  CaseReport report{.findings = case_findings(c)};
  report.rows = merged_rows(c, report.findings);
  report.controls = find_controls(report.rows, config);
  if (c.whole_suite.empty()) report.controls.unknown.clear();
  const Controls& controls = report.controls;
  std::erase_if(report.rows, [&](const Comparison& row) {
    return controls.series.contains(row.series.key) && policy_for(config, row.series.key).ignore;
  });

  for (CaseFinding& finding : report.findings) {
    finding.discounted =
        controls.discounts.contains(finding.key()) || controls.series.contains(finding.key());
  }
  std::ranges::stable_sort(report.findings, {}, [](const CaseFinding& finding) {
    return finding.own ? (finding.signal->worse ? 0 : 2) + (finding.discounted ? 1 : 0) : 4;
  });
  report.also_moved = also_moved_rows(report);
  if (c.whole_suite.empty()) return report;
  const auto is_on_other_testbed = [&](const Comparison& row) {
    return row.series.key.testbed != c.testbed;
  };
  report.several_testbeds = spans_testbeds(report.rows);
  std::vector<Comparison> copy;
  if (report.several_testbeds) {
    // The other testbeds ran only the benchmarks that changed, so their rows would skew the whole
    // suite's mean.
    std::ranges::remove_copy_if(report.rows, std::back_inserter(copy), is_on_other_testbed);
  }
  report.trade_off = summarize_trade_off(report.several_testbeds ? copy : report.rows, controls);
  if (!report.findings.empty() && report.findings.front().own) {
    report.conditions = conditions_across_testbeds(report.rows, report.findings.front().figures);
    // Unmeasured cells are listed separately, with their reasons.
    std::erase_if(report.conditions.unclear, [&](Cell cell) {
      if (report.several_testbeds) cell.erase(kTestbedAxis);
      return std::ranges::count(c.explanation.unmeasured, cell, &UnmeasuredCell::cell) > 0;
    });
  }
  return report;
}

}  // namespace perfsheriff::analysis
