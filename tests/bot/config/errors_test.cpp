#include "bot/config/config.h"
#include "tests/support/expect.h"

namespace perfsheriff {
namespace {

struct Fault {
  std::string text;
  std::string message;  // A part of it.
};

std::string error_in(const std::string& text) {
  return error_of([&] { parse_config(text, "c.yaml"); });
}

// Each fault's text begins on line 5: in the suite if it is indented, else at the top level.
void expect_refused(const std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    EXPECT_THAT(
        error_in("project: {repo: .}\nsuites:\n  - name: ops\n    run: bench\n" + fault.text),
        HasSubstr(fault.message))
        << fault.text;
  }
}

TEST(ConfigErrors, NameWhatIsMissing) {
  EXPECT_THAT(error_in("# nothing yet\n"), HasSubstr("c.yaml: 'project' is missing. Add `project"));
  EXPECT_THAT(error_in("\nproject:\n  branch: main"), HasSubstr(":2: project: 'repo' is missing"));
  EXPECT_THAT(error_in("project: {repo: .}\nsuites:"), HasSubstr(":2: suites: there is no suite"));
  EXPECT_THAT(error_of([] { load_config("/no/such.yaml"); }), HasSubstr("/no/such.yaml"));
  expect_refused({{"  - name: more", ":5: suites[1]: 'run' is missing"},
                  {"threshold:\n\nrules:", ":5: threshold: the value is missing"},
                  {"    env: {A: }", ":5: suites[0].env.A: the value is missing"}});
}

TEST(ConfigErrors, SuggestTheNearestKeyOrValue) {
  expect_refused({
      {"treshold: 5%", "c.yaml:5: treshold: unknown key 'treshold'. Did you mean 'threshold'?"},
      {"  - {name: more, rnu: bench}", "Did you mean 'run'?"},
      {"    format: wal", "Did you mean 'wall'?"},
      {"    testbeds: [locl]", "Did you mean 'local'?"},
      {"    matrix: {mode: [eval]}\nrules: [{mdoe: eval}]", "Did you mean 'mode'?"},
      {"    matrix: {mode: [eval, train], exclude: [{mode: evl}]}", "Did you mean 'eval'?"},
      {"rules: [{better: more}]", "Valid: lower, higher"},
  });
}

TEST(ConfigErrors, PassEnvTakesNamesAndNoSecretOfTheBots) {
  EXPECT_THAT(error_in("project: {repo: ., pass_env: [A=1]}"), HasSubstr("use `env`"));
  EXPECT_THAT(error_in("project: {repo: ., pass_env: [GITHUB_TOKEN]}"),
              HasSubstr(":1: project.pass_env[0]: GITHUB_TOKEN is perfsheriff's own secret"));
}

TEST(ConfigErrors, RefuseValuesOfTheWrongKind) {
  expect_refused({
      {"threshold: 5", ":5: threshold: '5' is not a threshold"},
      {"threshold: 1,500%", "decimals or thousands"},
      {"    timeout: 20", "'20' is not a duration"},
      {"    timeout: 0s", "cannot be zero"},
      {"    runs: 1.5", "whole number from 1"},
      {"    runs: -1", "whole number from 1"},
      {"    cores: 0", "or all"},
      {"    memory: 8", "'8' is not a size"},
      {"    build: [a, b]", "expected one value, and found a list"},
      {"    env: [A=1]", "expected keys, and found a list"},
      {"  - {name: ops, run: again}", "two suites are named 'ops'"},
      {"nightly: {at: '24:00'}", "not a time of day"},
      {"bisect: {confidence: 99}", "below 1"},
      {"testbeds: [{cores: [3-1]}]", "neither a core's number nor a range"},
      {"testbeds: [{name: ../x}]", "cannot be a name"},
      {"testbeds: [{shield: maybe}]", "neither true nor false"},
      {"testbeds: [{writable: ['/data/*']}]", "is not a plain path"},
      {"testbeds: [{writable: [/]}]", "Write `sandbox: false`"},
      {"report: {cc: '@a @b'}", "not a GitHub login"},
      {"github: {repo: app}", "Write OWNER/NAME"},
      {"github: {repo: a/b, token: x}", "Set GITHUB_TOKEN"},
      {"github: {repo: a/b, api_url: api.example}", "not a URL"},
      {"server: {listen: '8080'}", "not an address and a port"},
      {"server: {listen: 'localhost:65536'}", "not an address and a port"},
  });
}

TEST(ConfigErrors, RefuseMatricesThatCannotRun) {
  std::string huge = "    matrix:\n";
  for (int axis = 0; axis < 40; ++axis) huge += fmt::format("      a{}: [1, 2, 3]\n", axis);
  expect_refused({
      {huge, "more than 256 cells"},
      {"    matrix: {a: []}", "no values"},
      {"    matrix: {a: [1, 1]}", "given twice"},
      {"    matrix: {a: [1], exclude: [{a: 1}]}", "leaves no cell"},
      {"    matrix: {a: [1], include: [{a: 2}, {a: 2}]}", "'a=2' is there twice"},
      {"    matrix: {a-b: [1], a_b: [1]}", "would both be PERFSHERIFF_AXIS_A_B"},
  });
}

TEST(ConfigErrors, ExplainBrokenYaml) {
  expect_refused({
      {"    run: again", ":5: 'run' is given twice, first on line 4"},
      {"rules:\n  - tests: *conv*", "quotes around a value that starts with '*'"},
      {"report:\n  cc: @login", "quotes around a value that starts with '@'"},
      {"report:\n\tcc: [a]", ":6: this line is indented with a tab"},
      {"    build: \"make\nthreshold: 9%\n", ":5: a quote opens here and never closes"},
      {"report:\n  wait:\u00A01h\n  cc: [a]", ":6: this line holds a no-break space"},
      {"```", ":5: this is a Markdown fence"},
      {"    build: !make x", "reads '!make' as a tag"},
      {"    sources: [a, b", "Close each '['"},
      {"---\nthreshold: 9%", "more follows the end"},
      {"    <<: text", "only maps can be merged"},
  });
  EXPECT_THAT(error_in(","), HasSubstr("c.yaml:1: "));
}

TEST(ConfigErrors, RefuseFilesThatWouldExhaustTheMachine) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  std::string tower = "a0: &a0 [x]\n";
  for (int level = 1; level < 40; ++level) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
    tower += fmt::format("a{0}: &a{0} [*a{1}]\n", level, level - 1);
  }
  expect_refused({
      {bomb, "with its aliases written out"},
      {tower, "nested more than 32 deep"},
      {"rules: &self [*self]", ":5: this alias is inside the value that it stands for"},
      {"rules: " + std::string(1000, '[') + std::string(1000, ']'), "nested more than 32 deep"},
      {std::string(2'000'000, '#'), "larger than 1 MB"},
  });
}

}  // namespace
}  // namespace perfsheriff
