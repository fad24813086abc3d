#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bot/tasks/tasks.h"

namespace perfsheriff::tasks {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// Carries out a compare task's jobs, with a minute for each run.
class CompareTask : public testing::Test {
 protected:
  CompareAnswer answer() {
    while (true) {
      TaskContext context(task, config, jobs);
      try {
        return advance_task(context, request);
      } catch (const Waiting&) {
        EXPECT_TRUE(context.needs().job);
      }
      const Job job = context.needs().job.value();
      jobs.push_back({context.needs().job_label, job, carry_out(job)});
    }
  }

  // For each job, its rounds and how many benchmarks it asked for.
  std::vector<std::pair<int, std::size_t>> shapes() const {
    std::vector<std::pair<int, std::size_t>> all(jobs.size());
    std::ranges::transform(jobs, all.begin(), [](const FinishedJob& one) {
      return std::pair(one.job.rounds, one.job.workloads[0].tests.size());
    });
    return all;
  }

  void target(int count) {
    for (int i = 0; i < count; ++i) {
      benchmarks.push_back(std::to_string(i));
      request.filter.targets.push_back({{{"local", "suite", {}, benchmarks.back(), "time"}}, 0.05});
    }
  }

  Config config;
  Task task{.testbed = "local", .cells = {{.workload = {.suite = "suite"}}}};
  CompareRequest request{.before = {.commit = "1111111"}, .after = {.commit = "2222222"}};
  std::vector<std::string> benchmarks;
  std::function<double(const std::string& name, int round)> new_time = [](auto&, int) { return 2; };
  std::function<Results(std::size_t build, int round)> says = [](auto, auto) { return Results(); };
  bool filters = true;
  bool keeps_builds = true;
  Status new_build = Status::Ok;
  Status new_runs = Status::Ok;
  std::vector<FinishedJob> jobs;

 private:
  perfsheriff::Run run(const Workload& workload, std::size_t build, int round) const {
    perfsheriff::Run run{.build = build, .round = round, .duration = 1min};
    if (build == 1) run.status = new_runs;
    run.results = says(build, round);
    for (const std::string& name : benchmarks) {
      const bool wanted = !filters || workload.tests.empty() ||
                          std::ranges::count(workload.tests, name, &WantedTest::name) > 0;
      if (!wanted || run.status != Status::Ok) continue;
      run.results.measurements.push_back(
          {.name = name, .value = build == 0 ? 1 : new_time(name, round)});
    }
    return run;
  }

  JobResult carry_out(const Job& job) const {
    JobResult result{.builds = {{0}, {1, new_build}}};
    if (keeps_builds) result.kept_builds = {"key"};
    for (int round = 0; round < job.rounds && new_build == Status::Ok; ++round) {
      for (std::size_t workload = 0; workload < job.workloads.size(); ++workload) {
        for (const std::size_t build : {0U, 1U}) {
          result.runs.push_back(run(job.workloads[workload], build, round));
          result.runs.back().workload = workload;
        }
      }
    }
    return result;
  }
};

TEST_F(CompareTask, ManyTargetsAreConfirmedOnTheClearestFewAndThenCheckedTogether) {
  target(300);
  EXPECT_EQ(std::ranges::count(answer().rows, Verdict::Regressed, &Comparison::verdict), 300);
  EXPECT_THAT(shapes(), ElementsAre(Pair(3, 5), Pair(3, 5), Pair(3, 295), Pair(3, 295)));
}

TEST_F(CompareTask, ASuiteThatCannotFilterIsNotRunAgainForTheRest) {
  target(300);
  filters = false;
  EXPECT_EQ(std::ranges::count(answer().rows, Verdict::Regressed, &Comparison::verdict), 300);
  EXPECT_EQ(jobs.size(), 2U);
}

TEST_F(CompareTask, WithNoTargetsItRunsEverythingOnceAndThenWhatIsOpen) {
  benchmarks = {"slow", "same", "legacy"};
  config.rules = {{.tests = "legacy", .ignore = true}};
  new_time = [](const std::string& name, int) { return name == "same" ? 1 : 2; };
  const std::vector<Comparison> rows = answer().rows;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].verdict, Verdict::Regressed);
  EXPECT_EQ(rows[1].verdict, Verdict::Unchanged);
  EXPECT_THAT(shapes(), ElementsAre(Pair(3, 0), Pair(3, 1)));
}

