// The daemon's real workers, cases, tasks and store, in a simulated world: a branch of numbered
// commits, a machine whose benchmarks are a function, and a clock that moves a day at a time.
//
//   Lab lab(directory);
//   lab.benchmarks = {"sort"};
//   lab.measure = [](const std::string& name, int commit) { return timed(name, commit < 2 ? 1 : 2);
//   }; lab.nights(2); lab.cases();
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bot/daemon/workers.h"
#include "bot/model/case.h"
#include "bot/model/lookup.h"
#include "bot/store/store.h"
#include "tests/support/manual_clock.h"

namespace perfsheriff {

inline Measurement timed(const std::string& name, double seconds) {
  return {.name = name, .value = seconds};
}

class Lab : private sources::Source {
 public:
  // A benchmark takes a second of machine time, and starting a process takes this many more.
  static constexpr double kStartUp = 2;

  explicit Lab(const std::filesystem::path& directory);

  // All of these may change from one night to the next.
  Config config;
  std::vector<std::string> benchmarks;
  // Unset where that commit lacks the benchmark.
  std::function<std::optional<Measurement>(const std::string& name, int commit)> measure;
  // In its place, for a test in which more than the commit matters.
  std::function<std::optional<Measurement>(const SeriesKey& key, const Revision& revision)>
      measure_in_full;
  // By default no revert applies, and nothing is known of what a commit changes.
  std::function<bool(int commit, int reverted)> can_revert = [](int, int) { return false; };
  std::map<int, ChangeFacts> changes;  // By commit. Their positions are filled in.
  // These three are not measured unless they are set.
  std::function<std::uint64_t(int commit, const Results& results)> peak_memory;
  std::function<Duration(int commit)> build_time;
  std::function<std::uint64_t(int commit)> instructions;
  bool suite_filters = true;
  std::set<int> unbuildable;
  Facts fingerprint;
  std::vector<Measurement> canaries;
  // Called before each call to the source or the machine. It may throw in its place.
  std::function<void(std::string_view call)> before_call = [](std::string_view) {};
  Duration job_time{0};  // For which the clock must move on before a job ends.
  // If set, it decides whose turn it is, as a scheduler would.
  std::optional<std::mt19937> scheduler;

  // A day passes, with that many new commits, and the daemon does all that follows. Commits are
  // numbered from 1.
  void night(int commits = 1);
  void nights(int count);
  void add_commits(int count);
  // The workers take turns until none has anything to do. A worker's exception comes through.
  void work();
  // A new daemon takes over the store, with `config` as it is now.
  void restart();
  // Sets the time of day, with no time passing.
  void jump(Duration by);
  // Takes the commits after this one off the branch. Their numbers are not used again.
  void reset_branch_to(int commit);

  // Oldest first.
  const std::vector<int>& branch() const { return branch_; }
  int parent_of(int commit) const { return parents_[static_cast<std::size_t>(commit)]; }
  int tip() const { return branch_.back(); }
  static int number_of(const std::string& sha);
  static std::string sha_of(int commit);
  Clock& clock() { return clock_; }
  store::Store& store() { return store_; }
  std::vector<Case> cases();
  // Of the jobs that measure nightlies, and of all others.
  Duration nightly_time() const { return nightly_time_; }
  Duration other_time() const { return other_time_; }

 private:
  struct Testbed final : executors::Executor {
    Testbed(Lab& owner, std::string testbed) : lab(owner), name(std::move(testbed)) {}

    void submit(const Job& job) override { lab.submit(name, job); }
    std::optional<JobResult> poll(const std::string& job_id) override;
    void cancel(const std::string& job_id) override { lab.results_.erase(job_id); }

    Lab& lab;
    std::string name;
  };

  void add_answerers(Answerers& answerers) override;
  void supply(Job& /*job*/) override { before_call("supply"); }
  void submit(const std::string& testbed, const Job& job);

  void start();
  Poll answer(const PollQuestion& question) const;
  Run run(const std::string& testbed, const Workload& workload, const Revision& revision);

  store::Store store_;
  ManualClock clock_;
  Time boot_ = clock_.now();
  std::unique_ptr<tracker::Tracker> tracker_;
  std::map<std::string, Testbed> testbeds_;
  std::vector<daemon::Worker> workers_;
  std::vector<int> branch_;
  std::vector<int> parents_{0};                                // By commit.
  std::map<std::string, std::pair<Time, JobResult>> results_;  // With when each is ready.
  Duration nightly_time_{0};
  Duration other_time_{0};
};

}  // namespace perfsheriff
