#include "bot/report/issue.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/config/rules.h"
#include "bot/report/code.h"
#include "bot/report/comments.h"
#include "bot/report/history.h"
#include "bot/report/issue_sections.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

// The lines that show before any section is opened must fit on one screen.
constexpr std::size_t kVisibleLines = 25;
constexpr std::size_t kOverviewRows = 6;
constexpr std::size_t kOverviewFrame = 3;  // The table's heading, and the count of its other rows.

// The first attempt at a body has this many rows, which is more than GitHub's limit can ever hold.
constexpr std::size_t kMostRows = 1'200;
// When a body is too long, every list but the signal table is cut to this many rows, so that the
// table gets the remaining room.
constexpr std::size_t kRowsElsewhere = 25;
constexpr std::size_t kProfileRows = 10;
constexpr std::size_t kLongestProblem = 4000;

// Limits the people who come from the culprit: its author, approvers and code owners. Otherwise a
// commit that touches the whole tree would mention every code owner.
constexpr std::size_t kMostPeopleFromCommit = 10;
// GitHub notifies about fifty people for one issue or comment.
constexpr std::size_t kMostMentions = 50;
constexpr std::size_t kMostLabels = 50;

// The commits, versions or packages that may be the cause, where no single commit is blamed.
std::string possible_causes(const Case& c, const Config& config, std::size_t rows) {
  return markdown::paragraphs(
      {candidate_list(c, config, rows), version_step_section(c, config, rows)});
}

// The part of an issue that shows before any section is opened, except for its last line.
struct FirstScreen {
  std::string text;
  bool has_possible_causes = false;
};

// The sentences come first. The table, and then the possible causes, get the lines that are left.
FirstScreen first_screen(const Case& c, const analysis::CaseReport& report, const Config& config) {
  const std::string summary = issue_summary(c, report, config);
  const std::string closing =
      markdown::paragraphs({next_line(c, report, config), first_warnings(c, report)});
  std::size_t left = kVisibleLines - 1;  // One is for "cc".
  const auto take = [&](std::size_t lines) { left -= std::min(left, lines); };
  take(markdown::count_lines(summary) + markdown::count_lines(closing));
  const std::string table =
      overview_table(c, report, std::min(kOverviewRows, left - std::min(left, kOverviewFrame)));
  take(markdown::count_lines(table));
  const std::string causes = possible_causes(c, config, kMostRows);
  const bool fits = markdown::count_lines(causes) <= left;
  return {markdown::paragraphs({summary, table, closing, fits ? causes : ""}), fits};
}

// The folded sections, in their order. The full table has at most `table_rows` rows, and every
// other list at most `rows`.
std::string folded_sections(const Case& c, const analysis::CaseReport& report, const Config& config,
                            const FirstScreen& screen, const std::string& reproduce,
                            std::size_t table_rows, std::size_t rows) {
  using markdown::details;
  using markdown::paragraphs;
  const std::optional<Chart>& chart = c.explanation.chart;
  const std::string matrix = matrix_table(c, report, rows);
  return paragraphs({
      details("More warnings", more_warnings(c, report, rows)),
      details("Possible causes",
              screen.has_possible_causes ? "" : possible_causes(c, config, rows)),
      details("What remains", remains_section(c, config, rows)),
      details(
          matrix.empty() ? "All rows, with intervals" : "All rows, with intervals and the matrix",
          paragraphs({signal_table(c, report, config, table_rows), matrix,
                      unmeasured_list(c, report, config, rows), totals_by_metric(report, rows)})),
      details("Where the time went",
              profile_tables(c.explanation.profiles, std::min(rows, kProfileRows))),
      code_section(c.explanation.code, rows),
      details("What the reverted commit did", revert_table(c, report, config, rows)),
      details("History", paragraphs({chart && rows > 0 ? mermaid_chart(*chart) : "",
                                     dashboard_links(c, config)})),
      details("Reproduce it", rows > 0 ? reproduce : ""),
      details("Range and bisection", range_and_bisection(c, config, rows)),
      details("Machine and versions", machine_and_versions(c, rows)),
      details("Result JSON", markdown::fenced("json", result_json(c, report, config, rows))),
  });
}

// Ignores letter case, as GitHub does for logins and labels.
void add_once(std::vector<std::string>& list, const std::string& entry, std::size_t most) {
  const auto same = [&](const std::string& other) { return to_lower(other) == to_lower(entry); };
  if (list.size() < most && std::ranges::none_of(list, same)) list.push_back(entry);
}

