// The code task and its layout test on made-up builds, and the words for what it finds.

#include "bot/tasks/code.h"

#include <cmath>
#include <random>
#include <set>

#include "bot/analysis/layout.h"
#include "bot/report/code.h"
#include "bot/tasks/tasks.h"
#include "tests/support/expect.h"

namespace perfsheriff::tasks {
namespace {

// Carries out a code task's jobs. A build takes a minute, and a run a second.
class CodeTask : public testing::Test {
 protected:
  CodeFinding finding() {
    jobs.clear();
    const Task task =
        make_code_task(base, {.commit = "1111111"}, {.commit = "2222222"}, changes).value();
    while (true) {
      TaskContext context(task, config, jobs);
      try {
        return advance_task(context, std::get<CodeRequest>(task.request));
      } catch (const Waiting&) {
        jobs.push_back(carry_out(context.needs().job.value()));
      }
    }
  }

  // How many of 100 tasks end so.
  int count_of(LayoutOutcome outcome) {
    int count = 0;
    for (int trial = 0; trial < 100; ++trial) count += finding().layout.outcome == outcome ? 1 : 0;
    return count;
  }

  static ObservedChange slower(const std::string& name, double change) {
    return {{.key = {.suite = "ops", .name = name, .metric = "time"}, .unit = "s"}, 0.05, change};
  }
  bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }
  double noise(double size) { return std::exp(std::normal_distribution(0.0, size)(random_)); }

  Config config;
  Task base{
      .testbed = "local",
      .cells = {{.recipe = {.command = "make"}, .workload = {.suite = "ops", .binaries = {"*"}}}}};
  std::vector<ObservedChange> changes{slower("sort", 0.4)};
  CodeChange code = CodeChange::Moved;
  bool takes_seed = true;
  // Whether the builds with a seed fail in a job, by its index.
  std::function<bool(std::size_t job)> fails = [](std::size_t) { return false; };
  std::size_t first_jobs_that_fail = 0;  // These have no seed.
  // A benchmark's time in a new layout of one side.
  std::function<double(const std::string& name, bool after)> time =
      [this](const std::string&, bool) { return chance(0.5) ? 1.4 : 1; };
  std::vector<FinishedJob> jobs;

 private:
  FinishedJob carry_out(const Job& job) {
    FinishedJob finished{.job = job};
    const bool seeded = !job.builds[0].revision.layout_seed.empty();
    const bool failed = seeded ? fails(jobs.size()) : jobs.size() < first_jobs_that_fail;
    const Status status = failed ? Status::Failed : Status::Ok;
    for (std::size_t build = 0; build < job.builds.size(); ++build) {
      finished.result.builds.push_back(
          {.build = build, .status = status, .duration = seeded ? 1min : 0min, .made_in = 1min});
      const std::size_t first = finished.result.runs.size();
      finished.result.runs.resize(first + static_cast<std::size_t>(job.rounds),
                                  {.build = build, .duration = 1s});
      for (const ObservedChange& one : changes) {
        const std::string& name = one.series.key.name;
        const double level = time(name, job.builds[build].revision.commit == "2222222");
        for (perfsheriff::Run& run : std::span(finished.result.runs).subspan(first)) {
          run.results.measurements.push_back({.name = name, .value = level * noise(0.01)});
        }
      }
    }
    if (job.compares_code && status == Status::Ok) {
      const CodeChange overall = !seeded ? code : takes_seed ? CodeChange::Moved : CodeChange::None;
      finished.result.code = {.compared = 1, .moved = 1, .overall = overall};
    }
    return finished;
  }

