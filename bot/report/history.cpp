#include "bot/report/history.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/analysis/statistics.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kLongestLabel = 70;
// About this many letters fit along the x axis. Mermaid neither rotates labels nor leaves any out.
constexpr std::size_t kLettersOnAxis = 84;

// A quoted label. Mermaid has no escapes, and interprets directives, entities and HTML even within
// quotes, so only characters that are known to be harmless are kept.
std::string mermaid_label(std::string_view text) {
  std::string label = replace_all(markdown::shorten(redact(text), kLongestLabel), "…", "...");
  label = replace_all(label, "µ", "u");
  std::ranges::replace_if(
      label,
      [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 &&
               std::string_view(".,_+-/=()").find(letter) == std::string_view::npos;
      },
      ' ');
  return fmt::format("\"{}\"", trim(label).empty() ? "-" : trim(label));
}

std::string x_axis(const std::vector<ChartPoint>& points) {
  std::vector<std::string> labels;
  std::size_t longest = 0;
  for (const ChartPoint& point : points) {
    longest = std::max(longest, labels.emplace_back(mermaid_label(point.label)).size());
  }
  const bool distinct = std::set(labels.begin(), labels.end()).size() == labels.size();
  if (distinct && longest * labels.size() <= kLettersOnAxis) return '[' + join(labels, ", ") + ']';
  return fmt::format("{} 1 --> {}",
                     mermaid_label(fmt::format("nightlies from {} to {}", points.front().label,
                                               points.back().label)),
                     points.size());
}

// Formats `value` with as many decimals as give `size` four significant digits. Mermaid cannot read
// an exponent.
std::string mermaid_number(double value, double size) {
  const double decimals = size > 0 ? 3 - std::floor(std::log10(size)) : 0;
  return fmt::format("{:.{}f}", value, static_cast<int>(std::clamp(decimals, 0.0, 15.0)));
}

}  // namespace

AxisUnit axis_unit(double value, const std::string& unit) {
  const std::string shown = format_value(value, unit);
  const std::string name = shown.substr(shown.rfind(' ') + 1);
  const Unit parsed = parse_unit(name);
  return parsed.base == unit && !unit.empty() ? AxisUnit{name, parsed.scale} : AxisUnit{unit};
}

std::string mermaid_chart(const Chart& chart) {
  if (chart.points.size() < 2) return {};
  const auto [least, most] = std::ranges::minmax(chart.points, {}, &ChartPoint::value);
  const double largest = std::max(std::abs(least.value), std::abs(most.value));
  const AxisUnit multiple = axis_unit(largest, chart.series.unit);
  const double size = largest / multiple.scale;
  // Without a margin, Mermaid draws the lowest and the highest point on the frame.
  const double margin =
      std::max({(most.value - least.value) / 4, largest / 50, size > 0 ? 0 : 1.0});
  const double bottom =
      least.value < 0 ? least.value - margin : std::max(0.0, least.value - margin);

  std::vector<std::string> values;
  values.reserve(chart.points.size());
  for (const ChartPoint& point : chart.points) {
    values.push_back(mermaid_number(point.value / multiple.scale, size));
  }
  const SeriesKey& key = chart.series.key;
  return markdown::fenced(
      "mermaid",
      fmt::format(
          "xychart-beta\n  title {}\n  x-axis {}\n  y-axis {} {} --> {}\n  line [{}]",
          mermaid_label(key.name + ' ' + label_of(key.cell)), x_axis(chart.points),
          mermaid_label(multiple.name.empty() ? key.metric
                                              : fmt::format("{} ({})", key.metric, multiple.name)),
          mermaid_number(bottom / multiple.scale, size),
          mermaid_number((most.value + margin) / multiple.scale, size), join(values, ", ")));
}

namespace {

// The keys are in the order of `kHistoryHeader`, since the CSV row is made from this too.
Json point_json(const Series& series, const Revision& revision, const Point& point) {
  const SeriesKey& key = series.key;
  const std::string details =
      join_present({key.metric, key.suite, label_of(key.cell), key.testbed}, ", ");
  Json row = Json::object();
  row["series"] = fmt::format("{} [{}]", key.name, details);
  row["commit"] = revision.commit;
  row["value"] = or_null(point.value);
  row["unit"] = series.unit;
  row["better"] = name_of(series.better);
  row["status"] = name_of(point.status);
  row["name"] = key.name;
  row["metric"] = key.metric;
  row["suite"] = key.suite;
  row["cell"] = label_of(key.cell);
  row["testbed"] = key.testbed;
  row["version"] = revision.version;
  return row;
}

}  // namespace

std::string history_csv_row(const Series& series, const Revision& revision, const Point& point) {
  std::vector<std::string> cells;
  for (const Json& cell : point_json(series, revision, point)) {
    cells.push_back(cell.is_string() ? formats::csv_cell(cell.get_ref<const std::string&>())
                    : cell.is_null() ? ""
                                     : dump_json(cell));
  }
  return join(cells, ",");
}

std::string history_json_row(const Series& series, const Revision& revision, const Point& point) {
  return dump_json(point_json(series, revision, point));
}

