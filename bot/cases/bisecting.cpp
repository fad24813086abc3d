// A confirmed change is bisected. The largest culprit keeps the case, and others get their own. So
// does a step between versions that no commit accounts for.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bot/cases/leads.h"
#include "bot/cases/life.h"
#include "bot/store/inbox.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Every signal is accounted for: by the case's own lead, by another culprit, or not at all. One
// that only another step between versions moves has gone to that step's case.
void account_for_signals(const Step& step, Case& c, const std::vector<Lead>& leads = {},
                         const Lead* own = nullptr) {
  std::vector<Signal> accounted;
  if (own != nullptr) accounted = signals_of(*own, c.signals);
  for (const Culprit& culprit : c.bisection->culprits) {
    add_missing(accounted, signals_of(culprit, c.signals));
  }
  for (const Culprit& change : c.bisection->benchmark_changes) {
    std::vector<Signal> changed = signals_of(change, c.signals);
    for (Signal& signal : changed) signal.cause = Cause::Benchmark;
    add_missing(accounted, changed);
  }
  std::set<SeriesKey> gone;
  for (const Lead& lead : leads) {
    for (const Comparison& effect : effects_of(lead)) gone.insert(effect.series.key);
  }
  std::erase_if(c.signals, [&](const Signal& signal) { return gone.contains(signal.series.key); });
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

void split_off(const Step& step, const Case& from, const Lead& lead) {
  Case c{.state = CaseState::Bisecting,
         .testbed = from.testbed,
         .base = from.base,
         .affected = from.affected,
         .signals = signals_of(lead, from.signals),
         .bisection = from.bisection,
         .fingerprint = from.fingerprint,
         .machine_changes = from.machine_changes};
  take_lead(c, lead);
  add_case(step, c, name_of(lead));
  note(step, c,
       fmt::format("split from case {}, whose range holds several {}", from.id,
                   c.culprit ? "culprits" : "changes"));
  begin_explaining(step, c);
}

void share_out(const Step& step, Case& c, const std::vector<Lead>& leads) {
  for (const Lead& lead : std::span(leads).subspan(1)) split_off(step, c, lead);
  take_lead(c, leads.front());
  account_for_signals(step, c, leads, &leads.front());
  begin_explaining(step, c);
}

}  // namespace

void begin_bisecting(const Step& step, Case& c) {
  const std::vector<Target> targets = pending_targets(c);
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
  if (const std::vector<Lead> leads = leads_of(*c.bisection); !leads.empty()) {
    share_out(step, c, leads);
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
