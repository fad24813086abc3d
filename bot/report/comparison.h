// Renders a comparison of two builds or two result files, worst row first, for a terminal, as
// Markdown or as JSON. Each rendering ends with a newline.
#pragma once

#include <string>
#include <vector>

#include "bot/analysis/impact.h"
#include "bot/config/config.h"
#include "bot/model/comparison.h"
#include "bot/model/task.h"
#include "bot/report/rows.h"

namespace perfsheriff {

struct ComparisonReport {
  std::string before;  // A file's name, a version or a short SHA.
  std::string after;
  std::vector<Comparison> rows;
  std::vector<std::string> warnings;
  std::vector<FactChange> versions;  // Those that differ between the two sides.
  Controls controls;                 // From `find_controls`.
  std::vector<ProfileDifference> profiles;
};

// The report's warnings are those of the answer, followed by one for each suite cell that gave no
// result.
ComparisonReport make_comparison_report(const CompareRequest& request, const CompareAnswer& answer,
                                        const Config& config);

enum class Colour { Off, On };
std::string comparison_text(const ComparisonReport& report, Colour colour);
// Fits in a GitHub comment. The rows that do not fit are counted.
std::string comparison_markdown(const ComparisonReport& report);
// docs/comparing.md lists the keys.
std::string comparison_json(const ComparisonReport& report);

}  // namespace perfsheriff