  std::mt19937 random_{1};
};

TEST_F(CodeTask, FindsThatAChangeGoesAwayAmongFastAndSlowLayouts) {
  EXPECT_GE(count_of(LayoutOutcome::GoesAway), 97);
  std::set<std::string> seeds;
  for (const FinishedJob& finished : std::span(jobs).subspan(1)) {
    for (const Build& build : finished.job.builds) {
      EXPECT_TRUE(seeds.insert(build.revision.layout_seed).second);
    }
  }
}

TEST_F(CodeTask, FindsThatAChangeGoesAwayAmongSmoothlyVaryingLayouts) {
  changes = {slower("sort", 0.08)};
  time = [&](const std::string&, bool) { return noise(0.025); };
  EXPECT_GE(count_of(LayoutOutcome::GoesAway), 95);
}

TEST_F(CodeTask, ARealChangeStaysEvenBesideALargerEffectOfLayout) {
  changes = {slower("sort", 0.54)};
  time = [&](const std::string&, bool after) {
    return (after ? 1.1 : 1) * (chance(0.5) ? 1.4 : 1);
  };
  EXPECT_LE(count_of(LayoutOutcome::GoesAway), 2);
  changes = {slower("sort", 0.1)};
  EXPECT_GE(count_of(LayoutOutcome::Persists), 90);
}

TEST_F(CodeTask, AWideIntervalIsNoEvidence) {
  changes = {slower("sort", 0.1)};
  time = [&](const std::string&, bool after) { return (after ? 1.1 : 1) * noise(0.3); };
  EXPECT_LE(count_of(LayoutOutcome::GoesAway), 3);
}

TEST_F(CodeTask, AChangeThatMakesMostLayoutsSlowDoesNotGoAway) {
  time = [&](const std::string&, bool after) { return after && chance(0.8) ? 1.4 : 1; };
  EXPECT_LE(count_of(LayoutOutcome::GoesAway), 3);
}

TEST_F(CodeTask, EverySeriesMustGoAway) {
  changes.push_back(slower("hash", 0.2));
  time = [&](const std::string& name, bool after) { return name == "hash" && after ? 1.2 : 1; };
  const LayoutTest test = finding().layout;
  EXPECT_EQ(test.outcome, LayoutOutcome::Persists);
  EXPECT_NEAR(test.change.value(), 0.2, 0.02);
}

TEST_F(CodeTask, TestsARateAndAnImprovementToo) {
  changes[0].series.better = Better::Higher;
  changes[0].series.unit = "1/s";
  for (const double change : {-0.29, 0.4}) {
    changes[0].change = change;
    time = [&](const std::string&, bool) { return 1; };
    EXPECT_EQ(finding().layout.outcome, LayoutOutcome::GoesAway);
    time = [&](const std::string&, bool after) { return after ? 1 + change : 1; };
    EXPECT_EQ(finding().layout.outcome, LayoutOutcome::Persists);
  }
}

TEST_F(CodeTask, BuildsNoLayoutUnlessTheCodeOnlyMovedAndOnlySpeedChanged) {
  for (const CodeChange other : {CodeChange::Instructions, CodeChange::None}) {
    code = other;
    EXPECT_EQ(finding().layout.outcome, LayoutOutcome::NotTested);
    EXPECT_EQ(jobs.size(), 1);
  }
  code = CodeChange::Moved;
  changes.push_back(
      {{.key = {.suite = "ops", .name = "sort", .metric = "memory"}, .unit = "B"}, 0.05, 1});
  EXPECT_EQ(finding().layout.outcome, LayoutOutcome::NotTested);
  base.cells[0].workload.binaries.clear();
  EXPECT_FALSE(make_code_task(base, {}, {}, changes));
}

TEST_F(CodeTask, SaysWhyLayoutsCouldNotBeTested) {
  takes_seed = false;
  EXPECT_THAT(report::code_summary(finding()),
              HasSubstr("has only moved. That alone can change its speed"));
  EXPECT_EQ(jobs.size(), 3);
  takes_seed = true;
  fails = [](std::size_t) { return true; };
  const LayoutTest test = finding().layout;
  EXPECT_EQ(test.outcome, LayoutOutcome::Undecided);
  EXPECT_THAT(test.reason, HasSubstr("does not build with a layout seed"));
  EXPECT_EQ(jobs.size(), 4);
}

TEST_F(CodeTask, RepeatsAFailedJobWithOtherSeeds) {
  time = [](const std::string&, bool) { return 1; };
  // The first trial of the seed fails, and so does the first job that measures.
  fails = [](std::size_t job) { return job == 1 || job == 3; };
  const LayoutTest test = finding().layout;
  EXPECT_EQ(test.outcome, LayoutOutcome::GoesAway);
  EXPECT_EQ(test.layouts, analysis::kLayoutAnalyses.front());
  EXPECT_NE(jobs.at(3).job.builds[0].revision.layout_seed,
            jobs.at(4).job.builds[0].revision.layout_seed);
}

TEST_F(CodeTask, CodeThatCannotBeBuiltAgainHasNotRuledLayoutOut) {
  time = [](const std::string&, bool) { return 1; };
  first_jobs_that_fail = 2;
  EXPECT_EQ(finding().layout.outcome, LayoutOutcome::GoesAway);
  first_jobs_that_fail = 3;
  const LayoutTest test = finding().layout;
  EXPECT_EQ(test.outcome, LayoutOutcome::Undecided);
  EXPECT_THAT(test.reason, HasSubstr("1111111 does not build"));
}

TEST_F(CodeTask, ATaskThatFailedHasNotRuledLayoutOut) {
  Task task = make_code_task(base, {}, {}, changes).value();
  task.failure = {"the disk is full"};
  EXPECT_EQ(finding_from(task).layout.outcome, LayoutOutcome::Undecided);
  EXPECT_EQ(report::code_summary(finding_from(task)),
            "The layout test did not finish: the disk is full.");
  std::get<CodeRequest>(task.request).tests_layout = false;
  EXPECT_EQ(finding_from(task).layout.outcome, LayoutOutcome::NotTested);
}

TEST_F(CodeTask, StaysWithinItsBudget) {
  time = [&](const std::string&, bool) { return noise(2); };
  for (const Duration budget : {1min, 10min, 30min}) {
    base.budget = budget;
    const CodeFinding found = finding();
    EXPECT_LE(found.spent, budget);
    EXPECT_EQ(found.layout.outcome, LayoutOutcome::Undecided);
    EXPECT_THAT(found.layout.reason, HasSubstr("budget"));
  }
}

TEST(LayoutStatistics, KeepsItsErrorRateWhenHalfTheChangeIsReal) {
  constexpr int kTrials = 1000;
  std::mt19937 random(2);
  for (const double slow_share : {0.0, 0.5, 0.8}) {
    const auto draw = [&] {
      return std::normal_distribution(0.0, 0.02)(random) +
             (std::bernoulli_distribution(slow_share)(random) ? 0.3 : 0);
    };
    int wrong = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<double> before;
      std::vector<double> after;
      LayoutOutcome outcome = LayoutOutcome::Undecided;
      for (const int layouts : analysis::kLayoutAnalyses) {
        while (std::ssize(before) < layouts) {
          before.push_back(draw());
          after.push_back(draw() + 0.04);
        }
        if (outcome == LayoutOutcome::Undecided)
          outcome = analysis::test_layouts(before, after, 0.08, 0.05);
      }
      wrong += outcome == LayoutOutcome::GoesAway ? 1 : 0;
    }
    EXPECT_LE(wrong, analysis::kLayoutErrorRate * kTrials) << slow_share;
  }
}

