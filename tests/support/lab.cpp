#include "tests/support/lab.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/daemon/take_over.h"
#include "bot/domain/history.h"
#include "bot/store/cases.h"
#include "bot/store/tasks.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr Scope kDaemon{.keep_polling = true};

Commit commit_of(int number) {
  return {.sha = Lab::sha_of(number), .subject = fmt::format("Commit {}", number)};
}

}  // namespace

Lab::Lab(const std::filesystem::path& folder)
    : config{.folder = folder,
             .state_dir = folder / "state",
             .project = {.repo = "project", .name = "project"},
             .suites = {{.name = "suite", .workloads = {{.suite = "suite"}}}}},
      store_(config.state_dir) {
  log::set_default_level(log::Level::Error);
  start();
}

void Lab::start() {
  workers_.clear();
  tracker_ = make_tracker(config, clock_);
  const auto uptime = [this] { return clock_.now() - boot_; };
  workers_ =
      make_workers(config, {clock_, *this, tracker_.get(), {{"local", this}}, uptime}, kDaemon);
}

void Lab::restart() {
  start();
  take_over({store_, config, clock_.now()}, kDaemon);
}

int Lab::number_of(const std::string& sha) { return std::stoi(sha.substr(0, 7)); }

std::string Lab::sha_of(int commit) { return fmt::format("{:07}{:033}", commit, 0); }

void Lab::night(int commits) {
  clock_.sleep(24h);
  add_commits(commits);
  work();
}

void Lab::add_commits(int count) {
  for (int i = 0; i < count; ++i) {
    parents_.push_back(branch_.empty() ? 0 : tip());
    branch_.push_back(static_cast<int>(parents_.size()) - 1);
  }
}

void Lab::work() {
  for (bool busy = true; busy;) {
    busy = false;
    if (scheduler) std::ranges::shuffle(workers_, *scheduler);
    for (const Worker& worker : workers_) {
      while (worker() == 0s) {
        busy = true;
        if (scheduler) break;
      }
    }
  }
}

void Lab::jump(Duration by) {
  clock_.sleep(by);
  boot_ += by;
}

void Lab::nights(int count) {
  for (int i = 0; i < count; ++i) night();
}

void Lab::reset_branch_to(int commit) {
  branch_.erase(std::ranges::find(branch_, commit) + 1, branch_.end());
}

std::vector<Case> Lab::cases() { return cases::all(store_); }

Poll Lab::answer(const PollQuestion& question) const {
  const auto place = [&](int commit) { return std::ranges::find(branch_, commit); };
  const auto placed = [&](int commit) {
    return PlacedRevision{{.commit = sha_of(commit)}, place(commit) - branch_.begin() + 1};
  };
  Poll poll{.tip = placed(tip())};
  for (const std::string& known : question.known) {
    int commit = number_of(known);
    if (place(commit) != branch_.end()) continue;
    poll.orphaned.push_back(known);
    while (place(commit) == branch_.end()) commit = parents_[static_cast<std::size_t>(commit)];
    if (known == question.known.front()) poll.merge_base = placed(commit);
  }
  return poll;
}

void Lab::add_answerers(Answerers& answerers) {
  const auto parent_of = [this](int commit) { return parents_[static_cast<std::size_t>(commit)]; };
  add_answerer<PollQuestion>(answerers,
                             [this](const PollQuestion& asked) { return answer(asked); });
  add_answerer<ForkQuestion>(answerers, [=](const ForkQuestion& asked) {
    const int good = number_of(asked.good);
    Fork fork{.to_good = {commit_of(good)}};
    for (int commit = number_of(asked.bad); commit >= good; commit = parent_of(commit)) {
      fork.to_bad.insert(fork.to_bad.begin(), commit_of(commit));
    }
    return fork;
  });
  add_answerer<DifferenceQuestion>(answerers, [=](const DifferenceQuestion& asked) {
    return Difference{.parents = {sha_of(parent_of(number_of(asked.after)))}};
  });
  add_answerer<RevertedQuestion>(
      answerers, [](const RevertedQuestion&) { return RevertedQuestion::Answer(); });
  for (auto& [kind, answerer] : answerers) {
    answerer = [this, kind = kind, plain = answerer](const std::string& question) {
      before_call(kind);
      return plain(question);
    };
  }
}

Run Lab::run(const Workload& workload, int commit) {
  Run run{.duration = Duration(kStartUp)};
  const auto add = [&](const std::string& name) {
    std::optional<Measurement> measurement = measure(name, commit);
    if (!measurement) return false;
    run.duration += 1s;
    run.results.measurements.push_back(*std::move(measurement));
    return true;
  };
  // As with the runner, a filtered run that lacks a benchmark is repeated unfiltered.
  if (suite_filters && !workload.tests.empty() &&
      std::ranges::all_of(workload.tests, add, &WantedTest::name)) {
    return run;
  }
  run.results.measurements.clear();
  std::ranges::for_each(benchmarks, add);
  return run;
}

void Lab::submit(const Job& job) {
  before_call("submit");
  JobResult& result = results_[job.id] = {.fingerprint = fingerprint};
  if (job.canaries) result.canaries = canaries;
  std::vector<int> commits;
  for (const Build& build : job.builds) {
    commits.push_back(number_of(build.revision.commit));
    const bool broken = unbuildable.contains(commits.back());
    result.builds.push_back({commits.size() - 1, broken ? Status::Failed : Status::Ok});
    if (!broken) result.kept_builds.push_back(key_of(build));
  }
  const bool nightly = tasks::active(store_).front().owner.kind == Owner::Kind::Nightly;
  for (int round = 0; round < job.rounds; ++round) {
    for (std::size_t build = 0; build < commits.size(); ++build) {
      if (unbuildable.contains(commits[build])) continue;
      Run& one = result.runs.emplace_back(run(job.workloads.at(0), commits[build]));
      one.build = build;
      one.round = round;
      (nightly ? nightly_time_ : other_time_) += one.duration;
    }
  }
}

std::optional<JobResult> Lab::poll(const std::string& job_id) {
  before_call("poll_job");
  return std::move(results_.extract(job_id).mapped());
}

}  // namespace perfsheriff
