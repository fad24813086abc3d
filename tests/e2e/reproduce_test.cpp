// Each kind of issue is filed, and its reproduce command is pasted into a fresh clone by a reader
// who has a home of their own and no configuration.

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/sandbox.h"
#include "tests/support/wheel_index.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;

constexpr const char* kPrintCost = R"sh(echo "sort,$(cat cost)")sh";

class Reproduce : public ::testing::Test {
 protected:
  static std::string cost(TestRepo& in, int value) {
    return in.commit({.files = {{"cost", std::to_string(value)}}});
  }
  void night() const { box.ok(with_config({"serve", "--once"})); }
  std::vector<std::string> with_config(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--config", config, "--state-dir", "state"});
    return arguments;
  }
  std::string issue() const { return box.ok(with_config({"show", "1"})); }

  // Two nights, between which the project's cost rises from 10 to 13.
  void file_a_slowdown() {
    cost(box.repo, 10);
    night();
    box.repo.commit();
    cost(box.repo, 13);
    box.repo.commit();
    night();
  }

  // As a browser shows the code span.
  std::string command() const {
    constexpr std::string_view kLabel = "\nReproduce: ";
    const std::string text = issue();
    if (text.find(kLabel) == std::string::npos) throw give_up("no command in:\n{}", text);
    std::string_view line = std::string_view(text).substr(text.find(kLabel) + kLabel.size());
    line = line.substr(0, line.find('\n'));
    const std::size_t ticks = line.find_first_not_of('`');
    return std::string(line.substr(ticks, line.size() - 2 * ticks));
  }

  std::string paste() { return paste(command()); }
  std::string paste(const std::string& line) {
    const fs::path clone = reader.scratch / "clone";
    fs::remove_all(clone);
    reader.repo.git({"clone", "--quiet", box.repo.url(), clone});
    const process::CommandResult done = reader.paste(line, clone);
    EXPECT_EQ(done.status, 0) << line << "\n" << done.err;
    EXPECT_EQ(reader.repo.git({"-C", clone, "status", "--porcelain", "--ignored"}), "");
    return done.out;
  }

  Sandbox box;
  Sandbox reader;
  std::string config = "perfsheriff.yaml";
};

TEST_F(Reproduce, ACulpritInOneCellOfOneSuiteOnOneTestbed) {
  box.configure(R"yaml(
project: {repo: repo, build: exit 1, env: {ONE: "it's `1`"}}
threshold: 50%
rules: [{tests: "so*", threshold: 2%}]
testbeds:
  - {name: small, canaries: false, env: {WEIGHT: 0}}
  - {name: large, canaries: false, env: {WEIGHT: 1}}
suites:
  - {name: other, build: "", run: "echo hash,5"}
  - name: my ops
    env: {BASE: 100}
    matrix: {mode: [eval, "train: f16"]}
    timeout: 90s
    memory: 2GiB
    build: |
      # A comment, a "quote" and a back\slash.
      test "$ONE" = "it's \`1\`"
      cp cost built
    run: |
      added=0
      if [ "$PERFSHERIFF_AXIS_MODE $PERFSHERIFF_TESTBED" = 'train: f16 large' ]; then
        added=$(($(cat built) * WEIGHT - 10))
      fi
      echo "sort,$((BASE + added))"
)yaml");
  file_a_slowdown();
  EXPECT_THAT(paste(),
              AllOf(HasSubstr("3.0% slower"), HasSubstr("1 regressed"), Not(HasSubstr("eval"))));
}

TEST_F(Reproduce, ABenchmarkThatFails) {
  box.configure("suites: [{name: ops, run: 'test $(cat cost) = 10; echo sort,1'}]");
  file_a_slowdown();
  EXPECT_THAT(issue(), HasSubstr("fails"));
  EXPECT_THAT(paste(), HasSubstr("failed"));
  EXPECT_EQ(reader.paste(command() + " --check", reader.scratch / "clone").status, 1);
}

TEST_F(Reproduce, ADependency) {
  box.configure(fmt::format(
      "project: {{repo: repo, build: 'cp {} cost'}}\nsuites: [{{name: ops, run: '{}'}}]",
      box.scratch.write("registry", "10").string(), kPrintCost));
  box.repo.commit();
  night();
  box.scratch.write("registry", "13");
  box.repo.commit();
  night();
  EXPECT_THAT(issue(), AllOf(HasSubstr(R"("verdict": "dependency")"), HasSubstr("the new figure")));
  EXPECT_THAT(paste(), HasSubstr("13.0 s"));
  box.scratch.write("registry", "11");
  EXPECT_THAT(reader.paste(command(), reader.scratch / "clone").out, HasSubstr("11.0 s"));
}

