#include "bot/report/profile.h"

#include <cmath>
#include <random>

#include "bot/tasks/tasks.h"
#include "tests/support/expect.h"

namespace perfsheriff::tasks {
namespace {

using Seconds = std::map<std::string, double>;

// Carries out a profile task's jobs on two made-up builds, with a minute for each run.
class ProfileTask : public testing::Test {
 protected:
  std::vector<ProfileDifference> differences() {
    jobs.clear();
    while (true) {
      TaskContext context(task, config, jobs);
      try {
        return advance_task(context, request).differences;
      } catch (const Waiting&) {
        EXPECT_TRUE(context.needs().job);
      }
      const Job job = context.needs().job.value();
      EXPECT_TRUE(job.profile);
      FinishedJob& finished = jobs.emplace_back(FinishedJob{.job = job});
      for (int round = 0; round < job.rounds; ++round) {
        for (const std::size_t build : {0, 1}) finished.result.runs.push_back(run(build));
      }
    }
  }

  std::vector<std::string> named() {
    std::vector<std::string> names;
    for (const std::vector all = differences(); const ProfileChange& change : all.at(0).changes) {
      names.push_back(change.name);
    }
    return names;
  }

  Config config;
  Task task{.testbed = "local", .cells = {{.workload = {.suite = "ops", .profile = "perf"}}}};
  ProfileRequest request{.before = {.commit = "1111111"}, .after = {.commit = "2222222"}};
  std::array<Seconds, 2> iteration;  // Of each build.
  Seconds start_up;
  bool fixed_time = false;
  std::string format = "perfsheriff";
  double noise = 0.03;
  double burst_chance = 0;
  std::function<void(std::size_t build, Profile&)> amend = [](std::size_t, Profile&) {};
  std::vector<FinishedJob> jobs;

 private:
  perfsheriff::Run run(std::size_t build) {
    const double burst = std::bernoulli_distribution(burst_chance)(random_) ? 1.6 : 1;
    const auto noisy = [&](double seconds) {
      return seconds * burst * std::exp(std::normal_distribution(0.0, noise)(random_));
    };
    Seconds spent;
    double pace = 0;
    for (const auto& [name, seconds] : iteration.at(build)) pace += spent[name] = noisy(seconds);
    perfsheriff::Run run{
        .build = build,
        .duration = 1min,
        .results = {.format = format, .measurements = {{.name = "b", .value = pace}}}};
    for (const auto& [name, seconds] : spent) {
      run.profile.entries.push_back(
          {.name = name, .self_seconds = seconds / (fixed_time ? pace : 1)});
    }
    for (const auto& [name, seconds] : start_up) {
      run.profile.entries.push_back({.name = name, .self_seconds = noisy(seconds)});
    }
    amend(build, run.profile);
    return run;
  }

