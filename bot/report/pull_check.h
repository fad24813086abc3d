// What a pull request's check says, in its commit status and in its comment.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bot/model/code_finding.h"
#include "bot/model/pull_check.h"
#include "bot/report/comparison.h"

namespace perfsheriff::report {

// One line of plain text, for the commit status.
std::string check_description(const PullCheck& check);
// The verdict with the next step, followed by the check's details. It mentions nobody.
std::string render_check(const PullCheck& check);
// The same, with a mention of those who asked for the check, once it has ended.
std::string render_check_comment(const PullCheck& check);

// The part of the comment that a waiver does not change, for PullCheck::details.
std::string render_check_details(const ComparisonReport& report,
                                 std::span<const CodeFinding> findings);
// Why suites did not run, in plain text. Cells with the same reason share a line.
std::vector<std::string> describe_cells_not_run(const PullCheck& check);

}  // namespace perfsheriff::report
