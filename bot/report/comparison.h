// Two builds or two result files, side by side, worst first. Each rendering ends with a newline.
#pragma once

#include <string>
#include <vector>

#include "bot/domain/comparison.h"

namespace perfsheriff {

struct ComparisonReport {
  std::string before;  // A file's name, a version or a short SHA.
  std::string after;
  std::vector<Comparison> rows;
  std::vector<std::string> warnings;
};

// Whether it is worse, or has stopped working. What was broken already is no regression.
bool is_regression(const Comparison& row);

enum class Colour { Off, On };

std::string comparison_text(const ComparisonReport& report, Colour colour);
// Short enough for a comment on GitHub: the rows that do not fit are counted.
std::string comparison_markdown(const ComparisonReport& report);
// docs/comparing.md lists the keys.
std::string comparison_json(const ComparisonReport& report);

}  // namespace perfsheriff
