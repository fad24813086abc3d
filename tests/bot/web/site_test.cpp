// Who may see what, and what the pages and the API say of a simulated project.

#include <set>

#include "bot/cases/triage.h"
#include "bot/report/issue.h"
#include "bot/report/markdown.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
#include "bot/web/access.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "bot/web/view.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/lab.h"
#include "tests/support/paths.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;

const std::string kToken = "api-token";
const WebClient::Headers kBearer{{"Authorization", "Bearer " + kToken}};

class Site : public ::testing::Test {
 protected:
  Site() { variables.set("PERFSHERIFF_API_TOKEN", kToken); }

  // It listens on loopback, whatever the routes are told.
  void serve(const ServerConfig& told = {}) {
    client.reset();
    server.reset();
    lab.config.server = told;
    routes = web::web_routes(lab.config, {.is_healthy = [] { return true; }, .wake = [] {}});
    server.emplace(ServerConfig{.port = 0, .url = told.url}, routes);
    client.emplace(server->port());
  }

  // `sort` is 30% slower from commit 25 on, `wild` swings, and the kernel changes on night 5.
  // That is case 1, in which the whole suite is compared, and the regression is case 2.
  void live_nine_nights() {
    lab.benchmarks = {"hash", "sort", "wild"};
    lab.measure = [night = &night](const std::string& name, int commit) {
      if (name == "wild") return timed(name, *night % 2 == 0 ? 1 : 1.04);
      return timed(name, name == "sort" && commit >= 25 ? 1.3 : 1);
    };
    for (night = 1; night <= 9; ++night) {
      lab.fingerprint = {{"kernel", night < 5 ? "6.1" : "6.6"}};
      lab.night(3);
    }
    serve();
  }

  // In one night, commit 23 makes `sort` and `merge` slower, and commit 26 `hash`.
  void find_two_culprits() {
    lab.benchmarks = {"hash", "merge", "sort"};
    lab.measure = [](const std::string& name, int commit) {
      if (name == "hash") return timed(name, commit >= 26 ? 6 : 5);
      return timed(name, commit < 23 ? 1 : name == "sort" ? 1.5 : 1.4);
    };
    for (night = 1; night <= 4; ++night) lab.night(7);
    serve();
  }

  std::string page(const std::string& target) {
    const github::HttpResponse response = client->get(target);
    EXPECT_EQ(response.status, 200) << target << ": " << response.body;
    return response.body;
  }
  Json json(const std::string& target) { return parse_json(page(target), target); }
  // The JSON that the page hands to a script in this attribute.
  Json chart(const std::string& target, const std::string& attribute) {
    const std::string html = page(target);
    const std::size_t start = html.find('"', html.find(attribute + '=')) + 1;
    const std::string text = html.substr(start, html.find('"', start) - start);
    return parse_json(replace_all(text, "&quot;", "\""), attribute);
  }
  // Each as its kind and its case.
  std::vector<std::string> marks(int series) {
    const Json history = chart(fmt::format("/series/{}", series), "data-history");
    std::vector<std::string> found;
    for (const Json& mark : history["incidents"]) {
      if (mark["case"] == 0) continue;
      found.push_back(
          fmt::format("{} {}", mark["kind"].get<std::string>(), mark["case"].get<int>()));
    }
    return found;
  }

  std::set<int> statuses_of_reading(const WebClient::Headers& headers = {}) {
    std::set<int> statuses;
    for (const web::Route& route : routes) {
      const bool for_all = route.path == "/healthz" || route.path == "/static/{name}" ||
                           route.path == "/api/v1/openapi.json";
      if (route.method != web::HttpMethod::Get || for_all) continue;
      const int status = client->get(replace_all(route.path, "{", "x"), headers).status;
      statuses.insert(status == 404 ? 200 : status);  // The store is empty.
    }
    return statuses;
  }
  std::set<int> statuses_of_writing(const WebClient::Headers& headers = {}) {
    return {client->send("POST", "/api/v1/builds", "[]", headers).status,
            client->send("POST", "/api/v1/results", "[]", headers).status};
  }

