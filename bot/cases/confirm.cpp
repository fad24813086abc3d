#include "bot/cases/confirm.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/detector.h"
#include "bot/analysis/statistics.h"
#include "bot/cases/bisect.h"
#include "bot/cases/creep.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/screening.h"
#include "bot/model/derived_series.h"
#include "bot/store/cases.h"
#include "bot/store/history.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/build_checks.h"
#include "bot/tasks/derive.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::cases {
namespace {

constexpr std::size_t kRecentCases = 20;
// The share of a confirmed change that later runs are sure to measure again.
constexpr double kShareToFindAgain = 0.5;

// Whether the old build has itself moved past the threshold, and is now nearer to the new level
// than to its earlier one.
bool old_build_has_moved(const Signal& signal, const Comparison& rerun) {
  if (!signal.before || !signal.after || !rerun.before) return false;
  return analysis::passes(analysis::relative_move(*signal.before, *rerun.before),
                          signal.threshold) &&
         (*rerun.before - *signal.before) / (*signal.after - *signal.before) > 0.5;
}

void set_confirmed(Signal& signal, SignalKind kind, bool worse) {
  signal.kind = kind;
  signal.worse = worse;
}

// Updates a signal from its interleaved rerun. The rerun decides what changed and in which
// direction: if the machine got faster on the night of a regression, the history shows an
// improvement.
void apply_rerun(Signal& signal, const Comparison& rerun, bool ephemeral) {
  signal.rerun = rerun;
  const bool old_build_works = rerun.status_before == Status::Ok;
  switch (rerun.verdict) {
    case Verdict::Regressed:
    case Verdict::Improved:
      // A geometric mean can be confirmed at its threshold, and the search must not lose it there.
      if (series_kind(signal.series.key) == SeriesKind::Geomean && rerun.change) {
        signal.threshold = std::min(signal.threshold, kShareToFindAgain * std::abs(*rerun.change));
      }
      return set_confirmed(signal,
                           signal.kind == SignalKind::Creep ? signal.kind : SignalKind::Step,
                           rerun.verdict == Verdict::Regressed);
    case Verdict::Failed:
    case Verdict::Removed:
      if (!old_build_works) break;
      return set_confirmed(signal, analysis::signal_kind_for(rerun.status_after), true);
    case Verdict::Unchanged:
      signal.cause = !ephemeral && old_build_has_moved(signal, rerun) ? SignalCause::Environment
                                                                      : SignalCause::Noise;
      return;
    case Verdict::Inconclusive:
    case Verdict::Added:
    case Verdict::Incomparable:
      break;
  }
  // If the old build now fails too, the environment has broken the benchmark.
  const bool both_lost = !old_build_works && rerun.status_after != Status::Ok && !signal.after &&
                         rerun.verdict != Verdict::Inconclusive;
  signal.cause = both_lost ? SignalCause::Environment : SignalCause::Inconclusive;
}

void apply_reruns(Case& c, const CompareAnswer& answer, bool ephemeral) {
  std::map<SeriesKey, const Comparison*> rows;
  for (const Comparison& row : answer.rows) rows[row.series.key] = &row;
  for (Signal& signal : c.signals) apply_rerun(signal, *rows.at(signal.series.key), ephemeral);
}

// On an ephemeral testbed, each link of the chain (bot/nightly/recording.h) adds an error. This
// rescales the points between the case's two nightlies to the ratio that the rerun measured, so
// that those errors do not raise the signal again. Returns the later point's new value.
std::optional<double> correct_chain(store::Store& store, const Case& c, const Signal& signal) {
  const std::optional<store::StoredSeries> stored = store::series::find(store, signal.series.key);
  if (!stored || !signal.before || !signal.rerun || !signal.rerun->change) return std::nullopt;
  std::vector<Point> points = store::series::points(store, stored->id, {.from = c.base.position});
  std::erase_if(points, [](const Point& point) { return !point.value; });
  const auto affected = std::ranges::find(points, c.affected.id, &Point::nightly);
  if (affected == points.end() || points.front().nightly != c.base.id) return std::nullopt;
  const double measured = *points.front().value * (1 + *signal.rerun->change);
  if (measured <= 0 || *affected->value <= 0) return std::nullopt;

  // It is unknown which link was wrong, so each takes an equal share of the correction. Later
  // points are linked to the last one, and get all of it.
  const double error = measured / *affected->value;
  constexpr double kRounding = 1e-9;
  if (std::abs(error - 1) < kRounding) return affected->value;
  const auto links = static_cast<double>(affected - points.begin());
  for (std::size_t index = 1; index < points.size(); ++index) {
    const Point& point = points[index];
    const double share = std::min(static_cast<double>(index) / links, 1.0);
    const Reading corrected{.series = stored->series,
                            .value = *point.value * std::pow(error, share),
                            .spread = point.spread};
    store::series::record(store, {.id = point.nightly, .position = point.position},
                          {&corrected, 1});
  }
  return measured;
}

// Corrects the chain. Returns true if that removes the signal, so the detector need not remember
// it.
bool corrects_chain_error(store::Store& store, const Case& c, const Signal& signal) {
  const std::optional<double> level = correct_chain(store, c, signal);
  return signal.cause == SignalCause::Noise && level && signal.before &&
         !analysis::passes(analysis::relative_move(*signal.before, *level), signal.threshold);
}

// The harm factor by which the machine has changed the old build. Unset if it has not changed.
std::optional<double> machine_factor(const Signal& signal) {
  if (signal.kind != SignalKind::Step || !signal.before || !signal.rerun->before) return {};
  const bool settled =
      signal.cause == SignalCause::Environment || signal.cause == SignalCause::Pending;
  if (!settled || !analysis::passes(analysis::relative_move(*signal.before, *signal.rerun->before),
                                    signal.threshold)) {
    return {};
  }
  return harm_factor(signal.series.better, *signal.before, *signal.rerun->before);
}

std::size_t count_machine_moves(std::span<const Signal> signals) {
  return static_cast<std::size_t>(std::ranges::count_if(
      signals, [](const Signal& signal) { return machine_factor(signal).has_value(); }));
}

std::size_t count_reported_series(store::Store& store, const std::string& testbed) {
  const auto is_reported = [](const store::StoredSeries& one) {
    return !is_derived(one.series.key);
  };
  return static_cast<std::size_t>(
      std::ranges::count_if(store::series::on_testbed(store, testbed), is_reported));
}

// Whether the previous night had no machine step in this series. If most series then move at once,
// that is a single event, and is not counted as their noise.
bool is_lone_machine_step(store::Store& store, const Case& c, Id series) {
  return std::ranges::none_of(
      store::ledger::of_series(store, series), [&](const LedgerEntry& entry) {
        return entry.kind == StepKind::Machine && entry.position == c.base.position;
      });
}

void update_detector_states(const tasks::EventContext& context, const Case& c,
                            std::span<const Signal> signals, bool ephemeral) {
  // Positions in a history that was force-pushed away mean nothing in the new one.
  if (!store::nightlies::get(context.store, c.affected.id).on_branch) return;
  const std::size_t moved = ephemeral ? 0 : count_machine_moves(signals);
  const bool broad = moved > 1 && 2 * moved > count_reported_series(context.store, c.testbed);
  for (const Signal& signal : signals) {
    if (ephemeral && corrects_chain_error(context.store, c, signal)) continue;
    std::optional<store::StoredSeries> stored =
        store::series::find(context.store, signal.series.key);
    if (!stored) continue;
    analysis::record_signal_outcome(stored->detector_state, signal, c.affected.position);
    if (const std::optional<double> factor = ephemeral ? std::nullopt : machine_factor(signal)) {
      if (broad && signal.cause == SignalCause::Environment &&
          is_lone_machine_step(context.store, c, stored->id)) {
        analysis::accept_change(stored->detector_state, c.affected.position);
      }
      store::ledger::add(context.store, {.series = stored->id,
                                         .kind = StepKind::Machine,
                                         .nightly = c.affected.id,
                                         .position = c.affected.position,
                                         .factor = *factor});
    }
    store::series::set_detector_state(context.store, stored->id, stored->detector_state);
  }
}

// Notes in each cell's series whether the reruns showed that its suite cannot filter.
void learn_which_suites_filter(store::Store& store, const Case& c,
                               std::span<const Comparison> rows) {
  std::map<CellKey, std::set<std::string_view>> unrequested;
  for (const Signal& signal : c.signals) unrequested[signal.series.key.cell_key()];
  for (const Comparison& row : rows) {
    const auto cell = unrequested.find(row.series.key.cell_key());
    if (cell != unrequested.end()) cell->second.insert(row.series.key.name);
  }
  for (const Signal& signal : c.signals) {
    const auto cell = unrequested.find(signal.series.key.cell_key());
    if (cell == unrequested.end()) continue;
    cell->second.erase(signal.series.key.name);
    // These make even a suite that can filter run in full.
    if (needs_whole_suite(signal.series.key) || !signal.rerun->before || !signal.rerun->after) {
      unrequested.erase(cell);
    }
  }
  for (const auto& [cell, names] : unrequested) {
    for (store::StoredSeries& stored : store::series::in_cell(store, cell)) {
      DetectorState& state = stored.detector_state;
      if (state.runs_whole_suite == tasks::ignores_filter(names.size())) continue;
      state.runs_whole_suite = !state.runs_whole_suite;
      store::series::set_detector_state(store, stored.id, state);
    }
  }
}

bool has_only_vanished(const Case& c) {
  return std::ranges::all_of(c.signals, [](const Signal& signal) {
    return signal.cause != SignalCause::Pending || signal.kind == SignalKind::Vanished;
  });
}

void leave_unexplained(Case& c) {
  for (Signal& signal : c.signals) {
    if (signal.cause == SignalCause::Pending) signal.cause = SignalCause::Unexplained;
  }
}

// Dismisses the case, for the reason that most of its signals have.
void dismiss_unconfirmed(const tasks::EventContext& context, Case& c, const std::string& machine) {
  if (c.signals.empty()) {
    return dismiss(context, c, Dismissal::Environment,
                   "the machine has changed, and hides no change in the code: " + machine);
  }
  const SignalCause cause = std::ranges::max(
      {SignalCause::Inconclusive, SignalCause::Environment, SignalCause::Noise}, {},
      [&](SignalCause one) { return std::ranges::count(c.signals, one, &Signal::cause); });
  const Comparison& example = *std::ranges::find(c.signals, cause, &Signal::cause)->rerun;
  const std::string evidence = fmt::format("{}: {}", example.series.key.name, example.reason);
  if (cause == SignalCause::Inconclusive) {
    dismiss(context, c, Dismissal::Inconclusive,
            fmt::format("the runs gave no clear answer ({})", evidence));
  } else if (cause == SignalCause::Environment) {
    dismiss(context, c, Dismissal::Environment,
            fmt::format("the two builds agree ({}), and both have moved, so the environment has "
                        "changed, and a new baseline starts here: {}",
                        evidence, machine));
  } else {
    dismiss(
        context, c, Dismissal::Noise,
        fmt::format("the change is not there when both builds run side by side ({})", evidence));
  }
}

// Both builds ran the same code in the rerun, because they share an install location. Each nightly
// did measure its own commit, so the case is filed with the history's figures.
void report_same_code(const tasks::EventContext& context, Case& c) {
  for (Signal& signal : c.signals) {
    if (signal.cause != SignalCause::Environment) continue;
    signal.cause = SignalCause::Unexplained;
    signal.rerun.reset();
  }
  open_case(context, c, std::string(tasks::kSharedInstallation));
}

std::optional<double> point_value(store::Store& store, Id series, const Nightly& nightly) {
  const std::vector<Point> points =
      store::series::points(store, series, {nightly.position, nightly.position});
  return points.empty() ? std::nullopt : points.back().value;
}

// The median of the series' last points from its baseline to the nightly.
std::optional<double> level_up_to(store::Store& store, const store::StoredSeries& stored,
                                  const Nightly& nightly) {
  const store::PointWindow window{stored.detector_state.baseline, nightly.position,
                                  analysis::kPointsBeforeStep};
  std::vector<double> values;
  for (const Point& point : store::series::points(store, stored.id, window)) {
    if (point.value) values.push_back(*point.value);
  }
  return values.empty() ? std::nullopt : std::optional(median_of(values));
}

// The watched series that have a value at both of the case's nightlies, and no signal between them.
std::vector<Signal> quiet_series(const tasks::EventContext& context, const Case& c) {
  std::set<SeriesKey> raised;
  for (const Case& other : store::cases::in_states(context.store, {CaseState::Confirming})) {
    for (const Signal& signal : other.signals) raised.insert(signal.series.key);
  }
  std::vector<Signal> quiet;
  for (const store::WatchedSeries& one :
       store::watched_series(context.config, store::series::on_testbed(context.store, c.testbed))) {
    const auto& [id, series, detector_state] = one.stored;
    if (raised.contains(series.key) || detector_state.baseline > c.base.position) continue;
    const std::optional<double> before = point_value(context.store, id, c.base);
    const Signal signal{.series = series,
                        .threshold = threshold_at(series.key, one.threshold, before),
                        .before = before,
                        .after = point_value(context.store, id, c.affected)};
    if (signal.before && signal.after) quiet.push_back(signal);
  }
  return quiet;
}

bool fingerprint_differs(const tasks::EventContext& context, const Case& c) {
  const auto facts_at = [&](const Nightly& nightly) {
    return store::nightlies::night(context.store, nightly.id, c.testbed)
        .value_or(store::Night())
        .fingerprint;
  };
  const Facts before = facts_at(c.base);
  const Facts after = facts_at(c.affected);
  return !is_creep(c) && !before.empty() && !after.empty() && before != after;
}

// Whether the fingerprint differs, or the old build has moved in many series.
bool machine_has_moved(const tasks::EventContext& context, const Case& c) {
  const std::size_t moved = count_machine_moves(c.signals);
  return fingerprint_differs(context, c) ||
         (moved > 0 &&
          analysis::is_broad_move(moved, count_reported_series(context.store, c.testbed)));
}

// If both builds have moved in only a few noisy series, the base may already have had a real step.
// Such a signal starts no baseline yet. It counts as noise, so the detector raises it once more,
// from an earlier build.
void doubt_isolated_machine_steps(const tasks::EventContext& context, Case& c) {
  if (std::ranges::count(c.signals, SignalCause::Environment, &Signal::cause) == 0 ||
      fingerprint_differs(context, c)) {
    return;
  }
  std::size_t raised_tonight = 0;
  for (const Case& other : store::cases::in_states(context.store, {CaseState::Confirming})) {
    if (other.testbed == c.testbed && other.affected.id == c.affected.id) {
      raised_tonight += other.signals.size();
    }
  }
  // One series says nothing about the machine, however few the testbed has.
  if (raised_tonight > 1 &&
      analysis::is_broad_move(raised_tonight, count_reported_series(context.store, c.testbed))) {
    return;
  }
  for (Signal& signal : c.signals) {
    if (signal.cause != SignalCause::Environment || needs_whole_suite(signal.series.key)) continue;
    const std::optional<store::StoredSeries> stored =
        store::series::find(context.store, signal.series.key);
    if (stored && analysis::needs_earlier_base(signal, stored->detector_state, c.base.position)) {
      signal.cause = SignalCause::Noise;
    }
  }
}

// Takes the series in which the builds agree out of `quiet`. If the machine has moved one by half
// its threshold, a new baseline starts, or the least noise would raise an alarm on a later night.
void settle_unchanged(const tasks::EventContext& context, const Case& c, std::vector<Signal>& quiet,
                      std::span<const Comparison> rows) {
  if (!store::nightlies::get(context.store, c.affected.id).on_branch) return;
  std::map<SeriesKey, const Comparison*> unchanged;
  for (const Comparison& row : rows) {
    if (row.verdict == Verdict::Unchanged) unchanged[row.series.key] = &row;
  }
  std::erase_if(quiet, [&](const Signal& signal) {
    const auto row = unchanged.find(signal.series.key);
    if (row == unchanged.end()) return false;
    const store::StoredSeries stored =
        store::series::find(context.store, signal.series.key).value();
    Signal by_half = signal;
    by_half.threshold /= 2;
    // A needless baseline would discard the history against which a small step shows. So the old
    // build must differ both from its own point, which may be off by chance, and from the recent
    // level, which lags behind a step that is still waiting for evidence.
    const bool left_its_point = old_build_has_moved(by_half, *row->second);
    by_half.before = level_up_to(context.store, stored, c.base);
    if (left_its_point && old_build_has_moved(by_half, *row->second)) {
      store::series::raise_baseline(context.store, stored.id, c.affected.position);
    }
    return true;
  });
}

// Starts comparing the series that have no signal, unless `rows` already show them unchanged.
// Returns false if there is nothing to compare.
bool begin_sweep(const tasks::EventContext& context, Case& c,
                 std::span<const Comparison> rows = {}) {
  // A night's signals may be spread over several cases, and one sweep serves them all.
  for (const store::CaseSummary& other :
       store::case_summaries::latest(context.store, {}, kRecentCases)) {
    if (other.c.compared_all_series && other.c.testbed == c.testbed &&
        other.c.affected.id == c.affected.id)
      return false;
  }
  std::vector<Signal> quiet = quiet_series(context, c);
  c.compared_all_series = !quiet.empty();
  settle_unchanged(context, c, quiet, rows);
  if (quiet.empty()) return false;
  std::vector<SeriesThreshold> targets;
  targets.reserve(quiet.size());
  for (const Signal& signal : quiet) targets.push_back({signal.series, signal.threshold});
  CompareRequest request{c.base.revision, c.affected.revision, {targets}};
  request.nightly_levels.resize(targets.size());
  start_task(context, c, request, targets);
  move_to(
      context, c, CaseState::Confirming,
      "the machine has changed, which can hide a change in the code; comparing the whole suite");
  return true;
}

void end_sweep(const tasks::EventContext& context, Case& c, std::span<const Comparison> rows) {
  std::map<SeriesKey, const Comparison*> moved;
  for (const Comparison& row : rows) {
    if (row.verdict == Verdict::Regressed || row.verdict == Verdict::Improved) {
      moved[row.series.key] = &row;
    }
  }
  std::vector<Signal> hidden = quiet_series(context, c);
  settle_unchanged(context, c, hidden, rows);
  std::erase_if(hidden, [&](const Signal& signal) { return !moved.contains(signal.series.key); });
  for (Signal& signal : hidden) apply_rerun(signal, *moved.at(signal.series.key), false);
  update_detector_states(context, c, hidden, false);
  c.signals.insert(c.signals.end(), hidden.begin(), hidden.end());
}

void conclude(const tasks::EventContext& context, Case& c, std::vector<Comparison> rows = {}) {
  const bool had_signals = !c.signals.empty();
  absorb_explained_changes(context, c, std::move(rows));
  if (had_signals && c.signals.empty()) {
    return dismiss(context, c, Dismissal::Joined,
                   "the changes of single benchmarks, which other cases follow, explain it");
  }
  const MachineDifference machine =
      tasks::is_ephemeral(context.config, c.testbed)
          ? MachineDifference{.summary = "the testbed's machine differs from job to job"}
          : machine_difference(context.store, c);
  c.machine_changes = machine.changes;
  if (pending_targets(c).empty()) {
    dismiss_unconfirmed(context, c, machine.summary);
  } else if (is_creep(c)) {
    leave_unexplained(c);
    report_creep(context, c);
  } else if (has_only_vanished(c)) {
    // Most benchmarks are removed on purpose, so there is no bisection and nobody is blamed.
    leave_unexplained(c);
    open_case(context, c,
              "the new build does not report what the old one does. If that is meant, a "
              "rule with renamed_from joins an old name to a new one");
  } else {
    // Saved first, since its stored series decide the task's priority.
    store::cases::save(context.store, c);
    begin_bisecting(context, c);
  }
}

// A canary is one short run, and varies by a few percent even on an unchanged machine.
constexpr double kCanaryThreshold = 0.05;

void add_facts(Facts before, Facts after, MachineDifference& difference,
               std::vector<std::string>& phrases) {
  if (before.empty() || after.empty()) return;
  for (const auto& [name, value] : before) after.try_emplace(name, "none");
  for (const auto& [name, value] : after) {
    // A missing environment variable was unset. Any other missing fact may just not have been
    // recorded.
    const char* absent = name.starts_with('$') ? "none" : "not recorded";
    const std::string& old = before.try_emplace(name, absent).first->second;
    if (old == value) continue;
    difference.changes.push_back({name, old, value});
    phrases.push_back(fmt::format("{} was {}, and is {}", name, old, value));
  }
}

void add_canaries(const store::Night& before, const store::Night& after,
                  MachineDifference& difference, std::vector<std::string>& phrases) {
  for (const Measurement& now : after.canaries) {
    const auto old = std::ranges::find_if(before.canaries, [&](const Measurement& one) {
      return one.name == now.name && one.metric == now.metric;
    });
    if (now.metric != "time" || old == before.canaries.end() || !old->value || !now.value) continue;
    if (!analysis::passes(analysis::relative_move(*old->value, *now.value), kCanaryThreshold)) {
      phrases.push_back(now.name + " is steady");
      continue;
    }
    difference.changes.push_back(
        {now.name, format_value(*old->value, now.unit), format_value(*now.value, now.unit)});
    phrases.push_back(now.name + " is " + describe_change(*old->value, *now.value, now.unit));
  }
}

}  // namespace

