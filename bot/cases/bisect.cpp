#include "bot/cases/bisect.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/explain.h"
#include "bot/cases/lifecycle.h"
#include "bot/model/bisection.h"
#include "bot/model/case.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/text.h"

namespace perfsheriff::cases {
namespace {

// Gives every signal a cause: the case's own, another culprit, a change of the benchmark, or none.
// A signal that only another version step affects is removed, since it is in that step's case.
void account_for_signals(const tasks::EventContext& context, Case& c,
                         const std::vector<Cause>& causes = {}, const Cause* own = nullptr) {
  std::vector<Signal> accounted;
  if (own != nullptr) accounted = signals_of(*own, c.signals);
  for (const Culprit& culprit : c.bisection->culprits) {
    add_missing(accounted, signals_of(culprit, c.signals));
  }
  for (const Culprit& change : c.bisection->benchmark_changes) {
    std::vector<Signal> changed = signals_of(change, c.signals);
    for (Signal& signal : changed) signal.cause = SignalCause::Benchmark;
    add_missing(accounted, changed);
  }
  std::set<SeriesKey> gone;
  for (const Cause& cause : causes) {
    for (const Comparison& effect : effects_of(cause)) gone.insert(effect.series.key);
  }
  std::erase_if(c.signals, [&](const Signal& signal) { return gone.contains(signal.series.key); });
  add_missing(accounted, c.signals);
  c.signals = std::move(accounted);

  const BisectVerdict verdict = c.bisection->verdict;
  for (Signal& signal : c.signals) {
    if (signal.cause == SignalCause::Pending) {
      signal.cause = verdict == BisectVerdict::NoChange           ? SignalCause::Noise
                     : verdict == BisectVerdict::BenchmarkChanged ? SignalCause::Benchmark
                                                                  : SignalCause::Unexplained;
    }
    if (signal.cause != SignalCause::Benchmark) continue;
    if (const auto stored = store::series::find(context.store, signal.series.key)) {
      store::series::raise_baseline(context.store, stored->id, c.affected.position);
    }
  }
}

// Gives a further cause in the range its own case.
void split_off(const tasks::EventContext& context, const Case& from, const Cause& cause) {
  Case c = case_on_same_range(from);
  c.state = CaseState::Bisecting;
  c.signals = signals_of(cause, from.signals);
  c.bisection = from.bisection;
  assign_cause(c, cause);
  add_case(context, c, name_of(cause));
  add_to_timeline(context, c,
                  fmt::format("split from case {}, whose range holds several {}", from.id,
                              c.culprit ? "culprits" : "changes"));
  begin_explaining(context, c);
}

// Continues a search that stopped early, in a new case. That case finds the same culprit again, and
// is dismissed if it finds nothing else.
void continue_in_new_case(const tasks::EventContext& context, Case& from, Task task) {
  Case c = case_on_same_range(from);
  c.signals = from.signals;
  add_case(context, c, "lesser changes");
  auto& request = std::get<BisectRequest>(task.request);
  request.first = false;
  request.continues = task.id;
  task.owner.id = c.id;
  task.priority = Priority::Background;
  store::tasks::start(context.store, task);
  move_to(context, c, CaseState::Bisecting,
          fmt::format("case {} has the largest regression; searching its range for lesser changes",
                      from.id));

  take_unexplained_signals(from);
  from.bisection->unexplained.clear();
  from.bisection->reason += fmt::format(" Case {} searches for lesser changes.", c.id);
}

// Empty unless the task continues another.
Bisection earlier_bisection(const tasks::EventContext& context, const Task& task) {
  const Id earlier = std::get<BisectRequest>(task.request).continues;
  if (earlier == 0) return {};
  return std::get<Bisection>(store::tasks::get(context.store, earlier).answer.value());
}

// The task's result. If it continued an earlier search and failed, the earlier culprits still hold.
Bisection bisection_of(const tasks::EventContext& context, const Task& task) {
  if (task.answer) return std::get<Bisection>(*task.answer);
  Bisection bisection = earlier_bisection(context, task);
  bisection.reason = "the bisection did not finish: " + task.failure.message;
  bisection.stopped_early = false;
  return bisection;
}

// Keeps the first new cause in `c`, and splits off the other new ones. `filed` are the causes of
// the search that this one continues. Such a cause counts as new only if it now affects more
// series, and then needs a case only to pass those series to the existing one.
void distribute_causes(const tasks::EventContext& context, Case& c, std::vector<Cause> causes,
                       const std::vector<Cause>& filed) {
  const auto is_new = [&](const Cause& cause) {
    return std::ranges::none_of(filed, [&](const Cause& old) {
      return name_of(old) == name_of(cause) && effects_of(old).size() >= effects_of(cause).size();
    });
  };
  std::ranges::stable_partition(causes, is_new);
  for (const Cause& cause : std::span(causes).subspan(1)) {
    if (is_new(cause)) split_off(context, c, cause);
  }
  assign_cause(c, causes.front());
  account_for_signals(context, c, causes, &causes.front());
  begin_explaining(context, c);
}

const std::string& sha_of(const Culprit& culprit) { return culprit.commits.back().sha; }

bool is_harm(const Comparison& effect) {
  return effect.verdict != Verdict::Improved && effect.verdict != Verdict::Added;
}

bool contains_cause(const VersionStep& step, const Cause& cause) {
  if (const auto* culprit = std::get_if<Culprit>(&cause)) {
    return std::ranges::count(step.culprits, sha_of(*culprit)) > 0;
  }
  const auto& other = std::get<VersionStep>(cause);
  return is_same_version_step(step, other) && step.verdict == other.verdict;
}

// Builds count as unstable for this long after they were last seen to differ.
constexpr Duration kMemoryOfUnstableBuilds = 90 * 24h;
// Older nightlies say little about today's build.
constexpr std::size_t kNightliesRead = 30;
constexpr std::size_t kSeriesRead = 5;

std::optional<store::StatusEntry> recent_instability(const tasks::EventContext& context) {
  std::optional<store::StatusEntry> entry =
      store::status_entries::find(context.store, store::StatusEntry::Name::UnstableBuild);
  if (entry && context.now - entry->time > kMemoryOfUnstableBuilds) entry.reset();
  return entry;
}

// Counts the nightlies that agree with their predecessor, since the last outlier that differed from
// both its neighbours. A lasting step has its own cause, and does not reset the count.
int steady_nightlies(std::vector<Point> points, double threshold) {
  std::erase_if(points, [](const Point& point) { return !point.value; });
  const auto differ = [&](std::size_t one, std::size_t other) {
    return analysis::passes(analysis::relative_move(*points[one].value, *points[other].value),
                            threshold);
  };
  int steady = 0;
  for (std::size_t night = 1; night < points.size(); ++night) {
    if (!differ(night - 1, night)) {
      ++steady;
    } else if (night > 1 && !differ(night - 2, night)) {
      steady = 0;
    }
  }
  return steady;
}

// Records when a bisection last saw builds of one commit differ by chance.
void remember_unstable_builds(const tasks::EventContext& context, const Case& c) {
  if (!c.bisection->unstable_build) return;
  store::status_entries::set(
      context.store, store::StatusEntry::Name::UnstableBuild,
      {context.now, recent_instability(context).value_or(store::StatusEntry()).text});
}

// Handles the verdict `unstable_build`. Only the first such case gets an issue.
void report_unstable_builds(const tasks::EventContext& context, Case& c) {
  const std::string reported_by = recent_instability(context).value_or(store::StatusEntry()).text;
  const std::string reason = c.bisection->reason;
  if (!reported_by.empty() || !(c.filed || deserves_an_issue(context.config, c))) {
    return dismiss(context, c, Dismissal::UnstableBuild,
                   reported_by.empty()
                       ? reason
                       : fmt::format("{} Case {} reports that.", reason, reported_by));
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::UnstableBuild,
                             {context.now, std::to_string(c.id)});
  c.booked = true;  // It gets no ledger entry, or the next fast build would count as its fix.
  open_case(context, c, reason);
}

// For a bisection that found a changed dependency as well as culprits. Opens a separate case with
// the dependency's effects and with the signals that no culprit affects.
void split_off_dependency(const tasks::EventContext& context, Case& from) {
  const BuildDifference& dependency = *from.bisection->dependency;
  Case c = case_on_same_range(from);
  c.state = CaseState::Bisecting;
  c.signals = signals_of(VersionStep{.effects = dependency.effects}, from.signals);
  c.bisection = Bisection{.verdict = BisectVerdict::Dependency,
                          .reason = reason_for_dependency(dependency),
                          .commits = from.bisection->commits,
                          .effort = from.bisection->effort,
                          .dependency = dependency};
  add_missing(c.signals, take_unexplained_signals(from));
  for (Signal& signal : c.signals) signal.cause = SignalCause::Unexplained;
  add_case(context, c, "dependency");
  add_to_timeline(context, c,
                  fmt::format("split from case {}, whose range also holds a culprit", from.id));
  open_case(context, c, c.bisection->reason);
}

}  // namespace

void begin_bisecting(const tasks::EventContext& context, Case& c) {
  const std::vector<SeriesThreshold> targets = pending_targets(c);
  start_task(context, c,
             BisectRequest{.good = c.base.revision,
                           .bad = c.affected.revision,
                           .filter = {targets},
                           .confidence = context.config.bisect.confidence,
                           .first = true,
                           .history = build_history(context, c, targets)},
             targets);
  // The `report.wait` timer is set only now, so that an unconfirmed change is never filed.
  store::inbox::add(context.store, store::event::CaseOverdue{c.id},
                    c.raised_at + context.config.report.wait);
  move_to(context, c, CaseState::Bisecting,
          fmt::format("the change is real in {} series; searching {}..{} for the commit",
                      targets.size(), label_of(c.base.revision), label_of(c.affected.revision)));
}

void end_bisecting(const tasks::EventContext& context, Case& c, const Task& task) {
  c.bisection = bisection_of(context, task);
  remember_unstable_builds(context, c);
  if (const std::vector<Cause> causes = causes_of(*c.bisection); !causes.empty()) {
    if (c.bisection->stopped_early) {
      continue_in_new_case(context, c, task);
    } else if (c.bisection->dependency) {
      split_off_dependency(context, c);
    }
    distribute_causes(context, c, causes, causes_of(earlier_bisection(context, task)));
    return;
  }
  account_for_signals(context, c);
  const std::string reason = c.bisection->reason;
  if (c.bisection->verdict == BisectVerdict::NoChange) {
    dismiss(context, c, Dismissal::NoChange, reason);
  } else if (c.bisection->verdict == BisectVerdict::BenchmarkChanged) {
    dismiss(context, c, Dismissal::BenchmarkChanged, reason);
  } else if (c.bisection->verdict == BisectVerdict::UnstableBuild) {
    report_unstable_builds(context, c);
  } else {
    open_case(context, c, reason);
  }
}

std::vector<Cause> causes_of(const Bisection& bisection) {
  std::vector<Cause> causes(bisection.culprits.begin(), bisection.culprits.end());
  std::ranges::remove_copy_if(bisection.version_steps, std::back_inserter(causes), is_traced);
  // An improvement may never be filed, so it must not keep the case that also holds the
  // regressions.
  std::ranges::stable_partition(
      causes, [](const Cause& cause) { return std::ranges::any_of(effects_of(cause), is_harm); });
  return causes;
}

const std::vector<Comparison>& effects_of(const Cause& cause) {
  return std::visit([](const auto& one) -> const auto& { return one.effects; }, cause);
}

std::string name_of(const Cause& cause) {
  if (const auto* culprit = std::get_if<Culprit>(&cause)) return sha_of(*culprit);
  const auto& step = std::get<VersionStep>(cause);
  return fmt::format("{}..{} {}", step.before.version, step.after.version, name_of(step.verdict));
}

std::vector<Signal> signals_of(const Cause& cause, const std::vector<Signal>& signals) {
  const auto* culprit = std::get_if<Culprit>(&cause);
  std::map<SeriesKey, const Signal*> by_key;
  for (const Signal& signal : signals) by_key[signal.series.key] = &signal;
  std::vector<Signal> own;
  for (const Comparison& effect : effects_of(cause)) {
    const auto found = by_key.find(effect.series.key);
    if (found == by_key.end()) continue;
    Signal& signal = own.emplace_back(*found->second);
    signal.rerun = effect;
    signal.worse = is_harm(effect);
    signal.cause = culprit != nullptr ? SignalCause::Commit : SignalCause::Unexplained;
    signal.commit = culprit != nullptr ? sha_of(*culprit) : "";
  }
  return own;
}

std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more) {
  std::set<SeriesKey> present;
  for (const Signal& signal : signals) present.insert(signal.series.key);
  const std::size_t before = signals.size();
  for (const Signal& signal : more) {
    if (present.insert(signal.series.key).second) signals.push_back(signal);
  }
  return signals.size() - before;
}