namespace {

// How many points a sparkline shows on each side of a change.
constexpr std::size_t kSparklineRadius = 12;

Verdict change_verdict(const analysis::SeriesHistory& history,
                       const analysis::DetectedChange& change) {
  return analysis::verdict_for_move(history.better, change.after - change.before);
}

// Values are clamped to `low` and `high`, so that one spike does not flatten the rest.
std::string sparkline(std::span<const std::optional<double>> values, double low, double high) {
  constexpr auto kBars = names("▁", "▂", "▃", "▄", "▅", "▆", "▇", "█");
  std::string line;
  for (const std::optional<double>& value : values) {
    const double share = value ? (*value - low) / (high - low) : 0;
    const double bar = share > 0 ? std::min(share, 1.0) * (kBars.size() - 1) : 0;
    line += value ? kBars.at(static_cast<std::size_t>(std::lround(bar))) : "·";
  }
  return line;
}

std::string sparkline_around(const analysis::SeriesHistory& history,
                             const analysis::DetectedChange& change) {
  const std::size_t first = change.index - std::min(change.index, kSparklineRadius);
  const std::size_t end = std::min(history.values.size(), change.index + kSparklineRadius);
  const auto [low, high] = std::minmax(change.before, change.after);
  const double margin = (high - low) / 5;
  // Padded, so that the steps of all rows line up.
  return std::string(kSparklineRadius - (change.index - first), ' ') +
         sparkline(std::span(history.values).subspan(first, end - first), low - margin,
                   high + margin);
}

std::string latest_sparkline(const analysis::SeriesHistory& history) {
  const auto latest =
      std::span(history.values).last(std::min(history.values.size(), 2 * kSparklineRadius));
  std::vector<double> values;
  for (const std::optional<double>& value : latest) {
    if (value) values.push_back(*value);
  }
  if (values.empty()) return {};
  return sparkline(latest, std::ranges::min(values), std::ranges::max(values));
}

std::string point_label(const analysis::SeriesHistory& history, std::size_t index) {
  const std::string& commit = history.commits[index];
  constexpr std::size_t kFullSha = 40;
  if (commit.empty()) return fmt::format("point {}", index);
  return commit.size() == kFullSha ? short_sha(commit) : commit;
}

std::vector<std::string> change_row(const analysis::SeriesHistory& history,
                                    const analysis::DetectedChange& change) {
  std::string verdict(name_of(change_verdict(history, change)));
  if (change.gradual) verdict += ", gradually";
  if (change.detected_at) verdict += ", seen at " + point_label(history, *change.detected_at);
  return {history.name,
          point_label(history, change.index),
          format_value(change.before, history.unit),
          format_value(change.after, history.unit),
          describe_change(change.before, change.after, history.unit),
          verdict,
          sparkline_around(history, change)};
}

Json series_json(const analysis::SeriesHistory& history) {
  Json json{{"series", history.name}};
  if (!history.key) return json;
  json["testbed"] = history.key->testbed;
  json["suite"] = history.key->suite;
  json["cell"] = history.key->cell;
  json["name"] = history.key->name;
  json["metric"] = history.key->metric;
  return json;
}

Json change_json(const analysis::SeriesHistory& history, const analysis::DetectedChange& change) {
  Json json = series_json(history);
  json["index"] = change.index;
  if (change.detected_at) json["detected_at"] = *change.detected_at;
  json["change_pct"] =
      change.before > 0 ? Json(100 * analysis::relative_move(change.before, change.after)) : Json();
  json["commit"] = history.commits[change.index];
  json["old"] = change.before;
  json["new"] = change.after;
  json["verdict"] = name_of(change_verdict(history, change));
  json["kind"] = name_of(change.gradual ? SignalKind::Creep : SignalKind::Step);
  return json;
}

}  // namespace

std::string changes_text(std::span<const analysis::HistoryAnalysis> reviews) {
  TextTable changes{{"Series", "At", "Before:", "After:", "Change:", "Verdict", "Around it"}};
  TextTable noisy{{"Too noisy", "Threshold:", "Usual noise:", "Smallest change shown:", "Latest"}};
  std::size_t points = 0;
  for (const auto& [history, found, noise] : reviews) {
    points += history.values.size();
    for (const analysis::DetectedChange& change : found)
      changes.push_back(change_row(history, change));
    if (!noise.too_noisy) continue;
    noisy.push_back({history.name, percent_in_words(history.threshold),
                     percent_in_words(*noise.usual), percent_in_words(noise.smallest_change),
                     latest_sparkline(history)});
  }
  std::string text;
  for (const TextTable* table : {&changes, &noisy}) {
    if (table->size() > 1) text += format_table(*table) + '\n';
  }
  return text +
         fmt::format("{} in {} series of {} in all.\n",
                     changes.size() == 1 ? "No change" : pluralize(changes.size() - 1, "change"),
                     reviews.size(), pluralize(points, "point"));
}

std::string changes_json(std::span<const analysis::HistoryAnalysis> reviews) {
  Json changes = Json::array();
  Json noisy = Json::array();
  for (const auto& [history, found, noise] : reviews) {
    for (const analysis::DetectedChange& change : found)
      changes.push_back(change_json(history, change));
    if (!noise.too_noisy) continue;
    Json& entry = noisy.emplace_back(series_json(history));
    entry["threshold_pct"] = 100 * history.threshold;
    entry["noise_pct"] = 100 * *noise.usual;
    entry["smallest_change_pct"] = 100 * noise.smallest_change;
  }
  return dump_json({{"changes", std::move(changes)}, {"noisy", std::move(noisy)}}, 2) + '\n';
}

}  // namespace perfsheriff::report
