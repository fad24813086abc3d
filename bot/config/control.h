// A rule's `control`: a series that the code in question should not move, such as eager mode
// beside compiled. It is given by how it differs from the series that the rule selects.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/setting.h"
#include "bot/domain/series.h"

namespace perfsheriff {

// As Rule::control: one word, or "key=value, key=value". A map is read as the latter.
std::string read_control(const Setting& control, const std::set<std::string>& axes);

// The control, with each `*` standing for what that of `glob` matches in `name`.
std::string fill_stars(std::string_view control, std::string_view glob, std::string_view name);

// The series that it may mean, the likeliest first. One word is a metric, a benchmark, or the value
// of an axis.
std::vector<SeriesKey> control_candidates(std::string_view control, const SeriesKey& series);

}  // namespace perfsheriff
