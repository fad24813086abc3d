#include "bot/analysis/compare.h"
#include "bot/report/case_json.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/or_null.h"
#include "bot/report/status_json.h"
#include "bot/store/briefs.h"
#include "bot/store/cases.h"
#include "bot/store/job_list.h"
#include "bot/store/nightlies.h"
#include "bot/web/api/api.h"
#include "bot/web/digests/builds.h"
#include "bot/web/digests/story.h"
#include "core/base/json.h"
#include "core/base/log.h"

namespace perfsheriff::web::api {
namespace {

constexpr std::size_t kUsualPage = 100;

void redact_strings(Json& json) {
  if (json.is_string()) json = redact(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& part : json) redact_strings(part);
}

HttpResponse answer(Json json) { return json_response(200, std::move(json)); }

HttpResponse page_of(const Visit& visit, const Paging& paging, std::size_t total, Json json) {
  const std::string next =
      paging.has_next(total) ? visit.link_with("page", std::to_string(paging.page + 1)) : "";
  json["total"] = total;
  json["next"] = or_null(next);
  HttpResponse response = answer(std::move(json));
  if (!next.empty()) response.headers["Link"] = '<' + next + ">; rel=\"next\"";
  return response;
}

Json json_of(Id id, const Series& series) {
  const SeriesKey& key = series.key;
  return {{"number", id},         {"name", key.name},
          {"metric", key.metric}, {"suite", key.suite},
          {"cell", key.cell},     {"testbed", key.testbed},
          {"unit", series.unit},  {"better", name_of(series.better)}};
}

}  // namespace

HttpResponse json_response(int status, Json json) {
  redact_strings(json);
  return {status, dump_json(json) + '\n', kJsonType};
}

HttpResponse error(int status, std::string_view text) {
  return json_response(status, {{"error", text}});
}

HttpResponse get_status(const Visit& visit) {
  return answer(status_json(overview_of(visit.store, visit.config, visit.now)));
}

HttpResponse list_cases(const Visit& visit) {
  std::vector<CaseState> chosen;
  for (const std::string& name : visit.request.parameters("state")) {
    chosen.push_back(parse_name<CaseState>(name));
  }
  const Paging paging(visit.request, kUsualPage);
  Json listed = Json::array();
  for (const Brief& brief : briefs::latest(visit.store, chosen, paging.size, paging.skip())) {
    listed.push_back(case_summary_json(brief.c, visit.config));
  }
  return page_of(visit, paging, briefs::count(visit.store, chosen), {{"cases", listed}});
}

HttpResponse get_case(const Visit& visit) {
  const std::optional<Case> c = cases::find(visit.store, visit.number());
  return c ? answer(case_json(*c, visit.config)) : error(404, "There is no such case.");
}

HttpResponse list_series(const Visit& visit) {
  const SeriesFilter filter(visit.request);
  const Paging paging(visit.request, kUsualPage);
  std::vector<ListedSeries> found = survey::all_series(visit.store);
  std::erase_if(found, [&](const ListedSeries& one) { return !filter.matches(one.series.key); });
  Json listed = Json::array();
  for (const auto& [id, series] : paging.of(found)) listed.push_back(json_of(id, series));
  return page_of(visit, paging, found.size(), {{"series", listed}});
}

HttpResponse get_series(const Visit& visit) {
  const std::optional<StoredSeries> stored = series::numbered(visit.store, visit.number());
  if (!stored) return error(404, "There is no such series.");
  const Paging paging(visit.request, Paging::kMostPerPage);
  const WatchedSeries watched = watched_as(visit, *stored);
  const std::vector<Point> points = points_of(visit.store, watched, {});
  Json json = json_of(stored->id, watched.stored.series);
  Json& listed = json["points"] = Json::array();
  for (const Point& point : paging.of(points)) {
    const Nightly build = nightlies::get(visit.store, point.nightly);
    listed.push_back({{"commit", or_null(build.revision.commit)},
                      {"version", or_null(build.revision.version)},
                      {"seen_at", iso_time(build.seen_at)},
                      {"status", name_of(point.status)},
                      {"value", or_null(point.value)}});
  }
  return page_of(visit, paging, points.size(), std::move(json));
}

HttpResponse list_jobs(const Visit& visit) {
  const jobs::Selection selection{.state = named_parameter<jobs::State>(visit.request, "state")};
  const Paging paging(visit.request, kUsualPage);
  Json listed = Json::array();
  for (const jobs::Listed& job : jobs::list(visit.store, selection, paging.size, paging.skip())) {
    listed.push_back({{"number", job.id},
                      {"state", name_of(job.state)},
                      {"task", job.task},
                      {"kind", job.task_kind},
                      {"case", job.owner.kind == Owner::Kind::Case ? Json(job.owner.id) : Json()},
                      {"testbed", job.testbed},
                      {"started_at", job.started_at ? Json(iso_time(*job.started_at)) : Json()},
                      {"failed_tries", job.attempts},
                      {"problem", or_null(job.failure)}});
  }
  return page_of(visit, paging, jobs::count(visit.store, selection), {{"jobs", listed}});
}

HttpResponse get_comparison(const Visit& visit) {
  const SeriesFilter filter(visit.request);
  const Paging paging(visit.request, kUsualPage);
  const std::optional<BuildPair> builds = builds_to_compare(visit);
  if (!builds) return error(404, "Two builds must have been measured first.");
  const BuildComparison all =
      compare_builds(visit, *builds, survey::all_series(visit.store), filter);
  const std::vector<const Comparison*> sorted = worst_first(all.rows);
  ComparisonReport report{.warnings = all.warnings};
  for (const Comparison* row : paging.of(sorted)) report.rows.push_back(*row);

  Json json = parse_json(comparison_json(report), "the comparison");
  for (std::size_t at = 0; const Comparison* row : paging.of(sorted)) {
    json["rows"][at++]["series"] = all.series_of(*row);
  }
  const std::optional<double> mean = geomean_change(all.rows);
  json["geomean_pct"] = mean ? Json(100 * *mean) : Json();
  json["a"] = label_of(builds->before.revision);
  json["b"] = label_of(builds->after.revision);
  return page_of(visit, paging, sorted.size(), std::move(json));
}

}  // namespace perfsheriff::web::api
