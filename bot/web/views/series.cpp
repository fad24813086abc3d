#include "bot/web/views/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/confirm.h"
#include "bot/config/rules.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"
#include "bot/web/view.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kMaxCases = 100;
constexpr std::size_t kMaxMachineChanges = 30;
// In a series that creeps, a point's level is the median of this many points on either side.
constexpr std::size_t kLevelRadius = 10;

std::vector<std::optional<double>> series_levels(const analysis::HistoryAnalysis& found) {
  const std::vector<std::optional<double>>& values = found.history.values;
  std::set<std::size_t> edges{0, values.size()};
  for (const analysis::DetectedChange& change : found.changes) {
    if (!change.gradual) edges.insert(change.index);
  }
  std::vector<std::optional<double>> levels;
  const bool creeps = std::ranges::any_of(found.changes, &analysis::DetectedChange::gradual);
  const std::size_t radius = creeps ? kLevelRadius : values.size();
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!creeps && !edges.contains(at)) {
      levels.push_back(levels.back());
      continue;
    }
    const auto next = edges.upper_bound(at);
    const std::size_t end = std::min(*next, at + radius + 1);
    std::vector<double> near;
    for (auto i = std::max(*std::prev(next), at - std::min(at, radius)); i < end; ++i) {
      if (values[i]) near.push_back(*values[i]);
    }
    levels.push_back(near.empty() ? std::nullopt : std::optional(median_of(near)));
  }
  return levels;
}

// Annotates the first point at or after `position`, unless that is outside the loaded points.
void annotate(SeriesView& view, std::int64_t position, ChartAnnotation annotation) {
  const auto found = std::ranges::lower_bound(view.points, position, {}, &Point::position);
  if (found == view.points.end() || position < view.points.front().position) return;
  annotation.index = static_cast<std::size_t>(found - view.points.begin());
  view.annotations.push_back(std::move(annotation));
}

// A case that was split keeps the signals of the other cases in its range. The ledger says whose
// step a series has.
bool has_only_others_steps(const Case& c, std::span<const LedgerEntry> steps) {
  return std::ranges::count(steps, c.id, &LedgerEntry::case_id) == 0 &&
         std::ranges::any_of(steps, [&](const LedgerEntry& step) {
           return step.case_id != 0 && step.nightly == c.affected.id;
         });
}

void add_case(const RequestContext& context, SeriesView& view, const Case& c, SignalCause cause) {
  if (c.dismissal == Dismissal::Joined) return;  // The case that it joined is shown instead.
  const bool real = c.state != CaseState::Dismissed && cause != SignalCause::Noise;
  annotate(view, c.affected.position,
           {.kind = real ? ChartAnnotation::Kind::Case : ChartAnnotation::Kind::Dismissed,
            .text = real ? inline_markdown_to_text(report::case_title(c, context.config))
                    : c.state == CaseState::Dismissed ? c.reason
                                                      : "it did not show in interleaved runs",
            .case_id = c.id});
  if (!real || !c.waiver) return;
  // A summary does not say which series a partial waiver covers.
  if (c.waiver->partial &&
      !is_waived(store::cases::get(context.store, c.id), {.series = view.series})) {
    return;
  }
  annotate(view, c.affected.position,
           {.kind = ChartAnnotation::Kind::Waiver,
            .text = fmt::format("Accepted by {}: {}", c.waiver->who, c.waiver->reason),
            .case_id = c.id});
}

std::string describe_harm(const Series& series, double factor) {
  return describe_change(100 * change_for(series.better, factor), series.unit);
}

// Marks each step that reduced a case's balance in this series.
void add_fixes(SeriesView& view, std::span<const LedgerEntry> steps) {
  std::map<Id, double> balances;  // By case.
  for (const LedgerEntry& step : steps) {
    if (step.case_id == 0 || !step.on_branch) continue;
    const double before = std::exchange(balances[step.case_id], step.remains);
    if (step.kind != StepKind::Fix || step.remains >= before) continue;
    std::string text = step.is_outstanding()
                           ? "Fixed in part, and still " + describe_harm(view.series, step.remains)
                           : "Fixed in this series";
    for (const auto& [other, remains] : balances) {
      if (other == step.case_id || remains <= 1) continue;
      text += fmt::format(". Case {} was not fixed by then", other);
    }
    annotate(view, step.position,
             {.kind = step.is_outstanding() ? ChartAnnotation::Kind::PartialFix
                                            : ChartAnnotation::Kind::Fix,
              .text = std::move(text),
              .case_id = step.case_id});
  }
}

