// The parts that list many things, and that choose among them.

#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/suspect.h"
#include "bot/config/rules.h"
#include "bot/report/case_json.h"
#include "bot/report/comparison_rows.h"
#include "bot/store/series.h"
#include "bot/web/pages/parts.h"
#include "bot/web/prose.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kMostAxes = 8;
constexpr std::size_t kMostOptions = 300;

using Values = std::set<std::string_view>;

// Adds nothing where there is no choice.
void add_select(View::List& selects, const Visit& visit, const std::string& parameter,
                std::string_view label, const std::string& prefix, const Values& values) {
  const std::vector<std::string> chosen = visit.request.parameters(parameter);
  View::List options;
  bool any_chosen = false;
  for (const std::string_view text : values) {
    const std::string value = prefix + std::string(text);
    const bool selected = std::ranges::count(chosen, value) > 0;
    any_chosen |= selected;
    if (!selected && options.size() >= kMostOptions) continue;
    options.push_back({{"value", value}, {"text", text}, {"selected", selected}});
  }
  if (values.size() < 2 && !any_chosen) return;
  selects.push_back({{"parameter", parameter}, {"label", label}, {"options", std::move(options)}});
}

}  // namespace

View::List case_rows(const Visit& visit, const std::vector<Brief>& briefs) {
  View::List rows;
  for (const auto& [c, signals] : briefs) {
    const Commit* culprit = blames_a_commit(c) ? &c.culprit->commits.front() : nullptr;
    const bool blames = culprit != nullptr && c.state == CaseState::Open;
    const std::string& author = c.people.author;
    rows.push_back(
        {{"id", c.id},
         {"heading", html_of_line(case_title(c, visit.config))},
         {"badge", case_badge(c)},
         {"note", blames ? fmt::format("“{}”, by {}", culprit->subject,
                                       author.empty() ? culprit->author_name : author)
                         : c.reason},
         {"series_count", signals > 1 ? with_commas(signals) : ""},
         {"testbed", c.testbed},
         {"raised", time_view(c.raised_at, visit.now)},
         {"issue",
          c.issue ? View{{"number", c.issue->number}, {"url", web_url(c.issue->url)}} : View()}});
  }
  return rows;
}

View pager(const Visit& visit, const Paging& paging, std::size_t total) {
  if (paging.page == 1 && !paging.has_next(total)) return {};
  const auto link = [&](std::size_t page) { return visit.link_with("page", std::to_string(page)); };
  const std::size_t pages = std::max<std::size_t>((total + paging.size - 1) / paging.size, 1);
  return {{"previous", paging.page > 1 ? link(std::min(paging.page - 1, pages)) : ""},
          {"next", paging.has_next(total) ? link(paging.page + 1) : ""},
          {"place", fmt::format("Page {} of {}", with_commas(paging.page), with_commas(pages))}};
}

View filter_form(const Visit& visit, std::span<const ListedSeries> all) {
  Values suites;
  Values testbeds;
  Values metrics;
  std::map<std::string_view, Values> axes;
  for (const auto& [id, series] : all) {
    suites.insert(series.key.suite);
    testbeds.insert(series.key.testbed);
    metrics.insert(series.key.metric);
    for (const auto& [axis, value] : series.key.cell) axes[axis].insert(value);
  }
  View::List selects;
  add_select(selects, visit, "suite", "Suite", "", suites);
  add_select(selects, visit, "testbed", "Testbed", "", testbeds);
  add_select(selects, visit, "metric", "Metric", "", metrics);
  for (const std::size_t end = selects.size() + kMostAxes; const auto& [axis, values] : axes) {
    if (selects.size() < end)
      add_select(selects, visit, "cell", axis, std::string(axis) + '=', values);
  }
  return {{"q", visit.request.parameter("q")}, {"selects", std::move(selects)}};
}

View::List comparison_rows(const Visit& visit, const std::vector<Comparison>& rows,
                           std::span<const Id> series, const Nightly& until) {
  View::List views;
  for (const ComparisonCells& cells : cells_of(rows)) {
    const Comparison& row = *cells.row;
    const Id id = series[static_cast<std::size_t>(&row - rows.data())];
    const std::vector<Point> points =
        series::points(visit.store, id, {.to = until.position, .count = kRecentPoints});
    const Noise noise = noise_of(points, series::numbered(visit.store, id).value().watch,
                                 policy_for(visit.config, row.series.key).threshold);
    views.push_back({{"series", series_view(id, row.series.key)},
                     {"sparkline", sparkline(points)},
                     {"before", cells.before},
                     {"after", cells.after},
                     {"change", cells.change},
                     {"moved", row.verdict != Verdict::Unchanged},
                     {"noise", noise.usual ? percent(*noise.usual) : ""},
                     {"noisy", noise.too_noisy},
                     {"badge", verdict_badge(row)}});
  }
  return views;
}

}  // namespace perfsheriff::web
