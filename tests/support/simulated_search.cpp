#include "tests/support/simulated_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "bot/model/lookup.h"
#include "bot/tasks/tasks.h"
#include "core/base/codec.h"

namespace perfsheriff::bisection {
namespace {

// Three of its nightly, and six of the confirmation.
constexpr int kRunsOfAKeptBuild = 9;

std::string sha_at(Position position) { return fmt::format("{:07}{:033}", position, 0); }

class SimulatedRunner {
 public:
  SimulatedRunner(const SimulatedProject& project, const SimulatedBuilds& builds,
                  std::uint64_t seed)
      : project_(project), builds_(builds), noise_(project.machine, seed) {}

  // A nightly raises an alarm only if its build is slower, so that is what chance must have made
  // it.
  void keep(const Build& build, bool by_chance_slow) {
    Checkout& checkout = make(build, "nightly " + build.revision.commit);
    checkout.age = kRunsOfAKeptBuild;
    checkout.slow_by_chance = by_chance_slow;
  }

  JobResult carry_out(const Job& job) {
    JobResult result;
    std::vector<std::size_t> ready;
    for (std::size_t index = 0; index < job.builds.size(); ++index) {
      BuildOutcome& outcome = result.builds.emplace_back(provide(job.builds[index], job.batch));
      outcome.build = index;
      if (outcome.status == Status::Ok) ready.push_back(index);
    }
    noise_.start_job();
    for (int round = 0; round < job.rounds; ++round) {
      std::ranges::shuffle(ready, noise_.random());
      for (const std::size_t index : ready) {
        perfsheriff::Run& one =
            result.runs.emplace_back(run(checkouts_.at(key_of(job.builds[index]))));
        one.build = index;
        one.round = round;
        if (job.hashes_reads && builds_.files_read) {
          one.files_read = builds_.files_read(position_of({job.builds[index].revision.commit}));
        }
        if (!job.profile) continue;
        one.profile.entries = {{.name = "work",
                                .self_seconds = one.results.measurements.at(0).value.value_or(0),
                                .source = builds_.profiled_file}};
        one.results = {};
      }
    }
    if (!project_.machine.keeps_builds) checkouts_.clear();
    for (const auto& [key, checkout] : checkouts_) result.kept_builds.push_back(key);
    return result;
  }

 private:
  struct Checkout {
    Position position = 0;
    int number = 0;
    std::string batch;
    bool slow_by_chance = false;
    double offset = 0;
    int age = 0;
  };

  Checkout& make(const Build& build, const std::string& batch) {
    const Position position = position_of({.sha = build.revision.commit});
    const double layout =
        layouts_.try_emplace(position, noise_.normal(project_.machine.layout)).first->second;
    return checkouts_[key_of(build)] = {.position = position,
                                        .number = builds_started_++,
                                        .batch = batch,
                                        .slow_by_chance = noise_.happens(builds_.chance_rate),
                                        .offset = layout + noise_.normal(builds_.scatter)};
  }

  BuildOutcome provide(const Build& build, const std::string& batch) {
    BuildOutcome outcome;
    if (!checkouts_.contains(key_of(build))) {
      outcome = {.started = 1, .duration = project_.build_cost};
      noise_.pass(project_.build_cost);
      const Checkout made = make(build, batch);
      if (project_.broken.contains(made.position) ||
          (builds_.build_fails && builds_.build_fails(made.number, made.position))) {
        checkouts_.erase(key_of(build));
        outcome.status = Status::Failed;
        outcome.reason = "the build exited with status 1";
        return outcome;
      }
    }
    const Checkout& checkout = checkouts_.at(key_of(build));
    outcome.batch = checkout.batch;
    outcome.made_in = project_.build_cost;
    outcome.made_at = Time(Duration(checkout.number));
    return outcome;
  }