void begin_confirming(const tasks::EventContext& context, Case& c) {
  if (c.signals.empty()) {
    if (!begin_sweep(context, c)) conclude(context, c);
    return;
  }
  const std::vector<SeriesThreshold> targets = pending_targets(c);
  CompareRequest request{c.base.revision, c.affected.revision, {targets}};
  for (const Signal& signal : c.signals) {
    if (signal.cause == SignalCause::Pending) request.nightly_levels.push_back(signal.before);
  }
  start_task(context, c, request, targets);
  move_to(context, c, CaseState::Confirming, "running both builds in shuffled rounds");
}

void end_confirming(const tasks::EventContext& context, Case& c, const Task& task) {
  if (c.compared_all_series) {
    if (!task.answer) return conclude(context, c);
    const std::vector<Comparison>& rows = std::get<CompareAnswer>(*task.answer).rows;
    end_sweep(context, c, rows);
    return conclude(context, c, rows);
  }
  if (!task.answer) {
    // A machine's failure is no evidence. The detector states stay unchanged, so the next night
    // raises the change again.
    for (Signal& signal : c.signals) signal.cause = SignalCause::Inconclusive;
    dismiss(context, c, Dismissal::Inconclusive,
            "the builds could not be compared: " + task.failure.message);
    return;
  }
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  const bool ephemeral = tasks::is_ephemeral(context.config, c.testbed);
  c.fingerprint = answer.fingerprint;
  apply_reruns(c, answer, ephemeral);
  if (!answer.same_code) doubt_isolated_machine_steps(context, c);
  update_detector_states(context, c, c.signals, ephemeral);
  learn_which_suites_filter(context.store, c, answer.rows);
  if (answer.same_code && pending_targets(c).empty()) return report_same_code(context, c);
  if (ephemeral || !machine_has_moved(context, c) || !begin_sweep(context, c, answer.rows)) {
    conclude(context, c, answer.rows);
  }
}

MachineDifference machine_difference(store::Store& store, const Case& c) {
  const store::Night before =
      store::nightlies::night(store, c.base.id, c.testbed).value_or(store::Night());
  const store::Night after =
      store::nightlies::night(store, c.affected.id, c.testbed).value_or(store::Night());
  MachineDifference difference;
  std::vector<std::string> phrases;
  add_facts(before.fingerprint, after.fingerprint, difference, phrases);
  if (phrases.empty()) phrases.emplace_back("no recorded fact about the machine differs");
  add_canaries(before, after, difference, phrases);
  difference.summary = join(phrases, "; ");
  return difference;
}

}  // namespace perfsheriff::cases
