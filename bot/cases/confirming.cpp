// Only interleaved runs convict: the old and the new build run side by side. Where they agree, the
// level at which they agree tells a passing fluke from a change in the machine. An ephemeral
// testbed has no level of its own to hold that against.
//
// A machine that moves can hide a change of the same size. So when it has moved, the series that
// seem not to have are compared too.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/analysis/suspect.h"
#include "bot/cases/chain.h"
#include "bot/cases/creep.h"
#include "bot/cases/history.h"
#include "bot/cases/life.h"
#include "bot/cases/machine.h"
#include "bot/store/briefs.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"
#include "bot/tasks/same_code.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kCasesOfANight = 20;

// Whether the old build now measures past the threshold too, and nearer to the new level than to
// the one that it had.
bool old_build_has_moved(const Signal& signal, const Comparison& rerun) {
  if (!signal.before || !signal.after || !rerun.before) return false;
  return passes(relative_move(*signal.before, *rerun.before), signal.threshold) &&
         (*rerun.before - *signal.before) / (*signal.after - *signal.before) > 0.5;
}

void convict(Signal& signal, SignalKind kind, bool worse) {
  signal.kind = kind;
  signal.worse = worse;
}

// The runs have the last word on what changed and which way: a machine that got faster on the
// night of a regression makes history show an improvement.
void judge(Signal& signal, const Comparison& rerun, bool ephemeral) {
  signal.rerun = rerun;
  const bool old_build_works = rerun.status_before == Status::Ok;
  switch (rerun.verdict) {
    case Verdict::Regressed:
    case Verdict::Improved:
      return convict(signal, signal.kind == SignalKind::Creep ? signal.kind : SignalKind::Step,
                     rerun.verdict == Verdict::Regressed);
    case Verdict::Failed:
    case Verdict::Removed:
      if (!old_build_works) break;
      return convict(signal, loss_of(rerun.status_after), true);
    case Verdict::Unchanged:
      signal.cause =
          !ephemeral && old_build_has_moved(signal, rerun) ? Cause::Environment : Cause::Noise;
      return;
    case Verdict::Inconclusive:
    case Verdict::Added:
    case Verdict::Incomparable:
      break;
  }
  // What the old build once measured, neither can now.
  const bool both_lost = !old_build_works && rerun.status_after != Status::Ok && !signal.after &&
                         rerun.verdict != Verdict::Inconclusive;
  signal.cause = both_lost ? Cause::Environment : Cause::Inconclusive;
}

void judge_all(Case& c, const CompareAnswer& answer, bool ephemeral) {
  std::map<SeriesKey, const Comparison*> rows;
  for (const Comparison& row : answer.rows) rows[row.series.key] = &row;
  for (Signal& signal : c.signals) judge(signal, *rows.at(signal.series.key), ephemeral);
}

// Whether it was an error in the chain, of which nothing is left to remember once that is mended.
bool mend(Store& store, const Case& c, const Signal& signal) {
  const std::optional<double> level = mend_chain(store, c, signal);
  return signal.cause == Cause::Noise && level && signal.before &&
         !passes(relative_move(*signal.before, *level), signal.threshold);
}

// How many times worse the machine has made the old build. Unset if it has not moved.
std::optional<double> machine_factor(const Signal& signal) {
  if (signal.kind != SignalKind::Step || !signal.before || !signal.rerun->before) return {};
  const bool settled = signal.cause == Cause::Environment || signal.cause == Cause::Pending;
  if (!settled || !passes(relative_move(*signal.before, *signal.rerun->before), signal.threshold)) {
    return {};
  }
  return harm_factor(signal.series.better, *signal.before, *signal.rerun->before);
}

std::size_t count_machine_moves(std::span<const Signal> signals) {
  return static_cast<std::size_t>(std::ranges::count_if(
      signals, [](const Signal& signal) { return machine_factor(signal).has_value(); }));
}

// A move of most series at once, after a night without one, is an event and not their noise.
bool is_lone_machine_step(Store& store, const Case& c, Id series) {
  return std::ranges::none_of(ledger::of_series(store, series), [&](const LedgerEntry& entry) {
    return entry.kind == StepKind::Machine && entry.position == c.base.position;
  });
}

