#include "bot/cases/screening.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "bot/analysis/aggregates.h"
#include "bot/analysis/compare.h"
#include "bot/analysis/detector.h"
#include "bot/analysis/impact.h"
#include "bot/analysis/statistics.h"
#include "bot/model/derived_series.h"
#include "bot/store/cases.h"
#include "bot/store/history.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"

namespace perfsheriff::cases {
namespace {

bool is_aggregate(const SeriesKey& key) { return is_derived(key) && !usage_of(key); }

// Whether `whole`, a geometric mean or a tail, may be made of `part`.
bool may_contain(const SeriesKey& whole, const SeriesKey& part) {
  return (series_kind(whole) == SeriesKind::Geomean || whole.name == part.name) &&
         is_same_cell(whole, part) && !is_derived(part);
}

// An improvement of a series with an unfixed regression is followed up, explained or not, because
// only its own bisection can credit the fix. It must end below the regressed level, though.
// Otherwise it only undoes a later step that single benchmarks explained.
bool may_fix_a_case(store::Store& store, Id series, const Signal& signal) {
  if (signal.worse || std::ranges::count(store::ledger::regressed_series(store), series) == 0)
    return false;
  return std::ranges::any_of(
      store::ledger::of_series(store, series), [&](const LedgerEntry& entry) {
        if (!entry.is_outstanding()) return false;
        const std::vector<Point> regressed = store::series::points(
            store, series, {.from = entry.position, .count = 1, .earliest = true});
        return regressed.empty() || !regressed[0].value || !signal.after ||
               *signal.after < *regressed[0].value * (1 - signal.threshold / 2);
      });
}

// Whether a rerun of the series is so costly that only a change beyond doubt is raised at once.
bool waits_for_evidence(const store::WatchedSeries& watched) {
  return watched.stored.detector_state.runs_whole_suite &&
         !needs_whole_suite(watched.stored.series.key);
}

class NightlyScreen {
 public:
  NightlyScreen(const tasks::EventContext& context, const Nightly& nightly,
                const std::string& testbed)
      : context_(context),
        nightly_(nightly),
        all_(store::watched_series(context.config,
                                   store::series::on_testbed(context.store, testbed))) {}

  const std::vector<store::WatchedSeries>& all() const { return all_; }

  // Treats the changes that other cases are still confirming as real. They are then not raised
  // twice, but a further change in the same series is raised.
  void assume_pending_confirmed(Id except_case = 0) {
    const std::vector<Case> pending =
        store::cases::in_states(context_.store, {CaseState::Confirming});
    if (pending.empty()) return;
    std::map<SeriesKey, DetectorState*> states;
    for (store::WatchedSeries& one : all_)
      states[one.stored.series.key] = &one.stored.detector_state;
    for (const Case& c : pending) {
      if (c.id == except_case || !store::nightlies::get(context_.store, c.affected.id).on_branch)
        continue;
      for (const Signal& signal : c.signals) {
        const auto found = states.find(signal.series.key);
        if (found == states.end()) continue;
        analysis::record_signal_outcome(*found->second, signal, c.affected.position);
        suspect(signal.series.key);
      }
    }
  }

  void suspect(const SeriesKey& key) { suspected_.insert(key); }

  // Whether the series has changed since that position, or is suspected of it.
  bool has_changed(const store::WatchedSeries& watched, std::int64_t since) const {
    return watched.stored.detector_state.baseline > since ||
           suspected_.contains(watched.stored.series.key);
  }