void add_mentions(std::vector<std::string>& list, const std::vector<std::string>& people,
                  std::size_t most) {
  for (const std::string& person : people) {
    if (is_mentionable(person)) add_once(list, person, most);
  }
}

// Where no single commit is blamed, only `report.cc` and those whom maintainers added are
// mentioned.
std::vector<std::string> issue_mentions(const Case& c, const Config& config) {
  std::vector<std::string> cc;
  if (blames_a_commit(c)) {
    add_mentions(cc, {c.people.author}, kMostPeopleFromCommit);
    if (c.explanation.reverted)
      add_mentions(cc, {c.explanation.reverted->people.author}, kMostPeopleFromCommit);
    add_mentions(cc, c.people.others, kMostPeopleFromCommit);
    const std::size_t room = kMostMentions - std::min(kMostMentions, config.report.cc.size());
    for (const analysis::CaseFinding& finding : analysis::case_findings(c)) {
      if (finding.own) add_mentions(cc, policy_for(config, finding.key()).cc, room);
    }
  }
  add_mentions(cc, config.report.cc, kMostMentions);
  add_mentions(cc, c.cc, kMostMentions);
  return cc;
}

// `report.labels`, and the labels that rules give to the case's own series.
std::vector<std::string> issue_labels(const Case& c, const Config& config) {
  std::vector<std::string> labels;
  for (const std::string& label : config.report.labels) add_once(labels, label, kMostLabels);
  for (const analysis::CaseFinding& finding : analysis::case_findings(c)) {
    if (!finding.own) continue;
    for (const std::string& label : policy_for(config, finding.key()).labels) {
      add_once(labels, label, kMostLabels);
    }
  }
  return labels;
}

std::string cc_line(const IssueText& issue) {
  return issue.cc.empty() ? "" : "cc " + join(issue.cc, " ");
}

// The issue of a case that reports a stalled pipeline. It has none of the usual sections.
IssueText render_stall_issue(const Case& c, const Config& config) {
  const Stall& stall = *c.stall;
  const std::string what =
      stall.no_builds ? "no new nightly has been seen" : "no nightly has been measured";
  IssueText issue{.title = fmt::format("The benchmark pipeline has stalled: {} since {}", what,
                                       iso_time(stall.since).substr(0, 10)),
                  .labels = issue_labels(c, config),
                  .cc = issue_mentions(c, config)};
  issue.body = markdown::paragraphs(
      {c.state == CaseState::Fixed ? "> **Resolved:** a new nightly has been measured." : "",
       fmt::format(
           "For {} on {}, {} since {}. Until that changes, a regression would go unnoticed.",
           markdown::code(config.project.name), markdown::code(config.project.branch), what,
           git_time(stall.since)),
       stall.problem.empty()
           ? ""
           : markdown::fenced("text", markdown::shorten(stall.problem, kLongestProblem)),
       "`perfsheriff status` shows the last poll and the latest nightlies.",
       "If the branch is often this quiet, raise `nightly.stale_after`. This issue closes itself.",
       cc_line(issue)});
  return issue;
}

}  // namespace

IssueText render_issue(const Case& c, const Config& config, std::size_t room) {
  if (c.stall) return render_stall_issue(c, config);
  const analysis::CaseReport report = analysis::make_case_report(c, config);
  IssueText issue{.title = issue_title(c, report.findings),
                  .labels = issue_labels(c, config),
                  .cc = issue_mentions(c, config)};
  const FirstScreen screen = first_screen(c, report, config);
  const std::string reproduce = markdown::paragraphs(
      {report.findings.empty() ? "" : reproduce_section(c, report.findings.front(), config),
       variants_sentence(c, config)});
  // The lists shrink until the body fits.
  for (std::size_t table_rows = kMostRows, rows = kMostRows;;) {
    issue.body = markdown::paragraphs(
        {screen.text, folded_sections(c, report, config, screen, reproduce, table_rows, rows),
         cc_line(issue)});
    if (issue.body.size() <= room || table_rows == 0) break;
    table_rows = table_rows * 7 / 8;
    rows = std::min(table_rows, kRowsElsewhere);
  }
  // Text that people added to the issue has left almost no room. The body is never cut in the
  // middle, because half a code span could mention somebody.
  if (issue.body.size() > room) issue.body = screen.text;
  if (issue.body.size() > room) issue.body = issue_summary(c, report, config);
  if (issue.body.size() > room) issue.body.clear();
  return issue;
}

std::string case_title(const Case& c, const Config& config) {
  return c.stall ? render_stall_issue(c, config).title
                 : issue_title(c, analysis::make_case_report(c, config).findings);
}

}  // namespace perfsheriff::report