  Variables variables;
  Scratch scratch;
  Lab lab{scratch.path()};
  int night = 0;
  std::vector<web::Route> routes;
  std::optional<web::Server> server;
  std::optional<WebClient> client;
};

TEST_F(Site, ReadingIsOpenOnlyIfPublicOrLocalAndWritingNever) {
  const std::string url = "https://perf.example.invalid";
  const std::vector<std::pair<ServerConfig, int>> settings{{{}, 200},
                                                           {{.url = url}, 401},
                                                           {{.host = "0.0.0.0"}, 401},
                                                           {{.url = url, .is_public = true}, 200}};
  for (const auto& [told, status] : settings) {
    serve(told);
    EXPECT_THAT(statuses_of_reading(), ElementsAre(status));
    EXPECT_THAT(statuses_of_reading({{"Authorization", "Bearer api-toke"}}), ElementsAre(status));
    EXPECT_THAT(statuses_of_reading(kBearer), ElementsAre(200));
    EXPECT_THAT(statuses_of_writing(), ElementsAre(401));
    EXPECT_THAT(statuses_of_writing(kBearer), ElementsAre(400));
    EXPECT_EQ(client->get("/healthz").status, 200);
  }
  variables.set("PERFSHERIFF_API_TOKEN", "");
  serve({.url = url});
  EXPECT_THAT(statuses_of_reading({{"Authorization", "Bearer"}}), ElementsAre(403));
  EXPECT_THAT(statuses_of_writing({{"Authorization", "Bearer"}}), ElementsAre(403));
  EXPECT_EQ(client->send("POST", "/sign-in", "token=").status, 401);
}

TEST_F(Site, LoopbackAloneAdmitsOnlyItsOwnNames) {
  serve();
  for (const char* host : {"localhost:1", "LOCALHOST", "[::1]:8080", "127.0.0.1"}) {
    EXPECT_EQ(client->get("/", {{"Host", host}}).status, 200) << host;
  }
  for (const char* host : {"a.invalid", "127.0.0.1.a.invalid", "localhost.a.invalid:80"}) {
    EXPECT_THAT(statuses_of_reading({{"Host", host}}), ElementsAre(403)) << host;
  }
  EXPECT_THAT(client->get("/").header("content-security-policy"),
              AllOf(HasSubstr("default-src 'none'"), Not(HasSubstr("unsafe"))));
}

TEST_F(Site, ACookieLetsItsHolderReadForAWhile) {
  serve({.url = "https://example.invalid/perf"});
  const auto sign_in = [&](const std::string& next) {
    return client->send("POST", "/perf/sign-in", fmt::format("token={}&next={}", kToken, next));
  };
  EXPECT_EQ(sign_in("//a.invalid").header("location"), "/perf/");
  const github::HttpResponse signed_in = sign_in("%2Fcases");
  EXPECT_EQ(signed_in.header("location"), "/perf/cases");
  const std::string set = signed_in.header("set-cookie");
  EXPECT_THAT(set, AllOf(HasSubstr("HttpOnly"), HasSubstr("Secure"), Not(HasSubstr(kToken))));

  const std::string cookie = set.substr(0, set.find(';'));
  EXPECT_THAT(statuses_of_reading({{"Cookie", "a=b; " + cookie}}), ElementsAre(200));
  EXPECT_THAT(statuses_of_writing({{"Cookie", cookie}}), ElementsAre(401));
  EXPECT_THAT(client->get("/perf", {{"Cookie", cookie}}).body, HasSubstr("href=\"/perf/series\""));
  std::string prolonged = cookie;
  prolonged.insert(cookie.find('=') + 1, "9");
  EXPECT_EQ(client->get("/", {{"Cookie", prolonged}}).status, 401);
  const web::ServerRequest request{.headers = {{"cookie", cookie}}};
  const Time now = system_clock().now();
  EXPECT_TRUE(web::AccessControl(lab.config, kToken).is_signed_in(request, now + 29 * 24h));
  EXPECT_FALSE(web::AccessControl(lab.config, kToken).is_signed_in(request, now + 31 * 24h));
  EXPECT_FALSE(web::AccessControl(lab.config, "another").is_signed_in(request, now));
}

