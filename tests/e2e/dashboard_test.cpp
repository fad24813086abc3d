// The built daemon's dashboard in a real browser, and the calls of its API that change something.

#include "bot/store/cases.h"
#include "core/base/text.h"
#include "tests/e2e/browser.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

const std::string kHostile = "<img src=x onerror=alert(1)>";
const std::string kToken = "a token+of/ours";
const WebClient::Headers kBearer{{"Authorization", "Bearer " + kToken}};

class Dashboard : public ::testing::Test {
 protected:
  Dashboard() { box.environment["PERFSHERIFF_API_TOKEN"] = kToken; }

  std::string commit(double seconds) {
    return box.repo.commit(
        {.subject = "Add </script>" + kHostile,
         .files = {{"figures.json", figures({{kHostile, seconds}, {"hash", 5}})}}});
  }
  bool has_measured(const std::string& sha) const {
    return eventually([&] {
      return box.ok({"status"}).find(sha.substr(0, 7) + " on local: measured") != std::string::npos;
    });
  }

  Sandbox box;
};

// Whether that chart has points, and has put some colour, besides grey, on its canvas.
bool is_drawn(Browser& browser, const std::string& selector) {
  return browser.evaluate(fmt::format(R"js((canvas => {{
    const {{ data }} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return Chart.getChart(canvas).data.datasets[0].data.length > 1 &&
           data.some((red, at) => at % 4 === 0 && data[at + 2] - red > 100);
  }})(document.querySelector('{}')))js",
                                      selector));
}

// Draws the page's charts again. Returns their labels, and the pairs of level ones that overlap.
Json chart_labels(Browser& browser) {
  return browser.evaluate(R"js((() => {
    const found = { labels: [], collisions: [] };
    for (const chart of Object.values(Chart.instances)) {
      const boxes = [];
      chart.ctx.fillText = function (text, x, y) {
        found.labels.push(text);
        const { b: tilt, e, f } = this.getTransform();
        if (tilt !== 0) return;
        const size = this.measureText(text);
        const box = new DOMRect(
          e + x - size.actualBoundingBoxLeft, f + y - size.actualBoundingBoxAscent,
          size.actualBoundingBoxLeft + size.actualBoundingBoxRight,
          size.actualBoundingBoxAscent + size.actualBoundingBoxDescent);
        if (box.left < 0 || box.right > chart.width) found.collisions.push([text, 'the edge']);
        for (const [other, { left, right, top, bottom }] of boxes) {
          if (box.left < right && left < box.right && box.top < bottom && top < box.bottom) {
            found.collisions.push([text, other]);
          }
        }
        boxes.push([text, box]);
      };
      chart.draw();
    }
    return found;
  })())js");
}

void expect_only_text(Browser& browser) {
  const std::string page = browser.evaluate("location.pathname");
  EXPECT_THAT(browser.text_of("main"), HasSubstr(kHostile)) << page;
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);
  EXPECT_THAT(browser.errors(), IsEmpty()) << page;
}

TEST_F(Dashboard, ABrowserSignsInAndClicksFromTheOverviewToACaseAndItsSeries) {
  SKIP_UNLESS(Browser::is_installed(), "chromium-driver");
  box.configure("server: {listen: '127.0.0.1:0', url: 'http://perf.example.invalid'}");
  const std::string first = commit(10);
  box.ok({"serve", "--once"});
  commit(10);
  const std::string culprit = commit(13);
  commit(13);
  box.ok({"serve", "--once"});
  const Running daemon = box.start({"serve"});
  const WebClient client(daemon.port());
  Browser browser(box.scratch.path());

  browser.open(client.origin() + "/");
  EXPECT_THAT(browser.errors(), ElementsAre(HasSubstr("401")));
  browser.type("[name=token]", kToken);
  browser.follow("main button");
  EXPECT_EQ(browser.text_of("h1"), "1 case needs a person");
  expect_only_text(browser);

  browser.follow("a.name[href='/cases/1']");
  EXPECT_THAT(browser.text_of("h1"), HasSubstr("30.0% slower since " + culprit.substr(0, 7)));
  EXPECT_TRUE(is_drawn(browser, "[data-history]"));
  EXPECT_TRUE(is_drawn(browser, "[data-bisection]"));
  expect_only_text(browser);

  browser.follow("figure header a");
  EXPECT_EQ(browser.text_of("h1"), kHostile);
  EXPECT_TRUE(is_drawn(browser, "[data-history]"));
  const std::string left_arrow = "\uE012";
  browser.type("canvas", left_arrow + left_arrow);
  browser.click("[data-zero]");
  // The address brings the same view back.
  browser.open(browser.evaluate("location.href"));
  EXPECT_THAT(browser.text_of(".readout"), HasSubstr(first.substr(0, 7) + "10.0 s"));
  EXPECT_EQ(browser.evaluate("Object.values(Chart.instances)[0].scales.y.min"), 0);
  browser.click("canvas");
  expect_only_text(browser);

  for (const char* section : {"/cases", "/series", "/compare"}) {
    browser.follow(fmt::format("nav a[href='{}']", section));
    expect_only_text(browser);
  }
  browser.follow("nav a[href='/testbeds']");
  EXPECT_THAT(browser.errors(), IsEmpty());
  browser.follow("footer button");
  EXPECT_EQ(browser.text_of("h1"), "Sign in");
}

