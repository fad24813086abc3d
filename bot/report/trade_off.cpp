#include "bot/report/trade_off.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostMetrics = 6;
// The table above it has every row. This one is for a glance.
constexpr std::size_t kMostBenchmarks = 12;

SeriesKey without_metric(SeriesKey key) {
  key.metric.clear();
  return key;
}

// Those that the case is about, and then the others that moved.
std::vector<SeriesKey> benchmarks_of(const Explained& explained) {
  std::vector<SeriesKey> benchmarks;
  std::set<SeriesKey> seen;
  const auto add = [&](const SeriesKey& key) {
    if (seen.insert(without_metric(key)).second) benchmarks.push_back(without_metric(key));
  };
  for (const Finding& finding : explained.findings) {
    if (finding.own) add(finding.key());
  }
  for (const Comparison& row : explained.also_moved) add(row.series.key);
  return benchmarks;
}

// Where not all fit, those in which something happened stay, and one of each unit.
std::vector<Tally> metrics_of(const TradeOff& trade_off) {
  std::vector<Tally> metrics = trade_off.metrics;
  while (metrics.size() > kMostMetrics) {
    const auto dull = std::find_if(metrics.rbegin(), metrics.rend(), [&](const Tally& tally) {
      return tally.counts.size() == 1 && tally.count(Verdict::Unchanged) > 0 &&
             std::ranges::count(metrics, tally.unit, &Tally::unit) > 1;
    });
    metrics.erase(std::prev(dull == metrics.rend() ? metrics.end() : dull.base()));
  }
  return metrics;
}

}  // namespace

std::string tally_in_words(const Tally& tally) {
  const bool speed = is_speed({.unit = tally.unit});
  std::vector<std::string> counts{
      fmt::format("{} {}", tally.count(Verdict::Regressed), speed ? "slower" : "worse"),
      fmt::format("{} {}", tally.count(Verdict::Improved), speed ? "faster" : "better"),
      fmt::format("{} unchanged", tally.count(Verdict::Unchanged))};
  for (const auto& [verdict, count] : tally.counts) {
    if (verdict < Verdict::Inconclusive) continue;
    counts.push_back(fmt::format(
        "{} {}", count, verdict == Verdict::Incomparable ? "not measured" : name_of(verdict)));
  }
  if (tally.discounted > 0) counts.push_back(fmt::format("{} discounted", tally.discounted));
  if (!tally.change || tally.unit == kPassed) return join(counts, ", ");
  const bool flat = describe_change(100 * *tally.change, "") == describe_change(0, "");
  return fmt::format("geometric mean {}; {}",
                     flat ? "unchanged" : describe_change(100 * *tally.change, tally.unit),
                     join(counts, ", "));
}

std::string side_by_side(const Explained& explained, const Config& config, std::size_t rows) {
  const std::vector<Tally> metrics = metrics_of(explained.trade_off);
  if (metrics.size() < 2) return {};
  std::vector<SeriesKey> benchmarks = benchmarks_of(explained);
  const std::size_t moved = benchmarks.size();
  benchmarks.resize(std::min({moved, rows, kMostBenchmarks}));
  std::map<SeriesKey, const Comparison*> by_key;
  for (const Comparison& row : explained.rows) by_key[row.series.key] = &row;

  std::vector<std::string> heading{"Side by side"};
  std::vector<std::string> totals{"Whole suite"};
  for (const Tally& tally : metrics) {
    heading.push_back(markdown::code(tally.metric));
    totals.push_back(tally_in_words(tally));
  }
  std::string table = markdown::heading(heading);
  for (SeriesKey& key : benchmarks) {
    std::vector<std::string> cells{benchmark_of(key, config)};
    for (const Tally& tally : metrics) {
      key.metric = tally.metric;
      const auto row = by_key.find(key);
      cells.push_back(row == by_key.end() ? "not measured"
                                          : verdict_in_words(*row->second, explained.controls));
    }
    table += markdown::row(cells);
  }
  if (moved > benchmarks.size()) {
    table += markdown::row({fmt::format("and {} more", moved - benchmarks.size())});
  }
  return table + markdown::row(totals);
}

}  // namespace perfsheriff