void remember_all(const Step& step, const Case& c, std::span<const Signal> signals,
                  bool ephemeral) {
  // Positions on a line that was force-pushed away mean nothing on the new one.
  if (!nightlies::get(step.store, c.affected.id).on_branch) return;
  const std::size_t moved = ephemeral ? 0 : count_machine_moves(signals);
  const bool broad = moved > 1 && 2 * moved > series::on_testbed(step.store, c.testbed).size();
  for (const Signal& signal : signals) {
    if (ephemeral && mend(step.store, c, signal)) continue;
    std::optional<StoredSeries> stored = series::find(step.store, signal.series.key);
    if (!stored) continue;
    remember(stored->watch, signal, c.affected.position);
    if (const std::optional<double> factor = ephemeral ? std::nullopt : machine_factor(signal)) {
      if (broad && signal.cause == Cause::Environment &&
          is_lone_machine_step(step.store, c, stored->id)) {
        accept_change(stored->watch, c.affected.position);
      }
      ledger::add(step.store, {.series = stored->id,
                               .kind = StepKind::Machine,
                               .nightly = c.affected.id,
                               .position = c.affected.position,
                               .factor = *factor});
    }
    series::set_watch(step.store, stored->id, stored->watch);
  }
}

bool has_only_vanished(const Case& c) {
  return std::ranges::all_of(c.signals, [](const Signal& signal) {
    return signal.cause != Cause::Pending || signal.kind == SignalKind::Vanished;
  });
}

void leave_unexplained(Case& c) {
  for (Signal& signal : c.signals) {
    if (signal.cause == Cause::Pending) signal.cause = Cause::Unexplained;
  }
}

// As what most of its signals turned out to be.
void dismiss_unconfirmed(const Step& step, Case& c, const std::string& machine) {
  if (c.signals.empty()) {
    return dismiss(step, c, Dismissal::Environment,
                   "the machine has changed, and hides no change in the code: " + machine);
  }
  const Cause cause = std::ranges::max(
      {Cause::Inconclusive, Cause::Environment, Cause::Noise}, {},
      [&](Cause one) { return std::ranges::count(c.signals, one, &Signal::cause); });
  const Comparison& example = *std::ranges::find(c.signals, cause, &Signal::cause)->rerun;
  const std::string evidence = fmt::format("{}: {}", example.series.key.name, example.reason);
  if (cause == Cause::Inconclusive) {
    dismiss(step, c, Dismissal::Inconclusive,
            fmt::format("the runs gave no clear answer ({})", evidence));
  } else if (cause == Cause::Environment) {
    dismiss(step, c, Dismissal::Environment,
            fmt::format("the two builds agree ({}), and both have moved, so the environment has "
                        "changed, and a new baseline starts here: {}",
                        evidence, machine));
  } else {
    dismiss(
        step, c, Dismissal::Noise,
        fmt::format("the change is not there when both builds run side by side ({})", evidence));
  }
}

// The nightlies did measure each commit's own code, so their figures are all that there is.
void report_same_code(const Step& step, Case& c) {
  for (Signal& signal : c.signals) {
    if (signal.cause != Cause::Environment) continue;
    signal.cause = Cause::Unexplained;
    signal.rerun.reset();
  }
  open_case(step, c, std::string(kSharedInstallation));
}

std::optional<double> point_value(Store& store, Id series, const Nightly& nightly) {
  const std::vector<Point> points =
      series::points(store, series, {nightly.position, nightly.position});
  return points.empty() ? std::nullopt : points.back().value;
}

// The watched series that have a value at both of the case's nightlies, and no signal between.
std::vector<Signal> quiet_series(const Step& step, const Case& c) {
  std::set<SeriesKey> raised;
  for (const Case& other : cases::in_states(step.store, {CaseState::Confirming})) {
    for (const Signal& signal : other.signals) raised.insert(signal.series.key);
  }
  std::vector<Signal> quiet;
  for (const WatchedSeries& one :
       watched_series(step.config, series::on_testbed(step.store, c.testbed))) {
    const auto& [id, series, watch] = one.stored;
    if (raised.contains(series.key) || watch.baseline > c.base.position) continue;
    const Signal signal{.series = series,
                        .threshold = one.threshold,
                        .before = point_value(step.store, id, c.base),
                        .after = point_value(step.store, id, c.affected)};
    if (signal.before && signal.after) quiet.push_back(signal);
  }
  return quiet;
}