TEST_F(Dashboard, TagsAndBranchesNameBuilds) {
  const std::string first = commit(10);
  box.repo.git({"tag", "--annotate", "--message=First", "v1"});
  commit(10);
  box.repo.git({"tag", "v1.1"});
  box.repo.git({"checkout", "--quiet", "-b", "side"});
  box.repo.commit({.subject = "Aside"});
  box.repo.git({"tag", "aside"});
  box.repo.git({"checkout", "--quiet", "main"});
  const std::string tip = commit(10);
  box.repo.git({"branch", "release"});
  box.repo.git({"update-ref", "refs/remotes/origin/stable", tip});

  // Of a repository on a server, only the mirror is read, and that has no other branches.
  for (const bool local : {true, false}) {
    box.configure(fmt::format("project: {{name: p, repo: '{}'}}\nstate_dir: state-{}\n",
                              local ? box.repo.path().string() : box.repo.url(), local));
    box.ok({"serve", "--once"});
    const Running daemon = box.start({"serve"});
    const WebClient client(daemon.port());
    client.send("POST", "/api/v1/builds", "commit=" + first, kBearer);
    ASSERT_TRUE(has_measured(first));
    const auto compare = [&](const std::string& query) {
      return client.get("/api/v1/compare?" + query).body;
    };
    const std::string ends = fmt::format(R"("a":"{:.7}","b":"{:.7}")", first, tip);
    EXPECT_THAT(compare("a=v1&b=main"), HasSubstr(ends));
    EXPECT_THAT(compare("a=v1.1"),
                ::testing::AllOf(HasSubstr(ends), HasSubstr("1 commit before it")));
    EXPECT_THAT(compare("a=v1&b=release"), HasSubstr(local ? ends : "no build 'release'"));
    for (const std::string name : {"stable", "origin/stable"}) {
      EXPECT_THAT(compare("a=v1&b=" + name), HasSubstr(local ? ends : "only the branch main"));
    }
    EXPECT_THAT(compare("a=v1&b=stable~1"), HasSubstr("no build 'stable~1'"));
    EXPECT_THAT(compare("a=--all"), HasSubstr("no build '--all'"));
    const std::string page = replace_all(client.get("/series/1").body, "&quot;", "'");
    EXPECT_THAT(page, HasSubstr("'date':'2023-11-14','tags':['v1']"));
    EXPECT_THAT(page, HasSubstr("'tags':[],'tags_before':['v1.1']"));
  }
}

TEST_F(Dashboard, ChartsFitAPhoneAndAFlameGraphShowsNamesAsText) {
  SKIP_UNLESS(Browser::is_installed(), "chromium-driver");
  box.configure("state_dir: state");
  commit(10);
  box.repo.git({"tag", "the-first-release-with-a-very-long-name"});
  box.ok({"serve", "--once"});
  for (const double seconds : {10, 10, 10, 13, 16, 16}) commit(seconds);
  box.repo.git({"tag", "the-second-release-with-a-very-long-name"});
  box.ok({"serve", "--once"});
  {
    store::Store store(box.scratch.path() / "state");
    Case c = store::cases::get(store, 1);
    c.explanation.profiles = {{.suite = "ops",
                               .call_tree = {{"main", 0, 4, 8},
                                             {kHostile, 1, 1, 6},
                                             {"inner", 2, 0, 3},
                                             {"quicker", 1, 2, 1},
                                             {"gone", 1, 1, 0}}}};
    store::cases::save(store, c);
  }
  const Running daemon = box.start({"serve"});
  const WebClient client(daemon.port());
  Browser browser(box.scratch.path());
  constexpr int kWidth = 360;
  browser.emulate_phone(kWidth);
  for (const char* path : {"/", "/cases", "/compare", "/series/1", "/cases/1"}) {
    browser.open(client.origin() + path);
    EXPECT_EQ(browser.evaluate("document.documentElement.scrollWidth"), kWidth) << path;
  }
  const Json drawn = chart_labels(browser);
  EXPECT_EQ(drawn["collisions"], Json::array());
  for (const char* label : {"culprit", "2023-11-14", "the-second-release-…"}) {
    EXPECT_GT(std::ranges::count(drawn["labels"], Json(label)), 0) << label;
  }

  const auto frames = [&] {
    return browser
        .evaluate(R"js([...document.querySelectorAll('.flame button')].map((one) =>
          `${one.firstChild.textContent} ${one.className} ${one.style.width}`))js")
        .get<std::vector<std::string>>();
  };
  EXPECT_THAT(frames(), ElementsAre("all slower 100%", "main slower 100%", kHostile + " slower 75%",
                                    "inner slower 37.5%", "quicker faster 12.5%"));
  browser.click(".flame button:nth-child(3)");
  EXPECT_THAT(frames(), ElementsAre("all slower 100%", "main slower 100%",
                                    kHostile + " slower 100%", "inner slower 50%"));
  EXPECT_THAT(browser.text_of("figure:has(.flame) .readout"), HasSubstr("1.00 s → 6.00 s"));
  browser.click("[data-width=before]");
  EXPECT_THAT(frames(), ::testing::Contains("gone faster 25%"));
  expect_only_text(browser);
}

