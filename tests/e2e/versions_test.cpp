// Published versions, from `bisect` and `compare` and in the life of a case. A benchmark takes the
// seconds in its file NAME.cost: in a version's directory, which is installed by copying it, or in
// a commit's checkout.

#include <algorithm>

#include "bot/model/series.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;
using Costs = std::map<std::string, int>;

// With $1, a trace in which `fill` takes all time beyond the first 100 seconds of `sort`.
constexpr std::string_view kBenchmark = R"sh(
cost() { if [ "${PERFSHERIFF_AXIS_SAFE-on}" = on ]; then cat "$1"; else echo 100; fi; }
if [ "${1-}" ]; then
  event='{"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1, "name": "%s", "ts": %d, "dur": %d}'
  printf "[$event, $event]" copy 0 100000 fill 200000 $((($(cost sort.cost) - 99) * 1000)) > "$1"
  exit
fi
for file in *.cost; do
  echo '{"schema": 1, "measurements": [{"name": "'"${file%.cost}"'", "value": '$(cost "$file")'}]}'
done
)sh";

class Versions : public ::testing::Test {
 protected:
  static constexpr const char* kCompiled = "{repo: repo, build: 'test ! -e broken'}";

  Versions() {
    box.scratch.write("benchmark", kBenchmark);
    commit({{"sort", 100}, {"hash", 100}});
    publish("1.0");
  }

  std::string commit(const Costs& changes = {}) {
    TestCommit made{.subject = changes.empty() ? "Tidy up" : "Change " + changes.begin()->first};
    for (const auto& [name, cost] : changes)
      made.files[name + ".cost"] = std::to_string(costs[name] = cost);
    return tip = box.repo.commit(made);
  }

  // The tip, but for these costs. Its directory also names its commit and its packages.
  void publish(const std::string& version, Costs published = {}, const std::string& blas = "1") {
    published.merge(Costs(costs));
    const std::string directory = "published/" + version + "/";
    for (const auto& [name, cost] : published)
      box.scratch.write(directory + name + ".cost", std::to_string(cost));
    box.scratch.write(directory + "commit", tip);
    box.scratch.write(directory + "conda-meta/blas-" + blas + "-0.json", "{}");
    box.scratch.write("versions", listed += version + "\n");
  }

  void configure() const {
    box.configure(fmt::format(
        "project: {}\n"
        "nightly: {{source: command, list: cat versions, commit: cat commit,\n"
        "  install: 'cp -r $PERFSHERIFF_CONFIG_DIR/published/$PERFSHERIFF_VERSION/* .'}}\n"
        "suites: [{{name: ops, run: 'bash $PERFSHERIFF_CONFIG_DIR/benchmark'{}}}]\n{}",
        project, suite, more));
  }

  Json json_of(std::vector<std::string> arguments) const {
    configure();
    arguments.emplace_back("--json");
    return parse_json(box.ok(arguments), "the output");
  }
  // With fixed costs, the plan does not depend on how busy this machine is.
  Json bisect(const std::string& bad, const std::string& good = "1.0") const {
    return json_of({"bisect", "--good", good, "--bad", bad, "--build-cost=60", "--run-cost=10"});
  }
  std::string refusal(const std::vector<std::string>& arguments) const {
    configure();
    const process::CommandResult result = box.run(arguments);
    EXPECT_EQ(result.status, 2) << result.out << result.err;
    return result.err;
  }
  void night() const {
    configure();
    box.ok({"serve", "--once"});
  }
  std::string issue(int number) const { return box.ok({"show", std::to_string(number)}); }
  std::size_t count_cases(const std::string& state) const {
    return json_of({"cases", "--state", state}).at("cases").size();
  }
  void explain_with_matrix_and_trace() {
    suite =
        ", matrix: {safe: ['off', 'on']},"
        " profile: 'bash $PERFSHERIFF_CONFIG_DIR/benchmark $PERFSHERIFF_OUTPUT'";
  }

  static std::string ends_of(const Json& step) {
    return step.at("good").at("version").get<std::string>() + ".." +
           step.at("bad").at("version").get<std::string>();
  }

