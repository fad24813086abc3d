#include "bot/tasks/trials.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "bot/config/control.h"
#include "bot/config/rules.h"
#include "bot/tasks/benches.h"

namespace perfsheriff {
namespace {

// One run's measurements, by name and metric.
class Report {
 public:
  Report(const Run& run, const Measurement* for_the_missing) : for_the_missing_(for_the_missing) {
    for (const Measurement& one : run.results.measurements) found_[{one.name, one.metric}] = &one;
  }

  bool mentions(const SeriesKey& key) const { return found_.contains({key.name, key.metric}); }
  const Measurement* on(const SeriesKey& key) const {
    const auto place = found_.find({key.name, key.metric});
    if (place != found_.end()) return place->second;
    // A benchmark that fails is reported once, and not under each of its metrics.
    const auto other = found_.lower_bound({key.name, {}});
    const bool failed = other != found_.end() && other->first.first == key.name &&
                        other->second->status != Status::Ok;
    return failed ? other->second : for_the_missing_;
  }

 private:
  std::map<std::pair<std::string_view, std::string_view>, const Measurement*> found_;
  const Measurement* for_the_missing_;
};

}  // namespace

Trials::Trials(const Desk& desk, const CompareRequest& request) : desk_(desk), request_(request) {
  for (const Target& target : request.focus.targets) add_target(target);
  if (request.focus.targets.empty()) {
    for (const FinishedJob& finished : desk.jobs()) discover_targets(finished);
    if (request.explains) discover_ignored_controls();
  }
  for (const FinishedJob& finished : desk.jobs()) {
    if (take_build_failures(finished)) continue;
    for (std::size_t workload = 0; workload < finished.job.workloads.size(); ++workload) {
      take_run_failures(finished, workload);
      take_rounds(finished, workload);
    }
  }
}

void Trials::add_target(Target target) {
  if (!places_.try_emplace(target.series.key, trials_.size()).second) return;
  Comparison row = compare_rounds(target, {}, 1);
  trials_.push_back({.target = std::move(target), .row = std::move(row)});
}

void Trials::discover_targets(const FinishedJob& finished) {
  const std::string& testbed = desk_.task().testbed;
  // Values first: a failure's unit and direction are only defaults.
  for (const bool with_value : {true, false}) {
    for (const Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads[run.workload];
      for (const Measurement& one : run.results.measurements) {
        const SeriesKey key{testbed,  workload.suite, workload.cell,
                            one.name, one.metric,     {one.identity}};
        if (one.value.has_value() != with_value || places_.contains(key)) continue;
        if (const auto threshold = threshold_in(request_.focus, desk_.config(), key)) {
          add_target({series_of(desk_.config(), testbed, workload, one), *threshold});
        }
      }
    }
  }
}

void Trials::discover_ignored_controls() {
  const Config& config = desk_.config();
  std::set<SeriesKey> wanted;
  for (const Trial& trial : trials_) {
    const SeriesKey& key = trial.target.series.key;
    const std::optional<std::string> control = policy_for(config, key).control;
    if (!control) continue;
    for (SeriesKey& one : control_candidates(*control, key)) wanted.insert(std::move(one));
  }
  if (wanted.empty()) return;
  const std::string& testbed = desk_.task().testbed;
  for (const FinishedJob& finished : desk_.jobs()) {
    for (const Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads[run.workload];
      for (const Measurement& one : run.results.measurements) {
        const SeriesKey key{testbed, workload.suite, workload.cell, one.name, one.metric};
        if (!one.value || wanted.erase(key) == 0) continue;
        add_target({series_of(config, testbed, workload, one), policy_for(config, key).threshold});
      }
    }
  }
}

bool Trials::take_build_failures(const FinishedJob& finished) {
  const std::vector<BuildOutcome>& builds = finished.result.builds;
  const auto broken = std::ranges::find_if(
      builds, [](const BuildOutcome& build) { return build.status != Status::Ok; });
  if (broken == builds.end()) return false;
  const std::string what =
      fmt::format("{} does not build", label_of(finished.job.builds[broken->build].revision));
  for (const Workload& workload : finished.job.workloads) {
    failures_.push_back(
        {workload.suite, workload.cell, true, broken->status, what + ": " + broken->reason});
    for (Trial& trial : trials_) {
      if (trial.settled || !belongs_to(trial.target.series.key, workload)) continue;
      trial.row.reason = what;
      trial.settled = true;
    }
  }
  return true;
}

void Trials::take_run_failures(const FinishedJob& finished, std::size_t workload) {
  const Workload& bench = finished.job.workloads[workload];
  const auto is_known = [&](const BenchFailure& failure) {
    return failure.suite == bench.suite && failure.cell == bench.cell;
  };
  if (std::ranges::any_of(failures_, is_known)) return;
  for (std::size_t build = 0; build < finished.job.builds.size(); ++build) {
    const Run* last = nullptr;
    bool gave_results = false;
    for (const Run& run : finished.result.runs) {
      if (run.workload != workload || run.build != build) continue;
      last = &run;
      gave_results |= run.status == Status::Ok || !run.results.measurements.empty();
    }
    if (last == nullptr || gave_results) continue;
    failures_.push_back(
        {bench.suite, bench.cell, false, last->status,
         fmt::format("at {}: {}", label_of(finished.job.builds[build].revision), last->reason)});
  }
}

const Measurement* Trials::stand_in_for(const Run& run) {
  if (run.status == Status::Ok) return nullptr;
  return &stand_ins_.emplace_back(Measurement{.status = run.status, .reason = run.reason});
}

void Trials::take_rounds(const FinishedJob& finished, std::size_t workload) {
  std::map<int, std::array<std::optional<Report>, 2>> rounds;
  for (const Run& run : finished.result.runs) {
    if (run.workload == workload) rounds[run.round].at(run.build).emplace(run, stand_in_for(run));
  }
  std::erase_if(rounds, [](const auto& round) { return !round.second[0] || !round.second[1]; });

  const Workload& bench = finished.job.workloads[workload];
  for (Trial& trial : trials_) {
    const SeriesKey& key = trial.target.series.key;
    if (trial.settled || !belongs_to(key, bench)) continue;
    const bool wanted =
        bench.tests.empty() || std::ranges::count(bench.tests, key.name, &WantedTest::name) > 0;
    const std::size_t known = trial.rounds.size();
    for (const auto& [number, reports] : rounds) {
      // A suite that cannot filter reports more than it was asked for, and that is evidence too.
      if (!wanted && !(reports[0]->mentions(key) && reports[1]->mentions(key))) continue;
      trial.rounds.push_back({reports[0]->on(key), reports[1]->on(key)});
    }
    if (trial.rounds.size() > known) {
      trial.row = compare_rounds(trial.target, trial.rounds, trials_.size());
    }
    // Asking again for what a job did not deliver would never end.
    trial.settled = trial.row.verdict != Verdict::Inconclusive ||
                    trial.row.rounds >= kLooks.back() || (wanted && rounds.empty());
  }
}

}  // namespace perfsheriff
