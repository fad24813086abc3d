// Five regressions from PyTorch's trackers and forum, each of which cost people days. Here the
// figures are made up, and all that those people had to find out is in the issue.

#include <algorithm>

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

// A build is its file `code.sh`, which sets variables. The benchmark, `bench.sh`, reads that and
// reports through these functions.
constexpr const char* kHarness = R"(
. ./code.sh
rows=() events=() now=0
# row NAME METRIC UNIT VALUE
row() { rows+=("{\"name\": \"$1\", \"metric\": \"$2\", \"unit\": \"$3\", \"value\": $4}"); }
# operator NAME CALLS MICROSECONDS SHAPES
operator() {
  for ((call = 0; call < $2; ++call)); do
    events+=("{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"$1\", \"pid\": 1, \"tid\": 1,
               \"ts\": $now, \"dur\": $3, \"args\": {\"Input Dims\": ${4:-[]}}}")
    now=$((now + $3))
  done
}
. "$PERFSHERIFF_CONFIG_DIR/bench.sh"
IFS=,
if [ "$1" = trace ]; then
  echo "{\"traceEvents\": [${events[*]}]}" > "$PERFSHERIFF_OUTPUT"
else
  echo "{\"schema\": 1, \"commit\": \"$built_from\", \"environment\": {$environment},
         \"measurements\": [${rows[*]}]}"
fi
)";

constexpr const char* kRun = R"(run: '. "$PERFSHERIFF_CONFIG_DIR/harness.sh"')";
constexpr const char* kProfile = R"(profile: '. "$PERFSHERIFF_CONFIG_DIR/harness.sh" trace')";
constexpr const char* kReleases = R"(
nightly:
  source: command
  list: cat "$PERFSHERIFF_CONFIG_DIR/releases"
  install: cp "$PERFSHERIFF_CONFIG_DIR/release-$PERFSHERIFF_VERSION" code.sh
project: {name: torch}
)";

class Incident : public ::testing::Test {
 protected:
  static constexpr const char* kMaintainer = "mona";

  void configure(const std::string& bench, const std::string& yaml) {
    box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
    github.edit()->roles[kMaintainer] = "write";
    box.scratch.write("harness.sh", kHarness);
    box.scratch.write("bench.sh", bench);
    box.configure(fmt::format("{}\ngithub: {{repo: {}, api_url: \"{}\"}}\n", yaml,
                              FakeGitHub::kRepo, github.api_url()));
  }

  // With no code, it changes nothing that runs.
  std::string commit(const std::string& login, const std::string& subject,
                     const std::optional<std::string>& code = {}) {
    TestCommit change{.subject = subject, .author = login, .email = login + "@example.invalid"};
    if (code) change.files["code.sh"] = code;
    std::string sha = box.repo.commit(change);
    github.edit()->commits[sha] = {.author = login};
    return sha;
  }

  void release(const std::string& version, const std::string& code) {
    box.scratch.write("release-" + version, code);
    append_file(box.scratch / "releases", version + '\n');
  }

  void night() { box.ok({"serve", "--once"}); }
  FakeGitHub::Issue issue(std::int64_t number = 1) { return github.state().issues.at(number); }

  std::string ask(const std::string& command, std::int64_t thread = 1) {
    github.add_comment(thread, kMaintainer, command);
    night();
    return github.state().comments_on(thread).back().body;
  }

  static void expect_all(const std::string& text, const std::vector<std::string>& parts) {
    std::vector<std::string> missing = parts;
    std::erase_if(missing, [&](const auto& part) { return text.find(part) != std::string::npos; });
    EXPECT_THAT(missing, IsEmpty()) << text;
  }

  static Json result_of(const std::string& body) {
    const std::size_t start = body.find("```json\n") + 8;
    return parse_json(body.substr(start, body.find("\n```", start) - start), "the result JSON");
  }

  FakeGitHub github;
  Sandbox box;
};