TEST_F(Reproduce, ACulpritInACompanion) {
  TestRepo models(box.scratch / "models");
  box.configure(fmt::format(
      "project: {{repo: repo, companions: [{{name: models, repo: models, ref: main}}]}}\n"
      "suites: [{{name: ops, run: 'cd $PERFSHERIFF_COMPANION_MODELS; {}'}}]",
      kPrintCost));
  cost(models, 10);
  box.repo.commit();
  night();
  cost(models, 13);
  models.commit();
  box.repo.commit();
  night();
  cost(models, 50);
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, ACulpritInASubmodule) {
  TestRepo library(box.scratch / "library");
  box.configure(fmt::format("suites: [{{name: ops, run: 'cd lib; {}'}}]", kPrintCost));
  box.repo.stage_submodule("lib", "../library", cost(library, 10));
  box.repo.commit();
  night();
  library.commit();
  cost(library, 13);
  box.repo.stage_submodule("lib", "../library", library.commit());
  box.repo.commit();
  night();
  EXPECT_THAT(command(), HasSubstr("--old-pin 'lib="));
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, ACulpritThatAlsoChangesItsBenchmark) {
  box.configure(
      "suites: [{name: ops, sources: [size], run: 'echo sort,$(($(cat cost) * $(cat size)))'}]");
  box.repo.commit({.files = {{"cost", "10"}, {"size", "1"}}});
  night();
  box.repo.commit({.files = {{"cost", "13"}, {"size", "2"}}});
  night();
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

constexpr const char* kScriptSuite =
    "suites: [{name: ops, run: 'sh \"$PERFSHERIFF_CONFIG_DIR/bench.sh\"'}]\n"
    "testbeds: [{canaries: false}]\n";

TEST_F(Reproduce, AScriptThatIsCommittedToTheProject) {
  config = "repo/ci/perf.yaml";
  box.scratch.write(config, std::string("project: {repo: ..}\n") + kScriptSuite);
  box.scratch.write("repo/.git/info/exclude", "perf.yaml\n");
  box.repo.commit({.files = {{"ci/bench.sh", kPrintCost}}});
  file_a_slowdown();
  const std::string line = command();
  EXPECT_THAT(line, Not(HasSubstr(box.scratch.path().string())));
  box.repo.commit({.files = {{"ci/bench.sh", std::nullopt}}});
  EXPECT_THAT(paste(line), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, AScriptInARepositoryOfItsOwn) {
  TestRepo scripts(box.scratch / "scripts");
  scripts.commit(
      {.files = {{"bench.sh", kPrintCost},
                 {"perf.yaml", std::string("project: {repo: ../repo}\n") + kScriptSuite}}});
  scripts.git({"clone", "--quiet", scripts.url(), box.scratch / "deployed"});
  config = "deployed/perf.yaml";
  file_a_slowdown();
  const std::string line = command();

  box.scratch.write("deployed/bench.sh", "# Edited, and not committed.");
  EXPECT_THAT(issue(), HasSubstr("cannot be cloned"));
  fs::remove_all(box.scratch / "deployed");
  EXPECT_THAT(paste(line), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, AScriptInNoRepositoryIsNamedAndNeverQuoted) {
  box.scratch.write("bench.sh", std::string("# Confidential.\n") + kPrintCost);
  box.configure(kScriptSuite);
  file_a_slowdown();
  EXPECT_THAT(issue(),
              AllOf(HasSubstr("give a copy as `--config-dir`"), Not(HasSubstr("Confidential"))));
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, SecretsComeFromTheReadersEnvironment) {
  box.environment["HF_TOKEN"] = "hunter2-inherited";
  box.configure(fmt::format(R"yaml(
project:
  repo: repo
  pass_env: [HF_TOKEN]
  env: {{DB_PASSWORD: hunter, MIRROR: "https://me:hunter4@host.invalid/"}}
  build: "true API_KEY=hunter5 --password hunter6 'Authorization: Bearer hunter7' -u me:hunter8"
suites: [{{name: ops, run: 'test "$HF_TOKEN" -a "$DB_PASSWORD" -a "$MIRROR"; {}'}}])yaml",
                            kPrintCost));
  file_a_slowdown();
  EXPECT_THAT(issue(), AllOf(Not(HasSubstr("hunter")), HasSubstr("in place of `***`"),
                             HasSubstr("First set `DB_PASSWORD`, `HF_TOKEN`, `MIRROR` in")));
  for (const char* name : {"DB_PASSWORD", "HF_TOKEN", "MIRROR"}) reader.environment[name] = "mine";
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, VersionsFromAScript) {
  box.repo.commit();
  box.configure(fmt::format(
      "project: {{}}\nnightly: {{source: command, list: cat versions, "
      "install: 'echo ${{PERFSHERIFF_VERSION#*.}} > cost'}}\nsuites: [{{name: ops, run: '{}'}}]",
      kPrintCost));
  box.scratch.write("versions", "1.10\n");
  night();
  box.scratch.write("versions", "1.10\n1.13\n");
  night();
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, VersionsFromAPrivateIndex) {
  SKIP_UNLESS(can_make_venv() && process::capture({{"python3", "-c", "import pip"}}).status == 0,
              "pip");
  WheelIndex index({.credentials = "me:hunter2"});
  box.repo.commit();
  box.environment = reader.environment = {
      {"PIP_CONFIG_FILE", "/dev/null"}, {"PIP_EXTRA_INDEX_URL", ""}, {"PIP_FIND_LINKS", ""}};
  box.configure(
      fmt::format("project: {{}}\nnightly: {{source: pip, packages: [demo], index_url: '{}'}}\n"
                  "suites: [{{name: ops, run: python -m demo}}]",
                  replace_all(index.url(), "//", "//me:hunter2@")));
  for (const std::string time : {"10", "13"}) {
    index.publish({"demo", "1." + time, {{"demo.py", "print('sort," + time + "')"}}});
    night();
  }
  EXPECT_THAT(issue(), AllOf(Not(HasSubstr("hunter")), HasSubstr("set `PERFSHERIFF_INDEX_TOKEN`")));
  reader.environment["PERFSHERIFF_INDEX_TOKEN"] = "me:hunter2";
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
}

TEST_F(Reproduce, VersionsFromAWorkflow) {
  FakeGitHub github;
  box.environment = reader.environment = {{"GITHUB_TOKEN", FakeGitHub::kToken}};
  box.configure(
      fmt::format("project: {{}}\nnightly: {{source: workflow, workflow: wheels.yml}}\n"
                  "github: {{repo: {}, api_url: '{}'}}\nsuites: [{{name: ops, run: '{}'}}]",
                  FakeGitHub::kRepo, github.api_url(), kPrintCost));
  github.edit()->workflows["wheels.yml"] = {};
  for (const char* time : {"10", "13"}) {
    const std::int64_t run = fake_github::add_run(
        *github.edit().state, {.workflow = "wheels.yml", .head = box.repo.commit()});
    fake_github::add_artifact(
        *github.edit().state,
        {.run = run, .name = "build", .content = fake_github::zip_of({{"cost", time}})});
    night();
  }
  const std::size_t writes = github.state().count_requests("POST", "*");
  EXPECT_THAT(paste(), HasSubstr("30.0% slower"));
  EXPECT_EQ(github.state().count_requests("POST", "*"), writes);
}

TEST_F(Reproduce, ItsFlagsSayWhatIsWrong) {
  cost(box.repo, 10);
  const auto refusal = [&](const std::vector<std::string>& flags) {
    std::vector<std::string> arguments{"compare", "HEAD", "HEAD", "--config-text",
                                       "{project: {repo: repo}, suites: [{name: a, run: b}]}"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    const process::CommandResult done = box.run(arguments);
    EXPECT_EQ(done.status, 2) << done.err;
    return done.err;
  };
  const std::string sha = box.repo.git({"rev-parse", "HEAD"});
  EXPECT_THAT(refusal({"--old-pin", "lib=abc"}), HasSubstr("--old-pin: 'lib=abc' names no commit"));
  EXPECT_THAT(refusal({"--new-pin", "lib=" + sha}),
              HasSubstr("neither a companion nor a submodule"));
  EXPECT_THAT(refusal({"--config-dir", "absent"}),
              HasSubstr("--config-dir: absent is no directory"));
  EXPECT_THAT(refusal({"--config-repo", "repo"}), HasSubstr("Write REPO@SHA"));
  EXPECT_THAT(refusal({"--config-repo", "repo@" + sha, "--config-dir", "ci"}),
              HasSubstr("has no directory 'ci'"));
  EXPECT_THAT(refusal({"--same-sources"}), HasSubstr("--sources"));
  EXPECT_THAT(box.run({"compare", "a", "b", "--config-text", "{suits: []}"}).err,
              HasSubstr("--config-text:1: suits: unknown key"));
}

}  // namespace
}  // namespace perfsheriff
