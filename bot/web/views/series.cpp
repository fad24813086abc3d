#include "bot/web/views/series.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/machine.h"
#include "bot/config/rules.h"
#include "bot/report/case_json.h"
#include "bot/store/briefs.h"
#include "bot/store/nightlies.h"
#include "bot/store/survey.h"
#include "bot/tasks/benches.h"
#include "bot/web/view.h"
#include "core/base/median.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kMostCases = 100;
constexpr std::size_t kMostShifts = 30;
// In a series that creeps, the points on either side that give a level.
constexpr std::size_t kLevelReach = 10;

std::vector<std::optional<double>> levels_of(const Review& found) {
  const std::vector<std::optional<double>>& values = found.history.values;
  std::set<std::size_t> edges{0, values.size()};
  for (const Change& change : found.changes) {
    if (!change.gradual) edges.insert(change.index);
  }
  std::vector<std::optional<double>> levels;
  const bool creeps = std::ranges::any_of(found.changes, &Change::gradual);
  const std::size_t reach = creeps ? kLevelReach : values.size();
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (!creeps && !edges.contains(at)) {
      levels.push_back(levels.back());
      continue;
    }
    const auto next = edges.upper_bound(at);
    const std::size_t end = std::min(*next, at + reach + 1);
    std::vector<double> near;
    for (auto i = std::max(*std::prev(next), at - std::min(at, reach)); i < end; ++i) {
      if (values[i]) near.push_back(*values[i]);
    }
    levels.push_back(near.empty() ? std::nullopt : std::optional(median_of(near)));
  }
  return levels;
}

// At the first point from `position` on. What lies outside the points is left out.
void add_at(Story& story, std::int64_t position, Incident incident) {
  const auto found = std::ranges::lower_bound(story.points, position, {}, &Point::position);
  if (found == story.points.end() || position < story.points.front().position) return;
  incident.index = static_cast<std::size_t>(found - story.points.begin());
  story.incidents.push_back(std::move(incident));
}

void add_case(const Visit& visit, Story& story, const Case& c, Cause cause) {
  if (c.dismissal == Dismissal::Joined) return;  // The case that it joined tells of it.
  const bool real = c.state != CaseState::Dismissed && cause != Cause::Noise;
  add_at(story, c.affected.position,
         {.kind = real ? Incident::Kind::Case : Incident::Kind::Doubt,
          .text = real                              ? text_of_line(case_title(c, visit.config))
                  : c.state == CaseState::Dismissed ? c.reason
                                                    : "it did not show in interleaved runs",
          .case_id = c.id});
  if (!real) return;
  if (c.waiver) {
    add_at(story, c.affected.position,
           {.kind = Incident::Kind::Waiver,
            .text = fmt::format("Accepted by {}: {}", c.waiver->who, c.waiver->reason),
            .case_id = c.id});
  }
  if (c.state != CaseState::Fixed || !c.fix) return;
  const auto fixed = std::ranges::find(story.builds, label_of(c.fix->revision),
                                       [](const Nightly& one) { return label_of(one.revision); });
  if (fixed == story.builds.end()) return;
  add_at(story, fixed->position,
         {.kind = Incident::Kind::Fix, .text = "Back at the old level", .case_id = c.id});
}

void add_machine_shifts(const Visit& visit, Story& story) {
  const std::string& testbed = story.series.key.testbed;
  for (const MachineChange& change : machine_changes(visit, testbed, kMostShifts)) {
    add_at(story, change.nightly.position, {.kind = Incident::Kind::Machine, .text = change.text});
  }
}

constexpr std::size_t kPointsRead = 100'000;
constexpr std::size_t kFewestNights = 5;
constexpr std::size_t kCandidates = 200;

struct Unrest {
  Id series = 0;
  std::optional<double> later;  // Its value on the night that was read last.
  double sum = 0;               // Of its jumps.
  double largest = 0;           // That one may well be a real change.
};

std::vector<Unrest> most_restless(Store& store) {
  std::vector<Unrest> all(survey::count_series(store) + 1);
  std::size_t points = 0;
  std::size_t nights = 0;
  for (const Nightly& nightly : survey::measured_builds(store, kRecentPoints)) {
    if (++nights > kFewestNights && points >= kPointsRead) break;
    for (const auto& [series, status, value] : survey::values_at(store, nightly.id)) {
      ++points;
      if (!value) continue;
      Unrest& one = all.at(static_cast<std::size_t>(series));
      const double jump =
          one.later ? std::min(std::abs(relative_move(*value, *one.later)), 1.0) : 0;
      one = {series, value, one.sum + jump, std::max(one.largest, jump)};
    }
  }
  const auto unrest_of = [](const Unrest& one) { return one.sum - one.largest; };
  std::erase_if(all, [&](const Unrest& one) { return unrest_of(one) <= 0; });
  const auto kept = std::min(all.size(), kCandidates);
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(kept), std::greater(),
                            unrest_of);
  all.resize(kept);
  return all;
}

}  // namespace