  Sandbox box;
  Costs costs;
  std::string tip;
  std::string listed;
  std::string project = "{repo: repo}";
  std::string suite;  // More keys, each led by a comma.
  std::string more;
};

TEST_F(Versions, WithNoWayToBuildTheAnswerIsTwoVersionsAndTheCommitsBetweenThem) {
  commit();
  publish("1.1");
  const std::vector<std::string> between{commit(), commit({{"sort", 130}}), commit()};
  publish("1.2");
  commit();
  publish("1.3");

  const Json result = bisect("1.3");
  EXPECT_EQ(result["verdict"], "between_versions");
  EXPECT_THAT(result["culprits"], IsEmpty());
  EXPECT_EQ(result["versions"], 3);
  ASSERT_THAT(result["version_steps"], SizeIs(1));
  const Json& step = result["version_steps"][0];
  EXPECT_EQ(ends_of(step), "1.1..1.2");
  EXPECT_EQ(step["commits"], Json(between));
  EXPECT_NEAR(step["effects"][0]["change_pct"].get<double>(), 30, 1e-6);
  EXPECT_THAT(box.ok({"bisect", "--good", "1.1", "--bad", "1.2"}),
              testing::AllOf(HasSubstr(between[1].substr(0, 7) + " Change sort"),
                             HasSubstr("no build command is configured")));
}

TEST_F(Versions, EachStepHasItsOwnFate) {
  project = kCompiled;
  commit();
  const std::string culprit = commit({{"sort", 120}});
  commit();
  publish("1.1");
  commit();
  publish("1.2", {{"hash", 150}}, "2");

  const Json result = bisect("1.2");
  EXPECT_EQ(result["verdict"], "found");
  ASSERT_THAT(result["culprits"], SizeIs(1));
  EXPECT_EQ(result["culprits"][0]["commits"], Json::array({culprit}));
  EXPECT_EQ(result["culprits"][0]["metrics"], Json::array({"sort"}));
  ASSERT_THAT(result["version_steps"], SizeIs(2));
  const Json& packaging = result["version_steps"][0];
  EXPECT_EQ(ends_of(packaging), "1.1..1.2");
  EXPECT_EQ(packaging["verdict"], "only_published");
  EXPECT_EQ(packaging["packages"], Json::array({{{"name", "blas"}, {"old", "1"}, {"new", "2"}}}));
  EXPECT_EQ(result["version_steps"][1]["culprits"], Json::array({culprit}));
}

TEST_F(Versions, ACommitThatDoesTheOppositeOrLittleIsNotBlamedForWhatWasPublished) {
  project = kCompiled;
  commit({{"sort", 80}, {"hash", 102}});
  publish("1.1", {{"sort", 150}, {"hash", 150}});
  const Json result = bisect("1.1");
  EXPECT_EQ(result["verdict"], "only_published");
  EXPECT_THAT(result["culprits"], IsEmpty());
  EXPECT_THAT(result["version_steps"][0]["effects"], SizeIs(2));
}

TEST_F(Versions, AChangeJustUnderTheThresholdWhenCompiledIsNotCalledAbsent) {
  project = kCompiled;
  commit({{"sort", 104}});
  publish("1.1", {{"sort", 106}});
  const Json result = bisect("1.1");
  EXPECT_EQ(result["verdict"], "inconclusive");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("shows when they are compiled"));
}

TEST_F(Versions, TwoVersionsOfOneCommitNeedNoCompile) {
  publish("1.0.post1", {{"sort", 130}});
  EXPECT_EQ(bisect("1.0.post1")["verdict"], "only_published");
}

TEST_F(Versions, OneThatDoesNotInstallIsSteppedOver) {
  project = kCompiled;
  const std::string culprit = commit({{"sort", 130}});
  box.scratch.write("versions", listed += "1.1\n");
  commit();
  publish("1.2");

  const Json result = bisect("1.2");
  EXPECT_EQ(result["culprits"].at(0)["commits"], Json::array({culprit}));
  EXPECT_EQ(result["version_steps"][0]["skipped"], Json::array({"1.1"}));
  const Json at_the_end = bisect("1.1");
  EXPECT_EQ(at_the_end["verdict"], "inconclusive");
  EXPECT_THAT(at_the_end["reason"].get<std::string>(), HasSubstr("1.1 does not install"));
}

