// Only interleaved runs convict: the old and the new build run side by side. Where they agree, the
// level at which they agree tells a passing fluke from a change in the machine. An ephemeral
// testbed has no level of its own to hold that against.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/analysis/suspect.h"
#include "bot/cases/chain.h"
#include "bot/cases/creep.h"
#include "bot/cases/life.h"
#include "bot/cases/machine.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"

namespace perfsheriff {
namespace {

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

void remember_all(const Step& step, const Case& c, bool ephemeral) {
  // Positions on a line that was force-pushed away mean nothing on the new one.
  if (!nightlies::get(step.store, c.affected.id).on_branch) return;
  for (const Signal& signal : c.signals) {
    if (ephemeral && mend(step.store, c, signal)) continue;
    std::optional<StoredSeries> stored = series::find(step.store, signal.series.key);
    if (!stored) continue;
    remember(stored->watch, signal, c.affected.position);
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

}  // namespace

void begin_confirming(const Step& step, Case& c) {
  const std::vector<Target> targets = pending_targets(c);
  start_task(step, c, CompareRequest{c.base.revision, c.affected.revision, {targets}}, targets);
  move_to(step, c, CaseState::Confirming, "running both builds in shuffled rounds");
}

void end_confirming(const Step& step, Case& c, const Task& task) {
  if (!task.answer) {
    // The machine's fault is no evidence. The series remember nothing, and the next night asks
    // again.
    for (Signal& signal : c.signals) signal.cause = Cause::Inconclusive;
    dismiss(step, c, Dismissal::Inconclusive, "the builds could not be compared: " + task.failure);
    return;
  }
  const auto& answer = std::get<CompareAnswer>(*task.answer);
  const bool ephemeral = is_ephemeral(step.config, c.testbed);
  const MachineDifference machine =
      ephemeral ? MachineDifference{.summary = "the testbed's machine differs from job to job"}
                : machine_difference(step.store, c);
  c.fingerprint = answer.fingerprint;
  c.machine_changes = machine.changes;
  judge_all(c, answer, ephemeral);
  remember_all(step, c, ephemeral);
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
    begin_bisecting(step, c);
  }
}

}  // namespace perfsheriff
