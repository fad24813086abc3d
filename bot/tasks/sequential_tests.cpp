#include "bot/tasks/sequential_tests.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "bot/analysis/aggregates.h"
#include "bot/analysis/impact.h"
#include "bot/analysis/statistics.h"
#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "bot/tasks/derive.h"
#include "bot/tasks/suite_cells.h"

namespace perfsheriff::tasks {
namespace {

using Role = SequentialTest::Role;

// An optional series that is not proven by then is dropped.
constexpr int kMostOptionalRounds = analysis::kInterimAnalyses[3];

// One run's measurements, by name and metric.
class RunIndex {
 public:
  RunIndex(const Run& run, const Measurement* for_the_missing) : for_the_missing_(for_the_missing) {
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

// Whether nearly every round so far shows a change of at least half the threshold, and their mean
// most of it.
bool looks_changed(const SequentialTest& test) {
  constexpr double kNearlyAll = 0.8;
  const double threshold = test.target.threshold;
  const double change = test.row.change.value_or(0);
  const auto agrees = [&](const analysis::MeasurementPair& round) {
    const double move = analysis::relative_move(*round.before->value, *round.after->value);
    return move * change > 0 && analysis::passes(move, threshold / 2);
  };
  return analysis::passes(change, analysis::kLeastGeomeanShare * threshold) &&
         static_cast<double>(std::ranges::count_if(test.rounds, agrees)) >=
             kNearlyAll * static_cast<double>(test.rounds.size());
}

// A series' value on the job's old build, or else `otherwise`. The least change of one of the
// runner's own series is a share of this, whichever build happened to run first.
std::optional<double> old_level(const FinishedJob& finished, std::size_t workload,
                                const SeriesKey& key, std::optional<double> otherwise) {
  for (const Run& run : finished.result.runs) {
    if (run.build != 0 || run.workload != workload) continue;
    for (const Measurement& one : run.results.measurements) {
      if (one.name == key.name && one.metric == key.metric && one.value) return one.value;
    }
  }
  return otherwise;
}

}  // namespace

SequentialTests::SequentialTests(const TaskContext& context, const CompareRequest& request)
    : context_(context), request_(request) {
  for (const SeriesThreshold& target : request.filter.targets) add_target(target, Role::Required);
  if (request.filter.targets.empty() || !request.nightly_levels.empty()) {
    for (const FinishedJob& finished : context.jobs()) discover_targets(finished);
    if (request.explains) discover_ignored_controls();
  }
  for (const FinishedJob& finished : context.jobs()) {
    if (take_build_failures(finished)) continue;
    for (std::size_t workload = 0; workload < finished.job.workloads.size(); ++workload) {
      take_run_failures(finished, workload);
      take_rounds(finished, workload);
    }
  }
  decide_who_wants_rounds();
}

void SequentialTests::add_target(SeriesThreshold target, Role role) {
  if (!places_.try_emplace(target.series.key, tests_.size()).second) return;
  Comparison row = analysis::compare_rounds(target, {}, 1);
  tests_.push_back({.target = std::move(target), .role = role, .row = std::move(row)});
  if (role == Role::Required) ++required_count_;
}

Role SequentialTests::role_for(const Workload& workload, const SeriesKey& key) const {
  if (!request_.filter.targets.empty()) return Role::Incidental;
  const bool required = !is_derived(key) || is_requested(request_.filter, workload, key);
  return required ? Role::Required : Role::Optional;
}

void SequentialTests::discover_targets(const FinishedJob& finished) {
  const std::string& testbed = context_.task().testbed;
  // Measurements with a value come first, because a failure's unit and direction are only defaults.
  for (const bool with_value : {true, false}) {
    for (const Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads[run.workload];
      for (const Measurement& one : run.results.measurements) {
        const SeriesKey key{testbed,  workload.suite, workload.cell,
                            one.name, one.metric,     {one.identity}};
        if (one.value.has_value() != with_value || places_.contains(key)) continue;
        const Config& config = context_.config();
        const std::optional<double> level =
            usage_of(key) ? old_level(finished, run.workload, key, one.value) : one.value;
        std::optional<double> threshold = threshold_in(request_.filter, config, key, level);
        if (!threshold && request_.explains && usage_of(key) == Usage::Instructions) {
          threshold = policy_for(config, key).threshold;
        }
        if (!threshold) continue;
        add_target({series_of(config, testbed, workload, one), *threshold},
                   role_for(workload, key));
      }
    }
  }
}

void SequentialTests::discover_ignored_controls() {
  const Config& config = context_.config();
  std::set<SeriesKey> wanted;
  for (const SequentialTest& test : tests_) {
    const SeriesKey& key = test.target.series.key;
    const std::optional<std::string> control = policy_for(config, key).control;
    if (!control) continue;
    for (SeriesKey& one : control_candidates(*control, key)) wanted.insert(std::move(one));
  }
  if (wanted.empty()) return;
  const std::string& testbed = context_.task().testbed;
  for (const FinishedJob& finished : context_.jobs()) {
    for (const Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads[run.workload];
      for (const Measurement& one : run.results.measurements) {
        const SeriesKey key{testbed, workload.suite, workload.cell, one.name, one.metric};
        if (!one.value || wanted.erase(key) == 0) continue;
        add_target({series_of(config, testbed, workload, one), policy_for(config, key).threshold},
                   Role::Required);
      }
    }
  }
}

bool SequentialTests::take_build_failures(const FinishedJob& finished) {
  const std::vector<BuildOutcome>& builds = finished.result.builds;
  const auto broken = std::ranges::find_if(
      builds, [](const BuildOutcome& build) { return build.status != Status::Ok; });
  if (broken == builds.end()) return false;
  const std::string what =
      fmt::format("{} does not build", label_of(finished.job.builds[broken->build].revision));
  for (const Workload& workload : finished.job.workloads) {
    failures_.push_back(
        {workload.suite, workload.cell, true, broken->status, what + ": " + broken->reason});
    for (SequentialTest& test : tests_) {
      if (test.settled || !is_same_cell(test.target.series.key, workload)) continue;
      test.row.reason = what;
      test.settled = true;
    }
  }
  return true;
}

void SequentialTests::take_run_failures(const FinishedJob& finished, std::size_t workload) {
  const Workload& cell = finished.job.workloads[workload];
  const auto is_known = [&](const CellFailure& failure) { return is_same_cell(failure, cell); };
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
        {cell.suite, cell.cell, false, last->status,
         fmt::format("at {}: {}", label_of(finished.job.builds[build].revision), last->reason)});
  }
}

const Measurement* SequentialTests::stand_in_for(const Run& run) {
  if (run.status == Status::Ok) return nullptr;
  return &stand_ins_.emplace_back(Measurement{.status = run.status, .reason = run.reason});
}

void SequentialTests::take_rounds(const FinishedJob& finished, std::size_t workload) {
  std::map<int, std::array<std::optional<RunIndex>, 2>> rounds;
  for (const Run& run : finished.result.runs) {
    if (run.workload == workload) rounds[run.round].at(run.build).emplace(run, stand_in_for(run));
  }
  std::erase_if(rounds, [](const auto& round) { return !round.second[0] || !round.second[1]; });

  // On an ephemeral testbed the estimate also corrects the history, so it must be a good one.
  const bool early =
      !request_.nightly_levels.empty() && !is_ephemeral(context_.config(), context_.task().testbed);
  const analysis::UnchangedRule rule =
      early ? analysis::UnchangedRule::StopEarly : analysis::UnchangedRule::WithinThreshold;
  const Workload& cell = finished.job.workloads[workload];
  for (SequentialTest& test : tests_) {
    const SeriesKey& key = test.target.series.key;
    if (test.settled || !is_same_cell(key, cell)) continue;
    // If the builds have different benchmarks, a usage needs a run of just those that they share.
    const bool needs_filter =
        usage_of(key) && !request_.filter.targets.empty() && !shared_benchmarks(cell).empty();
    const bool wanted =
        needs_filter
            ? cell.tests == shared_benchmarks(cell)
            : cell.tests.empty() || std::ranges::count(cell.tests, key.name, &WantedTest::name) > 0;
    const bool derived = is_derived(key);
    const std::size_t known = test.rounds.size();
    for (const auto& [number, reports] : rounds) {
      // A suite that cannot filter reports more than it was asked for, and that is evidence too. A
      // derived series neither fails nor vanishes, so only its values count.
      const bool both_mention = reports[0]->mentions(key) && reports[1]->mentions(key);
      if ((!wanted || derived) && !both_mention) continue;
      const analysis::MeasurementPair pair{reports[0]->on(key), reports[1]->on(key)};
      if (!derived || (pair.before->value && pair.after->value)) test.rounds.push_back(pair);
    }
    if (test.rounds.size() > known) {
      // Each optional series gets as small a share of the error rate as a required one.
      test.row = analysis::compare_rounds(test.target, test.rounds,
                                          std::max<std::size_t>(required_count_, 1), rule);
    }
    // A series that a job did not deliver is settled too, or it would be requested for ever.
    const bool undelivered = wanted && test.rounds.size() == known;
    if (undelivered && derived && !rounds.empty() && test.rounds.empty()) {
      test.row.verdict = Verdict::Incomparable;
      test.row.reason = "the two builds did not complete the same benchmarks";
    }
    test.settled = test.row.verdict != Verdict::Inconclusive ||
                   test.row.rounds >= analysis::kInterimAnalyses.back() || undelivered;
  }
}

void SequentialTests::decide_who_wants_rounds() {
  std::vector<Comparison> suspects;  // Only those that look changed keep their `change`.
  for (const SequentialTest& test : tests_) {
    Comparison& row = suspects.emplace_back(test.row);
    if (!analysis::passes(row.change.value_or(0), test.target.threshold)) row.change.reset();
  }
  for (SequentialTest& test : tests_) {
    if (test.settled || test.role == Role::Incidental) continue;
    test.wants_rounds = test.role == Role::Required ||
                        (test.row.rounds < kMostOptionalRounds && looks_changed(test));
    const SeriesKey& key = test.target.series.key;
    if (test.wants_rounds && request_.filter.targets.empty() && is_derived(key) && !usage_of(key)) {
      const bool is_past = analysis::passes(test.row.change.value_or(0),
                                            analysis::kLeastGeomeanShare * test.target.threshold);
      test.wants_rounds =
          !is_past || !analysis::seems_explained(test.row, test.target.threshold, suspects);
    }
  }
}

std::vector<const SequentialTest*> SequentialTests::shown() const {
  std::vector<Comparison> rows;
  rows.reserve(tests_.size());
  for (const SequentialTest& test : tests_) rows.push_back(test.row);
  std::vector<const SequentialTest*> shown;
  for (const SequentialTest& test : tests_) {
    const SeriesKey& key = test.target.series.key;
    if (request_.filter.targets.empty() && is_derived(key)) {
      // An explanation gives the instructions beside the time, whether or not they changed.
      const bool informs = usage_of(key) == Usage::Instructions && test.row.change;
      if (test.role == Role::Optional && !analysis::has_moved(test.row) && !informs) continue;
      if (!usage_of(key) && test.row.verdict != Verdict::Unchanged &&
          analysis::is_explained(test.row, test.target.threshold, rows)) {
        continue;
      }
    }
    shown.push_back(&test);
  }
  return shown;
}

std::vector<WantedTest> SequentialTests::shared_benchmarks(const Workload& cell) const {
  for (const FinishedJob& finished : context_.jobs()) {
    std::array<const Results*, 2> results{};
    std::array<std::set<std::string>, 2> benchmarks;
    for (const Run& run : finished.result.runs) {
      const Workload& workload = finished.job.workloads[run.workload];
      if (!workload.tests.empty() || !is_same_cell(workload, cell)) continue;
      std::set<std::string> own = benchmarks_in(run.results);
      if (own.size() <= benchmarks.at(run.build).size()) continue;
      benchmarks.at(run.build) = std::move(own);
      results.at(run.build) = &run.results;
    }
    if (results[0] == nullptr || results[1] == nullptr) continue;
    std::vector<WantedTest> shared;
    if (benchmarks[0] == benchmarks[1]) return shared;
    for (const Measurement& one : results[1]->measurements) {
      if (benchmarks[1].contains(one.name) && benchmarks[0].erase(one.name) > 0) {
        shared.push_back({one.name, one.selector});
      }
    }
    return shared;
  }
  return {};
}

}  // namespace perfsheriff::tasks
