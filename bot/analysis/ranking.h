// Decides which rows of a comparison matter, and in which order. Both what a case measures next and
// what a report shows first follow from this.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "bot/analysis/impact.h"
#include "bot/config/config.h"
#include "bot/model/comparison.h"

namespace perfsheriff::analysis {

inline constexpr std::array kWorstFirst = {
    Verdict::Failed,    Verdict::Regressed,    Verdict::Inconclusive, Verdict::Improved,
    Verdict::Unchanged, Verdict::Incomparable, Verdict::Removed,      Verdict::Added};

// Whether the row became worse or stopped working. A benchmark that already failed in the old build
// is not a regression.
bool is_regression(const Comparison& row);
// Sorts by verdict, and then by the size of the change. The result points into `rows`.
std::vector<const Comparison*> worst_first(const std::vector<Comparison>& rows);
// Only the rows that regressed, improved or stopped working, worst first.
std::vector<const Comparison*> changed_rows(const std::vector<Comparison>& rows);

// Gathers the rows that a short table shows as one: a benchmark's times and rates in all cells and
// on all testbeds. Each other metric, such as memory, has its own group. The order is kept, both
// within a group and among the groups' first rows.
std::vector<std::vector<const Comparison*>> group_by_benchmark(
    std::span<const Comparison* const> rows);
// How many different benchmarks the rows belong to.
std::size_t count_benchmarks(std::span<const Comparison* const> rows);

// Applies the rules' `control` keys (bot/config/rules.h). It finds the rows that serve as controls,
// and discounts each row whose control moved the same way.
Controls find_controls(std::span<const Comparison> rows, const Config& config);

// Where rows come from several testbeds, the testbed is one more axis of the matrix.
inline constexpr const char* kTestbedAxis = "testbed";
bool spans_testbeds(std::span<const Comparison> rows);
Cell cell_with_testbed(const SeriesKey& key);
// As `conditions_of`, with that axis.
Conditions conditions_across_testbeds(const std::vector<Comparison>& rows, const Comparison& lead);
// In which cells the worst change shows. A change in speed is preferred to a change in any other
// metric.
Conditions worst_change_conditions(const std::vector<Comparison>& rows);

}  // namespace perfsheriff::analysis