TEST_F(Versions, TheBuildsThatWereTriedAreKeptInTheOrderOfTheirHistory) {
  project = kCompiled;
  const std::string base = tip;
  box.repo.git({"checkout", "-b", "topic"});
  const std::string parent = commit();
  const std::string culprit = commit({{"sort", 130}});
  box.repo.git({"checkout", "main"});
  tip = box.repo.merge({"topic"});
  box.scratch.write("versions", listed += "1.1\n");
  publish("1.2");
  bisect("1.2");

  store::Store store(box.scratch / ".perfsheriff");
  const auto result = std::get<Bisection>(store::tasks::get(store, 1).answer.value());
  EXPECT_EQ(result.probed.key.name, "sort");
  std::vector<std::string> tried;
  tried.reserve(result.probes.size());
  for (const auto& [revision, subject, status, values, failure] : result.probes) {
    tried.push_back(fmt::format("{} '{}' {}", to_string(build_id(revision)), subject,
                                status == Status::Ok ? std::ranges::max(values) : 0));
  }
  EXPECT_THAT(tried, ElementsAre("1.0 '' 100", "1.1 '' 0", base + " 'Change hash' 100",
                                 parent + " 'Tidy up' 100", culprit + " 'Change sort' 130",
                                 tip + " 'Merge' 130", "1.2 '' 130"));
}

TEST_F(Versions, CommitsThatAreUnknownOrDoNotCompileBlameNobody) {
  project = kCompiled;
  tip = box.repo.commit({.files = {{"broken", ""}}});
  publish("1.1", {{"sort", 130}});
  tip = std::string(40, 'a');
  publish("1.2", {{"sort", 170}});
  tip = "unknown";
  publish("1.3", {{"sort", 200}});

  const Json result = bisect("1.2");
  EXPECT_EQ(result["verdict"], "between_versions");
  EXPECT_THAT(result["version_steps"], SizeIs(2));
  EXPECT_THAT(
      result["reason"].get<std::string>(),
      testing::AllOf(HasSubstr("does not build"), HasSubstr("aaaaaaa, which was not found")));
  publish("1.4", {{"sort", 260}});
  EXPECT_THAT(bisect("1.4", "1.3")["reason"].get<std::string>(),
              HasSubstr("the commit of 1.3 is not known"));
}

TEST_F(Versions, APublishedBuildIsNeverComparedWithACompiledOne) {
  commit();
  publish("1.1", {{"sort", 500}});
  box.repo.git({"tag", "v1.1"});
  const std::string culprit = commit({{"sort", 130}});
  EXPECT_THAT(refusal({"bisect", "--good", "1.1", "--bad", "main"}), HasSubstr("never compared"));
  EXPECT_THAT(refusal({"compare", "1.1", "main"}), HasSubstr("never compared"));
  EXPECT_THAT(refusal({"bisect", "--good", "1.1", "--bad", "1.0"}), HasSubstr("wrong order"));
  EXPECT_THAT(refusal({"bisect", "--good", "1.1", "--bad", "1.1"}), HasSubstr("same version"));

  project = kCompiled;
  EXPECT_EQ(bisect("main", "1.1")["culprits"].at(0)["commits"], Json::array({culprit}));
  EXPECT_EQ(json_of({"compare", "1.1", "main"})["rows"][0]["old"], 100);
}

TEST_F(Versions, FromATerminalAChangeIsExplained) {
  project = "{name: no-repository}";
  explain_with_matrix_and_trace();
  commit({{"sort", 130}});
  publish("1.1");
  configure();
  const std::string page = box.ok({"bisect", "--good", "1.0", "--bad", "1.1", "--issue"});
  EXPECT_THAT(page, testing::StartsWith("# `sort` is 30.0% slower between 1.0 and 1.1\n"));
  EXPECT_THAT(page, HasSubstr("Only when `safe=on`.\nMost of the added time is in `fill`."));

  const std::string table = box.ok({"compare", "1.0", "1.1"});
  EXPECT_THAT(table, HasSubstr("Only when safe=on."));
  EXPECT_THAT(table, testing::ContainsRegex("fill +1 → 1 +1.00 ms +31.0 ms"));
  EXPECT_EQ(json_of({"compare", "1.0", "1.1"})["profiles"][0]["changes"][0]["name"], "fill");
}

