#include "bot/cases/build_causes.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/explanation.h"
#include "bot/cases/leads.h"
#include "bot/cases/life.h"
#include "bot/domain/build_difference.h"
#include "bot/store/marks.h"
#include "bot/store/series.h"

namespace perfsheriff {
namespace {

// Builds count as varying for this long after they were last seen to.
constexpr Duration kMemoryOfUnstableBuilds = 90 * 24h;
// Older nightlies say little about today's build.
constexpr std::size_t kNightliesRead = 30;
constexpr std::size_t kSeriesRead = 5;

std::optional<Mark> recent_instability(const Step& step) {
  std::optional<Mark> mark = marks::find(step.store, Mark::Name::UnstableBuild);
  if (mark && step.now - mark->time > kMemoryOfUnstableBuilds) mark.reset();
  return mark;
}

// The nightlies that agree with the one before, since the last that stood apart from both its
// neighbours. A lasting step has a cause of its own, and does not count against the builds.
int steady_nightlies(std::vector<Point> points, double threshold) {
  std::erase_if(points, [](const Point& point) { return !point.value; });
  const auto differ = [&](std::size_t one, std::size_t other) {
    return passes(relative_move(*points[one].value, *points[other].value), threshold);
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

}  // namespace

BuildHistory build_history(const Step& step, const Case& c, std::span<const Target> targets) {
  std::vector<int> counts;
  for (const Target& target : targets.first(std::min(targets.size(), kSeriesRead))) {
    if (const std::optional<StoredSeries> stored = series::find(step.store, target.series.key)) {
      const Window window{.to = c.base.position, .count = kNightliesRead};
      counts.push_back(
          steady_nightlies(series::points(step.store, stored->id, window), target.threshold));
    }
  }
  return {counts.empty() ? 0 : std::ranges::min(counts), recent_instability(step).has_value()};
}

void remember_unstable_builds(const Step& step, const Case& c) {
  if (!c.bisection->unstable_build) return;
  marks::set(step.store, Mark::Name::UnstableBuild,
             {step.now, recent_instability(step).value_or(Mark()).text});
}

void report_unstable_builds(const Step& step, Case& c) {
  const std::string reported_by = recent_instability(step).value_or(Mark()).text;
  const std::string reason = c.bisection->reason;
  if (!reported_by.empty() || !(c.filed || deserves_an_issue(step.config, c))) {
    return dismiss(step, c, Dismissal::UnstableBuild,
                   reported_by.empty()
                       ? reason
                       : fmt::format("{} Case {} reports that.", reason, reported_by));
  }
  marks::set(step.store, Mark::Name::UnstableBuild, {step.now, std::to_string(c.id)});
  c.booked = true;  // With no step, since the next lucky build would pass for its fix.
  open_case(step, c, reason);
}

void split_off_dependency(const Step& step, Case& from) {
  const BuildDifference& dependency = *from.bisection->dependency;
  Case c{.state = CaseState::Bisecting,
         .testbed = from.testbed,
         .base = from.base,
         .affected = from.affected,
         .signals = signals_of(VersionStep{.effects = dependency.effects}, from.signals),
         .bisection = Bisection{.verdict = BisectVerdict::Dependency,
                                .reason = reason_for_dependency(dependency),
                                .commits = from.bisection->commits,
                                .effort = from.bisection->effort,
                                .dependency = dependency},
         .fingerprint = from.fingerprint,
         .machine_changes = from.machine_changes};
  add_missing(c.signals, take_signals_without_a_lead(from));
  for (Signal& signal : c.signals) signal.cause = Cause::Unexplained;
  add_case(step, c, "dependency");
  note(step, c, fmt::format("split from case {}, whose range also holds a culprit", from.id));
  open_case(step, c, c.bisection->reason);
}

}  // namespace perfsheriff