// One series among many that has moved in both builds is more likely noisy than the machine new.
bool machine_has_moved(const Step& step, const Case& c) {
  constexpr std::size_t kOneSeriesIn = 8;
  const std::size_t moved = count_machine_moves(c.signals);
  if (moved > 0 && kOneSeriesIn * moved >= series::on_testbed(step.store, c.testbed).size())
    return true;
  const auto facts_at = [&](const Nightly& nightly) {
    return nightlies::night(step.store, nightly.id, c.testbed).value_or(Night()).fingerprint;
  };
  const Facts before = facts_at(c.base);
  const Facts after = facts_at(c.affected);
  return !is_creep(c) && !before.empty() && !after.empty() && before != after;
}

// False if there is nothing more to compare.
bool begin_sweep(const Step& step, Case& c) {
  // A night's signals may be in several cases, and one comparison does for all.
  for (const Brief& other : briefs::latest(step.store, {}, kCasesOfANight)) {
    if (other.c.swept && other.c.testbed == c.testbed && other.c.affected.id == c.affected.id)
      return false;
  }
  std::vector<Target> targets;
  for (const Signal& signal : quiet_series(step, c)) {
    targets.push_back({signal.series, signal.threshold});
  }
  if (targets.empty()) return false;
  c.swept = true;
  CompareRequest request{c.base.revision, c.affected.revision, {targets}};
  request.nightly_levels.resize(targets.size());
  start_task(step, c, request, targets);
  move_to(
      step, c, CaseState::Confirming,
      "the machine has changed, which can hide a change in the code; comparing the whole suite");
  return true;
}

void end_sweep(const Step& step, Case& c, const Task& task) {
  if (!task.answer) return;
  std::map<SeriesKey, const Comparison*> moved;
  for (const Comparison& row : std::get<CompareAnswer>(*task.answer).rows) {
    if (row.verdict == Verdict::Regressed || row.verdict == Verdict::Improved) {
      moved[row.series.key] = &row;
    }
  }
  if (moved.empty()) return;
  std::vector<Signal> hidden = quiet_series(step, c);
  std::erase_if(hidden, [&](const Signal& signal) { return !moved.contains(signal.series.key); });
  for (Signal& signal : hidden) judge(signal, *moved.at(signal.series.key), false);
  remember_all(step, c, hidden, false);
  c.signals.insert(c.signals.end(), hidden.begin(), hidden.end());
}

void conclude(const Step& step, Case& c) {
  const MachineDifference machine =
      is_ephemeral(step.config, c.testbed)
          ? MachineDifference{.summary = "the testbed's machine differs from job to job"}
          : machine_difference(step.store, c);
  c.machine_changes = machine.changes;
  if (pending_targets(c).empty()) {
    dismiss_unconfirmed(step, c, machine.summary);
  } else if (is_creep(c)) {
    leave_unexplained(c);
    report_creep(step, c);
  } else if (has_only_vanished(c)) {
    // Most benchmarks vanish on purpose, so nobody is sought to take the blame.
    leave_unexplained(c);
    open_case(step, c,
              "the new build does not report what the old one does. If that is meant, a "
              "rule with renamed_from joins an old name to a new one");
  } else {
    cases::save(step.store, c);  // Its series decide how urgent its search is.
    begin_bisecting(step, c);
  }
}

}  // namespace

void begin_confirming(const Step& step, Case& c) {
  if (c.signals.empty()) {
    if (!begin_sweep(step, c)) conclude(step, c);
    return;
  }
  const std::vector<Target> targets = pending_targets(c);
  CompareRequest request{c.base.revision, c.affected.revision, {targets}};
  for (const Signal& signal : c.signals) {
    if (signal.cause == Cause::Pending) request.nightly_levels.push_back(signal.before);
  }
  start_task(step, c, request, targets);
  move_to(step, c, CaseState::Confirming, "running both builds in shuffled rounds");
}

void end_confirming(const Step& step, Case& c, const Task& task) {
  if (c.swept) {
    end_sweep(step, c, task);
    return conclude(step, c);
  }
  if (!task.answer) {
    // The machine's fault is no evidence. The series remember nothing, and the next night asks
    // again.
    for (Signal& signal : c.signals) signal.cause = Cause::Inconclusive;
    dismiss(step, c, Dismissal::Inconclusive, "the builds could not be compared: " + task.failure);
    return;
  }
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  const bool ephemeral = is_ephemeral(step.config, c.testbed);
  c.fingerprint = answer.fingerprint;
  judge_all(c, answer, ephemeral);
  remember_all(step, c, c.signals, ephemeral);
  if (answer.same_code && pending_targets(c).empty()) return report_same_code(step, c);
  if (ephemeral || !machine_has_moved(step, c) || !begin_sweep(step, c)) conclude(step, c);
}

}  // namespace perfsheriff
