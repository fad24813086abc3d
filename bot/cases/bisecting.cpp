// A confirmed change is bisected. The largest culprit keeps the case, others get their own, and one
// that has a case already joins it.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/store/cases.h"
#include "bot/store/inbox.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

const std::string& sha_of(const Culprit& culprit) { return culprit.commits.back().sha; }

bool is_harm(const Comparison& effect) {
  return effect.verdict != Verdict::Improved && effect.verdict != Verdict::Added;
}

// The signals among `signals` that this culprit moves, each with the culprit's own share.
std::vector<Signal> signals_of(const Culprit& culprit, const std::vector<Signal>& signals) {
  std::map<SeriesKey, const Signal*> by_key;
  for (const Signal& signal : signals) by_key[signal.series.key] = &signal;
  std::vector<Signal> own;
  for (const Comparison& effect : culprit.effects) {
    const auto found = by_key.find(effect.series.key);
    if (found == by_key.end()) continue;
    Signal& signal = own.emplace_back(*found->second);
    signal.rerun = effect;
    signal.worse = is_harm(effect);
    signal.cause = Cause::Commit;
    signal.commit = sha_of(culprit);
  }
  return own;
}

// Adds those of `more` whose series are not in `signals` yet, and returns how many.
std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more) {
  std::set<SeriesKey> present;
  for (const Signal& signal : signals) present.insert(signal.series.key);
  const std::size_t before = signals.size();
  for (const Signal& signal : more) {
    if (present.insert(signal.series.key).second) signals.push_back(signal);
  }
  return signals.size() - before;
}

// Every signal is accounted for: by the case's own culprit, by another, or not at all.
void account_for_signals(const Step& step, Case& c) {
  std::vector<Signal> accounted;
  if (c.culprit) accounted = signals_of(*c.culprit, c.signals);
  for (const Culprit& culprit : c.bisection->culprits) {
    add_missing(accounted, signals_of(culprit, c.signals));
  }
  for (const Culprit& change : c.bisection->benchmark_changes) {
    std::vector<Signal> changed = signals_of(change, c.signals);
    for (Signal& signal : changed) signal.cause = Cause::Benchmark;
    add_missing(accounted, changed);
  }
  add_missing(accounted, c.signals);
  c.signals = std::move(accounted);

  const BisectVerdict verdict = c.bisection->verdict;
  for (Signal& signal : c.signals) {
    if (signal.cause == Cause::Pending) {
      signal.cause = verdict == BisectVerdict::NoChange           ? Cause::Noise
                     : verdict == BisectVerdict::BenchmarkChanged ? Cause::Benchmark
                                                                  : Cause::Unexplained;
    }
    if (signal.cause != Cause::Benchmark) continue;
    if (const auto stored = series::find(step.store, signal.series.key)) {
      series::raise_baseline(step.store, stored->id, c.affected.position);
    }
  }
}

// Hands the culprit's signals to the case that it has already, if any, and returns that case's id.
std::optional<Id> join_known_case(const Step& step, const Case& from, const Culprit& culprit) {
  for (Case& known : cases::in_states(step.store, {CaseState::Explaining, CaseState::Open})) {
    if (!known.culprit || sha_of(*known.culprit) != sha_of(culprit)) continue;
    std::vector<Signal> signals = known.signals;
    // What it had called noise or left unexplained may have a cause now.
    std::erase_if(signals, [](const Signal& signal) { return signal.cause != Cause::Commit; });
    const std::size_t added = add_missing(signals, signals_of(culprit, from.signals));
    add_missing(signals, known.signals);
    known.signals = std::move(signals);
    const std::string text = fmt::format("case {} found the same culprit, and adds {}", from.id,
                                         count_of(added, "signal"));
    if (known.state == CaseState::Open && !known.filed) {
      open_case(step, known, text);
    } else {
      note(step, known, text);
    }
    return known.id;
  }
  return std::nullopt;
}

void split_off(const Step& step, const Case& from, const Culprit& culprit) {
  Case c{.state = CaseState::Bisecting,
         .testbed = from.testbed,
         .base = from.base,
         .affected = from.affected,
         .signals = signals_of(culprit, from.signals),
         .bisection = from.bisection,
         .culprit = culprit,
         .fingerprint = from.fingerprint};
  add_case(step, c, sha_of(culprit));
  note(step, c, fmt::format("split from case {}, whose range holds several culprits", from.id));
  begin_explaining(step, c);
}

void share_out_culprits(const Step& step, Case& c) {
  std::vector<Culprit> culprits = c.bisection->culprits;
  // An improvement may never be filed, so it must not keep a case that accounts for regressions.
  std::ranges::stable_partition(
      culprits, [](const Culprit& one) { return std::ranges::any_of(one.effects, is_harm); });
  Id joined = 0;
  for (const Culprit& culprit : culprits) {
    if (const auto known = join_known_case(step, c, culprit)) {
      joined = *known;
    } else if (c.culprit) {
      split_off(step, c, culprit);
    } else {
      c.culprit = culprit;
    }
  }
  account_for_signals(step, c);
  if (c.culprit) {
    begin_explaining(step, c);
  } else if (std::ranges::count(c.signals, Cause::Unexplained, &Signal::cause) > 0) {
    open_case(step, c, fmt::format("the culprit of case {} does not explain all of it", joined));
  } else {
    dismiss(step, c, Dismissal::Joined, fmt::format("its culprit is that of case {}", joined));
  }
}

}  // namespace

void begin_bisecting(const Step& step, Case& c) {
  if (join_verified_fix(step, c)) return;
  recall_noise(step, c);
  const std::vector<Target> targets = pending_targets(c);
  if (targets.empty()) {
    dismiss(step, c, Dismissal::Noise, "a maintainer has called a change of this size noise here");
    return;
  }
  start_task(step, c,
             BisectRequest{.good = c.base.revision,
                           .bad = c.affected.revision,
                           .focus = {targets},
                           .confidence = step.config.bisect.confidence},
             targets);
  // The timer starts only here: an issue is never filed on a suspicion.
  inbox::add(step.store, {.kind = Event::Kind::CaseOverdue, .subject = c.id},
             c.raised_at + step.config.report.wait);
  move_to(step, c, CaseState::Bisecting,
          fmt::format("the change is real in {}; searching {}..{} for the commit",
                      count_of(targets.size(), "benchmark"), label_of(c.base.revision),
                      label_of(c.affected.revision)));
}

void end_bisecting(const Step& step, Case& c, const Task& task) {
  c.bisection = task.answer ? std::get<Bisection>(*task.answer)
                            : Bisection{.reason = "the bisection did not finish: " + task.failure};
  if (!c.bisection->culprits.empty()) {
    share_out_culprits(step, c);
    return;
  }
  account_for_signals(step, c);
  const std::string reason = c.bisection->reason;
  if (c.bisection->verdict == BisectVerdict::NoChange) {
    dismiss(step, c, Dismissal::NoChange, reason);
  } else if (c.bisection->verdict == BisectVerdict::BenchmarkChanged) {
    dismiss(step, c, Dismissal::BenchmarkChanged, reason);
  } else {
    open_case(step, c, reason);
  }
}

}  // namespace perfsheriff