  std::optional<Detection> examine(const store::WatchedSeries& watched) const {
    const auto& [id, series, state] = watched.stored;
    const std::vector<Point>& window = window_of(watched);
    if (window.empty() || window.back().nightly != nightly_.id) return std::nullopt;
    // A derived series lacks a value only when its benchmarks do, and they report that.
    if (is_derived(series.key) && !window.back().value) return std::nullopt;
    if (usage_of(series.key) && state.baseline == nightly_.position) {
      return examine_across_benchmark_change(watched);
    }
    const std::optional<analysis::SuspectedChange> broad = detect_broad_step(watched);
    const std::optional<analysis::SuspectedChange> found = broad ? broad : detect(watched, window);
    if (!found || (found->after && series.better == Better::Unknown)) return std::nullopt;
    const double threshold = threshold_at(series.key, watched.threshold, found->before);
    const bool worse =
        !found->after || analysis::verdict_for_move(series.better, *found->after - found->before) ==
                             Verdict::Regressed;
    if (usage_of(series.key) &&
        !analysis::passes(analysis::relative_move(found->before, *found->after), threshold)) {
      return std::nullopt;
    }
    return Detection{{.series = series,
                      .kind = found->kind,
                      .threshold = threshold,
                      .worse = worse,
                      .before = found->before,
                      .after = found->after,
                      .noise = analysis::estimate_noise(window, state, watched.threshold).usual},
                     found->against.nightly,
                     found->clarity,
                     broad.has_value()};
  }

  // A regression that showed by the previous night, and was waiting for more evidence.
  std::optional<Detection> waiting_regression(const store::WatchedSeries& watched) const {
    // In thresholds. On most nights, noise moves some series by less than this.
    constexpr double kWorthARerun = 1.5;
    const auto& [id, series, state] = watched.stored;
    const std::span<const Point> window = window_of(watched);
    if (!waits_for_evidence(watched) || tasks::is_ephemeral(context_.config, series.key.testbed) ||
        window.size() < 2 || window.back().nightly != nightly_.id || !window.back().value) {
      return std::nullopt;
    }
    const std::span<const Point> earlier = window.first(window.size() - 1);
    const std::optional<analysis::SuspectedChange> found =
        analysis::detect_change(earlier, state, watched.threshold);
    if (!found || !found->after || found->kind != SignalKind::Step ||
        analysis::verdict_for_move(series.better, *found->after - found->before) !=
            Verdict::Regressed ||
        !analysis::passes(analysis::relative_move(found->before, *found->after),
                          kWorthARerun * watched.threshold) ||
        analysis::is_beyond_doubt(*found, earlier, state, watched.threshold)) {
      return std::nullopt;
    }
    return Detection{{.series = series,
                      .threshold = watched.threshold,
                      .before = found->before,
                      .after = window.back().value},
                     found->against.nightly,
                     found->clarity};
  }

  // Returns whether the changes of single benchmarks explain that of a geometric mean or a tail. If
  // none of those is still in doubt, its new level is accepted.
  bool absorb(const store::WatchedSeries& whole, const Detection& found) const {
    const Signal& signal = found.signal;
    if (may_fix_a_case(context_.store, whole.stored.id, signal)) return false;
    const std::int64_t since = store::nightlies::get(context_.store, found.base).position;
    std::vector<Comparison> parts;
    bool in_doubt = false;
    for (const store::WatchedSeries& part : all_) {
      if (!may_contain(signal.series.key, part.stored.series.key)) continue;
      Comparison& row = parts.emplace_back(Comparison{.series = part.stored.series,
                                                      .before = value_at(part, since),
                                                      .after = value_at(part, nightly_.position)});
      if (!row.before || !row.after || !has_changed(part, since)) continue;
      if (found.of_median) {  // However far one benchmark moves, it has only one vote there.
        const double ratio = *signal.after / *signal.before;
        row.after = *row.before * (row.series.better == Better::Lower ? ratio : 1 / ratio);
      }
      row.change = analysis::relative_move(*row.before, *row.after);
      in_doubt |= suspected_.contains(row.series.key);
    }
    const Comparison row{.series = signal.series, .before = signal.before, .after = signal.after};
    if (!analysis::seems_explained(row, signal.threshold, parts)) return false;
    if (!in_doubt) {
      DetectorState state = whole.stored.detector_state;
      analysis::accept_change(state, nightly_.position);
      store::series::set_detector_state(context_.store, whole.stored.id, state);
    }
    return true;
  }

