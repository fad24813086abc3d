#include "bot/report/issue.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/cc.h"
#include "bot/report/closing.h"
#include "bot/report/conditions.h"
#include "bot/report/evidence.h"
#include "bot/report/links.h"
#include "bot/report/result_json.h"
#include "bot/report/summary.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// More rows than the limit could ever hold.
constexpr std::size_t kMostRows = 1'200;
// Once an issue must be cut, the table keeps the room, and the other lists get this much.
constexpr std::size_t kRowsElsewhere = 25;

std::string next_steps(const Case& c, const Config& config) {
  if (is_closed(c)) return {};
  if (!config.github) {
    return fmt::format("`perfsheriff comment {} '/perf help'` lists what can be done next.", c.id);
  }
  return "Reply `/perf accept REASON` if this is expected, `/perf verify #PR` to test a fix, or "
         "`/perf help`.";
}

}  // namespace

IssueText render_issue(const Case& c, const Config& config, std::size_t room) {
  if (c.stall) return render_stall(c, config);
  const std::vector<Finding> findings = findings_of(c);
  IssueText issue{
      .title = title_of(c, findings), .labels = labels_of(c, config), .cc = cc_of(c, config)};
  const std::string summary = summary_of(c, findings, config);
  const std::string cc = issue.cc.empty() ? "" : "cc " + join(issue.cc, " ");
  const auto body_with = [&](std::size_t table_rows, std::size_t rows) {
    const std::string json = markdown::fenced("json", result_json(c, findings, config, rows));
    return markdown::paragraphs(
        {summary, candidate_list(c, config, rows), signal_table(c, findings, config, table_rows),
         findings.empty() ? "" : matrix_table(c, findings.front(), rows),
         findings.empty() ? "" : how_to_reproduce(c, findings.front()),
         range_and_bisection(c, config, rows), machine_and_versions(c, rows),
         markdown::details("Result JSON", json), next_steps(c, config), cc});
  };
  issue.body = body_with(kMostRows, kMostRows);
  for (std::size_t rows = kMostRows; issue.body.size() > room && rows > 0; rows = rows * 7 / 8) {
    issue.body = body_with(rows, std::min(rows, kRowsElsewhere));
  }
  // People's own text has left next to no room. Half a code span could ping somebody.
  if (issue.body.size() > room) issue.body = summary.size() <= room ? summary : "";
  return issue;
}

std::string render_reply(const Order& order) {
  return markdown::paragraphs({markdown::paragraphs(order.answers), order.progress});
}

std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config) {
  const std::vector<Finding> findings = findings_of(c);
  const std::string commit =
      commit_link(remote_of(*c.culprit, config), c.culprit->commits.front().sha);
  return fmt::format("{} since {}, from this pull request. {} has the figures.",
                     findings.empty() ? "Performance changed" : headline_of(findings[0].figures),
                     commit, markdown::link(fmt::format("Issue {}", issue.number), issue.url));
}

}  // namespace perfsheriff
