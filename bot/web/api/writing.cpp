#include <algorithm>

#include "bot/cases/importer.h"
#include "bot/cases/polling.h"
#include "bot/github/url.h"
#include "bot/sources/builds.h"
#include "bot/sources/named_revision.h"
#include "bot/store/nightlies.h"
#include "bot/store/spool.h"
#include "bot/web/api/api.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/formats.h"

namespace perfsheriff::web::api {
namespace {

constexpr const char* kBody = "the body";
constexpr auto kPlace = names("commit", "suite", "testbed", "axis", "format");

// A mistyped name would otherwise send results, or a machine, to the wrong place.
void check_name(std::string_view name, std::span<const std::string_view> valid) {
  if (std::ranges::count(valid, name) == 0) {
    throw bad_input("'{}' is not known here. {}", printable(name), suggest(name, valid));
  }
}

using Parameters = std::multimap<std::string, std::string>;

// A map gives NAME=VALUE for each entry, and a list each of its items. A null is left out.
void add_parameter(Parameters& given, const std::string& key, const Json& value) {
  if (!value.is_structured() && !value.is_string() && !value.is_null()) {
    throw bad_input("'{}' must be a string", printable(key));
  }
  for (const auto& [name, item] : value.items()) {
    const std::string text = item.is_string() ? item.get<std::string>() : dump_json(item);
    given.emplace(key, value.is_object() ? name + '=' + text : text);
  }
}

// Empty for the newest.
std::string build_in(const HttpRequest& request) {
  Parameters given = request.query;
  const std::string_view body = trim(request.body);
  if (body.starts_with('{')) {
    const Json json = parse_json(body, kBody);
    for (const auto& [key, value] : json.items()) add_parameter(given, key, value);
  } else if (const std::size_t mark = body.find('='); mark != std::string_view::npos) {
    given.emplace(body.substr(0, mark), github::percent_decode(body.substr(mark + 1)));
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

// Where the query names no suite, a JSON body may hold the parameters: beside the results' own
// keys, or beside the results as "results".
HttpRequest unwrapped(HttpRequest request) {
  if (request.query.contains("suite") || !trim(request.body).starts_with('{')) return request;
  Json json = parse_json(request.body, kBody);
  const bool is_wrapped = json.contains("results") && json.contains("suite");
  if (is_wrapped) {
    const Json& results = json["results"];
    request.body = results.is_string() ? results.get<std::string>() : dump_json(results);
    json.erase("results");
  }
  for (const auto& [key, value] : json.items()) {
    // Beside the results' own keys, "format" is where they first came from.
    const bool is_parameter =
        is_wrapped || (key != "format" && std::ranges::count(kPlace, key) > 0);
    if (is_parameter && !request.query.contains(key)) add_parameter(request.query, key, value);
  }
  return request;
}

// Only what the source could itself have given belongs in the history.
PlacedRevision nightly_named(const Config& config, const std::string& name) {
  PlacedRevision placed = resolve_build(config, name);
  if (config.nightly.source != SourceKind::Git) {
    if (is_published(placed.revision)) return placed;
    throw bad_input("'{}' is no published version, and this project's nightlies are",
                    printable(name));
  }
  const RevisionQuestion question{.name = placed.revision.commit, .branch = config.project.branch};
  if (find_named_revision(config, question).on_branch) return placed;
  throw bad_input("'{}' is not on the branch '{}'. `perfsheriff compare` measures any commit",
                  printable(name), config.project.branch);
}

}  // namespace

HttpResponse post_build(const Visit& visit) {
  const std::string name = build_in(visit.request);
  Json json{{"commit", nullptr}, {"version", nullptr}, {"testbeds", Json::object()}};
  if (name.empty()) {
    spool::add(visit.config.state_dir, Event{.kind = Event::Kind::PollWanted});
  } else {
    const PlacedRevision placed = nightly_named(visit.config, name);
    Transaction transaction(visit.store);
    transaction.lock();
    measure_nightly({visit.store, visit.config, visit.now}, placed, "the API asked for it");
    const Nightly nightly = nightlies::ensure(visit.store, placed, visit.now);
    transaction.commit();
    if (!placed.revision.commit.empty()) json["commit"] = placed.revision.commit;
    if (is_published(placed.revision)) json["version"] = placed.revision.version;
    for (const Night& night : nightlies::nights_of(visit.store, nightly.id)) {
      json["testbeds"][night.testbed] = name_of(night.state);
    }
  }
  visit.loop.wake();
  return json_response(202, json);
}

HttpResponse post_results(const Visit& visit) {
  HttpRequest request = unwrapped(visit.request);
  for (const auto& [name, value] : request.query) {
    check_name(name, kPlace);
    if (value.empty()) throw bad_input("the parameter '{}' is empty", name);
  }
  const auto given = [&](const char* name) {
    return request.query.contains(name) ? std::optional(request.parameter(name)) : std::nullopt;
  };
  ImportPlace place{
      .commit = given("commit"), .suite = given("suite"), .axes = request.parameters("axis")};
  place.testbed = given("testbed").value_or(place.testbed);
  if (!place.suite) throw bad_input("name the suite of the results, as in ?suite=ops&commit=SHA");
  Results results = read_results(std::move(request.body), kBody, given("format").value_or("auto"));
  if (!place.commit && results.commit.empty()) {
    throw bad_input("the results name no commit. Name it, as in ?suite=ops&commit=SHA");
  }
  const Imported done = import_results(visit.config, place, std::move(results), kBody);
  const Json json{{"commits", done.commits}, {"points", done.points}, {"skipped", done.skipped}};
  return json_response(200, json);
}

}  // namespace perfsheriff::web::api