std::vector<Signal> take_unexplained_signals(Case& c) {
  std::vector<Cause> causes = causes_of(*c.bisection);
  causes.insert(causes.end(), c.bisection->benchmark_changes.begin(),
                c.bisection->benchmark_changes.end());
  std::set<SeriesKey> moved;
  for (const Cause& cause : causes) {
    for (const Comparison& effect : effects_of(cause)) moved.insert(effect.series.key);
  }
  const auto rest = std::ranges::stable_partition(c.signals, [&](const Signal& signal) {
    return signal.cause != SignalCause::Pending || moved.contains(signal.series.key);
  });
  std::vector<Signal> taken(rest.begin(), rest.end());
  c.signals.erase(rest.begin(), rest.end());
  return taken;
}

void assign_cause(Case& c, const Cause& cause) {
  Bisection& bisection = *c.bisection;
  std::ranges::stable_partition(bisection.version_steps, [&](const VersionStep& step) {
    return contains_cause(step, cause);
  });
  if (const auto* culprit = std::get_if<Culprit>(&cause)) {
    c.culprit = *culprit;
    return;
  }
  const auto& step = std::get<VersionStep>(cause);
  bisection.verdict = step.verdict;
  bisection.reason = step.reason;
  if (std::ranges::count(step.commits, bisection.narrowed_bad, &Commit::sha) > 0) return;
  bisection.narrowed_good.clear();
  bisection.narrowed_bad.clear();
  bisection.narrowed_commits = 0;
}

BuildHistory build_history(const tasks::EventContext& context, const Case& c,
                           std::span<const SeriesThreshold> targets) {
  std::vector<int> counts;
  for (const SeriesThreshold& target : targets.first(std::min(targets.size(), kSeriesRead))) {
    if (const std::optional<store::StoredSeries> stored =
            store::series::find(context.store, target.series.key)) {
      const store::PointWindow window{.to = c.base.position, .count = kNightliesRead};
      counts.push_back(steady_nightlies(store::series::points(context.store, stored->id, window),
                                        target.threshold));
    }
  }
  return {counts.empty() ? 0 : std::ranges::min(counts), recent_instability(context).has_value()};
}

}  // namespace perfsheriff::cases
