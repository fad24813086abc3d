// The sections of an issue. issue.cpp puts them in order, and three sources implement this header:
// issue_summary.cpp, issue_tables.cpp and issue_details.cpp.
//
// Each function returns Markdown, or an empty string if it has nothing to say. One that takes
// `rows` lists at most that many items.
//
// More sections are elsewhere: `remains_section` (comments.h), `mermaid_chart` (history.h),
// `profile_tables` (profile.h), `code_section` (code.h) and `result_json` (json.h).
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/analysis/case_report.h"
#include "bot/config/config.h"

namespace perfsheriff::report {

// issue_summary.cpp

std::string issue_title(const Case& c, const std::vector<analysis::CaseFinding>& findings);
// The opening lines: what changed, since which commit, in which cells, why, and whether the newest
// nightly still has it. They include the case's state and its branch.
std::string issue_summary(const Case& c, const analysis::CaseReport& report, const Config& config);
// What to do next, and links to the other issues of that night.
std::string next_line(const Case& c, const analysis::CaseReport& report, const Config& config);
// The two most important warnings, and a list of the others.
std::string first_warnings(const Case& c, const analysis::CaseReport& report);
std::string more_warnings(const Case& c, const analysis::CaseReport& report, std::size_t rows);

// issue_tables.cpp

// The visible table, with one row for each benchmark that the case is about. It takes at most
// `rows` + 3 lines.
std::string overview_table(const Case& c, const analysis::CaseReport& report, std::size_t rows);
// The full table, with one row for each series and its cause. Signals that another commit caused
// are left to that commit's issue.
std::string signal_table(const Case& c, const analysis::CaseReport& report, const Config& config,
                         std::size_t rows);
// The benchmark of the most important signal in each cell of the suite's matrix.
std::string matrix_table(const Case& c, const analysis::CaseReport& report, std::size_t rows);
// The cells that gave no result, with the reasons.
std::string unmeasured_list(const Case& c, const analysis::CaseReport& report, const Config& config,
                            std::size_t rows);
// The whole suite's mean and counts for each metric, if there are several.
std::string totals_by_metric(const analysis::CaseReport& report, std::size_t rows);
// If the culprit is a revert, what the reverted commit had cost and gained.
std::string revert_table(const Case& c, const analysis::CaseReport& report, const Config& config,
                         std::size_t rows);
// That table in one line, for the summary: "It reverts 1a2b3c4, `Upgrade oneDNN`, by @ann. That
// change cost: `dcgan` 7.4% slower. It gained: ...".
std::string revert_summary(const Case& c, const analysis::CaseReport& report, const Config& config);

// issue_details.cpp

// The commits that the bisection could not tell apart. Their authors are not named.
std::string candidate_list(const Case& c, const Config& config, std::size_t rows);
// For a case that was narrowed to two published versions but has no culprit: the versions that were
// skipped, and the commits or packages that may be the cause.
std::string version_step_section(const Case& c, const Config& config, std::size_t rows);
// Links to the dashboard, if `server.url` is set, and to the Actions run that raised the case.
std::string dashboard_links(const Case& c, const Config& config);
// The command that reproduces the finding, and what else the reader must supply. The command is
// meant for a fresh clone, so it carries its own configuration (bot/config/portable.h), and making
// that may run git. Empty if the configuration no longer has the finding's suite.
std::string reproduce_section(const Case& c, const analysis::CaseFinding& finding,
                              const Config& config);
// The commands that repeat the comparison in each of the configured `variants`.
std::string variants_sentence(const Case& c, const Config& config);
// The two nightlies, the bisection's cost and the case's timeline.
std::string range_and_bisection(const Case& c, const Config& config, std::size_t rows);
// The machine's fingerprint and the versions. Differences come first.
std::string machine_and_versions(const Case& c, std::size_t rows);

}  // namespace perfsheriff::report