std::string sentence_for(const std::string& architecture, const CodeTraits& before,
                         const CodeTraits& after, std::vector<std::string> new_calls = {}) {
  return report::code_summary({.comparison = {.functions = {{.name = "f",
                                                             .architecture = architecture,
                                                             .change = CodeChange::Instructions,
                                                             .before = before,
                                                             .after = after,
                                                             .new_calls = std::move(new_calls)}},
                                              .overall = CodeChange::Instructions}});
}

TEST(CodeReport, NamesTheCauseInAKernel) {
  const auto kernel = [](const CodeTraits& before, const CodeTraits& after) {
    return sentence_for("sm_90", before, after);
  };
  EXPECT_EQ(kernel({.registers = 60}, {.registers = 32, .spill_bytes = 192}),
            "`f` now spills 192 bytes to local memory, with 32 registers instead of 60.");
  EXPECT_EQ(kernel({.registers = 32}, {.registers = 40, .spill_bytes = 64}),
            "`f` now keeps 64 bytes in local memory (spills or arrays) instead of 0.");
  EXPECT_EQ(kernel({.load_bytes = 16}, {.load_bytes = 4}),
            "`f` now loads at most 4 bytes at a time instead of 16.");
  EXPECT_EQ(kernel({.tensor_instructions = 8}, {.double_instructions = 2}),
            "`f` no longer has any tensor-core instruction, and now has 2 double-precision "
            "instructions instead of none.");
  EXPECT_THAT(kernel({.shared_bytes = 4224}, {.shared_bytes = 4096}), HasSubstr("bank conflicts"));
  EXPECT_THAT(kernel({.shared_bytes = 8192}, {.shared_bytes = 4096}), Not(HasSubstr("bank")));
}

TEST(CodeReport, NamesTheCauseInAFunctionAndKeepsNamesAsText) {
  EXPECT_EQ(sentence_for("", {.vector_bits = 256}, {.vector_bits = 128, .divisions = 1}),
            "`f` now uses 128-bit vectors instead of 256-bit ones, and now has 1 division instead "
            "of none.");
  EXPECT_EQ(sentence_for("", {.stack_accesses = 2}, {.stack_accesses = 30}),
            "`f` now accesses the stack in 30 instructions instead of 2.");
  EXPECT_EQ(sentence_for("", {.instructions = 9}, {.instructions = 12}),
            "`f` now has 12 instructions instead of 9.");
  EXPECT_EQ(sentence_for("", {}, {}, {"a`@ann"}),
            "`f` now calls ``a`@ann`` (inlined or not called before).");
}

}  // namespace
}  // namespace perfsheriff::tasks