WatchedSeries watched_as(const Visit& visit, const StoredSeries& stored) {
  const SeriesKey& key = stored.series.key;
  const std::vector<StoredSeries> family = policy_for(visit.config, key).renamed_from
                                               ? series::in_cell(visit.store, key)
                                               : std::vector{stored};
  for (WatchedSeries& watched : watched_series(visit.config, family)) {
    if (watched.stored.id == stored.id) return std::move(watched);
  }
  return {stored, policy_for(visit.config, stored.series.key).threshold};
}

SeriesPoints points_with_builds(Store& store, const WatchedSeries& watched, const Window& window) {
  SeriesPoints found{points_of(store, watched, window)};
  found.builds.reserve(found.points.size());
  for (const Point& point : found.points) {
    found.builds.push_back(nightlies::get(store, point.nightly));
  }
  return found;
}

std::vector<MachineChange> machine_changes(const Visit& visit, const std::string& testbed,
                                           std::size_t count) {
  if (is_ephemeral(visit.config, testbed)) return {};
  std::vector<MachineChange> changes;
  for (const auto& [before, after] : survey::machine_shifts(visit.store, testbed, count)) {
    const Case ends{.testbed = testbed,
                    .base = nightlies::get(visit.store, before),
                    .affected = nightlies::get(visit.store, after)};
    std::vector<std::string> phrases;
    for (const auto& [name, old, now] : machine_difference(visit.store, ends).changes) {
      phrases.push_back(fmt::format("{}: {} → {}", name, old, now));
    }
    if (!phrases.empty()) changes.push_back({ends.affected, join(phrases, "; ")});
  }
  return changes;
}

Story story_of(const Visit& visit, const StoredSeries& stored, const Window& window) {
  const WatchedSeries watched = watched_as(visit, stored);
  Story story{points_with_builds(visit.store, watched, window), watched.stored.series,
              watched.threshold};
  if (story.points.empty()) return story;

  SeriesHistory history{.better = story.series.better, .threshold = story.threshold};
  for (const Point& point : story.points) history.values.push_back(point.value);
  const Review found = review(std::move(history), Hindsight::Whole);
  story.noise = found.noise;
  story.levels = levels_of(found);
  const std::string& unit = story.series.unit;
  for (const auto& [index, detected_at, before, after, gradual] : found.changes) {
    story.incidents.push_back(
        {.index = index,
         .text = fmt::format("{}{}, from {} to {}", describe_change(before, after, unit),
                             gradual ? ", gradually" : "", format_value(before, unit),
                             format_value(after, unit))});
  }
  std::vector<Id> ids = watched.earlier_names;
  ids.push_back(stored.id);
  for (const Id id : ids) {
    for (const auto& [brief, cause] : briefs::of_series(visit.store, id, kMostCases)) {
      add_case(visit, story, brief.c, cause);
    }
  }
  add_machine_shifts(visit, story);
  std::ranges::stable_sort(story.incidents, {}, &Incident::index);
  return story;
}

std::vector<NoisySeries> noisiest_series(const Visit& visit, std::size_t count) {
  std::vector<NoisySeries> found;
  for (const Unrest& candidate : most_restless(visit.store)) {
    const StoredSeries stored = series::numbered(visit.store, candidate.series).value();
    if (policy_for(visit.config, stored.series.key).ignore) continue;
    NoisySeries one{watched_as(visit, stored)};
    one.points = points_of(visit.store, one.watched, {.count = kRecentPoints});
    one.noise = noise_of(one.points, one.watched.stored.watch, one.watched.threshold);
    if (one.noise.usual > 0 || one.noise.too_noisy) found.push_back(std::move(one));
  }
  std::ranges::stable_sort(found, std::greater(), [](const NoisySeries& one) {
    return std::tuple(one.noise.too_noisy, one.noise.usual);
  });
  found.resize(std::min(found.size(), count));
  return found;
}

}  // namespace perfsheriff::web
