// Renders a case as its issue. The issue is always rendered whole from the stored `Case`, and the
// same text goes to GitHub, to `perfsheriff show` and to the dashboard.
//
// To add a field to the issue:
//  1. If the case does not hold the data yet, add a member to `Case` (bot/model/case.h) and to its
//     PERFSHERIFF_FIELDS list (bot/model/json.cpp). Set it in bot/cases, where lifecycle.h names
//     the file for each state. A value that follows from the measurements belongs in
//     bot/analysis/case_report.h instead. The top of case.h lists what else a new member needs.
//  2. Write it in the section where it belongs. issue_sections.h lists the sections and their
//     files. Pass untrusted text through markdown.h. At most 25 lines are visible, so add a
//     sentence to `issue_summary` only if every reader needs it. Anything longer goes into
//     `folded_sections` in issue.cpp.
//  3. If programs need it too, add a key in `result_json` (bot/report/json.cpp). Pass untrusted
//     strings through `shortened`, and cut lists to `rows`. `show --json` uses `case_json`.
//  4. Set the field in tests/bot/report/sample_case.cpp, and run the tests with
//     PERFSHERIFF_UPDATE_GOLDEN=1 to rewrite tests/bot/report/golden. Describe it in
//     docs/issues.md.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/report/markdown.h"

namespace perfsheriff::report {

struct IssueText {
  std::string title;
  std::string body;  // Markdown, within GitHub's limit.
  std::vector<std::string> labels;
  std::vector<std::string> cc;  // Everybody whom the body's last line mentions, each once.
};

// Renders a case in any state. Lists are cut, keeping their worst rows, until the body has at most
// `room` bytes.
IssueText render_issue(const Case& c, const Config& config,
                       std::size_t room = markdown::kBodyLimit);

// Only the issue's title, in Markdown. It also works on a case that was loaded in summary form.
std::string case_title(const Case& c, const Config& config);

}  // namespace perfsheriff::report