TEST_F(Site, EmptyPagesSayWhatToDoAndBadRequestsWhatIsWrong) {
  serve();
  EXPECT_THAT(page("/"), HasSubstr("perfsheriff backfill"));
  EXPECT_THAT(page("/series"), HasSubstr("perfsheriff import"));
  EXPECT_THAT(page("/compare"), HasSubstr("perfsheriff backfill"));
  for (const char* target : {"/cases/1", "/cases/-1", "/series/99999999999999999999", "/jobs/x"}) {
    EXPECT_EQ(client->get(target).status, 404) << target;
  }
  for (const auto& [target, words] : std::map<std::string, std::string>{
           {"/api/v1/cases?state=opn", "Did you mean 'open'?"},
           {"/api/v1/series?per_page=1001", "from 1 to 1000"},
           {"/series?page=0", "from 1 to"},
           {"/compare?b=%3Cb%3E", "no build &#39;&lt;b&gt;&#39; has been measured"}}) {
    const github::HttpResponse response = client->get(target);
    EXPECT_EQ(response.status, 400);
    EXPECT_THAT(response.body, HasSubstr(words));
  }
}

TEST_F(Site, PagesTellTheStoryOfARegression) {
  live_nine_nights();
  EXPECT_THAT(page("/"), AllOf(HasSubstr("1 case needs a person"), HasSubstr("1 regressed"),
                               HasSubstr("<code>sort</code> is 30.0% slower since")));
  EXPECT_THAT(page("/cases/2"), AllOf(HasSubstr("badge bad\">culprit<"), HasSubstr("/jobs/"),
                                      HasSubstr("<summary>Result JSON</summary>")));
  EXPECT_THAT(page("/cases/2"), Not(HasSubstr("<summary>History")));
  EXPECT_THAT(page("/series?q=S*T"), AllOf(HasSubstr("1 of 3"), HasSubstr("/series/2\">sort")));
  EXPECT_THAT(page("/compare?q=sort"), HasSubstr("Geometric mean</dt><dd>30.0% slower"));
  EXPECT_NEAR(json("/api/v1/compare")["geomean_pct"], 100 * (std::cbrt(1.3 * 1.04) - 1), 1e-9);
  EXPECT_THAT(page("/testbeds"), AllOf(HasSubstr("Confirmed</dt><dd>1<"), HasSubstr(">wild<"),
                                       Not(HasSubstr(">hash<"))));
  EXPECT_THAT(page("/metrics"), HasSubstr("\nperfsheriff_cases{state=\"open\"} 1\n"));

  Case c = store::cases::get(lab.store(), 2);
  cases::accept_case({lab.store(), lab.config, system_clock().now()}, c, "ann", "it is safer");
  EXPECT_THAT(page("/"), HasSubstr("Nothing needs you"));
  EXPECT_THAT(page("/series/2"), AllOf(HasSubstr("kernel: 6.1 → 6.6"),
                                       HasSubstr("Case 2</a>: Accepted by ann: it is safer")));
  EXPECT_THAT(page("/series/1"), Not(HasSubstr("Case 2")));
}

TEST_F(Site, EachCaseOfASplitRangeShowsItsOwnBenchmark) {
  find_two_culprits();
  const auto expect_step = [&](const std::string& target, double before, double after) {
    const Json points = chart(target, "data-bisection")["points"];
    EXPECT_EQ(points.front()["value"], before) << target;
    EXPECT_EQ(points.back()["value"], after) << target;
    return points.size();
  };
  expect_step("/cases/1", 1, 1.5);
  EXPECT_GT(expect_step("/cases/2", 5, 6), 2U);
  EXPECT_THAT(marks(1), ElementsAre("case 2"));
  EXPECT_THAT(marks(2), ElementsAre("case 1"));
  EXPECT_THAT(page("/cases/2"), AllOf(HasSubstr("/series/1\""), Not(HasSubstr("/series/2\""))));

  Case c = store::cases::get(lab.store(), 2);
  c.culprit->after.copy = "a rebuild";
  store::cases::save(lab.store(), c);
  EXPECT_THAT(page("/cases/2"), HasSubstr("badge bad\">culprit<"));

  // An older store has the probes of only one series.
  c.bisection->also_probed.clear();
  store::cases::save(lab.store(), c);
  EXPECT_EQ(expect_step("/cases/2", 5, 6), 2U);
}

