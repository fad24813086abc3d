#include <fmt/core.h>

#include "bot/config/rules.h"
#include "bot/report/history_rows.h"
#include "bot/web/pages/components.h"
#include "bot/web/pages/pages.h"
#include "bot/web/request_context.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kSeriesOnPage = 50;
// Five years of nightlies. `?until=` reaches further back, and the CSV has all.
constexpr std::size_t kMostDrawn = 2000;
constexpr std::size_t kPointsListed = 30;
constexpr std::size_t kMostSiblings = 24;

View row_of(const Visit& visit, Id id) {
  const WatchedSeries watched = watched_as(visit, series::numbered(visit.store, id).value());
  const Series& series = watched.stored.series;
  const std::vector<Point> points = points_of(visit.store, watched, {.count = kRecentPoints});
  const Noise noise = noise_of(points, watched.stored.watch, watched.threshold);
  return {{"series", series_view(id, series.key)},
          {"sparkline", sparkline(points)},
          {"latest", points.empty() ? "" : value_text(points.back(), series)},
          {"noise", noise.usual ? percent(*noise.usual) : ""},
          {"noisy", noise.too_noisy}};
}

View::List incidents_of(const Visit& visit, const Story& story) {
  View::List rows;
  for (auto one = story.incidents.rbegin(); one != story.incidents.rend(); ++one) {
    const Nightly& build = story.builds[one->index];
    rows.push_back({{"kind", name_of(one->kind)},
                    {"build", build_view(visit.config, build.revision)},
                    {"date", date_of(build.seen_at)},
                    {"text", one->text},
                    {"case", one->case_id != 0 ? View(one->case_id) : View()}});
  }
  return rows;
}

View::List latest_points(const Visit& visit, const Story& story) {
  View::List rows;
  for (std::size_t at = story.points.size(); at-- > 0 && rows.size() < kPointsListed;) {
    const std::optional<double>& before = story.points[at > 0 ? at - 1 : 0].value;
    const std::optional<double>& after = story.points[at].value;
    const bool has_change = at > 0 && before && after;
    rows.push_back(
        {{"build", build_view(visit.config, story.builds[at].revision)},
         {"date", date_of(story.builds[at].seen_at)},
         {"value", value_text(story.points[at], story.series)},
         {"change", has_change ? describe_change(*before, *after, story.series.unit) : ""}});
  }
  return rows;
}

View siblings_of(const Visit& visit, const StoredSeries& stored) {
  View::List rows;
  for (const Id id : survey::namesakes(visit.store, stored.series.key, kMostSiblings)) {
    if (id != stored.id) rows.push_back(row_of(visit, id));
  }
  return rows.empty() ? View() : View{{"rows", std::move(rows)}};
}

}  // namespace

Page series_list_page(const Visit& visit) {
  const SeriesFilter filter(visit.request);
  const Paging paging(visit.request, kSeriesOnPage);
  const std::vector<ListedSeries> all = survey::all_series(visit.store);
  std::vector<Id> found;
  for (const auto& [id, series] : all) {
    if (filter.matches(series.key)) found.push_back(id);
  }
  View::List rows;
  for (const Id id : paging.of(found)) rows.push_back(row_of(visit, id));
  return {"series_list",
          "Series",
          {{"filters", filter_form(visit, all)},
           {"count", found.size() == all.size() ? with_commas(all.size())
                                                : fmt::format("{} of {}", with_commas(found.size()),
                                                              with_commas(all.size()))},
           {"has_history", !all.empty()},
           {"any", !rows.empty()},
           {"rows", std::move(rows)},
           {"pager", pager(visit, paging, found.size())}}};
}

Page series_page(const Visit& visit) {
  const std::optional<StoredSeries> stored = series::numbered(visit.store, visit.number());
  if (!stored) return problem_page(404, "There is no such series.");
  Window window{.count = kMostDrawn};
  if (const std::string until = visit.request.parameter("until"); !until.empty()) {
    window.to = survey::build_named(visit.store, until).position;
  }
  const Story story = story_of(visit, *stored, window);
  const SeriesKey& key = story.series.key;
  View view{{"series", series_view(stored->id, key)},
            {"better", name_of(story.series.better)},
            {"threshold", fmt::format("{:g}%", 100 * story.threshold)},
            {"ignored", policy_for(visit.config, key).ignore},
            {"siblings", siblings_of(visit, *stored)}};
  if (!story.points.empty()) {
    view.set("story",
             {{"latest", value_text(story.points.back(), story.series)},
              {"noise", story.noise.usual ? percent(*story.noise.usual) : ""},
              {"too_noisy", story.noise.too_noisy ? percent(story.noise.smallest_change) : ""},
              {"count", with_commas(story.points.size())},
              {"earlier", story.points.size() < kMostDrawn
                              ? ""
                              : visit.link_with("until", build_name(story.builds[0].revision))},
              {"chart", history_chart(story, visit.config)},
              {"any_incidents", !story.incidents.empty()},
              {"incidents", incidents_of(visit, story)},
              {"points", latest_points(visit, story)}});
  }
  return {"series", key.name, std::move(view)};
}

HttpResponse series_csv(const Visit& visit) {
  const std::optional<StoredSeries> stored = series::numbered(visit.store, visit.number());
  if (!stored) return {404, "There is no such series.\n"};
  const WatchedSeries watched = watched_as(visit, *stored);
  const auto [points, builds] = points_with_builds(visit.store, watched, {});
  std::string csv = fmt::format("{}\n", kHistoryHeader);
  for (std::size_t at = 0; at < points.size(); ++at) {
    csv += history_csv_row(watched.stored.series, builds[at].revision, points[at]) + '\n';
  }
  return {200,
          std::move(csv),
          "text/csv; charset=utf-8",
          {{"Content-Disposition", fmt::format("attachment; filename=series-{}.csv", stored->id)}}};
}

}  // namespace perfsheriff::web
