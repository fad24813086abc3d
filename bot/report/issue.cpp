#include "bot/report/issue.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/cc.h"
#include "bot/report/closing.h"
#include "bot/report/conditions.h"
#include "bot/report/evidence.h"
#include "bot/report/history.h"
#include "bot/report/profile.h"
#include "bot/report/reproduce.h"
#include "bot/report/result_json.h"
#include "bot/report/revert.h"
#include "bot/report/signal_table.h"
#include "bot/report/summary.h"
#include "bot/report/trade_off.h"
#include "bot/report/version_steps.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// More rows than the limit could ever hold.
constexpr std::size_t kMostRows = 1'200;
// Once an issue must be cut, the table keeps the room, and the other lists get this much.
constexpr std::size_t kRowsElsewhere = 25;
constexpr std::size_t kProfileRows = 10;
constexpr std::size_t kVariantsNamed = 5;

std::string next_steps(const Case& c, const Config& config) {
  // A case from a terminal is stored nowhere, and takes no commands.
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

// All between the table of signals and the closing lines.
std::string evidence_of(const Case& c, const Explained& explained, const Config& config,
                        const std::string& reproduce, std::size_t rows) {
  const std::optional<Chart>& chart = c.explanation.chart;
  return markdown::paragraphs(
      {chart && rows > 0 ? chart_of(*chart) : "", links_of(c, config),
       matrix_table(c, explained, rows), unmeasured_list(c, explained, config, rows),
       side_by_side(explained, config, rows), revert_table(c, explained, config, rows),
       profile_tables(c.explanation.profiles, std::min(rows, kProfileRows)),
       rows > 0 ? reproduce : "", range_and_bisection(c, config, rows),
       machine_and_versions(c, rows),
       markdown::details("Result JSON",
                         markdown::fenced("json", result_json(c, explained, config, rows)))});
}

}  // namespace

IssueText render_issue(const Case& c, const Config& config, std::size_t room) {
  if (c.stall) return render_stall(c, config);
  const Explained explained = explain(c, config);
  IssueText issue{.title = title_of(c, explained.findings),
                  .labels = labels_of(c, config),
                  .cc = cc_of(c, config)};
  const std::string summary = summary_of(c, explained, config);
  const std::string cc = issue.cc.empty() ? "" : "cc " + join(issue.cc, " ");
  std::size_t rows = kMostRows;
  const std::string reproduce =
      explained.findings.empty() ? "" : how_to_reproduce(c, explained.findings.front(), config);
  std::string evidence = evidence_of(c, explained, config, reproduce, rows);
  for (std::size_t table_rows = kMostRows;; table_rows = table_rows * 7 / 8) {
    issue.body = markdown::paragraphs(
        {summary, remains_section(c, config, rows), candidate_list(c, config, rows),
         version_step_section(c, config, rows), signal_table(c, explained, config, table_rows),
         evidence, next_steps(c, config), cc});
    if (issue.body.size() <= room || table_rows == 0) break;
    if (const std::size_t fewer = std::min(table_rows * 7 / 8, kRowsElsewhere); fewer != rows) {
      rows = fewer;
      evidence = evidence_of(c, explained, config, reproduce, rows);
    }
  }
  // People's own text has left next to no room. Half a code span could ping somebody.
  if (issue.body.size() > room) issue.body = summary.size() <= room ? summary : "";
  return issue;
}

std::string render_reply(const Order& order) {
  return markdown::paragraphs({markdown::paragraphs(order.answers), order.progress});
}

std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config) {
  const std::vector<Finding> findings = explain(c, config).findings;
  const std::string commit = culprit_link(c, config);
  return fmt::format("{} since {}, from this pull request. {} has the figures.",
                     findings.empty() ? "Performance changed" : headline_of(findings[0].figures),
                     commit, markdown::link(fmt::format("Issue {}", issue.number), issue.url));
}

}  // namespace perfsheriff