  perfsheriff::Run run(Checkout& checkout) {
    noise_.pass(project_.run_cost);
    perfsheriff::Run run{.duration = project_.run_cost, .earlier_runs = checkout.age++};
    double factor = std::exp(noise_.next_run() + checkout.offset);
    if (checkout.slow_by_chance) factor *= 1 + builds_.chance_size;
    if (checkout.number >= builds_.outside_from) factor *= 1 + builds_.outside_size;
    if (run.earlier_runs < builds_.cold_runs) factor *= 1 + builds_.cold_size;
    factor *= 1 + builds_.growth * run.earlier_runs;
    const bool in_outage = builds_.run_fails && builds_.run_fails(runs_started_++);
    if (noise_.happens(project_.machine.crash_rate) || in_outage) run.status = Status::Failed;
    for (std::size_t index = 0; index < project_.metrics.size() && run.status == Status::Ok;
         ++index) {
      const Observation truth = project_.metrics[index].truth(checkout.position);
      Measurement& one =
          run.results.measurements.emplace_back(Measurement{.name = std::to_string(index)});
      if (!truth.value) one.status = Status::Failed;
      if (truth.value)
        one.value = *truth.value * factor * std::exp(noise_.normal(project_.machine.noise));
    }
    return run;
  }

  const SimulatedProject& project_;
  const SimulatedBuilds& builds_;
  MachineNoise noise_;
  std::map<std::string, Checkout> checkouts_;  // By key.
  std::map<Position, double> layouts_;
  int builds_started_ = 0;
  int runs_started_ = 0;
};

Lookup answered(Lookup lookup, Position last, const SimulatedBuilds& builds) {
  lookup.settled = true;
  lookup.answer = encode(CommitDiff{});
  if (lookup.kind == ChangedPathsQuestion::kKind) {
    ChangedPaths changed;
    for (Position position = 1; builds.changed_file && position <= last; ++position) {
      changed.by_commit.push_back({builds.changed_file(position)});
    }
    lookup.answer = encode(changed);
  }
  if (lookup.kind != MergeBaseQuestion::kKind) return lookup;
  MergeBasePaths fork{.to_good = {{.sha = sha_at(0)}}};
  for (Position position = 0; position <= last; ++position)
    fork.to_bad.push_back({sha_at(position)});
  lookup.answer = encode(fork);
  return lookup;
}

}  // namespace

Position position_of(const Commit& commit) { return std::stoul(commit.sha.substr(0, 7)); }

SearchRecord play_task(const SimulatedProject& project, const SimulatedBuilds& builds,
                       std::uint64_t seed) {
  const Config config{.threshold = project.threshold};
  const BisectRequest request{.good = {.commit = sha_at(0)},
                              .bad = {.commit = sha_at(project.last)},
                              .first = builds.first,
                              .history = builds.history};
  const Recipe recipe{.command = "make"};
  const Task task{.owner = {builds.history ? Owner::Kind::Case : Owner::Kind::Terminal},
                  .testbed = "local",
                  .budget = project.budget.value_or(12h),
                  .cells = {{.recipe = recipe,
                             .workload = {.suite = "suite",
                                          .profile = builds.profiled_file.empty() ? "" : "perf"}}},
                  .request = request};
  SimulatedRunner runner(project, builds, seed);
  if (builds.history) {
    const Truth& truth = project.metrics[0].truth;
    runner.keep({recipe, request.good}, false);
    runner.keep({recipe, request.bad}, truth(0).value == truth(project.last).value);
  }

  SearchRecord record;
  std::vector<tasks::FinishedJob> jobs;
  std::vector<Lookup> lookups;
  tasks::Memo memo;
  while (true) {
    tasks::TaskContext context(task, config, jobs, lookups, &memo);
    try {
      record.result = tasks::advance_task(context, request);
      record.spent = record.result.effort.time;
      return record;
    } catch (const tasks::Waiting&) {  // NOLINT(bugprone-empty-catch): its needs are met below.
    }
    const tasks::TaskContext::Needs& needs = context.needs();
    if (needs.found.size() > record.runs_at_announcing.size()) {
      record.runs_at_announcing.resize(needs.found.size(), context.effort().runs);
    }
    for (const Lookup& lookup : needs.lookups) {
      lookups.push_back(answered(lookup, project.last, builds));
    }
    if (!needs.job) continue;
    record.progress.push_back(needs.progress);
    if (needs.job_delay.wait > 0s) record.waits.push_back(needs.job_delay.wait);
    jobs.push_back({needs.job_label, *needs.job, runner.carry_out(*needs.job)});
  }
}

}  // namespace perfsheriff::bisection
