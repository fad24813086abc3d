// What follows from a case's measurements, for each of its renderings.
#pragma once

#include <vector>

#include "bot/analysis/conditions.h"
#include "bot/analysis/trade_off.h"
#include "bot/config/config.h"
#include "bot/report/findings.h"

namespace perfsheriff {

struct Explained {
  // As findings_of(), but controls and what they discount follow the case's other signals.
  std::vector<Finding> findings;
  std::vector<Comparison> rows;        // The whole suite at ends_of(), with the case's own signals.
  std::vector<Comparison> also_moved;  // Those that are no signals of its own. Worst first.
  Controls controls;
  Conditions conditions;          // Of the first finding.
  TradeOff trade_off;             // Empty unless the whole suite was measured.
  bool several_testbeds = false;  // Among the rows.

  // A series' cell as the conditions have it: with the testbed as one more axis, if that varies.
  Cell place_of(const SeriesKey& key) const;
};

// It points into the case.
Explained explain(const Case& c, const Config& config);

}  // namespace perfsheriff
