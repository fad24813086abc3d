// The list of series, the page of one series, and its CSV export.

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/report/history.h"
#include "bot/report/rows.h"
#include "bot/web/pages/pages.h"
#include "bot/web/request_context.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kSeriesOnPage = 50;
// About five years of nightlies. `?until=` shows older points, and the CSV has all of them.
constexpr std::size_t kMaxPointsDrawn = 2000;
constexpr std::size_t kPointsListed = 30;
constexpr std::size_t kMaxSiblings = 60;
constexpr std::size_t kMaxOverlays = 7;  // As many as static/history.js has line styles.

View load_series_row(const RequestContext& context, Id id) {
  const store::WatchedSeries watched =
      apply_rules(context, store::series::find_by_id(context.store, id).value());
  const std::vector<Point> points =
      store::joined_points(context.store, watched, {.count = analysis::kRecentPoints});
  const analysis::SeriesNoise noise =
      analysis::estimate_noise(points, watched.stored.detector_state, watched.threshold);
  return series_row(watched, points, noise);
}

View::List annotation_rows(const RequestContext& context, const SeriesView& series_view) {
  View::List rows;
  for (auto one = series_view.annotations.rbegin(); one != series_view.annotations.rend(); ++one) {
    const Nightly& build = series_view.builds[one->index];
    rows.push_back({{"kind", name_of(one->kind)},
                    {"build", build_view(context.config, build.revision)},
                    {"date", iso_date(series_view.labels[one->index].time)},
                    {"text", one->text},
                    {"case", one->case_id != 0 ? View(one->case_id) : View()}});
  }
  return rows;
}

View::List latest_points(const RequestContext& context, const SeriesView& series_view) {
  View::List rows;
  for (std::size_t at = series_view.points.size(); at-- > 0 && rows.size() < kPointsListed;) {
    const std::optional<double>& before = series_view.points[at > 0 ? at - 1 : 0].value;
    const std::optional<double>& after = series_view.points[at].value;
    const bool has_change = at > 0 && before && after;
    rows.push_back(
        {{"build", build_view(context.config, series_view.builds[at].revision)},
         {"date", iso_date(series_view.labels[at].time)},
         {"value", value_text(series_view.points[at], series_view.series)},
         {"change", has_change ? describe_change(*before, *after, series_view.series.unit) : ""}});
  }
  return rows;
}

// The series that the query parameters `overlay` name.
std::vector<Id> chosen_overlays(const ServerRequest& request) {
  std::vector<Id> ids;
  for (const std::string& text : request.parameters("overlay")) {
    const std::optional<Id> id = parse_integer<Id>(text);
    if (!id) throw bad_input("overlay={}: give the number of a series", printable(text));
    if (std::ranges::count(ids, *id) == 0) ids.push_back(*id);
    if (ids.size() > kMaxOverlays) throw bad_input("overlay at most {} series", kMaxOverlays);
  }
  return ids;
}

// Adds the same benchmark's other metrics, cells and testbeds, with links that overlay them.
void add_siblings(const RequestContext& context, const store::StoredSeries& stored,
                  const std::vector<Id>& chosen, View& view) {
  const auto link = [&](std::span<const Id> ids) {
    std::multimap<std::string, std::string> query{{"until", context.request.parameter("until")}};
    for (const Id id : ids) query.emplace("overlay", std::to_string(id));
    return url_with_query(context.request.path, query);
  };
  View::List rows;
  std::vector<Id> offered;
  for (const Id id :
       store::browse::same_benchmark(context.store, stored.series.key, kMaxSiblings)) {
    if (id == stored.id) continue;
    View& row = rows.emplace_back(load_series_row(context, id));
    if (!can_overlay(stored.series, store::series::find_by_id(context.store, id).value().series))
      continue;
    if (offered.size() < kMaxOverlays) offered.push_back(id);
    std::vector<Id> toggled = chosen;
    const bool shown = std::erase(toggled, id) > 0;
    if (!shown) toggled.push_back(id);
    if (toggled.size() <= kMaxOverlays) row.set("toggle", {{"link", link(toggled)}, {"on", shown}});
  }
  if (!rows.empty()) view.set("siblings", {{"rows", std::move(rows)}});
  if (offered.empty()) return;
  view.set("overlay",
           {{"link", link(chosen.empty() ? offered : std::vector<Id>())}, {"on", !chosen.empty()}});
}

}  // namespace

