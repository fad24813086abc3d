// Published builds, from the poll to the store.

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/sandbox.h"
#include "tests/support/wheel_index.h"

namespace perfsheriff {
namespace {

using fake_github::zip_of;

class Sources : public ::testing::Test {
 protected:
  Sources() {
    box.environment = {{"PIP_CONFIG_FILE", "/dev/null"},
                       {"PIP_EXTRA_INDEX_URL", ""},
                       {"PIP_FIND_LINKS", ""},
                       {"GITHUB_TOKEN", FakeGitHub::kToken}};
  }

  void configure(const std::string& nightly, const std::string& run,
                 const std::string& more = "project: {}") const {
    box.configure(fmt::format("nightly: {{{}}}\nsuites: [{{name: ops, runs: 1, run: '{}'}}]\n{}",
                              nightly, run, more));
  }

  std::string on_github() const {
    return fmt::format("project: {{}}\ngithub: {{repo: {}, api_url: '{}'}}", FakeGitHub::kRepo,
                       github.api_url());
  }

  void night() const { box.ok({"serve", "--once"}); }
  Json nightlies() const { return parse_json(box.ok({"status", "--json"}), "status")["nightlies"]; }

  // "VERSION COMMIT VALUE" for each point, oldest first.
  std::vector<std::string> history() const {
    std::vector<std::string> points;
    for (Json& row : parse_json(box.ok({"export", "--json"}), "export")) {
      if (row["metric"] == "peak_memory") continue;
      points.push_back(
          fmt::format("{} {} {}", row["version"].get<std::string>(),
                      row["commit"].is_null() ? "" : row["commit"].get<std::string>().substr(0, 7),
                      row["value"].get<double>()));
    }
    return points;
  }

  static std::string script(double seconds) {
    return "#!/bin/sh\ncat <<END\n" + figures({{"sort", seconds}}) + "END\n";
  }