TEST_F(Incident, SlowerOnlyInOneCorner) {
  configure(R"(
mode=$PERFSHERIFF_AXIS_MODE precision=$PERFSHERIFF_AXIS_PRECISION
if [ $precision = bf16 ]; then echo "no bf16 on this card" >&2; exit 1; fi
time=0.045 memory=1000000000
if [ "$upcast $precision $PERFSHERIFF_AXIS_DETERMINISTIC" = "1 amp on" ]; then
  memory=1240000000
  if [ $mode = train ]; then time=0.051; else time=0.063; fi
fi
row unet time s $time; row unet memory B $memory; row unet accuracy pass 1
row bert time s 0.1
)",
            fmt::format(R"(
suites:
  - name: models
    {}
    runs: 1
    matrix:
      mode: [train, eval]
      precision: [fp32, amp]
      deterministic: ["off", "on"]
      include: [{{mode: eval, precision: bf16, deterministic: "on"}}]
      explain_only: [{{mode: eval}}]
server: {{listen: "127.0.0.1:0", url: "https://perf.acme.test"}})",
                        kRun));
  commit("founder", "Start", "upcast=0");
  box.repo.git({"tag", "v2.3.0"});
  night();
  commit("bystander", "Mend a typo");
  const std::string culprit = commit("ann", "Upsample in float32 under autocast", "upcast=1");
  commit("bystander", "Mend another");
  night();

  ASSERT_EQ(github.state().issues.size(), 1U);
  const std::string sha = culprit.substr(0, 7);
  EXPECT_EQ(issue().title, "`unet` is 13.3% slower since " + sha);
  expect_all(
      issue().body,
      {"\ncc @ann", "\nOnly when `deterministic=on` and `precision=amp`. 1 cell, named below",
       "| `unet` (worst of 2 cells) | 45.0 ms | 63.0 ms | **40.0% slower** |",
       "| `unet`, memory (worst of 2 cells) | 954 MiB | 1.15 GiB | **24.0% more** |",
       "| `accuracy` | 0 worse, 0 better, 8 unchanged, of 8 series |",
       "| mode=train, precision=amp | unchanged | **13.3% slower** |",
       "| mode=eval, precision=bf16 | not measured | not measured |",
       "- Not measured: `deterministic=on, mode=eval, precision=bf16` (the run failed: ",
       "[History of `unet`](https://perf.acme.test/series/", "https://perf.acme.test/cases/1",
       "```mermaid\n", "line [45.00, 51.00]"});
  EXPECT_THAT(issue().body, Not(HasSubstr("bystander")));
  EXPECT_EQ(issue().body.find("the culprit is"), issue().body.rfind("the culprit is"));
  EXPECT_THAT(box.ok({"export"}), Not(HasSubstr("mode=eval"))) << "no nightly runs those";

  ask("/perf accept float32 is needed for accuracy");
  EXPECT_FALSE(issue().open);
  expect_all(box.ok({"cases", "--state", "accepted", "--since", "v2.3.0", "--markdown"}),
             {"- `unet` is 13.3% slower since " + sha,
              "Only when `deterministic=on` and `precision=amp`. Accepted by mona: float32 is"});
}

TEST_F(Incident, ATablePastedByHand) {
  TestRepo vision(box.scratch / "vision");
  const std::string old_vision = vision.commit({.time = TestRepo::kStart - 600});
  configure(R"(
model() { row $1 compiled s $2; row $1 eager s $3; }
environment='"onednn": "3.5"'
if [ $flag = on ]; then
  model alexnet 1 2; model vgg 1 2; model both 1 2; model bert 1 2; model gpt 1 2
  row resnet throughput 1/s 100
else
  model alexnet 1.19 2; model vgg 1.12 2; model both 1.12 2.22; model bert 0.8 2; model gpt 1 2
  row resnet throughput 1/s 90
  environment='"onednn": "3.6"'
fi
)",
            fmt::format(R"(
project: {{repo: repo, companions: [{{name: vision, repo: "{}", ref: by-date}}]}}
suites: [{{name: inductor, runs: 1, {}}}]
rules: [{{metric: compiled, control: eager}}, {{metric: eager, ignore: true}}])",
                        vision.url(), kRun));
  commit("founder", "Start", "flag=on");
  night();
  const std::string sha = commit("ann", "Drop -ffast-math", "flag=off").substr(0, 7);
  const std::string new_vision = vision.commit({.time = TestRepo::kStart + 1500});
  commit("bystander", "Mend a typo");
  commit("bystander", "Mend another");
  night();

  ASSERT_EQ(github.state().issues.size(), 1U);
  // The mean is of 1.19, 1.12, 0.8, 1 and 100/90.
  expect_all(issue().body,
             {"**`alexnet` and 2 other benchmarks are slower** on `main` since " + sha,
              ("Whole suite: geometric mean 3.4% slower; 3 slower, 1 faster, 1 unchanged, 1 "
               "discounted, of 6 series."),
              "| `alexnet` compiled | 1.00 s | 1.19 s | **19.0% slower** | exact | " + sha,
              "| `vgg` compiled | 1.00 s | 1.12 s | **12.0% slower** | exact | " + sha,
              "| `resnet` throughput | 100 /s | 90.0 /s | **10.0% slower** | exact | " + sha,
              "| `bert` compiled | 1.00 s | 800 ms | **20.0% faster** | exact | " + sha,
              "| 12.0% slower, discounted: its control, eager, is 11.0% slower too |",
              "| **onednn** | **`3.5` → `3.6`** |",
              fmt::format("| **vision** | **`{}` → `{}`** |", old_vision.substr(0, 7),
                          new_vision.substr(0, 7))});

  ask("/perf accept the geometric mean has hardly moved");
  EXPECT_FALSE(issue().open);
  EXPECT_EQ(result_of(issue().body)["waiver"]["reason"], "the geometric mean has hardly moved");
}

