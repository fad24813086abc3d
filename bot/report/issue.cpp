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
#include "bot/report/links.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// The first attempt at a body has this many rows, which is more than GitHub's limit can ever hold.
constexpr std::size_t kMostRows = 1'200;
// When a body is too long, every list but the signal table is cut to this many rows, so that the
// table gets the remaining room.
constexpr std::size_t kRowsElsewhere = 25;
constexpr std::size_t kProfileRows = 10;
constexpr std::size_t kVariantsNamed = 5;
constexpr std::size_t kLongestProblem = 4000;

// Limits the people who come from the culprit: its author, approvers and code owners. Otherwise a
// commit that touches the whole tree would mention every code owner.
constexpr std::size_t kMostPeopleFromCommit = 10;
// GitHub notifies about fifty people for one issue or comment.
constexpr std::size_t kMostMentions = 50;
constexpr std::size_t kMostLabels = 50;

std::string next_steps(const Case& c, const Config& config) {
  // A case that was made at a terminal has id 0. It is not stored, so it takes no commands.
  if (is_closed(c) || c.id == 0) return {};
  if (!config.github) {
    return fmt::format("`perfsheriff comment {} '/perf help'` lists what can be done next.", c.id);
  }
  std::vector<std::string> reruns;
  for (const auto& variant : config.variants) {
    if (reruns.size() < kVariantsNamed)
      reruns.push_back(markdown::code("/perf rerun variant=" + variant.first));
  }
  return "Reply `/perf accept REASON` if this is expected, `/perf verify #PR` to test a fix, or "
         "`/perf help`." +
         (reruns.empty() ? "" : " To compare in another environment: " + join(reruns, ", ") + '.');
}

// The sections between the signal table and the closing lines, in their order.
std::string evidence_sections(const Case& c, const CaseReport& report, const Config& config,
                              const std::string& reproduce, std::size_t rows) {
  const std::optional<Chart>& chart = c.explanation.chart;
  return markdown::paragraphs(
      {chart && rows > 0 ? mermaid_chart(*chart) : "", dashboard_links(c, config),
       matrix_table(c, report, rows), unmeasured_list(c, report, config, rows),
       metrics_table(report, config, rows), revert_table(c, report, config, rows),
       profile_tables(c.explanation.profiles, std::min(rows, kProfileRows)),
       code_section(c.explanation.code, rows), rows > 0 ? reproduce : "",
       range_and_bisection(c, config, rows), machine_and_versions(c, rows),
       markdown::details("Result JSON",
                         markdown::fenced("json", result_json(c, report, config, rows)))});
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
    for (const CaseFinding& finding : case_findings(c)) {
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
  for (const CaseFinding& finding : case_findings(c)) {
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
  const CaseReport report = make_case_report(c, config);
  IssueText issue{.title = issue_title(c, report.findings),
                  .labels = issue_labels(c, config),
                  .cc = issue_mentions(c, config)};
  const std::string summary = issue_summary(c, report, config);
  const std::string cc = cc_line(issue);
  std::size_t rows = kMostRows;
  const std::string reproduce =
      report.findings.empty() ? "" : reproduce_section(c, report.findings.front(), config);
  std::string evidence = evidence_sections(c, report, config, reproduce, rows);
  // The order of the sections is set here. The lists shrink until the body fits.
  for (std::size_t table_rows = kMostRows;; table_rows = table_rows * 7 / 8) {
    issue.body = markdown::paragraphs(
        {summary, remains_section(c, config, rows), candidate_list(c, config, rows),
         version_step_section(c, config, rows), signal_table(c, report, config, table_rows),
         evidence, next_steps(c, config), cc});
    if (issue.body.size() <= room || table_rows == 0) break;
    if (const std::size_t fewer = std::min(table_rows * 7 / 8, kRowsElsewhere); fewer != rows) {
      rows = fewer;
      evidence = evidence_sections(c, report, config, reproduce, rows);
    }
  }
  // Text that people added to the issue has left almost no room. The body is never cut in the
  // middle, because half a code span could mention somebody.
  if (issue.body.size() > room) issue.body = summary.size() <= room ? summary : "";
  return issue;
}

std::string case_title(const Case& c, const Config& config) {
  return c.stall ? render_stall_issue(c, config).title
                 : issue_title(c, make_case_report(c, config).findings);
}

}  // namespace perfsheriff