// Names the testbed and the axes of `key` in which the series in `all` are not alike.
std::string distinguishing_label(const SeriesKey& key, std::span<const SeriesKey> all) {
  std::vector<std::string> parts;
  for (const auto& axis : key.cell) {
    const auto lacks_it = [&](const SeriesKey& other) {
      return std::ranges::count(other.cell, axis) == 0;
    };
    if (std::ranges::any_of(all, lacks_it)) parts.push_back(axis.first + '=' + axis.second);
  }
  const bool one_testbed =
      std::ranges::count(all, key.testbed, &SeriesKey::testbed) == std::ssize(all);
  if (!one_testbed || parts.empty()) parts.push_back(key.testbed);
  return join(parts, ", ");
}

void add_machine_changes(const RequestContext& context, SeriesView& view) {
  const std::string& testbed = view.series.key.testbed;
  for (const MachineChange& change : machine_changes(context, testbed, kMaxMachineChanges)) {
    annotate(view, change.nightly.position,
             {.kind = ChartAnnotation::Kind::Machine, .text = change.text});
  }
}

constexpr std::size_t kPointBudget = 100'000;
constexpr std::size_t kMinNights = 5;
constexpr std::size_t kCandidates = 200;

struct Volatility {
  Id series = 0;
  std::optional<double> later;  // Its value on the next newer night. Nights are read newest first.
  double sum = 0;               // The sum of its relative jumps between nights.
  double largest = 0;  // The largest jump, which is not counted since it may be a real change.
};

std::vector<Volatility> most_volatile(store::Store& store) {
  std::vector<Volatility> all(store::browse::count_series(store) + 1);
  std::size_t points = 0;
  std::size_t nights = 0;
  for (const Nightly& nightly : store::browse::measured_builds(store, analysis::kRecentPoints)) {
    if (++nights > kMinNights && points >= kPointBudget) break;
    for (const auto& [series, status, value] : store::browse::values_at(store, nightly.id)) {
      ++points;
      if (!value) continue;
      Volatility& one = all.at(static_cast<std::size_t>(series));
      const double jump =
          one.later ? std::min(std::abs(analysis::relative_move(*value, *one.later)), 1.0) : 0;
      one = {series, value, one.sum + jump, std::max(one.largest, jump)};
    }
  }
  const auto score = [](const Volatility& one) { return one.sum - one.largest; };
  std::erase_if(all, [&](const Volatility& one) { return score(one) <= 0; });
  const auto kept = std::min(all.size(), kCandidates);
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(kept), std::greater(),
                            score);
  all.resize(kept);
  return all;
}

}  // namespace

store::WatchedSeries apply_rules(const RequestContext& context, const store::StoredSeries& stored) {
  const SeriesKey& key = stored.series.key;
  const std::vector<store::StoredSeries> family =
      policy_for(context.config, key).renamed_from
          ? store::series::in_cell(context.store, key.cell_key())
          : std::vector{stored};
  for (store::WatchedSeries& watched : store::watched_series(context.config, family)) {
    if (watched.stored.id == stored.id) return std::move(watched);
  }
  return {stored, policy_for(context.config, stored.series.key).threshold};
}

SeriesPoints points_with_builds(store::Store& store, const store::WatchedSeries& watched,
                                const store::PointWindow& window) {
  SeriesPoints found{store::joined_points(store, watched, window)};
  found.builds.reserve(found.points.size());
  for (const Point& point : found.points) {
    found.builds.push_back(store::nightlies::get(store, point.nightly));
  }
  return found;
}

std::vector<MachineChange> machine_changes(const RequestContext& context,
                                           const std::string& testbed, std::size_t count) {
  if (tasks::is_ephemeral(context.config, testbed)) return {};
  std::vector<MachineChange> changes;
  for (const auto& [before, after] : store::browse::machine_shifts(context.store, testbed, count)) {
    const Case ends{.testbed = testbed,
                    .base = store::nightlies::get(context.store, before),
                    .affected = store::nightlies::get(context.store, after)};
    std::vector<std::string> phrases;
    for (const auto& [name, old, now] : cases::machine_difference(context.store, ends).changes) {
      phrases.push_back(fmt::format("{}: {} → {}", name, old, now));
    }
    if (!phrases.empty()) changes.push_back({ends.affected, join(phrases, "; ")});
  }
  return changes;
}

