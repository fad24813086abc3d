// The list of cases, and the page of one case.

#include "bot/store/cases.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/report/history.h"
#include "bot/report/issue.h"
#include "bot/report/rows.h"
#include "bot/store/jobs.h"
#include "bot/web/pages/case_charts.h"
#include "bot/web/pages/components.h"
#include "bot/web/pages/pages.h"
#include "bot/web/view.h"
#include "bot/web/views/cases.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kCasesOnPage = 50;
constexpr std::size_t kSeriesShown = 8;
constexpr std::size_t kJobsShown = 200;
// How many points around the change are drawn for each series.
constexpr std::size_t kPointsAfter = 20;
constexpr std::size_t kPointsInAll = 60;

// Renders the case's issue without its chart, which this page draws itself, and without its links
// to the dashboard, which would lead to this page.
IssueText issue_text(const RequestContext& context, Case c) {
  c.related = cases::of_same_night(context.store, c);
  c.explanation.chart.reset();
  Config config = context.config;
  config.server.url.clear();
  return render_issue(c, config, std::numeric_limits<std::size_t>::max());
}

// Adds a row for each of the leading series, and a chart for the first.
void add_series(const RequestContext& context, const Case& c, View& view) {
  View::List rows;
  std::vector<CaseFinding> findings = case_findings(c);
  if (std::ranges::any_of(findings, &CaseFinding::own)) {
    std::erase_if(findings, [](const CaseFinding& finding) { return !finding.own; });
  }
  for (const CaseFinding& finding :
       std::span(findings).first(std::min(findings.size(), kSeriesShown))) {
    const std::optional<StoredSeries> stored = series::find(context.store, finding.key());
    if (!stored) continue;
    const std::vector<Point> later =
        series::points(context.store, stored->id,
                       {.from = c.affected.position, .count = kPointsAfter, .earliest = true});
    const PointWindow around{.to = later.empty() ? c.affected.position : later.back().position,
                             .count = kPointsInAll};
    const View series = series_name_view(stored->id, finding.key());
    if (rows.empty()) {
      const SeriesView series_view = load_series_view(context, *stored, around);
      if (!series_view.points.empty()) {
        view.set("history",
                 {{"series", series}, {"chart", history_chart(series_view, context.config)}});
      }
    }
    rows.push_back({{"series", series},
                    {"sparkline", sparkline(series::points(context.store, stored->id, around))},
                    {"change", inline_markdown_to_html(change_in_words(finding.figures))}});
  }
  if (!rows.empty()) view.set("signals", {{"rows", std::move(rows)}});
}

View::List timeline_rows(const Case& c) {
  View::List rows;
  for (const auto& [time, text] : c.timeline) {
    rows.push_back(
        {{"iso", iso_time(time)}, {"when", git_time(time).substr(0, 16)}, {"text", text}});
  }
  return rows;
}

// The case's jobs, grouped by task, oldest first.
View::List log_rows(const RequestContext& context, const Case& c) {
  std::map<Id, std::pair<std::string, View::List>> tasks;
  const std::vector<jobs::Summary> found =
      jobs::list(context.store, {.owner = Owner{Owner::Kind::Case, c.id}}, kJobsShown);
  for (auto job = found.rbegin(); job != found.rend(); ++job) {
    tasks[job->task].first = job->task_kind;
    tasks[job->task].second.push_back({{"job", job->id}});
  }
  View::List rows;
  for (auto& [id, task] : tasks)
    rows.push_back({{"kind", task.first}, {"jobs", std::move(task.second)}});
  return rows;
}

}  // namespace

Page case_list_page(const RequestContext& context) {
  const std::optional<CaseState> chosen = enum_parameter<CaseState>(context.request, "state");
  const Pagination pagination(context.request, kCasesOnPage);
  View::List tabs;
  std::size_t all = 0;
  for (const std::string_view name : names_of(CaseState{})) {
    const auto state = parse_name<CaseState>(name);
    const std::size_t count = cases::count_in(context.store, state);
    all += count;
    if (count == 0 && state != chosen) continue;
    tabs.push_back({{"state", name},
                    {"link", context.link_with("state", std::string(name))},
                    {"count", with_commas(count)},
                    {"current", state == chosen}});
  }
  View::List orders;
  for (const std::string_view name : names_of(CaseOrder{})) {
    orders.push_back({{"name", name}, {"selected", name == context.request.parameter("sort")}});
  }
  const FoundCases found = find_cases(context, pagination);
  return {"cases",
          "Cases",
          {{"tabs", std::move(tabs)},
           {"all", with_commas(all)},
           {"all_link", context.link_with("state", "")},
           {"chosen", chosen ? name_of(*chosen) : ""},
           {"q", context.request.parameter("q")},
           {"found", pluralize(found.total, "case")},
           {"orders", std::move(orders)},
           {"any", !found.page.empty()},
           {"cases", case_rows(context, found.page)},
           {"pager", pager(context, pagination, found.total)}}};
}

Page case_page(const RequestContext& context) {
  const std::optional<Case> found = cases::find(context.store, context.number());
  if (!found) return problem_page(404, "There is no such case.");
  const Case& c = *found;
  const IssueText issue = issue_text(context, c);
  const FoldedHtml body = split_markdown_to_html(issue.body);
  View view{
      {"id", c.id},
      {"heading", inline_markdown_to_html(issue.title)},
      {"badge", case_badge(c)},
      {"testbed", c.testbed},
      {"raised", time_view(c.raised_at, context.now)},
      {"issue",
       c.issue ? View{{"number", c.issue->number}, {"url", web_url(c.issue->url)}} : View()},
      {"compare", c.stall ? ""
                          : url_with_query("/compare", {{"a", build_name(c.base.revision)},
                                                        {"b", build_name(c.affected.revision)}})},
      {"summary", body.visible},
      {"evidence", body.folded},
      {"bisection", bisection_view(c)},
      {"flame_graphs", flame_graphs(c)},
      {"timeline", timeline_rows(c)},
      {"logs", log_rows(context, c)}};
  add_series(context, c, view);
  return {.template_name = "case",
          .title = fmt::format("Case {}: {}", c.id, inline_markdown_to_text(issue.title)),
          .view = std::move(view),
          .has_charts = true};
}

}  // namespace perfsheriff::web