TEST_F(Dashboard, TheApiMeasuresABuildAndImportsResults) {
  box.configure();
  const std::string skipped = commit(10);
  const std::string tip = commit(10);
  box.repo.git({"checkout", "--quiet", "-b", "side"});
  const std::string aside = commit(99);
  box.repo.git({"checkout", "--quiet", "main"});
  const Running daemon = box.start({"serve"});
  const WebClient client(daemon.port());
  const auto post = [&](const std::string& target, const std::string& body) {
    const github::HttpResponse response = client.send("POST", "/api/v1/" + target, body, kBearer);
    return fmt::format("{} {}", response.status, response.body);
  };
  ASSERT_TRUE(has_measured(tip));

  EXPECT_THAT(post("builds", dump_json({{"commit", skipped}})),
              HasSubstr("202 {\"commit\":\"" + skipped));
  EXPECT_TRUE(has_measured(skipped));
  for (const std::string& body : {dump_json({{"sha", tip}, {"version", nullptr}}),
                                  dump_json({{"ref", "main"}}), "commit=" + tip}) {
    EXPECT_THAT(post("builds", body), HasSubstr("202 {\"commit\":\"" + tip));
  }
  const std::string newest = commit(10);
  EXPECT_THAT(post("builds", ""), HasSubstr("202 "));
  EXPECT_TRUE(has_measured(newest));
  EXPECT_THAT(post("builds", dump_json({{"commit", aside}})), HasSubstr("is not on the branch"));
  EXPECT_THAT(post("builds", R"({"comit": "main"})"), HasSubstr("Did you mean 'commit'?"));
  EXPECT_THAT(post("builds", "{"), HasSubstr("400 {\"error\":\"the body:1"));

  const std::string results = figures({{"far", 2}});
  EXPECT_EQ(post("results?suite=lab&axis=mode%3Deval&commit=" + tip, results),
            "200 {\"commits\":1,\"points\":1,\"skipped\":0}\n");
  EXPECT_THAT(post("results?suite=lab", results), HasSubstr("name no commit"));
  EXPECT_THAT(post("results?suite=lab&commit=" + newest, "{]"), HasSubstr("400 "));
  const std::string csv = box.ok({"export", "--suite", "lab"});
  EXPECT_THAT(csv, ::testing::EndsWith(tip + ",2.0,s,lower,ok,far,time,lab,mode=eval,imported,\n"));
  EXPECT_EQ(client.get("/series/4/history.csv").body, csv);

  const Json place{{"commit", tip}, {"suite", "far"}, {"axis", {{"threads", 4}}}};
  Json beside = parse_json(results, "the results");
  beside.update(place);
  Json around = place;
  around.update({{"testbed", "t"}, {"results", "near,3,s"}});
  EXPECT_THAT(post("results", dump_json(beside)), HasSubstr("200 "));
  EXPECT_THAT(post("results", dump_json(around)), HasSubstr("200 "));
  EXPECT_THAT(box.ok({"export", "--suite", "far"}),
              ::testing::AllOf(HasSubstr(",2.0,s,lower,ok,far,time,far,threads=4,imported,"),
                               HasSubstr(",3.0,s,lower,ok,near,time,far,threads=4,t,")));

  const process::CommandResult typo = box.run({"export", "--suite", "labs"});
  EXPECT_EQ(typo.status, 2);
  EXPECT_EQ(typo.out, "");
  EXPECT_THAT(typo.err, HasSubstr("no series matches 'labs'. Did you mean 'lab'?"));
}

}  // namespace
}  // namespace perfsheriff
