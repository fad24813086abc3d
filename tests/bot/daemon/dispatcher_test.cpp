// The real steps and dispatchers, with made-up machines and a clock that only they move.

#include <algorithm>
#include <random>

#include "bot/daemon/workers.h"
#include "bot/store/tasks.h"
#include "core/base/log.h"
#include "tests/support/expect.h"
#include "tests/support/manual_clock.h"
#include "tests/support/paths.h"

namespace perfsheriff::daemon {
namespace {

class Pool final : public executors::Executor {
 public:
  explicit Pool(Clock& clock) : clock_(clock) {}

  // Submitting takes a second, as a dispatch to GitHub does, and a job 5 to 25 minutes.
  void submit(const Job& job) override {
    ++submitted;
    if (dead) throw try_again("no answer");
    clock_.sleep(1s);
    const Time start = clock_.now();
    spans.emplace_back(start, start + Duration(300 + random_() % 1200));
    running[job.id] = spans.back().second;
    most_running = std::max(most_running, running.size());
  }
  std::optional<JobResult> poll(const std::string& job_id) override {
    if (clock_.now() < running.at(job_id)) return std::nullopt;
    running.erase(job_id);
    return JobResult{.builds = {{}}};
  }
  void cancel(const std::string& job_id) override {
    if (failing_cancels-- > 0) throw try_again("no answer");
    running.erase(job_id);
  }

  bool dead = false;
  int failing_cancels = 0;
  int submitted = 0;
  std::size_t most_running = 0;
  std::map<std::string, Time> running;
  std::vector<std::pair<Time, Time>> spans;

 private:
  Clock& clock_;
  std::mt19937 random_{1};
};

class Dispatchers : public ::testing::Test, private sources::Source {
 protected:
  Dispatchers() {
    log::set_default_level(log::Level::Error);
    const Services services{clock, *this, nullptr, {{"pool", &pool}, {"other", &other}}};
    workers_ = {make_event_worker(config, services, {})};
    for (const TestbedConfig& testbed : config.testbeds) {
      workers_.push_back(make_dispatcher(config, services, testbed, {}));
    }
  }

  // It takes that many jobs, one after the other.
  Id add_task(const std::string& testbed, int jobs = 1, Priority priority = Priority::Nightly) {
    Task task{.owner = {Owner::Kind::Terminal},
              .priority = priority,
              .testbed = testbed,
              .request = MeasureRequest{}};
    for (int runs = 1; runs <= jobs; ++runs) task.cells.push_back({.runs = runs});
    return store::tasks::start(store, task);
  }

  // As on their threads, all look again after any did something, and else sleep their longest.
  void work_for(Duration time) {
    for (const Time end = clock.now() + time; clock.now() < end;) {
      bool busy = false;
      for (const Worker& worker : workers_) busy |= worker() == 0s;
      if (!busy) clock.sleep(kIdlePause);
    }
  }

  const Scratch scratch;
  const Config config{.state_dir = scratch.path(),
                      .testbeds = {{.name = "pool", .slots = 100}, {.name = "other"}}};
  store::Store store{config.state_dir};
  ManualClock clock;
  Pool pool{clock};
  Pool other{clock};

 private:
  void add_answerers(Answerers& /*answerers*/) override {}
  void supply(Job& /*job*/) override {}

  std::vector<Worker> workers_;
};

TEST_F(Dispatchers, KeepAHundredSlotsBusyBesideADeadTestbed) {
  other.dead = true;
  const Id doomed = add_task("other");
  for (int task = 0; task < 160; ++task) add_task("pool", 5);
  const Time start = clock.now();
  work_for(1h);

  Duration busy{0};
  for (const auto& [from, to] : pool.spans) busy += std::min(to, start + 1h) - from;
  EXPECT_GT(busy / (100 * 1h), 0.95);
  RecordProperty("busy", std::to_string(busy / (100 * 1h)));
  EXPECT_EQ(pool.most_running, 100U);
  EXPECT_EQ(other.submitted, 3);
  EXPECT_EQ(store::tasks::get(store, doomed).failure.message, "testbed other: no answer");
  EXPECT_FALSE(store::tasks::get(store, doomed).answer);
}

TEST_F(Dispatchers, HoldTheOnlySlotForAnUrgentTaskBetweenItsJobs) {
  const Id urgent = add_task("other", 2, Priority::Person);
  add_task("other");
  while (other.submitted < 3) work_for(1s);
  EXPECT_EQ(store::tasks::get(store, urgent).state, TaskState::Done);
}

TEST_F(Dispatchers, RepeatACancelThatFailsButNotForEver) {
  for (const int failures : {2, 1000}) {
    Task task = store::tasks::get(store, add_task("pool"));
    work_for(2s);
    pool.failing_cancels = failures;
    task.state = TaskState::Cancelled;
    store::tasks::end(store, task);
    work_for(1min);
    EXPECT_EQ(pool.running.empty(), failures == 2);
    EXPECT_THAT(store::jobs::unfinished(store), IsEmpty());
  }
}

}  // namespace
}  // namespace perfsheriff::daemon