TEST_F(Site, OnlyTheSeriesThatRecoveredHaveAFixMark) {
  lab.benchmarks = {"half", "never", "whole"};
  lab.measure = [](const std::string& name, int commit) {
    if (commit < 5) return timed(name, 1);
    return timed(name, commit < 8 || name == "never" ? 2 : name == "half" ? 1.5 : 1);
  };
  lab.nights(11);
  serve();
  EXPECT_THAT(marks(1), ElementsAre("case 1", "partial 1"));
  EXPECT_THAT(page("/series/1"), HasSubstr("Fixed in part, and still 50.0% slower"));
  EXPECT_THAT(marks(2), ElementsAre("case 1"));
  EXPECT_THAT(marks(3), ElementsAre("case 1", "fix 1"));
}

TEST_F(Site, CasesCanBeSearchedAndSorted) {
  find_two_culprits();
  store::cases::set_issue(lab.store(), 2, {.number = 77});
  const auto found = [&](const std::string& query) {
    const Json answer = json("/api/v1/cases?" + query);
    std::vector<int> numbers;
    for (const Json& c : answer["cases"]) numbers.push_back(c.at("number"));
    return numbers;
  };
  EXPECT_THAT(found(""), ElementsAre(2, 1));
  for (const std::string order : {"oldest", "worst", "widest"}) {
    EXPECT_THAT(found("sort=" + order), ElementsAre(1, 2)) << order;
  }
  EXPECT_THAT(found("sort=worst&per_page=1&page=2"), ElementsAre(2));
  EXPECT_THAT(found("q=MERGE+slower"), ElementsAre(1));
  EXPECT_THAT(found("q=" + Lab::sha_of(26)), ElementsAre(2));
  EXPECT_THAT(found("q=%2377"), ElementsAre(2));
  EXPECT_THAT(found("q=merge+hash"), IsEmpty());
  EXPECT_THAT(found("q=hash&state=fixed"), IsEmpty());
  EXPECT_THAT(page("/cases?q=h*h"),
              AllOf(HasSubstr("finds 1 case."), HasSubstr("/cases/2"), Not(HasSubstr("/cases/1")),
                    HasSubstr("/cases?q=h%2Ah&amp;state=open")));
  EXPECT_THAT(client->get("/cases?sort=wrst").body, HasSubstr("Did you mean &#39;worst&#39;?"));
}

TEST_F(Site, AListGivesACaseTheTitleOfItsIssue) {
  find_two_culprits();
  const auto listed_title = [&](const Case& c) {
    store::cases::save(lab.store(), c);
    const std::string title = json("/api/v1/cases?sort=oldest")["cases"][0]["title"];
    EXPECT_EQ(title, report::case_title(c, lab.config));
    return title;
  };
  Case c = store::cases::get(lab.store(), 1);
  c.explanation.reverted = Reverted{.commit = {.sha = std::string(40, 'a')}};
  EXPECT_THAT(listed_title(c), HasSubstr("which reverts aaaaaaa"));

  c.culprit.reset();
  for (Signal& signal : c.signals) signal.cause = SignalCause::Unexplained;
  c.bisection->verdict = BisectVerdict::Dependency;
  c.bisection->dependency.emplace();
  EXPECT_THAT(listed_title(c), HasSubstr("since a dependency changed"));

  c.bisection->verdict = BisectVerdict::BetweenVersions;
  c.bisection->version_steps = {{.before = {.version = "1.1"}, .after = {.version = "1.2"}}};
  EXPECT_THAT(listed_title(c), HasSubstr("between 1.1 and 1.2"));
}