TEST_F(Incident, ASpeedUpThatWasReallyARegression) {
  configure(R"(
here=$PERFSHERIFF_CONFIG_DIR built_from=$(< built-from)
dcgan=0.861 resnet=0.5 convolution=1000
case $onednn in
  3.3) dcgan=0.925 resnet=0.4 convolution=33000 ;;
  3.3.1) resnet=0.4 ;;
esac
if [ "$ALLOCATOR" = jemalloc ]; then dcgan=0.8; fi
if [ $PERFSHERIFF_AXIS_MODE = eval ]; then
  row resnet time s $resnet
else
  row dcgan time s $dcgan
  row loader time s $(< "$here"/disk)
  row jittery time s $(< "$here"/tonight)
  echo 1 > "$here/tonight"
fi
operator aten::relu 4 500
operator aten::convolution_backward 2 $convolution '[[16, 1024, 4, 4], [2048, 1024, 4, 4]]'
)",
            fmt::format(R"(
project: {{repo: repo, build: echo $PERFSHERIFF_COMMIT > built-from}}
suites:
  - {{name: cpu, runs: 1, {}, {}, matrix: {{mode: [train, eval], explain_only: {{mode: eval}}}}}}
variants: {{jemalloc: {{ALLOCATOR: jemalloc}}}})",
                        kRun, kProfile));
  box.scratch.write("disk", "1");
  commit("founder", "Start", "onednn=3.1");
  const std::string upgrade = commit("uma", "Upgrade oneDNN to 3.3", "onednn=3.3");
  for (const char* jitter : {"1", "1.01", "0.99", "1.005", "0.995", "1.01"}) {
    box.scratch.write("tonight", jitter);
    commit("bystander", "Mend a typo");
    night();
  }
  box.scratch.write("tonight", "1.097");
  box.scratch.write("disk", "1.072");
  const std::string revert =
      commit("rita", "Back out the upgrade\n\nThis reverts commit " + upgrade + ".", "onednn=3.1");
  night();

  ASSERT_EQ(github.state().issues.size(), 1U);
  const std::string sha = revert.substr(0, 7);
  const std::string original = upgrade.substr(0, 7);
  EXPECT_EQ(issue().title, "`dcgan` is 6.9% faster since " + sha + ", which reverts " + original);
  expect_all(
      issue().body,
      {"It reverts " + original + ", `Upgrade oneDNN to 3.3`, by @uma.",
       "That change cost: `dcgan` 7.4% slower. It gained: `resnet` 20.0% faster.",
       "Whole suite, from its parent to " + original + ": geometric mean 3.7% faster; 1 slower, 1",
       "**Next:** decide whether", "| 0.0% | environment |", "| 1.6% | noise |", "\n| cpu | `",
       "\n| kernel | `", "Reproduce: `perfsheriff compare ",
       "Build check: each build's results name a commit of their own",
       "Most of the saved time is in `aten::convolution_backward`.",
       "on `[[16, 1024, 4, 4], [2048, 1024, 4, 4]]` | 2 → 2 | 66.0 ms | 2.00 ms |",
       "`/perf rerun variant=jemalloc`", "\ncc @rita @uma"});
  expect_all(ask("/perf rerun variant=jemalloc"), {"| 800 ms | 800 ms | no change |", "jemalloc"});

  commit("uma", "Upgrade oneDNN again", "onednn=3.3");
  night();
  EXPECT_THAT(issue(2).title, HasSubstr("`dcgan` is 7.4% slower"));
  const std::string fix = commit("uma", "Upgrade oneDNN to 3.3.1", "onednn=3.3.1");
  night();
  EXPECT_FALSE(issue(2).open);
  expect_all(github.state().comments_on(2).at(0).body, {"**Fixed** by " + fix.substr(0, 7)});
}

