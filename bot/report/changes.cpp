#include "bot/report/changes.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"
#include "bot/report/columns.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// Points on either side of a change in its sparkline.
constexpr std::size_t kReach = 12;

Verdict verdict_of(const SeriesHistory& history, const Change& change) {
  return direction_of(history.better, change.after - change.before);
}

// Values beyond `low` and `high` are cut off, so that one spike does not flatten the rest.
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

std::string sparkline_of(const SeriesHistory& history, const Change& change) {
  const std::size_t first = change.index - std::min(change.index, kReach);
  const std::size_t end = std::min(history.values.size(), change.index + kReach);
  const auto [low, high] = std::minmax(change.before, change.after);
  const double margin = (high - low) / 5;
  // Padded, so that the steps of all rows line up.
  return std::string(kReach - (change.index - first), ' ') +
         sparkline(std::span(history.values).subspan(first, end - first), low - margin,
                   high + margin);
}

std::string latest_sparkline(const SeriesHistory& history) {
  const auto latest = std::span(history.values).last(std::min(history.values.size(), 2 * kReach));
  std::vector<double> values;
  for (const std::optional<double>& value : latest) {
    if (value) values.push_back(*value);
  }
  if (values.empty()) return {};
  return sparkline(latest, std::ranges::min(values), std::ranges::max(values));
}

std::string place_of(const SeriesHistory& history, std::size_t index) {
  const std::string& commit = history.commits[index];
  constexpr std::size_t kFullSha = 40;
  if (commit.empty()) return fmt::format("point {}", index);
  return commit.size() == kFullSha ? short_sha(commit) : commit;
}

std::vector<std::string> row_of(const SeriesHistory& history, const Change& change) {
  std::string verdict(name_of(verdict_of(history, change)));
  if (change.gradual) verdict += ", gradually";
  if (change.detected_at) verdict += ", seen at " + place_of(history, *change.detected_at);
  return {history.name,
          place_of(history, change.index),
          format_value(change.before, history.unit),
          format_value(change.after, history.unit),
          describe_change(change.before, change.after, history.unit),
          verdict,
          sparkline_of(history, change)};
}

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

Json identity_of(const SeriesHistory& history) {
  Json json{{"series", history.name}};
  if (!history.key) return json;
  json["testbed"] = history.key->testbed;
  json["suite"] = history.key->suite;
  json["cell"] = history.key->cell;
  json["name"] = history.key->name;
  json["metric"] = history.key->metric;
  return json;
}

Json json_of(const SeriesHistory& history, const Change& change) {
  Json json = identity_of(history);
  json["index"] = change.index;
  if (change.detected_at) json["detected_at"] = *change.detected_at;
  json["change_pct"] =
      change.before > 0 ? Json(100 * relative_move(change.before, change.after)) : Json();
  json["commit"] = history.commits[change.index];
  json["old"] = change.before;
  json["new"] = change.after;
  json["verdict"] = name_of(verdict_of(history, change));
  json["kind"] = name_of(change.gradual ? SignalKind::Creep : SignalKind::Step);
  return json;
}

}  // namespace

std::string changes_text(std::span<const Review> reviews) {
  Rows changes{{"Series", "At", "Before:", "After:", "Change:", "Verdict", "Around it"}};
  Rows noisy{{"Too noisy", "Threshold:", "Usual noise:", "Smallest change shown:", "Latest"}};
  std::size_t points = 0;
  for (const auto& [history, found, noise] : reviews) {
    points += history.values.size();
    for (const Change& change : found) changes.push_back(row_of(history, change));
    if (!noise.too_noisy) continue;
    noisy.push_back({history.name, percent(history.threshold), percent(*noise.usual),
                     percent(noise.smallest_change), latest_sparkline(history)});
  }
  std::string text;
  for (const Rows* table : {&changes, &noisy}) {
    if (table->size() > 1) text += aligned(*table) + '\n';
  }
  return text +
         fmt::format("{} in {} series of {} in all.\n",
                     changes.size() == 1 ? "No change" : count_of(changes.size() - 1, "change"),
                     reviews.size(), count_of(points, "point"));
}

std::string changes_json(std::span<const Review> reviews) {
  Json changes = Json::array();
  Json noisy = Json::array();
  for (const auto& [history, found, noise] : reviews) {
    for (const Change& change : found) changes.push_back(json_of(history, change));
    if (!noise.too_noisy) continue;
    Json& entry = noisy.emplace_back(identity_of(history));
    entry["threshold_pct"] = 100 * history.threshold;
    entry["noise_pct"] = 100 * *noise.usual;
    entry["smallest_change_pct"] = 100 * noise.smallest_change;
  }
  return dump_json({{"changes", std::move(changes)}, {"noisy", std::move(noisy)}}, 2) + '\n';
}

}  // namespace perfsheriff
