// Renders a comparison of two builds or two result files, worst row first, for a terminal, as
// Markdown or as JSON. Each rendering ends with a newline.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/analysis/impact.h"
#include "bot/config/config.h"
#include "bot/model/comparison.h"
#include "bot/model/task.h"
#include "bot/report/rows.h"

namespace perfsheriff::report {

struct ComparisonReport {
  std::string before;  // A file's name, a version or a short SHA.
  std::string after;
  std::vector<Comparison> rows;
  std::vector<std::string> warnings;
  std::vector<FactChange> versions;  // Those that differ between the two sides.
  analysis::Controls controls;       // From `find_controls`.
  std::vector<ProfileDifference> profiles;
};

// The report's warnings are those of the answer, followed by one for each suite cell that gave no
// result.
ComparisonReport make_comparison_report(const CompareRequest& request, const CompareAnswer& answer,
                                        const Config& config);

enum class Colour { Off, On };
std::string comparison_text(const ComparisonReport& report, Colour colour);
// One table of all rows, as long as a GitHub comment may be. The rows that do not fit are counted.
std::string comparison_markdown(const ComparisonReport& report);

struct CommentLayout {
  std::string verdict;     // The first line, in Markdown. By default it follows from the rows.
  std::size_t lines = 12;  // The most that are visible. The default leaves the caller three of 15.
};
// The short form, for a comment: the verdict, the counts and the rows that changed, with the rest
// folded and cut. The rows may come from several testbeds.
std::string comparison_comment(const ComparisonReport& report, const CommentLayout& layout = {});

// docs/comparing.md lists the keys.
std::string comparison_json(const ComparisonReport& report);

}  // namespace perfsheriff::report
