// Renders the history of a series: as the chart in an issue, as rows for `perfsheriff export` and
// the dashboard's CSV, and as the changes that `perfsheriff detect` finds in it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bot/analysis/change_points.h"
#include "bot/model/case.h"
#include "bot/model/series.h"

namespace perfsheriff::report {

// A multiple of a base unit, such as "ms" with a scale of 0.001.
struct AxisUnit {
  std::string name;
  double scale = 1;
};
// The unit for a chart's axis: the one in which a table would show `value`.
AxisUnit axis_unit(double value, const std::string& unit);

// A Mermaid code block, or nothing for fewer than two points. It uses only the oldest syntax, since
// GitHub does not say which version of Mermaid it runs.
std::string mermaid_chart(const Chart& chart);

// The columns of an exported row. The first three are those that `detect FILE.csv` needs.
inline constexpr std::string_view kHistoryHeader =
    "series,commit,value,unit,better,status,name,metric,suite,cell,testbed,version";
// Each returns one point as one line, without the newline.
std::string history_csv_row(const Series& series, const Revision& revision, const Point& point);
std::string history_json_row(const Series& series, const Revision& revision, const Point& point);

// A table of the changes, each with a sparkline, and then a table of the series that are too noisy.
std::string changes_text(std::span<const analysis::HistoryAnalysis> reviews);
std::string changes_json(std::span<const analysis::HistoryAnalysis> reviews);

}  // namespace perfsheriff::report
