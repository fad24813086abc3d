// What follows from a case's stored measurements: its signals in the order of importance, what else
// moved, and in which cells. A case chooses its next measurements by this, and the issue, its JSON
// and the dashboard are rendered from it. It is computed on demand, and never stored.
#pragma once

#include <vector>

#include "bot/analysis/impact.h"
#include "bot/config/config.h"
#include "bot/model/case.h"

namespace perfsheriff::analysis {

// One signal of a case, with the figures to show for it.
struct CaseFinding {
  const Signal* signal = nullptr;
  Comparison figures;  // From interleaved runs if there are any, or else from the history.
  bool own = false;    // Whether the case is about it: it is neither noise nor another culprit's.
  // Whether it is a control, or its control moved too. Only `make_case_report` sets this.
  bool discounted = false;

  const SeriesKey& key() const { return signal->series.key; }
  // Whether another commit caused it, which has a case of its own.
  bool of_another_case() const { return !own && signal->cause == SignalCause::Commit; }
};

// The case's own signals come first, and regressions before improvements. Within those, failures
// come first, then times and rates, then other metrics, each by size. The result points into the
// case.
std::vector<CaseFinding> case_findings(const Case& c);

struct CaseReport {
  // As from `case_findings`, but with the discounted regressions after the other regressions, and
  // likewise for improvements.
  std::vector<CaseFinding> findings;
  // The whole suite at the two nearest builds that differ by the change, together with the case's
  // own signals.
  std::vector<Comparison> rows;
  std::vector<Comparison> also_moved;  // Rows that changed but are not own signals. Worst first.
  Controls controls;
  Conditions conditions;          // In which cells the first finding shows.
  TradeOff trade_off;             // Empty unless the whole suite was measured.
  bool several_testbeds = false;  // Whether `rows` come from more than one testbed.

  // A series' cell as `conditions` uses it: with several testbeds, the testbed is one more axis.
  Cell matrix_cell(const SeriesKey& key) const;
};

// The result points into the case.
CaseReport make_case_report(const Case& c, const Config& config);

}  // namespace perfsheriff::analysis
