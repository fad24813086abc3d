// A series' points as rows, for `export` and for the dashboard's CSV.
#pragma once

#include <string>
#include <string_view>

#include "bot/domain/series.h"

namespace perfsheriff {

// The first three are what `detect FILE.csv` reads.
inline constexpr std::string_view kHistoryHeader =
    "series,commit,value,unit,better,status,name,metric,suite,cell,testbed,version";

// Each is one line, without its end.
std::string history_csv_row(const Series& series, const Revision& revision, const Point& point);
std::string history_json_row(const Series& series, const Revision& revision, const Point& point);

}  // namespace perfsheriff
