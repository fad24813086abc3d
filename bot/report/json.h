// Rows, comparisons, cases and the status as JSON, for `--json`, the API and the issue's "Result
// JSON" block. Other programs read these keys, so add keys but never rename them.
// This header is heavy: include it in source files only.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/analysis/case_report.h"
#include "bot/config/config.h"
#include "bot/report/comparison.h"
#include "bot/report/status.h"
#include "core/base/json.h"

namespace perfsheriff::report {

// For a key that is always present: null if there is no value. The Result JSON leaves its optional
// keys out instead.
template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// One row of a comparison, wherever it is printed. Rows from result files have no suite, cell or
// testbed.
Json row_json(const Comparison& row);
// What `comparison_json` prints, for callers that add to it.
Json comparison_as_json(const ComparisonReport& report);

// An array of objects with the keys "name", "old" and "new".
Json fact_changes_json(const std::vector<FactChange>& changes);

// The text of an issue's "Result JSON" block: the format of TorchBench's bisector, with our own
// keys added. Each list holds at most `rows` items, so a shortened result is still valid JSON.
std::string result_json(const Case& c, const analysis::CaseReport& report, const Config& config,
                        std::size_t rows);

// A case as an item of a list, as in `cases --json`. It also works on a case that was loaded in
// summary form.
Json case_summary_json(const Case& c, const Config& config);
// A whole case, as in `show --json`: the summary, the text, every signal and the timeline.
Json case_json(const Case& c, const Config& config);

Json status_json(const store::StatusReport& status);

}  // namespace perfsheriff::report
