#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "core/formats/formats.h"
#include "tests/support/expect.h"

namespace perfsheriff {

// Each measurement as "NAME: METRIC VALUE UNIT", with " ^" if higher is better, " ?" if that is
// unknown, and " xN" if it has N samples; or as "NAME: METRIC STATUS".
inline std::vector<std::string> rows_of(const Results& results) {
  std::vector<std::string> rows;
  for (const Measurement& one : results.measurements) {
    EXPECT_EQ(one.value.has_value(), one.status == Status::Ok) << one.name;
    std::string row = fmt::format("{}: {} ", one.name, one.metric);
    row += one.value ? fmt::format("{:g}", *one.value) : std::string(name_of(one.status));
    if (one.value && !one.unit.empty()) row += " " + one.unit;
    if (one.value && one.better == Better::Higher) row += " ^";
    if (one.value && one.better == Better::Unknown) row += " ?";
    if (!one.samples.empty()) row += fmt::format(" x{}", one.samples.size());
    rows.push_back(row);
  }
  return rows;
}

inline std::vector<std::string> rows_in(const std::string& text) {
  return rows_of(formats::read_results(text, "out"));
}

inline std::string refusal_of(const std::string& text) {
  return error_of([&] { formats::read_results(text, "out"); });
}

}  // namespace perfsheriff