TEST_F(CompareTask, StopsAtItsBudgetAndSaysSo) {
  target(1);
  task.budget = 17min;
  new_time = [](auto&, int round) { return 1 + 0.2 * round; };
  const CompareAnswer found = answer();
  EXPECT_EQ(found.rows[0].verdict, Verdict::Inconclusive);
  EXPECT_THAT(found.rows[0].reason, HasSubstr("the budget of 17 min is spent"));
  EXPECT_EQ(found.effort.time, 16min);
}

TEST_F(CompareTask, AMachineThatKeepsNoBuildsGetsFewLargeJobs) {
  target(20);
  keeps_builds = false;
  answer();
  EXPECT_THAT(shapes(), ElementsAre(Pair(3, 5), Pair(15, 15), Pair(12, 5)));
}

TEST_F(CompareTask, ABuildThatFailsIsNoVerdictOnItsBenchmarks) {
  target(8);
  new_build = Status::Failed;
  const CompareAnswer found = answer();
  EXPECT_EQ(jobs.size(), 2U);  // It is tried twice.
  EXPECT_EQ(found.rows[7].verdict, Verdict::Inconclusive);
  EXPECT_THAT(found.failures.at(0).reason, HasSubstr("2222222 does not build"));
}

TEST_F(CompareTask, TheBenchmarksOfASuiteThatCrashesHaveFailed) {
  benchmarks = {"sort"};
  new_runs = Status::Failed;
  const CompareAnswer found = answer();
  EXPECT_EQ(found.rows.at(0).verdict, Verdict::Failed);
  EXPECT_EQ(found.failures.size(), 1U);
}

TEST_F(CompareTask, AnExplanationBringsTheFirstCellsToAVerdictAndNamesTheRest) {
  benchmarks = {"slow"};
  request.explains = true;
  task.budget = 40min;
  task.cells.clear();
  for (const char* size : {"1", "2", "3", "4", "5"}) {
    task.cells.push_back({.workload = {.suite = "suite", .cell = {{"size", size}}}});
  }
  const CompareAnswer found = answer();
  EXPECT_EQ(found.effort.time, 36min);
  EXPECT_EQ(std::ranges::count(found.rows, Verdict::Regressed, &Comparison::verdict), 3);
  ASSERT_EQ(found.failures.size(), 2U);
  EXPECT_EQ(label_of(found.failures[0].cell), "size=4");
  EXPECT_EQ(found.failures[0].reason, "the budget of 40 min is spent");
}

TEST_F(CompareTask, AnExplanationMeasuresAControlThatIsIgnored) {
  benchmarks = {"jit", "eager", "legacy"};
  config.rules = {{.ignore = true}, {.tests = "jit", .ignore = false, .control = "eager"}};
  request.explains = true;
  const std::vector<Comparison> rows = answer().rows;
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[1].series.key.name, "eager");
  EXPECT_EQ(rows[1].verdict, Verdict::Regressed);
}

TEST_F(CompareTask, VersionsAreWhatDiffersBetweenBuildsAndNotBetweenRuns) {
  benchmarks = {"slow"};
  says = [](std::size_t build, int round) {
    return Results{.environment = {{"blas", build == 0 ? "3.1" : "3.2"},
                                   {"python", "3.11"},
                                   {"executable", build == 0 ? "/a/bench" : "/b/bench"},
                                   {"load", std::to_string(round) + std::to_string(build)}}};
  };
  const CompareAnswer found = answer();
  ASSERT_EQ(found.versions.size(), 1U);
  EXPECT_EQ(found.versions[0].name + found.versions[0].before + found.versions[0].after,
            "blas3.13.2");
  EXPECT_THAT(found.warnings, testing::IsEmpty());
}

TEST_F(CompareTask, TwoVersionsThatSayTheSameOfThemselvesAreDoubted) {
  benchmarks = {"slow"};
  request = {.before = {.version = "2.0.1"}, .after = {.version = "2.1.0"}};
  says = [](auto, auto) { return Results{.commit = "abcdef012345"}; };
  EXPECT_THAT(answer().warnings, ElementsAre(HasSubstr("name the same commit, abcdef0")));
  jobs.clear();
  says = [](auto, auto) { return Results{.environment = {{"torch", "2.0.1+cpu"}}}; };
  EXPECT_THAT(answer().warnings, ElementsAre(HasSubstr("both say that torch is 2.0.1+cpu")));
}

}  // namespace
}  // namespace perfsheriff::tasks