 private:
  const std::vector<Point>& window_of(const store::WatchedSeries& watched) const {
    const auto [window, is_new] = windows_.try_emplace(watched.stored.id);
    if (is_new)
      window->second = store::detection_window(context_.store, watched, nightly_.position);
    return window->second;
  }

  std::optional<analysis::SuspectedChange> detect(const store::WatchedSeries& watched,
                                                  std::span<const Point> window) const {
    const auto& [id, series, state] = watched.stored;
    double threshold = watched.threshold;
    if (series_kind(series.key) == SeriesKind::Geomean) {
      // Its rerun takes the whole suite, so a change must always stand out from the usual jumps.
      threshold = analysis::estimate_noise(window, state, analysis::kLeastGeomeanShare * threshold)
                      .smallest_change;
    }
    if (tasks::is_ephemeral(context_.config, series.key.testbed)) {
      return analysis::detect_chained_change(window, state, threshold);
    }
    const std::optional<analysis::SuspectedChange> found =
        analysis::detect_change(window, state, threshold);
    const bool can_wait = found && waits_for_evidence(watched);
    return can_wait && !analysis::is_beyond_doubt(*found, window, state, threshold) ? std::nullopt
                                                                                    : found;
  }

  // A usage starts a new baseline when its suite's benchmarks change (bot/nightly/recording.cpp).
  // If it has moved, a rerun of the benchmarks that both builds have tells whether the code is the
  // cause. That takes a suite that can filter.
  std::optional<Detection> examine_across_benchmark_change(
      const store::WatchedSeries& watched) const {
    const auto& [id, series, state] = watched.stored;
    if (state.runs_whole_suite || std::ranges::count(state.explained, nightly_.position) > 0) {
      return std::nullopt;
    }
    std::vector<Point> points = window_of(watched);
    std::erase_if(points, [](const Point& point) { return !point.value; });
    if (points.size() < 2) return std::nullopt;
    const Point& previous = points[points.size() - 2];
    const double before = *previous.value;
    const double after = *points.back().value;
    const double threshold = threshold_at(series.key, watched.threshold, std::min(before, after));
    if (!analysis::passes(analysis::relative_move(before, after), threshold)) return std::nullopt;
    return Detection{.signal = {.series = series,
                                .threshold = threshold,
                                .worse = after > before,
                                .after = after},
                     .base = previous.nightly,
                     .across_benchmark_change = true};
  }

  // A step of the median benchmark, if `watched` is a geometric mean.
  std::optional<analysis::SuspectedChange> detect_broad_step(
      const store::WatchedSeries& watched) const {
    const SeriesKey& key = watched.stored.series.key;
    if (series_kind(key) != SeriesKind::Geomean) return std::nullopt;
    std::vector<analysis::TimingHistory> benchmarks;
    for (const store::WatchedSeries& part : all_) {
      const Series& series = part.stored.series;
      if (may_contain(key, series.key) && analysis::is_speed(series) &&
          series.better != Better::Unknown) {
        benchmarks.push_back({series.better, window_of(part)});
      }
    }
    const std::span<const Point> window = window_of(watched);
    const std::optional<analysis::SuspectedChange> found =
        detect(watched,
               analysis::median_index(window.last(std::min(window.size(), analysis::kRecentPoints)),
                                      watched.stored.detector_state.baseline, benchmarks));
    // The index lacks the points at the baseline, from which a creep is measured.
    return found && found->kind == SignalKind::Step ? found : std::nullopt;
  }

  std::optional<double> value_at(const store::WatchedSeries& watched, std::int64_t position) const {
    const std::vector<Point> points =
        store::joined_points(context_.store, watched, {position, position});
    return points.empty() ? std::nullopt : points.back().value;
  }