TEST_F(Site, TheOverviewShowsEachSuitesTrend) {
  find_two_culprits();
  // The cube root of 1.2 × 1.5 × 1.4.
  EXPECT_THAT(page("/"), AllOf(HasSubstr("3 timings on "), HasSubstr("<small>36.1% slower<")));
}

TEST_F(Site, ABenchmarksCellsAndTestbedsCanBeOverlaid) {
  const auto record = [&](int commit, const SeriesKey& key, double value) {
    const Nightly build =
        store::nightlies::ensure(lab.store(), {{Lab::sha_of(commit)}, commit}, {});
    store::series::record(lab.store(), build,
                          std::vector<Reading>{{.series = {key}, .value = value}});
  };
  for (const int commit : {2, 4, 6}) record(commit, {"cpu", "ops", {{"n", "1"}}, "a", "time"}, 1);
  for (const int commit : {1, 3, 6}) {
    record(commit, {"gpu", "ops", {{"n", "2"}}, "a", "time"}, commit);
  }
  record(2, {"cpu", "ops", {{"n", "1"}}, "a", "compile_time"}, 1);
  serve();
  EXPECT_THAT(page("/series/1"),
              AllOf(HasSubstr("/series/1?overlay=2\""), Not(HasSubstr("overlay=3"))));
  const Json history = chart("/series/1?overlay=2", "data-history");
  EXPECT_EQ(history["label"], "n=1, cpu");
  EXPECT_EQ(history["overlays"].at(0)["label"], "n=2, gpu");
  Json values = Json::array();
  for (const Json& point : history["overlays"][0]["points"]) values.push_back(point["value"]);
  EXPECT_EQ(dump_json(values), "[null,3.0,6.0]");
  for (const std::string wrong : {"1", "3", "99", "x"}) {
    EXPECT_EQ(client->get("/series/1?overlay=" + wrong).status, 400) << wrong;
  }
}

TEST_F(Site, ALogIsTextWithoutSecretsAndNeverAnotherFile) {
  live_nine_nights();
  const fs::path logs = lab.config.state_dir / "jobs" /
                        store::jobs::list(lab.store(), {.id = 1}, 1).at(0).name / "logs";
  write_file(logs / "build-0.1.log", "<b>" + kToken);
  fs::create_symlink(scratch.write("private", "text"), logs / "link.log");
  EXPECT_THAT(page("/jobs/1"),
              AllOf(HasSubstr("/jobs/1/logs/build-0.1.log"), Not(HasSubstr("link.log"))));
  const github::HttpResponse log = client->get("/jobs/1/logs/build-0.1.log");
  EXPECT_EQ(log.body, "<b>***");
  EXPECT_THAT(log.header("content-type"), HasSubstr("text/plain"));
  EXPECT_EQ(client->get("/jobs/1/logs/link.log").status, 404);
  EXPECT_EQ(client->get("/jobs/1/logs/..%2Flogs%2Fbuild-0.1.log").status, 404);
}

TEST_F(Site, NextLeadsThroughEveryRowOnce) {
  live_nine_nights();
  for (const auto& [path, key] : std::map<std::string, std::string>{
           {"series", "series"}, {"jobs", "jobs"}, {"series/2", "points"}, {"compare", "rows"}}) {
    Json walked = Json::array();
    for (Json next = "/api/v1/" + path + "?per_page=2"; !next.is_null();) {
      const Json one = json(next);
      walked.insert(walked.end(), one[key].begin(), one[key].end());
      next = one["next"];
    }
    const Json whole = json("/api/v1/" + path);
    EXPECT_EQ(walked, whole[key]);
    EXPECT_EQ(whole["total"], walked.size());
    EXPECT_GT(walked.size(), 2U);
  }
}