  FakeGitHub github;
  Sandbox box;
};

// The time is the package's plus its helper's, so it shows which two were installed.
void publish_day(WheelIndex& index, int day, bool whole = true, bool yanked = false) {
  for (const std::string tag : {"cpu", "cu121"}) {
    const std::string ending = fmt::format(".dev202404{}+{}", day, tag);
    const int time = tag == "cpu" ? 900 : 100;
    index.publish(
        {.name = "demo",
         .version = "2.4.0" + ending,
         .files = {{"demo.py", fmt::format("TIME = {}; SHA = '{}' * 20", time + day / 100.0, day)}},
         .needs = {"needed"},
         .yanked = yanked});
    if (!whole) continue;
    index.publish(
        {"demo-vision", "0.19.0" + ending, {{"vision.py", fmt::format("TIME = {}", day * 10)}}});
  }
  index.publish({"needed", "1", {{"needed.py", ""}}});
}

constexpr const char* kBench = R"(
import demo, json, needed, os, vision
assert os.environ["PERFSHERIFF_COMMIT"] == demo.SHA
print(dict(os.environ), file=open(os.environ["PERFSHERIFF_CACHE"] + "/seen", "a"))
assert vision.TIME == round(demo.TIME % 1 * 1000)
print(json.dumps({"schema": 1, "measurements": [{"name": "sort", "value": demo.TIME}]}))
)";

std::string pip_keys(const std::string& url) {
  return "source: pip, packages: [demo, demo_vision], local_tag: cu121, index_url: '" + url +
         "', commit: python -c 'import demo; print(demo.SHA)'";
}

TEST_F(Sources, PipInstallsEachWholeDayAndDropsOneThatIsYanked) {
  SKIP_UNLESS(can_make_venv(), "Python's venv module");
  WheelIndex index;
  box.scratch.write("bench.py", kBench);
  configure(pip_keys(index.url()), "python $PERFSHERIFF_CONFIG_DIR/bench.py");
  publish_day(index, 23);
  publish_day(index, 24);
  publish_day(index, 25, false);
  EXPECT_THAT(box.ok({"check"}),
              HasSubstr("is 2.4.0.dev20240424+cu121, with demo_vision 0.19.0.dev20240424+cu121"));
  night();
  EXPECT_THAT(history(), ElementsAre("2.4.0.dev20240424+cu121 2424242 100.24"));
  EXPECT_THAT(box.ok({"status"}), HasSubstr("2.4.0.dev20240424+cu121"));

  index.drop("demo", "2.4.0.dev20240423+cu121");
  publish_day(index, 25);
  night();
  night();
  EXPECT_THAT(history(), ElementsAre("2.4.0.dev20240424+cu121 2424242 100.24",
                                     "2.4.0.dev20240425+cu121 2525252 100.25"));

  publish_day(index, 25, true, true);
  EXPECT_THAT(box.run({"serve", "--once"}).err, HasSubstr("20240425+cu121 was yanked"));
  EXPECT_THAT(history(), ElementsAre("2.4.0.dev20240424+cu121 2424242 100.24"));
  EXPECT_EQ(index.downloads(), 6);
}

TEST_F(Sources, PipPairsNightliesByWhatTheirWheelsRequire) {
  SKIP_UNLESS(can_make_venv() && process::capture({{"python3", "-c", "import pip"}}).status == 0,
              "pip");
  WheelIndex index({.credentials = "me:secret", .metadata = true});
  box.environment["PERFSHERIFF_INDEX_TOKEN"] = "me:secret";
  for (const int day : {28, 29}) {
    index.publish({"torch",
                   fmt::format("2.8.0.dev202505{}+xpu", day),
                   {{"torch.py", fmt::format("print('''{}''')", figures({{"sort", day}}))}}});
    index.publish({"torchvision",
                   fmt::format("0.22.0.dev202505{}+xpu", day),
                   {},
                   {fmt::format("torch==2.8.0.dev202505{}", day - 1)}});
  }
  index.publish({.name = "torch",
                 .version = "2.8.0.dev20250530+xpu",
                 .tags = "py3-none-musllinux_1_2_x86_64"});
  configure("source: pip, packages: [torch, torchvision], index_url: " + index.url(),
            "python -m torch");
  const std::string checked = box.ok({"check"});
  EXPECT_THAT(checked,
              HasSubstr("is 2.8.0.dev20250528+xpu, with torchvision 0.22.0.dev20250529+xpu"));
  EXPECT_THAT(checked,
              HasSubstr("torchvision has no version that goes with torch 2.8.0.dev20250529+xpu"));
  night();
  EXPECT_THAT(history(), ElementsAre("2.8.0.dev20250528+xpu  28"));
}

TEST_F(Sources, CheckWarnsOfAFlavourWhoseNightliesHaveEnded) {
  SKIP_UNLESS(process::find_program("python3"), "Python");
  WheelIndex index;
  index.publish({"torch", "2.7.0.dev20250310+cu124"});
  configure("source: pip, packages: [torch], index_url: " + index.url(), "true");
  EXPECT_THAT(box.ok({"check"}), HasSubstr("old. Check that the index still gets builds"));
  index.publish({"torch", "2.8.0+cu124"});
  EXPECT_THAT(box.ok({"check"}), Not(HasSubstr("still gets builds")));
}

TEST_F(Sources, TheCredentialsOfAnIndexStayWithTheBot) {
  SKIP_UNLESS(can_make_venv() && process::capture({{"python3", "-c", "import pip"}}).status == 0,
              "pip");
  WheelIndex index({.json = true, .credentials = "me:hunter/2"});
  publish_day(index, 24);
  box.scratch.write("bench.py", kBench);
  configure(pip_keys(index.url()), "python $PERFSHERIFF_CONFIG_DIR/bench.py");
  EXPECT_THAT(box.run({"check"}).err, HasSubstr("answered with 401"));
  box.environment["PERFSHERIFF_INDEX_TOKEN"] = "me:hunter/2";
  box.ok({"check"});

  const std::string url = replace_all(index.url(), "//", "//me:hunter%2F2@");
  box.environment.erase("PERFSHERIFF_INDEX_TOKEN");
  box.environment["PIP_INDEX_URL"] = url;
  box.environment["PERFSHERIFF_LOG"] = "debug";
  configure(pip_keys(url), "python $PERFSHERIFF_CONFIG_DIR/bench.py");
  night();
  EXPECT_THAT(history(), ElementsAre("2.4.0.dev20240424+cu121 2424242 100.24"));
  EXPECT_EQ(process::capture({{"grep", "-rlE", "hunter(/|%2F)2", "."}, box.scratch.path()}).out,
            "./perfsheriff.yaml\n");
}

TEST_F(Sources, ReleasesGoByNumberAndTheirAssetsAreUnpacked) {
  const std::string commit(40, 'c');
  const auto release = [](const std::string& tag, int day, int asset, bool draft = false) {
    return Json{{"tag_name", tag},
                {"draft", draft},
                {"published_at", fmt::format("2024-04-{}T00:00:00Z", day)},
                {"assets", Json::array({{{"id", asset}, {"name", "app-linux.zip"}},
                                        {{"id", 0}, {"name", "app-mac.zip"}}})}};
  };
  // The routes outlive this function.
  const auto releases =
      std::make_shared<Json>(Json::array({release("v3.0", 14, 5, true), release("v1.9.1", 13, 2),
                                          release("v1.10", 12, 3), release("v1.9", 11, 1)}));
  const auto reply = [](const Json& json) { return FakeGitHub::Reply{.body = dump_json(json)}; };
  github.edit()->routes = {
      {"GET", "~/releases", "contents", [=](auto&, auto&, auto&) { return reply(*releases); }},
      {"GET", "~/commits/tags/*", "contents",
       [=](auto&, auto&, auto&) { return reply({{"sha", commit}}); }},
      {"GET", "~/releases/assets/*", "contents", [](auto& state, auto&, const std::string& id) {
         const std::string path = id == "4" ? "../../escaped" : "app-" + id + "/bin/bench";
         return state.redirect_to_storage(zip_of({{path, script(100 + std::stoi(id))}}));
       }}};
  configure("source: releases, asset: '*-linux.zip'", "bench", on_github());
  box.ok({"backfill", "--last", "5"});
  EXPECT_THAT(history(),
              ElementsAre("v1.9 ccccccc 101", "v1.9.1 ccccccc 102", "v1.10 ccccccc 103"));

  {
    const FakeGitHub::Editing locked = github.edit();
    releases->push_back(release("v2.0", 15, 4));
  }
  night();
  EXPECT_EQ(nightlies()[0]["state"], "build_failed");
  EXPECT_THAT(nightlies()[0]["problem"].get<std::string>(),
              HasSubstr("leads outside its directory"));
}

TEST_F(Sources, PublicReleasesNeedNoTokenAndEachUploadToARollingTagIsAVersion) {
  box.environment.erase("GITHUB_TOKEN");
  const auto upload = [&](int day) {
    const Json asset{
        {"id", day}, {"name", "bench"}, {"updated_at", fmt::format("2024-04-{}T02:00:00Z", day)}};
    const Json release{{"tag_name", "nightly"}, {"assets", Json::array({asset})}};
    github.edit()->routes = {
        {"GET", "~/releases", "",
         [release](auto&, const FakeGitHub::Request& request, auto&) {
           EXPECT_FALSE(request.headers.contains("authorization"));
           return FakeGitHub::Reply{.body = dump_json(Json::array({release}))};
         },
         false},
        {"GET", "~/commits/tags/*", "",
         [](auto&, auto&, auto&) { return FakeGitHub::Reply{.status = 404}; }, false},
        {"GET", "~/releases/assets/*", "",
         [](auto& state, auto&, const std::string& id) {
           return state.redirect_to_storage(script(std::stoi(id)));
         },
         false}};
  };
  configure("source: releases, asset: bench", "./bench", on_github());
  for (const int day : {24, 25}) {
    upload(day);
    box.ok({"backfill", "--last", "1"});
  }
  EXPECT_THAT(history(),
              ElementsAre("nightly@20240424T020000Z  24", "nightly@20240425T020000Z  25"));
}

TEST_F(Sources, WithNoAssetEachTagIsInstalledFromItsSources) {
  const auto tag = [](const char* name, char digit) {
    return Json{{"name", name}, {"commit", {{"sha", std::string(40, digit)}}}};
  };
  box.scratch.write("acme-widgets-1234567/bench.in", script(7));
  const std::string tarball =
      process::capture({{"tar", "cz", "acme-widgets-1234567"}, box.scratch.path()}).out;
  github.edit()->routes = {
      {"GET", "~/tags", "contents",
       [tag](auto&, auto&, auto&) {
         return FakeGitHub::Reply{.body =
                                      dump_json(Json::array({tag("ci/7", 'd'), tag("stable", 'a'),
                                                             tag("v99", 'b'), tag("v100", 'c')}))};
       }},
      {"GET", "~/tarball/*", "contents",
       [tarball](auto& state, auto&, auto&) { return state.redirect_to_storage(tarball); }}};
  configure("source: releases, install: cp bench.in bench", "./bench", on_github());
  night();
  EXPECT_THAT(history(), ElementsAre("v100 ccccccc 7"));
}

TEST_F(Sources, OnlyArtifactsOfTheProjectsOwnBranchAreRun) {
  int runs = 0;
  const auto add = [&](FakeGitHub::Run run, FakeGitHub::Artifact artifact = {}) {
    run.workflow = "nightly.yml";
    run.head = std::string(40, static_cast<char>('0' + ++runs));
    run.created_at = Time(runs * 24h);
    box.scratch.write("app/bin/bench", script(100 + runs));
    if (artifact.name.empty()) artifact.name = "app-linux";
    artifact.content =
        zip_of({{"app.tar.gz", process::capture({{"tar", "cz", "app"}, box.scratch.path()}).out}});
    const FakeGitHub::Editing editing = github.edit();
    artifact.run = fake_github::add_run(*editing.state, run);
    fake_github::add_artifact(*editing.state, artifact);
    return fmt::format("run-{}", artifact.run);
  };
  add({}, {.expired = true});
  const std::string pushed = add({});
  const std::string scheduled = add({.event = "schedule"});
  add({.event = "pull_request"});
  add({.head_repo = "stranger/widgets"});
  add({.branch = "other"});
  add({.conclusion = "failure"});
  add({}, {.name = "coverage"});
  configure("source: workflow, workflow: .github/workflows/nightly.yml, artifact: app-*", "bench",
            on_github());
  night();
  EXPECT_THAT(history(), ElementsAre(scheduled + " 3333333 103"));
  box.ok({"backfill", "--last", "9"});
  EXPECT_THAT(history(), ElementsAre(pushed + " 2222222 102", scheduled + " 3333333 103"));
}

TEST_F(Sources, AScriptsVersionsAreNeverComparedWithCompiledBuilds) {
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 50}})}}});
  box.configure();
  night();

  box.scratch.write("versions", "a\n");
  box.scratch.write("a.json", figures({{"sort", 100}}));
  box.scratch.write("b.json", figures({{"sort", 101}}));
  configure(
      "source: command, list: cat versions, commit: echo 1234567,"
      " install: cp $PERFSHERIFF_CONFIG_DIR/$PERFSHERIFF_VERSION.json figures.json",
      "cat figures.json", "project: {repo: repo, build: 'false'}");
  night();
  box.scratch.write("versions", "b\n");
  night();
  EXPECT_THAT(history(), ElementsAre("a 1234567 100", "b 1234567 101"));
  EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
}