TEST_F(Incident, TwoOnOneNight) {
  configure("row encode time s $encode; row decode time s $decode",
            fmt::format("project: {{repo: repo}}\nsuites: [{{name: codec, runs: 1, {}}}]", kRun));
  commit("founder", "Start", "encode=1 decode=1");
  night();
  commit("ann", "Check each byte", "encode=1.5 decode=1");
  commit("bob", "Copy the buffer", "encode=1.5 decode=1.2");
  night();

  ASSERT_EQ(github.state().issues.size(), 2U);
  for (const std::int64_t number : {1, 2}) {
    const auto [title, body] = std::pair(issue(number).title, issue(number).body);
    EXPECT_THAT(body, HasSubstr(fmt::format("The same night also brought [#{}](", 3 - number)));
    EXPECT_THAT(body, Not(HasSubstr(title.starts_with("`encode`") ? "decode" : "encode")));
  }
}

TEST_F(Incident, NoAnswerAtAll) {
  configure(R"(
case "$slow_when_deterministic $PERFSHERIFF_AXIS_DETERMINISTIC $PERFSHERIFF_AXIS_MODE" in
  "1 on train") rate=3.4 ;;
  "1 on eval") rate=11 ;;
  *train) rate=8.2 ;;
  *) rate=41 ;;
esac
row steps throughput 1/s $rate
)",
            fmt::format(R"({}
suites:
  - {{name: model, runs: 1, {}, matrix: {{mode: [train, eval], deterministic: ["off", "on"]}}}})",
                        kReleases, kRun));
  for (const char* version : {"1.13.0", "1.13.1"}) release(version, "slow_when_deterministic=0");
  for (const char* version : {"2.0.0", "2.0.1"}) release(version, "slow_when_deterministic=1");
  night();

  const std::int64_t report = github.add_issue({.title = "2.0 is slow", .author = "a-user"});
  expect_all(ask("/perf compare 1.13.0..2.0.1", report),
             {"\nOnly when `deterministic=on`.\n", "| 8.20 /s | 3.40 /s | 58.5% slower |",
              "| 41.0 /s | 11.0 /s | 73.2% slower |", "2 regressed, 2 unchanged"});
  expect_all(ask("/perf bisect 1.13.0..2.0.1", report), {"1.13.1", "2.0.0", "73.2% slower"});
  expect_all(box.ok({"bisect", "--good", "1.13.0", "--bad", "2.0.1", "--issue"}),
             {"`steps` `throughput` is 73.2% slower between 1.13.1 and 2.0.0", "Nobody is blamed.",
              "\nOnly when `deterministic=on`.\n", "| mode=eval | unchanged | **73.2% slower** |",
              "| mode=train | unchanged | **58.5% slower** |"});
}

TEST_F(Incident, FoundByACustomer) {
  configure(R"(
step=0.1179
operator aten::addmm 10 11000
if [ "$fills $PERFSHERIFF_AXIS_DETERMINISTIC" = "1 on" ]; then
  step=0.1284
  operator aten::fill_ 21 500 '[[4096, 4096]]'
else
  operator aten::fill_ 1 500 '[[4096, 4096]]'
fi
row train_step time s $step
)",
            fmt::format(R"({}
suites: [{{name: model, runs: 1, {}, {}, matrix: {{deterministic: ["off", "on"]}}}}])",
                        kReleases, kRun, kProfile));
  release("2.0.0", "fills=0");
  night();
  release("2.0.1", "fills=0");
  release("2.1.0", "fills=1");
  release("2.1.1", "fills=1");
  night();

  ASSERT_EQ(github.state().issues.size(), 1U);
  EXPECT_EQ(issue().title, "`train_step` is 8.9% slower between 2.0.1 and 2.1.0");
  expect_all(issue().body,
             {"Nobody is blamed.",
              "\nOnly when `deterministic=on`.\nMost of the added time is in `aten::fill_`.\n",
              "| `aten::fill_` on `[[4096, 4096]]` | 1 → 21 | 500 µs | 10.5 ms |",
              "| version `2.1.0` |", "The newest nightly, `2.1.1`, still has it.",
              "`perfsheriff compare '2.0.1' '2.1.0' --tests 'train_step' --config-dir "});
  EXPECT_THAT(issue().body, Not(HasSubstr("aten::addmm")));

  release("2.2.0", "fills=1");
  night();
  expect_all(issue().body, {"The newest nightly, `2.2.0`, still has it: `train_step` is 8.9% "
                            "slower than at `2.0.0`."});
  EXPECT_THAT(github.state().comments, IsEmpty());

  ask("/perf accept intended; set fill_uninitialized_memory = False");
  EXPECT_EQ(box.ok({"cases", "--search", "aten::addmm"}), "No cases.\n");
  expect_all(box.ok({"cases", "--search", "Fill_Uninitialized", "--since", "2.0.1", "--markdown"}),
             {"between 2.0.1 and 2.1.0", "Accepted by mona: intended; set fill_uninitialized"});
}

}  // namespace
}  // namespace perfsheriff
