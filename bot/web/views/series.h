// Loads what the dashboard and the API show about series: their points, levels and noise, and the
// changes and cases that affected them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bot/analysis/change_points.h"
#include "bot/analysis/detector.h"
#include "bot/store/history.h"
#include "bot/web/request_context.h"
#include "bot/web/views/builds.h"

namespace perfsheriff::web {

// Applies the configuration's rules to a series, and adds its earlier names. A series that the
// rules ignore is returned with only its threshold.
store::WatchedSeries apply_rules(const RequestContext& context, const store::StoredSeries& stored);

// Oldest first.
struct SeriesPoints {
  std::vector<Point> points;
  std::vector<Nightly> builds;  // The build of each point.
};
SeriesPoints points_with_builds(store::Store& store, const store::WatchedSeries& watched,
                                const store::PointWindow& window);

struct MachineChange {
  Nightly nightly;  // The first nightly on the changed machine.
  std::string text;
};
// Newest first. Empty for an ephemeral testbed, whose machine differs every time.
std::vector<MachineChange> machine_changes(const RequestContext& context,
                                           const std::string& testbed, std::size_t count);

// An event that is marked on a series' chart.
struct ChartAnnotation {
  enum class Kind { Change, Case, Dismissed, Waiver, Fix, PartialFix, Machine };

  Kind kind = Kind::Change;
  std::size_t index = 0;  // The index of the first point after the event.
  std::string text;
  Id case_id = 0;
};
constexpr auto names_of(ChartAnnotation::Kind) {
  return names("change", "case", "dismissed", "waiver", "fix", "partial", "machine");
}

// The same benchmark and metric in another cell or on another testbed, on a series' chart.
struct OverlaidSeries {
  std::string label;  // How it differs from the chart's own series.
  // For each point of the chart: the overlay's last value since the point before, up to this one.
  std::vector<std::optional<double>> values;
};

// One series as the detector sees it, with its annotations.
struct SeriesView : SeriesPoints {
  Series series;
  double threshold = 0;
  analysis::SeriesNoise noise;
  // For each point, the median of the points around it, up to the nearest step on either side.
  std::vector<std::optional<double>> levels;
  std::vector<ChartAnnotation> annotations;  // Oldest first.
  std::vector<BuildLabel> labels;            // For each point.
  std::string label;                         // How it differs from its overlays.
  std::vector<OverlaidSeries> overlays;
};

SeriesView load_series_view(const RequestContext& context, const store::StoredSeries& stored,
                            const store::PointWindow& window);

bool can_overlay(const Series& one, const Series& other);
// Throws bad input for a series that cannot be overlaid.
void add_overlays(const RequestContext& context, SeriesView& view, std::span<const Id> ids);

struct NoisySeries {
  store::WatchedSeries watched;
  std::vector<Point> points;  // Its latest points.
  analysis::SeriesNoise noise;
};

// Returns the noisiest series, starting with those that are too noisy for their thresholds. Series
// that the rules ignore are omitted.
//
// A series' noise is computed from its last 32 points, which is too slow to do for all of a large
// store. So a fixed number of recent points is scanned for volatile series, and only those are
// examined. That scan covers all 32 nights for up to about 3,000 series.
std::vector<NoisySeries> noisiest_series(const RequestContext& context, std::size_t count);

}  // namespace perfsheriff::web