TEST_F(Sources, ImportAndCasesTakeVersions) {
  box.scratch.write("versions", "a\n");
  box.scratch.write("a.json", figures({{"sort", 100}}));
  box.scratch.write("b.json", figures({{"sort", 130}}));
  configure("source: command, list: cat versions",
            "cat $PERFSHERIFF_CONFIG_DIR/$PERFSHERIFF_VERSION.json");
  night();
  box.scratch.write("versions", "a\nb\n");
  night();
  EXPECT_THAT(box.ok({"cases", "--since", "a"}), HasSubstr("30.0% slower"));
  EXPECT_EQ(box.ok({"cases", "--since", "b"}), "No cases.\n");
  box.ok({"import", "a.json", "--commit", "b", "--suite", "elsewhere"});
  EXPECT_THAT(history(), ::testing::UnorderedElementsAre("a  100", "b  130", "b  100"));
}

TEST_F(Sources, ASourceThatGivesNothingNewIsReportedUntilItDoes) {
  box.scratch.write("versions", "a\n");
  box.scratch.write("bench", script(1));
  const auto wait_for = [&](const std::string& span) {
    configure("source: command, list: cat versions, stale_after: " + span,
              "sh $PERFSHERIFF_CONFIG_DIR/bench");
    night();
    return parse_json(box.ok({"cases", "--state", "open", "--json"}), "cases")["cases"].size();
  };
  EXPECT_EQ(wait_for("1h"), 0U);
  EXPECT_EQ(wait_for("1ms"), 1U);
  box.scratch.write("versions", "a\nb\n");
  EXPECT_EQ(wait_for("1h"), 0U);
}

TEST_F(Sources, VariablesReachTheBuildsThatTheyBelongTo) {
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 1}})}}});
  box.environment["CARGO_TARGET_DIR"] = "shared";
  box.configure(R"(
project:
  repo: repo
  env: {CARGO_TARGET_DIR: target}
  build: &build echo "$CARGO_TARGET_DIR ${MODE-none}" >> $PERFSHERIFF_CACHE/builds
suites:
  - {name: a, run: &run test $CARGO_TARGET_DIR = target && cat figures.json, env: {MODE: a}}
  - {name: b, run: *run, env: {MODE: b}}
  - {name: c, run: *run, env: {MODE: c}, build: *build}
  - {name: d, run: cat figures.json, env: {MODE: d, CARGO_TARGET_DIR: own}})");
  night();
  EXPECT_EQ(history().size(), 4U);
  EXPECT_EQ(read_file(box.scratch / ".perfsheriff/workspace/cache/builds"),
            "target none\ntarget c\nown none\n");
}

}  // namespace
}  // namespace perfsheriff
