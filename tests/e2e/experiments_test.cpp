// `/perf profile` and `/perf revert`, through the built programs.

#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;

class Experiments : public ::testing::Test {
 protected:
  // `sort` takes that many seconds, by its own account.
  std::string commit(double sort, TestCommit more = {}) {
    more.files["figures.json"] = figures({{"sort", sort}, {"hash", 5}});
    return box.repo.commit(more);
  }
  void night() const { box.ok({"serve", "--once"}); }
  std::string ask(const std::string& text) const {
    const process::CommandResult result = box.run({"comment", "1", text});
    return result.status == 0 ? result.out : result.err;
  }

  Sandbox box;
};

std::string trace_with(int fills) {
  std::string trace = R"([{"ph": "X", "name": "aten::empty", "pid": "CPU", "ts": 0, "dur": )" +
                      std::to_string(100 * fills + 50) + "}";
  for (int i = 0; i < fills; ++i) {
    trace += fmt::format(
        R"(, {{"ph": "X", "name": "aten::fill_", "pid": "CPU", "ts": {}, "dur": 100}})", 100 * i);
  }
  return trace + "]";
}

TEST_F(Experiments, ProfileReadsATraceAndStatesEachFailure) {
  box.configure(R"(
suites:
  - name: ops
    run: cat figures.json
    profile: eval "${TRACE:-gzip < trace.json > \$PERFSHERIFF_OUTPUT}"
variants:
  ranks: {TRACE: 'cp trace.json $PERFSHERIFF_OUTPUT_DIR/0; cp trace.json $PERFSHERIFF_OUTPUT_DIR/1'}
  silent: {TRACE: "true"}
  crash: {TRACE: "echo no profiler; exit 7"}
  cut: {TRACE: 'head -c 100 trace.json > $PERFSHERIFF_OUTPUT'}
)");
  commit(10, {.files = {{"trace.json", trace_with(4)}}});
  night();
  commit(13, {.files = {{"trace.json", trace_with(34)}}});
  night();
  EXPECT_THAT(ask("/perf profile"),
              AllOf(HasSubstr("Most of the added time is in `aten::fill_`."),
                    HasSubstr("| `aten::fill_` | 4 → 34 | 400 "), Not(HasSubstr("aten::empty"))));
  EXPECT_THAT(ask("/perf profile variant=ranks tests=so*"),
              AllOf(HasSubstr("| 8 → 68 |"), HasSubstr("the variant `ranks`")));
  EXPECT_THAT(ask("/perf profile variant=silent"), HasSubstr("wrote no trace"));
  EXPECT_THAT(ask("/perf profile variant=crash"), HasSubstr("status 7: no profiler"));
  EXPECT_THAT(ask("/perf profile variant=cut"), HasSubstr("cut off"));
  EXPECT_THAT(ask("/perf profile tests=nothing"), HasSubstr("no benchmark of this case matches"));
}

constexpr const char* kProgram = R"(
volatile long sink;
__attribute__((noinline)) void slowed() { for (long i = 0; i < WORK; ++i) sink = sink * 3 + 1; }
__attribute__((noinline)) void steady() { for (long i = 0; i < 10000000; ++i) sink = sink * 5 + 1; }
int main() { slowed(); steady(); }
)";

bool perf_works() {
  return process::find_program("perf") &&
         process::capture({{"perf", "record", "-e", "cpu-clock", "-B", "-N", "--no-bpf-event", "-o",
                            "/dev/null", "true"}})
                 .status == 0;
}

using ExperimentsTimed = Experiments;

TEST_F(ExperimentsTimed, ProfileNamesTheFunctionThatPerfFindsSlower) {
  SKIP_UNLESS(perf_works(), "perf, and leave to use it");
  // The program has the name of one beside perf, whose directory perf puts first on PATH.
  box.configure(fmt::format(R"(
project:
  repo: {}
  build: mkdir "$PERFSHERIFF_PREFIX/bin" && g++ -O1 -DWORK=$(cat work) main.cpp -o "$PERFSHERIFF_PREFIX/bin/sort"
suites: [{{name: ops, run: sort && cat figures.json, profile: perf}}]
)",
                            box.repo.path().string()));
  commit(10, {.files = {{"main.cpp", kProgram}, {"work", "5000000"}}});
  night();
  commit(30, {.files = {{"work", "40000000"}}});
  night();
  EXPECT_THAT(ask("/perf profile"), HasSubstr("Most of the added time is in `slowed"));
}

TEST_F(Experiments, AMissingPerfIsStatedAndHoldsBackNoIssue) {
  for (const char* program : {"git", "bash", "cat"}) {
    fs::create_directories(box.scratch / "bin");
    fs::create_symlink(process::find_program(program).value(), box.scratch / "bin" / program);
  }
  box.environment["PATH"] = box.scratch / "bin";
  box.configure("suites: [{name: ops, run: cat figures.json, profile: perf}]\n");
  commit(10);
  night();
  commit(13);
  night();
  EXPECT_THAT(box.ok({"cases", "--state", "open"}), HasSubstr("sort"));
  EXPECT_THAT(ask("/perf profile"), HasSubstr("is not installed on this machine"));
}

TEST_F(Experiments, RevertMeasuresTheTipWithoutTheCulpritOrSaysWhyNot) {
  box.configure();
  commit(10);
  night();
  const std::string culprit = commit(13).substr(0, 7);
  night();
  const std::string tip = box.repo.commit({.files = {{"README", "Later"}}});
  EXPECT_THAT(ask("/perf revert"),
              AllOf(HasSubstr(fmt::format("**Reverting {} at {} undoes the change.**", culprit,
                                          tip.substr(0, 7))),
                    HasSubstr("| 13.0 s | 10.0 s |")));
  EXPECT_EQ(box.repo.git({"rev-list", "--all", "--count"}), "3");
  EXPECT_THAT(ask("/perf profile"), HasSubstr("no suite of these benchmarks has a `profile`"));

  commit(14);
  EXPECT_THAT(ask("/perf revert"),
              AllOf(HasSubstr("cannot be measured"),
                    HasSubstr("conflicts with later changes to figures.json")));
  commit(10);
  EXPECT_THAT(ask("/perf revert"), HasSubstr("it is undone already"));
}

TEST_F(Experiments, RevertUndoesAMergeAndTellsAPartFromTheWhole) {
  box.configure(R"(
suites:
  - name: ops
    run: |
      seconds=10; [ ! -e slow ] || seconds=20
      echo "{\"schema\": 1, \"measurements\": [{\"name\": \"sort\", \"value\": $((seconds + $(cat more)))}]}"
)");
  box.repo.commit({.files = {{"more", "0"}}});
  night();
  box.repo.git({"checkout", "--quiet", "-b", "topic"});
  box.repo.commit({.files = {{"harmless", "x"}}});
  box.repo.git({"checkout", "--quiet", "main"});
  box.repo.commit();
  const std::string merge =
      box.repo.merge({"topic"}, {.subject = "Merge", .files = {{"slow", "x"}}});
  night();
  EXPECT_THAT(ask("/perf revert"),
              AllOf(HasSubstr("Reverting " + merge.substr(0, 7)), HasSubstr("undoes the change")));
  box.repo.commit({.files = {{"more", "20"}}});
  EXPECT_THAT(ask("/perf revert"), HasSubstr("undoes a part of the change"));
}

}  // namespace
}  // namespace perfsheriff