SeriesView load_series_view(const RequestContext& context, const store::StoredSeries& stored,
                            const store::PointWindow& window) {
  const store::WatchedSeries watched = apply_rules(context, stored);
  SeriesView view{points_with_builds(context.store, watched, window), watched.stored.series,
                  watched.threshold};
  if (view.points.empty()) return view;
  view.labels = label_builds(context.config, view.builds);

  analysis::SeriesHistory history{.better = view.series.better, .threshold = view.threshold};
  for (const Point& point : view.points) history.values.push_back(point.value);
  const analysis::HistoryAnalysis found =
      analysis::analyze_history(std::move(history), analysis::DetectionMode::Whole);
  view.noise = found.noise;
  view.levels = series_levels(found);
  const std::string& unit = view.series.unit;
  for (const auto& [index, detected_at, before, after, gradual] : found.changes) {
    view.annotations.push_back(
        {.index = index,
         .text = fmt::format("{}{}, from {} to {}", describe_change(before, after, unit),
                             gradual ? ", gradually" : "", format_value(before, unit),
                             format_value(after, unit))});
  }
  std::vector<Id> ids = watched.earlier_names;
  ids.push_back(stored.id);
  std::vector<LedgerEntry> steps;
  for (const Id id : ids) {
    std::ranges::move(store::ledger::of_series(context.store, id), std::back_inserter(steps));
  }
  std::ranges::sort(steps, {}, &LedgerEntry::id);
  for (const Id id : ids) {
    for (const auto& [summary, cause] :
         store::case_summaries::of_series(context.store, id, kMaxCases)) {
      if (cause == SignalCause::Commit && has_only_others_steps(summary.c, steps)) continue;
      add_case(context, view, summary.c, cause);
    }
  }
  add_fixes(view, steps);
  add_machine_changes(context, view);
  std::ranges::stable_sort(view.annotations, {}, &ChartAnnotation::index);
  return view;
}

bool can_overlay(const Series& one, const Series& other) {
  const auto kind = [](const Series& series) {
    return std::tie(series.key.suite, series.key.name, series.key.metric, series.unit);
  };
  return kind(one) == kind(other) && one.key != other.key;
}

void add_overlays(const RequestContext& context, SeriesView& view, std::span<const Id> ids) {
  if (view.points.empty()) return;
  const store::PointWindow window{.from = view.points.front().position,
                                  .to = view.points.back().position};
  std::vector<SeriesKey> keys{view.series.key};
  for (const Id id : ids) {
    const std::optional<store::StoredSeries> other = store::series::find_by_id(context.store, id);
    if (!other || !can_overlay(view.series, other->series)) {
      throw bad_input("overlay={}: give another cell or testbed of this benchmark and metric", id);
    }
    keys.push_back(other->series.key);
    auto& values = view.overlays.emplace_back().values;
    values.resize(view.points.size());
    for (const Point& point :
         store::joined_points(context.store, apply_rules(context, *other), window)) {
      const auto at = std::ranges::lower_bound(view.points, point.position, {}, &Point::position);
      if (point.value) values.at(static_cast<std::size_t>(at - view.points.begin())) = point.value;
    }
  }
  view.label = distinguishing_label(keys.front(), keys);
  for (std::size_t at = 0; at < view.overlays.size(); ++at) {
    view.overlays[at].label = distinguishing_label(keys[at + 1], keys);
  }
}

std::vector<NoisySeries> noisiest_series(const RequestContext& context, std::size_t count) {
  std::vector<NoisySeries> found;
  for (const Volatility& candidate : most_volatile(context.store)) {
    const store::StoredSeries stored =
        store::series::find_by_id(context.store, candidate.series).value();
    if (policy_for(context.config, stored.series.key).ignore) continue;
    NoisySeries one{apply_rules(context, stored)};
    one.points =
        store::joined_points(context.store, one.watched, {.count = analysis::kRecentPoints});
    one.noise = analysis::estimate_noise(one.points, one.watched.stored.detector_state,
                                         one.watched.threshold);
    if (one.noise.usual > 0 || one.noise.too_noisy) found.push_back(std::move(one));
  }
  std::ranges::stable_sort(found, std::greater(), [](const NoisySeries& one) {
    return std::tuple(one.noise.too_noisy, one.noise.usual);
  });
  found.resize(std::min(found.size(), count));
  return found;
}

}  // namespace perfsheriff::web