TEST_F(Versions, EachStepGetsACaseThatIsExplainedAndFixed) {
  explain_with_matrix_and_trace();
  night();
  const std::string candidate = commit({{"sort", 150}});
  publish("1.1");
  commit({{"hash", 120}});
  publish("1.2");
  night();
  EXPECT_THAT(issue(1), testing::AllOf(HasSubstr("`sort` is 50.0% slower between 1.0 and 1.1"),
                                       HasSubstr("Only when `safe=on`"), HasSubstr("`fill`"),
                                       HasSubstr(candidate.substr(0, 7) + " `Change sort`")));
  EXPECT_THAT(issue(2), HasSubstr("`hash` is 20.0% slower between 1.1 and 1.2"));

  commit({{"sort", 100}});
  publish("1.3");
  night();
  EXPECT_THAT(issue(1), HasSubstr("1.3 no longer has the regression"));
  EXPECT_EQ(count_cases("open"), 1U);

  commit({{"sort", 150}});
  publish("1.4");
  night();
  // Nothing shows that it is the same change, so it gets an issue of its own.
  EXPECT_THAT(box.ok({"cases", "--state", "open"}), HasSubstr("slower between 1.3 and 1.4"));
  EXPECT_EQ(count_cases("fixed"), 1U);
  EXPECT_EQ(count_cases("open"), 2U);
}

TEST_F(Versions, ACulpritsFixIsVerifiedBetweenPublishedBuilds) {
  project = kCompiled;
  // All that is published is faster than what is compiled here, so a mix would pass for a fix.
  box.scratch.write("published/1.0/sort.cost", "50");
  night();
  commit();
  const std::string culprit = commit({{"sort", 200}});
  publish("1.1", {{"sort", 100}});
  night();
  EXPECT_THAT(issue(1), HasSubstr("since " + culprit.substr(0, 7) + " (nightly 1.1)"));
  EXPECT_THAT(box.ok({"comment", "1", "/perf verify 1.1"}), HasSubstr("does not fix it"));

  const std::string fix = commit({{"sort", 100}});
  commit();
  publish("1.2", {{"sort", 50}});
  night();
  EXPECT_THAT(issue(1), HasSubstr("1.2 no longer has the regression, since " + fix.substr(0, 7)));
}

TEST_F(Versions, WhatIsOnlyPublishedIsNotFixedByACommitThatNeverHadIt) {
  project = kCompiled;
  night();
  commit();
  publish("1.1", {{"sort", 130}}, "2");
  night();
  EXPECT_THAT(issue(1), testing::AllOf(HasSubstr("only in the published builds"),
                                       HasSubstr("| `blas` | `1` | `2` |")));
  commit();
  const process::CommandResult verified = box.run({"comment", "1", "/perf verify main"});
  EXPECT_THAT(verified.out + verified.err, HasSubstr("never compared"));
  EXPECT_THAT(box.ok({"comment", "1", "/perf bisect 1.0..1.1"}), HasSubstr("blas: 1 to 2"));
  EXPECT_EQ(count_cases("open"), 1U);
}

TEST_F(Versions, AnUnfitMachineIsAVerdictThatPassesNoCheck) {
  publish("1.1");
  more = "testbeds: [{name: local, strict: true}]\n";
  box.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  const Json result = bisect("1.1");
  EXPECT_EQ(result["verdict"], "inconclusive");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("CUDA_LAUNCH_BLOCKING"));
  EXPECT_EQ(json_of({"backfill", "--last", "2"})["builds"].at(0)["state"], "fault");
  EXPECT_THAT(json_of({"compare", "1.0", "1.1"})["warnings"].at(0).get<std::string>(),
              HasSubstr("unfit"));
  EXPECT_EQ(box.run({"compare", "1.0", "1.1", "--check"}).status, 3);
}

}  // namespace
}  // namespace perfsheriff