  std::mt19937_64 random_{1};
};

TEST_F(ProfileTask, RanksByAddedTimeAndNamesNoBystander) {
  iteration = {Seconds{{"big", 4}, {"small", 0.1}, {"same", 9}, {"gone", 0.3}},
               Seconds{{"big", 6}, {"small", 0.5}, {"same", 9}, {"new", 0.2}}};
  start_up = {{"import", 50}};
  burst_chance = 0.05;
  EXPECT_THAT(named(), ElementsAre("big", "small", "new", "gone"));
  const ProfileDifference difference = differences().at(0);
  EXPECT_FALSE(difference.scaled);
  EXPECT_NEAR(difference.changes.at(0).after.value(), 6, 0.3);
  EXPECT_EQ(difference.changes.at(2).before, std::nullopt);
  EXPECT_EQ(report::profile_summary({&difference, 1}), "Most of the added time is in `big`.");
  std::swap(iteration[0], iteration[1]);
  EXPECT_EQ(report::profile_summary(differences()), "Most of the saved time is in `big`.");
}

TEST_F(ProfileTask, SeldomNamesAnythingInTwoEqualBuilds) {
  for (int i = 1; i <= 40; ++i) iteration[0]["f" + std::to_string(i)] = 1.0 / i;
  iteration[1] = iteration[0];
  noise = 0.15;
  burst_chance = 0.1;
  int wrong = 0;
  for (int trial = 0; trial < 100; ++trial) wrong += named().empty() ? 0 : 1;
  EXPECT_LE(wrong, 3);
  EXPECT_THAT(report::profile_tables(differences(), 5), HasSubstr("nothing stands out"));
}

TEST_F(ProfileTask, SeesThroughAHarnessThatRunsForAFixedTime) {
  fixed_time = true;
  start_up = {{"load", 0.1}};
  iteration = {Seconds{{"slowed", 1}, {"same", 1}}, Seconds{{"slowed", 3}, {"same", 1}}};
  for (const char* harness : {"google-benchmark", "perfsheriff"}) {
    format = harness;
    const ProfileDifference difference = differences().at(0);
    ASSERT_EQ(difference.changes.size(), 1U) << harness;
    EXPECT_EQ(difference.changes[0].name, "slowed");
    EXPECT_NEAR(*difference.changes[0].after / *difference.changes[0].before, 3, 0.2);
    EXPECT_THAT(report::profile_tables({&difference, 1}, 5), HasSubstr("scaled to equal work"));
  }
  // Its samples are the same in both builds.
  format = "go-bench";
  iteration = {Seconds{{"alone", 1}}, Seconds{{"alone", 2}}};
  EXPECT_THAT(named(), ElementsAre("alone"));
}

TEST_F(ProfileTask, ShowsCallsAndShapesAndSumsWhatIsSpreadOverMany) {
  amend = [](std::size_t build, Profile& profile) {
    const bool after = build == 1;
    profile.entries = {{"conv|`x`", "[[16, 512]]", 4, after ? 0.8 : 0.3},
                       {"conv|`x`", "[[1]]", 4, 1}};
    for (int size = 0; size < 100; ++size) {
      profile.entries.push_back({"fill", std::to_string(size), after ? 3 : 1, after ? 3e-3 : 1e-3});
    }
  };
  EXPECT_EQ(report::profile_tables(differences(), 5),
            "| Where the time went | Calls | Before | After |\n"
            "| --- | --- | ---: | ---: |\n"
            "| `` conv\\|`x` `` on `[[16, 512]]` | 4 → 4 | 300 ms | 800 ms |\n"
            "| `fill` | 100 → 300 | 100 ms | 300 ms |\n\n"
            "Self times in `ops`: 1.40 s → 2.10 s in all, the median of 8 rounds.");
}

ProfileEntry kernel_entry(const std::string& name, double seconds, std::int64_t grid = 64,
                          std::int64_t registers = 32) {
  return {.name = name,
          .calls = 10,
          .self_seconds = seconds,
          .activity = Activity::Kernel,
          .launch = {.registers = registers, .grid = {grid, 1, 1}}};
}

// Gives every run of each build these entries.
auto with_entries(const std::vector<ProfileEntry>& before, const std::vector<ProfileEntry>& after) {
  return
      [=](std::size_t build, Profile& profile) { profile.entries = build == 0 ? before : after; };
}

TEST_F(ProfileTask, PairsRenumberedKernelsWithoutPoolingThem) {
  const auto add = [](int number, auto... rest) {
    return kernel_entry("triton_poi_fused_add_" + std::to_string(number), rest...);
  };
  amend = with_entries({add(0, 90.0), add(1, 2.0), add(2, 30.0)},
                       {add(1, 90.0), add(2, 4.0, 64, 255), add(3, 30.0)});
  EXPECT_EQ(report::profile_summary(differences()),
            "Most of the added time is in `triton_poi_fused_add_2` (registers 32 → 255).");
  EXPECT_THAT(named(), ElementsAre("triton_poi_fused_add_2"));
  EXPECT_EQ(differences().at(0).changes.at(0).name_before, "triton_poi_fused_add_1");

  amend = with_entries({add(0, 9.0), add(1, 3.0)}, {add(0, 9.0), add(1, 5.0), add(2, 3.0)});
  EXPECT_THAT(named(), ElementsAre("triton_poi_fused_add_1"));
  EXPECT_EQ(differences().at(0).changes.at(0).before, std::nullopt);

  amend = with_entries({add(0, 9.0), add(1, 3.0)}, {add(0, 3.0)});
  EXPECT_THAT(named(), ElementsAre("triton_poi_fused_add_0 (removed)"));

  amend = with_entries({add(0, 9.0, 512), add(1, 3.0, 8)}, {add(0, 3.0, 8), add(1, 9.0, 512)});
  EXPECT_THAT(named(), IsEmpty());
}

TEST_F(ProfileTask, MatchesATritonKernelWhoseArgumentsChanged) {
  amend = with_entries({kernel_entry("add_kernel_0d1d2", 9), kernel_entry("norm_0d1d", 1)},
                       {kernel_entry("add_kernel_0d1d2d3de", 9), kernel_entry("norm_0d1", 2)});
  EXPECT_THAT(named(), ElementsAre("norm_0d1"));
  EXPECT_EQ(differences().at(0).changes.at(0).name_before, "norm_0d1d");
}

TEST_F(ProfileTask, KeepsTheNumbersThatAPersonGaveToKernels) {
  amend = with_entries({kernel_entry("pass_1", 1), kernel_entry("pass_2", 5)},
                       {kernel_entry("pass_2", 1), kernel_entry("pass_3", 5)});
  const std::vector<ProfileChange> changes = differences().at(0).changes;
  const auto second = std::ranges::find(changes, "pass_2", &ProfileChange::name);
  ASSERT_NE(second, changes.end());
  EXPECT_EQ(second->before, 5);
  EXPECT_EQ(second->after, 1);
}

TEST_F(ProfileTask, SaysThatTheGpuWaitsForTheHost) {
  const auto idle = [](double seconds) {
    return ProfileEntry{"GPU idle", "cudaMalloc", {}, seconds, Activity::GpuIdle};
  };
  amend = with_entries({kernel_entry("mix", 1), idle(0.1)}, {kernel_entry("mix", 1), idle(0.6)});
  EXPECT_EQ(report::profile_summary(differences()),
            "The GPU now waits for the host. Most of the added time is idle time.");
  EXPECT_THAT(report::profile_tables(differences(), 5),
              testing::AllOf(HasSubstr("| GPU idle, waiting for `cudaMalloc` | 100 ms | 600 ms |"),
                             HasSubstr("kernels 1.00 s → 1.00 s")));
}

TEST_F(ProfileTask, FindsTheSlowerKernelOfAHarnessThatRunsForAFixedTime) {
  iteration = {Seconds{{"pace", 2}}, Seconds{{"pace", 4}}};
  noise = 0.001;
  const auto called = [](const std::string& name, double seconds, std::int64_t calls) {
    ProfileEntry entry = kernel_entry(name, seconds);
    entry.calls = calls;
    return entry;
  };
  amend = with_entries({called("slowed", 0.5, 1000), called("same", 0.5, 1000)},
                       {called("slowed", 0.75, 500), called("same", 0.25, 500)});
  EXPECT_THAT(named(), ElementsAre("slowed"));
  amend = with_entries({called("alone", 1, 1000)}, {called("alone", 1, 500)});
  EXPECT_THAT(named(), ElementsAre("alone"));
}

// main calls `leaf` through `first` and `helper`, and through `second` and `helper`.
auto with_callers(std::array<double, 2> first, std::array<double, 2> second) {
  return [=](std::size_t build, Profile& profile) {
    const double one = first.at(build);
    const double two = second.at(build);
    profile.entries = {{.name = "leaf", .self_seconds = one + two, .binary = "bench"}};
    for (const char* name : {"main", "first", "second", "helper"}) {
      profile.entries.push_back(
          {.name = name, .binary = "bench", .source = name + std::string(".c")});
    }
    profile.call_tree = {{"main", 0, one + two}, {"first", 1, one},  {"helper", 2, one},
                         {"leaf", 3, one},       {"second", 1, two}, {"helper", 2, two},
                         {"leaf", 3, two}};
  };
}

TEST_F(ProfileTask, LaysMoreCallsToTheCallerButNotASlowerFunction) {
  amend = with_callers({1, 3}, {1, 1});
  const ProfileDifference difference = differences().at(0);
  EXPECT_THAT(report::profile_summary({&difference, 1}),
              HasSubstr("`leaf`, which now gets more calls or more work from `first`"));
  EXPECT_EQ(difference.changes.at(0).caller.value().source, "first.c");
  ASSERT_EQ(difference.call_tree.size(), 7U);
  EXPECT_DOUBLE_EQ(difference.call_tree[0].before, 2);
  EXPECT_DOUBLE_EQ(difference.call_tree[1].after, 3);

  amend = with_callers({4, 8}, {1, 2});
  EXPECT_EQ(report::profile_summary(differences()), "Most of the added time is in `leaf`.");
}

TEST_F(ProfileTask, LeavesOutTheRunsInWhichPerfLostTheCallers) {
  std::array<int, 2> runs{};
  amend = [&](std::size_t build, Profile& profile) {
    with_callers({1, 3}, {1, 1})(build, profile);
    if (++runs.at(build) % (build == 0 ? 4 : 2) != 0) return;
    profile.call_tree = {{"leaf", 0, profile.entries[0].self_seconds}};
  };
  const ProfileDifference difference = differences().at(0);
  EXPECT_THAT(report::profile_summary({&difference, 1}), HasSubstr("more work from `first`"));
  EXPECT_EQ(difference.call_tree.at(0).name, "main");
  EXPECT_NEAR(difference.call_tree[0].before, 2, 1e-9);
  EXPECT_NEAR(difference.call_tree[0].after, 4, 1e-9);
}

TEST_F(ProfileTask, NamesPythonFunctionsUnlessTheBuildsOwnCodeChanged) {
  for (const std::string binary : {"", "ops.so"}) {
    const auto entries = [&](double seconds) {
      return std::vector<ProfileEntry>{
          {.name = "native", .self_seconds = seconds, .binary = binary},
          {.name = "a.py: step", .self_seconds = seconds, .activity = Activity::Python}};
    };
    amend = with_entries(entries(1), entries(2));
    EXPECT_THAT(named(), ElementsAre(binary.empty() ? "a.py: step" : "native"));
    EXPECT_EQ(differences().at(0).total_after, 2);
  }
}

TEST_F(ProfileTask, StatesAFailureAtOnceAndKeepsToItsBudget) {
  iteration = {Seconds{{"f", 1}}, Seconds{{"f", 2}}};
  task.budget = 11min;
  EXPECT_EQ(differences().at(0).rounds, 5);
  task.budget = 5min;
  EXPECT_THAT(differences().at(0).failure, HasSubstr("does not pay for 4 rounds"));
  amend = [](std::size_t build, Profile& profile) {
    if (build == 1) profile = {.failure = "no @perf"};
  };
  EXPECT_EQ(report::profile_tables(differences(), 5),
            "No profile of `ops`: at 2222222, no @&#8203;perf");
  EXPECT_EQ(jobs.size(), 1U);
}

TEST_F(ProfileTask, TakesTheClearestCellsAndUnderPerfOneBenchmarkOfEach) {
  iteration = {Seconds{{"f", 1}}, Seconds{{"f", 2}}};
  task.cells.clear();
  for (const std::string size : {"1", "2", "3", "4", "5"}) {
    const Cell cell{{"size", size}};
    task.cells.push_back(
        {.workload = {.suite = "ops", .cell = cell, .profile = size == "4" ? "" : "perf"}});
    for (const char* name : {"second", "first"}) {
      request.filter.targets.insert(request.filter.targets.begin(),
                                    {.series = {.key = {"local", "ops", cell, name}}});
    }
  }
  std::string sizes;
  for (const ProfileDifference& one : differences()) sizes += one.cell.at("size");
  EXPECT_EQ(sizes, "532");
  EXPECT_THAT(jobs.at(0).job.workloads.at(0).tests, ElementsAre(WantedTest{"first"}));
}

}  // namespace
}  // namespace perfsheriff::tasks
