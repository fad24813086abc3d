#include "bot/web/api.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/net/url.h"
#include "bot/nightly/importer.h"
#include "bot/nightly/polling.h"
#include "bot/report/comparison.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/report/rows.h"
#include "bot/report/status.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/source.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
#include "bot/web/views/builds.h"
#include "bot/web/views/cases.h"
#include "bot/web/views/series.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/formats/formats.h"

namespace perfsheriff::web::api {
namespace {

constexpr std::size_t kDefaultPageSize = 100;

void redact_strings(Json& json) {
  if (json.is_string()) json = redact(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& part : json) redact_strings(part);
}

ServerResponse ok(Json json) { return json_response(200, std::move(json)); }

ServerResponse paginated(const RequestContext& context, const Pagination& pagination,
                         std::size_t total, Json json) {
  const std::string next = pagination.has_next(total)
                               ? context.link_with("page", std::to_string(pagination.page + 1))
                               : "";
  json["total"] = total;
  json["next"] = report::or_null(next);
  ServerResponse response = ok(std::move(json));
  if (!next.empty()) response.headers["Link"] = '<' + next + ">; rel=\"next\"";
  return response;
}

Json series_json(Id id, const Series& series) {
  const SeriesKey& key = series.key;
  return {{"number", id},         {"name", key.name},
          {"metric", key.metric}, {"suite", key.suite},
          {"cell", key.cell},     {"testbed", key.testbed},
          {"unit", series.unit},  {"better", name_of(series.better)}};
}

constexpr const char* kBody = "the body";
constexpr auto kImportParameters = names("commit", "suite", "testbed", "axis", "format");

// Rejects an unknown parameter, since a typo would misfile results or measure the wrong build.
void check_name(std::string_view name, std::span<const std::string_view> valid) {
  if (std::ranges::count(valid, name) == 0) {
    throw bad_input("'{}' is not known here. {}", printable(name), suggest(name, valid));
  }
}

using QueryParameters = std::multimap<std::string, std::string>;

// Converts a JSON member into query parameters. An object gives NAME=VALUE for each entry, a list
// gives one parameter for each item, and null gives none.
void add_parameter(QueryParameters& given, const std::string& key, const Json& value) {
  if (!value.is_structured() && !value.is_string() && !value.is_null()) {
    throw bad_input("'{}' must be a string", printable(key));
  }
  for (const auto& [name, item] : value.items()) {
    const std::string text = item.is_string() ? item.get<std::string>() : dump_json(item);
    given.emplace(key, value.is_object() ? name + '=' + text : text);
  }
}

// Returns the build that the query or the body names. An empty string means the newest build.
std::string requested_build(const ServerRequest& request) {
  QueryParameters given = request.query;
  const std::string_view body = trim(request.body);
  if (body.starts_with('{')) {
    const Json json = parse_json(body, kBody);
    for (const auto& [key, value] : json.items()) add_parameter(given, key, value);
  } else if (const std::size_t mark = body.find('='); mark != std::string_view::npos) {
    given.emplace(body.substr(0, mark), net::percent_decode(body.substr(mark + 1)));
  } else if (!body.empty()) {
    throw bad_input(R"(the body must be an object: {{"commit": "SHA"}})");
  }
  for (const auto& [key, name] : given) check_name(key, names("commit", "version", "sha", "ref"));
  if (given.empty()) return {};
  if (given.size() > 1) throw bad_input("name one build, by 'commit' or by 'version'");
  const auto& [key, name] = *given.begin();
  if (name.empty()) throw bad_input("'{}' is empty. For the newest build, leave it out", key);
  return name;
}

// If the query names no suite, the import's parameters may be in a JSON body. They stand either
// beside the results' own keys, or beside a "results" member. This moves them into the query.
ServerRequest unwrap_results(ServerRequest request) {
  if (request.query.contains("suite") || !trim(request.body).starts_with('{')) return request;
  Json json = parse_json(request.body, kBody);
  const bool is_wrapped = json.contains("results") && json.contains("suite");
  if (is_wrapped) {
    const Json& results = json["results"];
    request.body = results.is_string() ? results.get<std::string>() : dump_json(results);
    json.erase("results");
  }
  for (const auto& [key, value] : json.items()) {
    // Among the results' own keys, "format" records their original format, and is no parameter.
    const bool is_parameter =
        is_wrapped || (key != "format" && std::ranges::count(kImportParameters, key) > 0);
    if (is_parameter && !request.query.contains(key)) add_parameter(request.query, key, value);
  }
  return request;
}

// Resolves a build's name. Only a build that the nightly source could have listed may enter the
// history.
PlacedRevision resolve_nightly(const Config& config, const std::string& name) {
  PlacedRevision placed = sources::resolve_build(config, name);
  if (config.nightly.source != SourceKind::Git) {
    if (is_published(placed.revision)) return placed;
    throw bad_input("'{}' is no published version, and this project's nightlies are",
                    printable(name));
  }
  const RevisionQuestion question{.name = placed.revision.commit, .branch = config.project.branch};
  if (sources::find_named_revision(config, question).on_branch) return placed;
  throw bad_input("'{}' is not on the branch '{}'. `perfsheriff compare` measures any commit",
                  printable(name), config.project.branch);
}

std::string label(std::string_view name, std::string_view value) {
  const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("{}=\"{}\"", name, replace_all(escaped, "\n", "\\n"));
}

// Writes gauges in Prometheus's text format.
class Gauges {
 public:
  Gauges& start(std::string_view name, std::string_view help) {
    name_ = fmt::format("perfsheriff_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
    return *this;
  }

  void add(std::integral auto value, const std::string& labels = {}) {
    text_ += fmt::format("{}{} {:d}\n", name_, labels.empty() ? "" : '{' + labels + '}', value);
  }
  // Adds the entry's timestamp. An event that has never happened gets no sample.
  void add(const std::optional<store::StatusEntry>& mark) {
    if (mark) add(static_cast<std::int64_t>(mark->time.time_since_epoch().count()));
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace

ServerResponse json_response(int status, Json json) {
  redact_strings(json);
  return {status, dump_json(json) + '\n', kJsonType};
}

ServerResponse error(int status, std::string_view text) {
  return json_response(status, {{"error", text}});
}

ServerResponse get_status(const RequestContext& context) {
  return ok(
      report::status_json(store::read_status_report(context.store, context.config, context.now)));
}

ServerResponse list_cases(const RequestContext& context) {
  const Pagination pagination(context.request, kDefaultPageSize);
  const FoundCases found = find_cases(context, pagination);
  Json listed = Json::array();
  for (const store::CaseSummary& summary : found.page) {
    listed.push_back(report::case_summary_json(summary.c, context.config));
  }
  return paginated(context, pagination, found.total, {{"cases", listed}});
}

ServerResponse get_case(const RequestContext& context) {
  const std::optional<Case> c = store::cases::find(context.store, context.number());
  return c ? ok(report::case_json(*c, context.config)) : error(404, "There is no such case.");
}

ServerResponse list_series(const RequestContext& context) {
  const SeriesQuery filter(context.request);
  const Pagination pagination(context.request, kDefaultPageSize);
  std::vector<store::ListedSeries> found = store::browse::all_series(context.store);
  std::erase_if(found,
                [&](const store::ListedSeries& one) { return !filter.matches(one.series.key); });
  Json listed = Json::array();
  for (const auto& [id, series] : pagination.slice(found))
    listed.push_back(series_json(id, series));
  return paginated(context, pagination, found.size(), {{"series", listed}});
}

ServerResponse get_series(const RequestContext& context) {
  const std::optional<store::StoredSeries> stored =
      store::series::find_by_id(context.store, context.number());
  if (!stored) return error(404, "There is no such series.");
  const Pagination pagination(context.request, Pagination::kMaxPerPage);
  const store::WatchedSeries watched = apply_rules(context, *stored);
  const std::vector<Point> points = store::joined_points(context.store, watched, {});
  Json json = series_json(stored->id, watched.stored.series);
  Json& listed = json["points"] = Json::array();
  for (const Point& point : pagination.slice(points)) {
    const Nightly build = store::nightlies::get(context.store, point.nightly);
    listed.push_back({{"commit", report::or_null(build.revision.commit)},
                      {"version", report::or_null(build.revision.version)},
                      {"seen_at", iso_time(build.seen_at)},
                      {"status", name_of(point.status)},
                      {"value", report::or_null(point.value)}});
  }
  return paginated(context, pagination, points.size(), std::move(json));
}

ServerResponse list_jobs(const RequestContext& context) {
  const store::jobs::Filter selection{
      .state = enum_parameter<store::jobs::State>(context.request, "state")};
  const Pagination pagination(context.request, kDefaultPageSize);
  Json listed = Json::array();
  for (const store::jobs::Summary& job :
       store::jobs::list(context.store, selection, pagination.size, pagination.skip())) {
    listed.push_back({{"number", job.id},
                      {"state", name_of(job.state)},
                      {"task", job.task},
                      {"kind", job.task_kind},
                      {"case", job.owner.kind == Owner::Kind::Case ? Json(job.owner.id) : Json()},
                      {"testbed", job.testbed},
                      {"started_at", job.started_at ? Json(iso_time(*job.started_at)) : Json()},
                      {"failed_tries", job.attempts},
                      {"problem", report::or_null(job.failure)}});
  }
  return paginated(context, pagination, store::jobs::count(context.store, selection),
                   {{"jobs", listed}});
}

ServerResponse get_comparison(const RequestContext& context) {
  const SeriesQuery filter(context.request);
  const Pagination pagination(context.request, kDefaultPageSize);
  const std::optional<BuildPair> builds = builds_to_compare(context);
  if (!builds) return error(404, "Two builds must have been measured first.");
  const BuildComparison all =
      compare_builds(context, *builds, store::browse::all_series(context.store), filter);
  const std::vector<const Comparison*> sorted = analysis::worst_first(all.rows);
  report::ComparisonReport report{.warnings = all.warnings};
  for (const Comparison* row : pagination.slice(sorted)) report.rows.push_back(*row);

  Json json = report::comparison_as_json(report);
  for (std::size_t at = 0; const Comparison* row : pagination.slice(sorted)) {
    json["rows"][at++]["series"] = all.series_id(*row);
  }
  const std::optional<double> mean = analysis::geomean_change(all.rows);
  json["geomean_pct"] = mean ? Json(100 * *mean) : Json();
  json["a"] = label_of(builds->before.revision);
  json["b"] = label_of(builds->after.revision);
  return paginated(context, pagination, sorted.size(), std::move(json));
}

ServerResponse post_build(const RequestContext& context) {
  const std::string name = requested_build(context.request);
  Json json{{"commit", nullptr}, {"version", nullptr}, {"testbeds", Json::object()}};
  if (name.empty()) {
    store::spool::add(context.config.state_dir, store::event::PollWanted{});
  } else {
    const PlacedRevision placed = resolve_nightly(context.config, name);
    store::Transaction transaction(context.store);
    transaction.lock();
    nightly::measure_nightly({context.store, context.config, context.now}, placed,
                             "the API asked for it");
    const Nightly nightly = store::nightlies::ensure(context.store, placed, context.now);
    transaction.commit();
    if (!placed.revision.commit.empty()) json["commit"] = placed.revision.commit;
    if (is_published(placed.revision)) json["version"] = placed.revision.version;
    for (const store::Night& night : store::nightlies::nights_of(context.store, nightly.id)) {
      json["testbeds"][night.testbed] = name_of(night.state);
    }
  }
  context.loop.wake();
  return json_response(202, json);
}

ServerResponse post_results(const RequestContext& context) {
  ServerRequest request = unwrap_results(context.request);
  for (const auto& [name, value] : request.query) {
    check_name(name, kImportParameters);
    if (value.empty()) throw bad_input("the parameter '{}' is empty", name);
  }
  const auto given = [&](const char* name) {
    return request.query.contains(name) ? std::optional(request.parameter(name)) : std::nullopt;
  };
  nightly::ImportOptions place{
      .commit = given("commit"), .suite = given("suite"), .axes = request.parameters("axis")};
  place.testbed = given("testbed").value_or(place.testbed);
  if (!place.suite) throw bad_input("name the suite of the results, as in ?suite=ops&commit=SHA");
  Results results =
      formats::read_results(std::move(request.body), kBody, given("format").value_or("auto"));
  if (!place.commit && results.commit.empty()) {
    throw bad_input("the results name no commit. Name it, as in ?suite=ops&commit=SHA");
  }
  const nightly::ImportSummary done =
      nightly::import_results(context.config, place, std::move(results), kBody);
  const Json json{{"commits", done.commits}, {"points", done.points}, {"skipped", done.skipped}};
  return json_response(200, json);
}

ServerResponse get_metrics(const RequestContext& context) {
  store::Store& store = context.store;
  const store::StatusReport overview =
      store::read_status_report(store, context.config, context.now);
  Gauges gauges;
  gauges.start("build_info", "The version, and the project that is watched.")
      .add(1, label("version", version()) + ',' + label("project", overview.project));
  gauges.start("healthy", "Whether the loop is taking its turns.").add(context.loop.is_healthy());
  gauges.start("last_good_poll_timestamp_seconds", "When a poll last succeeded.")
      .add(overview.good_poll);
  gauges.start("last_new_build_timestamp_seconds", "When a new build was last seen.")
      .add(store::status_entries::find(store, store::StatusEntry::Name::NewBuild));
  gauges.start("last_good_night_timestamp_seconds", "When a nightly last gave results.")
      .add(store::status_entries::find(store, store::StatusEntry::Name::GoodNight));

  gauges.start("cases", "Cases, by state.");
  for (const std::string_view state : names_of(CaseState{})) {
    gauges.add(store::cases::count_in(store, parse_name<CaseState>(state)), label("state", state));
  }
  gauges.start("jobs", "Unfinished jobs, by testbed and state.");
  const std::vector<store::jobs::QueueEntry> entries = store::jobs::unfinished(store);
  for (const TestbedConfig& testbed : context.config.testbeds) {
    for (const store::jobs::State state :
         {store::jobs::State::Queued, store::jobs::State::Running}) {
      const auto counts = [&](const store::jobs::QueueEntry& one) {
        return one.testbed == testbed.name && one.state == state;
      };
      gauges.add(std::ranges::count_if(entries, counts),
                 label("testbed", testbed.name) + ',' + label("state", name_of(state)));
    }
  }
  gauges.start("tasks", "Tasks that are running or waiting.").add(overview.queue.size());
  gauges.start("unsent_messages", "Posts in the outbox.").add(overview.unsent);
  gauges.start("retries", "Things that have failed, and wait for their next try.")
      .add(overview.retries.size());
  gauges.start("troubles", "Troubles that `status` shows.").add(overview.alerts.size());
  gauges.start("series", "Series in the history.").add(store::browse::count_series(store));
  return {200, gauges.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace perfsheriff::web::api