  const tasks::EventContext& context_;
  const Nightly& nightly_;
  std::vector<store::WatchedSeries> all_;
  std::set<SeriesKey> suspected_;  // Those with a change that is not confirmed or dismissed yet.
  mutable std::map<Id, std::vector<Point>> windows_;  // By series, once read.
};

// Removes the confirmed signals that the reruns of single benchmarks explain. A benchmark counts
// only if its own change is followed up, or the two changes would both be lost.
void drop_explained_signals(const tasks::EventContext& context, Case& c,
                            const NightlyScreen& screen, std::vector<Comparison> rows) {
  std::map<SeriesKey, const store::WatchedSeries*> watched;
  for (const store::WatchedSeries& one : screen.all()) watched[one.stored.series.key] = &one;
  std::set<SeriesKey> compared;
  for (const Comparison& row : rows) compared.insert(row.series.key);
  for (const Signal& signal : c.signals) {  // After a sweep, `rows` lacks the first signals.
    if (signal.rerun && !compared.contains(signal.series.key)) rows.push_back(*signal.rerun);
  }
  for (Comparison& row : rows) {
    const auto found = watched.find(row.series.key);
    if (found == watched.end() || !screen.has_changed(*found->second, c.base.position)) {
      row.verdict = Verdict::Inconclusive;
    }
  }
  std::erase_if(c.signals, [&](const Signal& signal) {
    const auto found = watched.find(signal.series.key);
    return is_aggregate(signal.series.key) && signal.cause == SignalCause::Pending &&
           signal.rerun && found != watched.end() &&
           !may_fix_a_case(context.store, found->second->stored.id, signal) &&
           analysis::is_explained(*signal.rerun, signal.threshold, rows);
  });
}

}  // namespace

std::vector<Detection> screen_nightly(const tasks::EventContext& context, const Nightly& nightly,
                                      const std::string& testbed) {
  NightlyScreen screen(context, nightly, testbed);
  screen.assume_pending_confirmed();
  std::vector<std::pair<const store::WatchedSeries*, Detection>> found;
  for (const store::WatchedSeries& watched : screen.all()) {
    if (std::optional<Detection> one = screen.examine(watched)) {
      screen.suspect(watched.stored.series.key);
      found.emplace_back(&watched, *std::move(one));
    }
  }
  // If the machine has changed, new baselines would hide the regressions that are still waiting.
  if (analysis::is_broad_move(found.size(), screen.all().size())) {
    for (const store::WatchedSeries& watched : screen.all()) {
      std::optional<Detection> waiting = screen.waiting_regression(watched);
      if (!waiting) continue;
      std::erase_if(found, [&](const auto& one) { return one.first == &watched; });
      screen.suspect(watched.stored.series.key);
      found.emplace_back(&watched, *std::move(waiting));
    }
  }
  std::vector<Detection> detections;
  for (auto& [watched, one] : found) {
    if (is_aggregate(one.signal.series.key) && screen.absorb(*watched, one)) continue;
    detections.push_back(std::move(one));
  }
  std::ranges::stable_sort(detections, std::greater(), [](const Detection& one) {
    return std::tuple(one.signal.worse, one.clarity);
  });
  return detections;
}

void absorb_explained_changes(const tasks::EventContext& context, Case& c,
                              std::vector<Comparison> rows) {
  const auto is_real = [](const Signal& signal) {
    return signal.cause == SignalCause::Pending || signal.cause == SignalCause::Environment;
  };
  if (std::ranges::none_of(c.signals, is_real) ||
      !store::nightlies::get(context.store, c.affected.id).on_branch) {
    return;
  }
  NightlyScreen screen(context, c.affected, c.testbed);
  screen.assume_pending_confirmed(c.id);
  drop_explained_signals(context, c, screen, std::move(rows));
  for (const store::WatchedSeries& watched : screen.all()) {
    const SeriesKey& key = watched.stored.series.key;
    const auto is_part = [&](const Signal& signal) { return may_contain(key, signal.series.key); };
    if (!is_aggregate(key) || std::ranges::none_of(c.signals, is_part)) continue;
    if (const std::optional<Detection> found = screen.examine(watched)) {
      screen.absorb(watched, *found);
    }
  }
}

}  // namespace perfsheriff::cases