// For the little of JSON Schema that the description uses. An object has just the listed keys.
void expect_fit(const Json& value, const Json& schema, const Json& spec, const std::string& where) {
  if (schema.contains("$ref")) {
    const Json::json_pointer pointer(schema["$ref"].get<std::string>().substr(1));
    return expect_fit(value, spec.at(pointer), spec, where);
  }
  const std::string type = value.is_number_integer() ? "integer" : value.type_name();
  ASSERT_THAT(dump_json(schema.at("type")), HasSubstr(type)) << where;
  if (schema.contains("enum")) {
    EXPECT_EQ(std::ranges::count(schema["enum"], value), 1) << where;
  }
  if (value.is_array()) {
    for (const Json& item : value) expect_fit(item, schema.at("items"), spec, where + "[]");
  }
  if (!value.is_object() || !schema.contains("properties")) return;
  EXPECT_EQ(value.size(), schema["properties"].size()) << where << ": " << dump_json(value);
  for (const auto& [key, inner] : schema["properties"].items()) {
    ASSERT_TRUE(value.contains(key)) << where << " lacks " << key;
    expect_fit(value[key], inner, spec, where + '.' + key);
  }
}

TEST_F(Site, TheOpenApiDescriptionHoldsToTheRoutesAndTheirAnswers) {
  live_nine_nights();
  const Json spec = json("/api/v1/openapi.json");
  std::set<std::string> served{"get /healthz", "get /metrics"};
  for (const web::Route& route : routes) {
    if (!route.path.starts_with("/api/")) continue;
    served.insert((route.method == web::HttpMethod::Get ? "get " : "post ") + route.path);
  }
  std::set<std::string> described;
  const Json::json_pointer schema("/responses/200/content/application~1json/schema");
  for (const auto& [path, methods] : spec["paths"].items()) {
    for (const auto& [method, operation] : methods.items()) {
      described.insert(method + ' ' + path);
      if (method != "get" || !operation.contains(schema)) continue;
      expect_fit(json(replace_all(path, "{number}", "2")), operation[schema], spec, path);
    }
  }
  EXPECT_EQ(described, served);
}

TEST(Prose, IsSplitAtItsFirstFoldedSection) {
  const std::string fold = report::markdown::details("More", "inside");
  const web::FoldedHtml parts = web::split_markdown_to_html(report::markdown::paragraphs(
      {report::markdown::fenced("text", fold), "visible", fold, "after"}));
  EXPECT_THAT(parts.visible.markup, ::testing::EndsWith("</pre>\n<p>visible</p>\n"));
  EXPECT_EQ(parts.folded.markup,
            "<details><summary>More</summary>\n<p>inside</p>\n</details>\n<p>after</p>\n");
}

TEST(Prose, OtherPeoplesTextComesOutAsItWentIn) {
  for (const std::string text :
       {"<img src=x onerror=alert(1)>", "a`b``c", "`", "**a** _b_ \\* \\",
        "[x](https://a.invalid) @ann #1", "a|b\\|c", "&lt; &#8203; \"'", "</details>", "- 1. µ"}) {
    const std::string escaped = web::escape_html(text).markup;
    EXPECT_EQ(web::inline_markdown_to_text(report::markdown::text(text)), text);
    EXPECT_EQ(web::markdown_to_html(report::markdown::text(text)).markup,
              "<p>" + escaped + "</p>\n");
    EXPECT_EQ(web::inline_markdown_to_html("**" + report::markdown::code(text) + "**").markup,
              "<strong><code>" + escaped + "</code></strong>");
    EXPECT_THAT(web::markdown_to_html(report::markdown::heading({"a:"}) +
                                      report::markdown::row({report::markdown::code(text)}))
                    .markup,
                HasSubstr("<td class=\"number\"><code>" + escaped + "</code></td>"));
    EXPECT_THAT(web::markdown_to_html(report::markdown::fenced("text", text)).markup,
                HasSubstr(">" + escaped + "\n</pre>"));
  }
  EXPECT_EQ(web::inline_markdown_to_html("[`]`](https://a.invalid/\") [b](javascript:c)").markup,
            "<a href=\"https://a.invalid/&quot;\"><code>]</code></a> [b](javascript:c)");
}

}  // namespace
}  // namespace perfsheriff
