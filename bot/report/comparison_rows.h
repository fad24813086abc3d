// What the renderings of a comparison share.
#pragma once

#include <string>
#include <vector>

#include "bot/analysis/conditions.h"
#include "bot/report/comparison.h"

namespace perfsheriff {

// A row's cells as plain text, which may be other people's.
struct ComparisonCells {
  const Comparison* row = nullptr;
  std::string name;
  std::string before;
  std::string after;
  std::string change;
  std::string interval;
  std::string note;  // Why it has no change to show.
};

std::vector<const Comparison*> worst_first(const std::vector<Comparison>& rows);
std::vector<ComparisonCells> cells_of(const std::vector<Comparison>& rows);

// Those of the worst change in speed, or else of the worst change of any kind.
Conditions conditions_of(const std::vector<Comparison>& rows);

// "1 regressed, 7 unchanged. Geometric mean: 2.3% slower."
std::string summary_of(const std::vector<Comparison>& rows);
// "2.3% slower". Empty if no row has a ratio.
std::string geomean_in_words(const std::vector<Comparison>& rows);

}  // namespace perfsheriff