Page series_list_page(const RequestContext& context) {
  const SeriesQuery filter(context.request);
  const Pagination pagination(context.request, kSeriesOnPage);
  const std::vector<store::ListedSeries> all = store::browse::all_series(context.store);
  std::vector<Id> found;
  for (const auto& [id, series] : all) {
    if (filter.matches(series.key)) found.push_back(id);
  }
  View::List rows;
  for (const Id id : pagination.slice(found)) rows.push_back(load_series_row(context, id));
  return {"series_list",
          "Series",
          {{"filters", filter_form(context, all)},
           {"count", found.size() == all.size() ? with_commas(all.size())
                                                : fmt::format("{} of {}", with_commas(found.size()),
                                                              with_commas(all.size()))},
           {"has_history", !all.empty()},
           {"any", !rows.empty()},
           {"rows", std::move(rows)},
           {"pager", pager(context, pagination, found.size())}}};
}

Page series_page(const RequestContext& context) {
  const std::optional<store::StoredSeries> stored =
      store::series::find_by_id(context.store, context.number());
  if (!stored) return problem_page(404, "There is no such series.");
  store::PointWindow window{.count = kMaxPointsDrawn};
  if (const std::string until = context.request.parameter("until"); !until.empty()) {
    window.to = find_build(context, until).nightly.position;
  }
  SeriesView series_view = load_series_view(context, *stored, window);
  const std::vector<Id> overlays = chosen_overlays(context.request);
  add_overlays(context, series_view, overlays);
  const SeriesKey& key = series_view.series.key;
  View view{{"series", series_name_view(stored->id, key)},
            {"better", name_of(series_view.series.better)},
            {"threshold", fmt::format("{:g}%", 100 * series_view.threshold)},
            {"ignored", policy_for(context.config, key).ignore}};
  add_siblings(context, *stored, overlays, view);
  if (!series_view.points.empty()) {
    view.set("history",
             {{"latest", value_text(series_view.points.back(), series_view.series)},
              {"noise", noise_text(series_view.noise)},
              {"too_noisy", series_view.noise.too_noisy
                                ? report::percent_in_words(series_view.noise.smallest_change)
                                : ""},
              {"count", with_commas(series_view.points.size())},
              {"earlier", series_view.points.size() < kMaxPointsDrawn
                              ? ""
                              : context.link_with(
                                    "until", abbreviate(build_id(series_view.builds[0].revision)))},
              {"chart", history_chart(series_view, context.config)},
              {"any_incidents", !series_view.annotations.empty()},
              {"incidents", annotation_rows(context, series_view)},
              {"points", latest_points(context, series_view)}});
  }
  return {
      .template_name = "series", .title = key.name, .view = std::move(view), .has_charts = true};
}

ServerResponse series_csv(const RequestContext& context) {
  const std::optional<store::StoredSeries> stored =
      store::series::find_by_id(context.store, context.number());
  if (!stored) return {404, "There is no such series.\n"};
  const store::WatchedSeries watched = apply_rules(context, *stored);
  const auto [points, builds] = points_with_builds(context.store, watched, {});
  std::string csv = fmt::format("{}\n", report::kHistoryHeader);
  for (std::size_t at = 0; at < points.size(); ++at) {
    csv += report::history_csv_row(watched.stored.series, builds[at].revision, points[at]) + '\n';
  }
  return {200,
          std::move(csv),
          "text/csv; charset=utf-8",
          {{"Content-Disposition", fmt::format("attachment; filename=series-{}.csv", stored->id)}}};
}

}  // namespace perfsheriff::web
