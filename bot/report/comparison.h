// Two builds or two result files, side by side, worst first. Each rendering ends with a newline.
#pragma once

#include <string>
#include <vector>

#include "bot/analysis/trade_off.h"
#include "bot/config/config.h"
#include "bot/domain/comparison.h"
#include "bot/domain/task.h"

namespace perfsheriff {

struct ComparisonReport {
  std::string before;  // A file's name, a version or a short SHA.
  std::string after;
  std::vector<Comparison> rows;
  std::vector<std::string> warnings;
  std::vector<FactChange> versions;
  Controls controls;  // As controls_of() finds them.
  std::vector<ProfileDifference> profiles;
};

// Its warnings are the answer's own, and then the benches that gave nothing.
ComparisonReport report_of(const CompareRequest& request, const CompareAnswer& answer,
                           const Config& config);

// Whether it is worse, or has stopped working. What was broken already is no regression.
bool is_regression(const Comparison& row);

enum class Colour { Off, On };

std::string comparison_text(const ComparisonReport& report, Colour colour);
// Short enough for a comment on GitHub: the rows that do not fit are counted.
std::string comparison_markdown(const ComparisonReport& report);
// docs/comparing.md lists the keys.
std::string comparison_json(const ComparisonReport& report);

}  // namespace perfsheriff
