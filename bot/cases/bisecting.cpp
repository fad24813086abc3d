// A confirmed change is bisected. The largest culprit keeps the case, and others get their own. So
// does a step between versions that no commit accounts for.
//
// The search stops at the largest regression, so that it is filed at once. If there may be more, a
// second case takes the search up where it stopped, at the lowest priority.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bot/cases/build_causes.h"
#include "bot/cases/leads.h"
#include "bot/cases/life.h"
#include "bot/store/inbox.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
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

// It will find the same culprit again, and is dismissed if that is all.
void search_on_in_another_case(const Step& step, Case& from, Task task) {
  Case c{.testbed = from.testbed,
         .base = from.base,
         .affected = from.affected,
         .signals = from.signals,
         .fingerprint = from.fingerprint,
         .machine_changes = from.machine_changes};
  add_case(step, c, "lesser changes");
  auto& request = std::get<BisectRequest>(task.request);
  request.first = false;
  request.continues = task.id;
  task.owner.id = c.id;
  task.priority = Priority::Background;
  tasks::start(step.store, task);
  move_to(step, c, CaseState::Bisecting,
          fmt::format("case {} has the largest regression; searching its range for lesser changes",
                      from.id));

  take_signals_without_a_lead(from);
  from.bisection->unexplained.clear();
  from.bisection->reason += fmt::format(" Case {} searches for lesser changes.", c.id);
}

// Empty unless the task continues another.
Bisection earlier_bisection(const Step& step, const Task& task) {
  const Id earlier = std::get<BisectRequest>(task.request).continues;
  if (earlier == 0) return {};
  return std::get<Bisection>(tasks::get(step.store, earlier).answer.value());
}

// A search that went on from an earlier one, and failed, still has that one's culprits.
Bisection bisection_of(const Step& step, const Task& task) {
  if (task.answer) return std::get<Bisection>(*task.answer);
  Bisection bisection = earlier_bisection(step, task);
  bisection.reason = "the bisection did not finish: " + task.failure;
  bisection.stopped_early = false;
  return bisection;
}

// `filed` are the leads of the search that this one continues. One of those needs a case only to
// hand its further series to the case that has it.
void share_out(const Step& step, Case& c, std::vector<Lead> leads, const std::vector<Lead>& filed) {
  const auto is_news = [&](const Lead& lead) {
    return std::ranges::none_of(filed, [&](const Lead& old) {
      return name_of(old) == name_of(lead) && effects_of(old).size() >= effects_of(lead).size();
    });
  };
  std::ranges::stable_partition(leads, is_news);
  for (const Lead& lead : std::span(leads).subspan(1)) {
    if (is_news(lead)) split_off(step, c, lead);
  }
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
                           .confidence = step.config.bisect.confidence,
                           .first = true,
                           .history = build_history(step, c, targets)},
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
  c.bisection = bisection_of(step, task);
  remember_unstable_builds(step, c);
  if (const std::vector<Lead> leads = leads_of(*c.bisection); !leads.empty()) {
    if (c.bisection->stopped_early) {
      search_on_in_another_case(step, c, task);
    } else if (c.bisection->dependency) {
      split_off_dependency(step, c);
    }
    share_out(step, c, leads, leads_of(earlier_bisection(step, task)));
    return;
  }
  account_for_signals(step, c);
  const std::string reason = c.bisection->reason;
  if (c.bisection->verdict == BisectVerdict::NoChange) {
    dismiss(step, c, Dismissal::NoChange, reason);
  } else if (c.bisection->verdict == BisectVerdict::BenchmarkChanged) {
    dismiss(step, c, Dismissal::BenchmarkChanged, reason);
  } else if (c.bisection->verdict == BisectVerdict::UnstableBuild) {
    report_unstable_builds(step, c);
  } else {
    open_case(step, c, reason);
  }
}

}  // namespace perfsheriff
