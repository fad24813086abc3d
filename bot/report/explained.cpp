#include "bot/report/explained.h"

#include <algorithm>
#include <map>

#include "bot/config/rules.h"
#include "bot/domain/ends.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/controls.h"

namespace perfsheriff {
namespace {

std::vector<Comparison> rows_of(const Case& c, const std::vector<Finding>& findings) {
  std::map<SeriesKey, const Comparison*> own;
  for (const Finding& finding : findings) {
    if (finding.own && finding.signal->rerun) own[finding.key()] = &finding.figures;
  }
  // Then both were measured on the same two builds, and one series has one figure in an issue.
  const bool narrowed = c.culprit || version_step_of(c) != nullptr;
  std::vector<Comparison> rows = c.whole_suite;
  for (Comparison& row : rows) {
    const auto same = own.extract(row.series.key);
    if (same && (narrowed || row.verdict == Verdict::Inconclusive)) row = *same.mapped();
  }
  for (const Finding& finding : findings) {
    if (own.erase(finding.key()) > 0) rows.push_back(finding.figures);
  }
  return rows;
}

std::vector<Comparison> also_moved_of(const Explained& explained) {
  std::set<SeriesKey> own;
  for (const Finding& finding : explained.findings) {
    if (finding.own) own.insert(finding.key());
  }
  std::vector<Comparison> moved;
  for (const Comparison* row : worst_first(explained.rows)) {
    if ((has_moved(*row) || is_regression(*row)) && !own.contains(row->series.key)) {
      moved.push_back(*row);
    }
  }
  return moved;
}

}  // namespace

Cell Explained::place_of(const SeriesKey& key) const {
  Cell cell = key.cell;
  if (several_testbeds) cell["testbed"] = key.testbed;
  return cell;
}

Explained explain(const Case& c, const Config& config) {
  Explained explained{.findings = findings_of(c)};
  explained.rows = rows_of(c, explained.findings);
  explained.controls = controls_of(explained.rows, config);
  if (c.whole_suite.empty()) explained.controls.unknown.clear();
  const Controls& controls = explained.controls;
  std::erase_if(explained.rows, [&](const Comparison& row) {
    return controls.series.contains(row.series.key) && policy_for(config, row.series.key).ignore;
  });

  for (Finding& finding : explained.findings) {
    finding.discounted =
        controls.discounts.contains(finding.key()) || controls.series.contains(finding.key());
  }
  std::ranges::stable_sort(explained.findings, {}, [](const Finding& finding) {
    return finding.own ? (finding.signal->worse ? 0 : 2) + (finding.discounted ? 1 : 0) : 4;
  });
  explained.also_moved = also_moved_of(explained);
  if (c.whole_suite.empty()) return explained;
  const auto is_elsewhere = [&](const Comparison& row) {
    return row.series.key.testbed != c.testbed;
  };
  explained.several_testbeds = std::ranges::any_of(explained.rows, [&](const Comparison& row) {
    return row.series.key.testbed != explained.rows.front().series.key.testbed;
  });
  std::vector<Comparison> copy;
  if (explained.several_testbeds) {
    // Other testbeds ran only the benchmarks that changed, which would skew the whole suite's mean.
    std::ranges::remove_copy_if(explained.rows, std::back_inserter(copy), is_elsewhere);
  }
  explained.trade_off = trade_off_of(explained.several_testbeds ? copy : explained.rows, controls);
  if (!explained.findings.empty() && explained.findings.front().own) {
    if (explained.several_testbeds) {
      copy = explained.rows;
      for (Comparison& row : copy) row.series.key.cell = explained.place_of(row.series.key);
    }
    explained.conditions = conditions_of(explained.several_testbeds ? copy : explained.rows,
                                         explained.findings.front().figures);
    // Those are named with their reasons.
    std::erase_if(explained.conditions.unclear, [&](Cell cell) {
      if (explained.several_testbeds) cell.erase("testbed");
      return std::ranges::count(c.explanation.unmeasured, cell, &UnmeasuredCell::cell) > 0;
    });
  }
  return explained;
}

}  // namespace perfsheriff
