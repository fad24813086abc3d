// One series as the detector sees it, with what has happened to it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/analysis/review.h"
#include "bot/analysis/suspect.h"
#include "bot/cases/history.h"
#include "bot/web/request_context.h"

namespace perfsheriff::web {

// With its rules applied, and its earlier names. One that the rules ignore is given as it is.
WatchedSeries apply_rules(const RequestContext& context, const StoredSeries& stored);

// Oldest first.
struct SeriesPoints {
  std::vector<Point> points;
  std::vector<Nightly> builds;  // One for each point.
};
SeriesPoints points_with_builds(Store& store, const WatchedSeries& watched, const Window& window);

struct MachineChange {
  Nightly nightly;  // The first on the changed machine.
  std::string text;
};
// Newest first. None on an ephemeral testbed, whose machine is never the same.
std::vector<MachineChange> machine_changes(const RequestContext& context,
                                           const std::string& testbed, std::size_t count);

struct Annotation {
  enum class Kind { Change, Case, Dismissed, Waiver, Fix, Machine };

  Kind kind = Kind::Change;
  std::size_t index = 0;  // Of the first point after it.
  std::string text;
  Id case_id = 0;
};
constexpr auto names_of(Annotation::Kind) {
  return names("change", "case", "dismissed", "waiver", "fix", "machine");
}

struct SeriesView : SeriesPoints {
  Series series;
  double threshold = 0;
  Noise noise;
  // One for each point: the median of its neighbours, as far as no change lies between.
  std::vector<std::optional<double>> levels;
  std::vector<Annotation> annotations;  // Oldest first.
};

SeriesView load_series_view(const RequestContext& context, const StoredSeries& stored,
                            const Window& window);

struct NoisySeries {
  WatchedSeries watched;
  std::vector<Point> points;  // Its latest.
  Noise noise;
};

// Those that are too noisy for their thresholds first. None that the rules ignore.
std::vector<NoisySeries> noisiest_series(const RequestContext& context, std::size_t count);

}  // namespace perfsheriff::web
