#include "tests/support/lab.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/daemon/workers.h"
#include "bot/model/lookup.h"
#include "bot/store/cases.h"
#include "bot/store/tasks.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr daemon::LoopScope kDaemon{.keep_polling = true};

Commit commit_of(int number) {
  return {.sha = Lab::sha_of(number), .subject = fmt::format("Commit {}", number)};
}

}  // namespace

Lab::Lab(const std::filesystem::path& directory)
    : config{.directory = directory,
             .state_dir = directory / "state",
             .project = {.repo = "project", .name = "project"},
             .suites = {{.name = "suite", .workloads = {{.suite = "suite"}}}}},
      store_(config.state_dir) {
  log::set_default_level(log::Level::Error);
  start();
}

void Lab::start() {
  workers_.clear();
  tracker_ = tracker::make_tracker(config, clock_);
  const auto uptime = [this] { return clock_.now() - boot_; };
  daemon::Services services{clock_, *this, tracker_.get(), {}, uptime};
  for (const TestbedConfig& testbed : config.testbeds) {
    services.executors[testbed.name] =
        &testbeds_.try_emplace(testbed.name, *this, testbed.name).first->second;
  }
  workers_ = daemon::make_workers(config, services, kDaemon);
}

void Lab::restart() {
  start();
  daemon::prepare_store({store_, config, clock_.now()}, kDaemon);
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
    for (const daemon::Worker& worker : workers_) {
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

std::vector<Case> Lab::cases() { return store::cases::all(store_); }

Poll Lab::answer(const PollQuestion& question) const {
  const auto place = [&](int commit) { return std::ranges::find(branch_, commit); };
  const auto placed = [&](int commit) {
    return PlacedRevision{{.commit = sha_of(commit)}, place(commit) - branch_.begin() + 1};
  };
  Poll poll{.tip = placed(tip())};
  for (const std::string& wanted : question.wanted) {
    if (place(number_of(wanted)) != branch_.end()) poll.wanted.push_back(placed(number_of(wanted)));
  }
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
  add_answerer<PollQuestion>(answerers,
                             [this](const PollQuestion& asked) { return answer(asked); });
  add_answerer<MergeBaseQuestion>(answerers, [this](const MergeBaseQuestion& asked) {
    const int good = number_of(asked.good);
    MergeBasePaths fork{.to_good = {commit_of(good)}};
    for (int commit = number_of(asked.bad); commit >= good; commit = parent_of(commit)) {
      fork.to_bad.insert(fork.to_bad.begin(), commit_of(commit));
    }
    return fork;
  });
  add_answerer<CommitDiffQuestion>(answerers, [this](const CommitDiffQuestion& asked) {
    return CommitDiff{.parents = {sha_of(parent_of(number_of(asked.after)))}};
  });
  add_answerer<RevertedQuestion>(answerers, [this](const RevertedQuestion& asked) {
    const ChangeFacts& facts = changes[number_of(asked.commit)];
    return RevertedQuestion::Answer{facts.reverted, facts.parent};
  });
  add_answerer<ChangeQuestion>(answerers, [this](const ChangeQuestion& asked) {
    ChangeFacts facts = changes[number_of(asked.commit)];
    for (int commit = number_of(asked.landed); commit > 0; commit = parent_of(commit))
      ++facts.position;
    return facts;
  });
  for (auto& [kind, answerer] : answerers) {
    answerer = [this, kind = kind, plain = answerer](const std::string& question) {
      before_call(kind);
      return plain(question);
    };
  }
}

Run Lab::run(const std::string& testbed, const Workload& workload, const Revision& revision) {
  Run run{.duration = Duration(kStartUp)};
  const auto add = [&](const std::string& name) {
    std::optional<Measurement> measurement =
        measure_in_full
            ? measure_in_full({testbed, workload.suite, workload.cell, name, "time"}, revision)
            : measure(name, number_of(revision.commit));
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

void Lab::submit(const std::string& testbed, const Job& job) {
  before_call("submit");
  auto& [ready, result] =
      results_[job.id] = {clock_.now() + job_time, {.fingerprint = fingerprint}};
  if (job.canaries) result.canaries = canaries;
  for (const Build& build : job.builds) {
    const int commit = number_of(build.revision.commit);
    const std::string& revert = build.revision.revert;
    const bool broken =
        unbuildable.contains(commit) || (!revert.empty() && !can_revert(commit, number_of(revert)));
    result.builds.push_back({result.builds.size(), broken ? Status::Failed : Status::Ok});
    if (build_time) result.builds.back().made_in = build_time(commit);
    if (!broken) result.kept_builds.push_back(key_of(build));
  }
  const bool nightly = store::tasks::active(store_).front().owner.kind == Owner::Kind::Nightly;
  for (int round = 0; round < job.rounds; ++round) {
    for (std::size_t build = 0; build < job.builds.size(); ++build) {
      if (result.builds[build].status != Status::Ok) continue;
      for (std::size_t workload = 0; workload < job.workloads.size(); ++workload) {
        Run& one = result.runs.emplace_back(
            run(testbed, job.workloads[workload], job.builds[build].revision));
        one.build = build;
        one.workload = workload;
        one.round = round;
        if (instructions && job.counts_instructions) {
          one.instructions = instructions(number_of(job.builds[build].revision.commit));
        }
        if (peak_memory) {
          one.peak_memory = peak_memory(number_of(job.builds[build].revision.commit), one.results);
        }
        (nightly ? nightly_time_ : other_time_) += one.duration;
      }
    }
  }
}

std::optional<JobResult> Lab::Testbed::poll(const std::string& job_id) {
  lab.before_call("poll_job");
  if (lab.job_time > 0s && lab.clock_.now() < lab.results_.at(job_id).first) return std::nullopt;
  return std::move(lab.results_.extract(job_id).mapped().second);
}

}  // namespace perfsheriff
