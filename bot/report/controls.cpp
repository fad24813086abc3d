#include "bot/report/controls.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/analysis/verdict.h"
#include "bot/config/control.h"
#include "bot/config/rules.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// A rule that names no metric selects a benchmark's memory too, which no time can vouch for. A
// bare ratio may be a speed-up.
bool can_vouch(const Series& control, const Series& series) {
  return is_speed(control) ? is_speed(series) || series.unit.empty() : control.unit == series.unit;
}

std::optional<double> beyond(const Comparison& row, const Comparison& control, double threshold) {
  if (!row.change || !control.change || *control.change <= -1) return std::nullopt;
  const double shared = 1 + *control.change;
  const bool same_sense = row.series.better == control.series.better;
  const double rest = (1 + *row.change) * (same_sense ? 1 / shared : shared) - 1;
  const bool remains =
      passes(rest, threshold) && direction_of(row.series.better, rest) == row.verdict;
  return remains ? std::optional(rest) : std::nullopt;
}

// By what sets it apart from the series.
std::string name_beside(const SeriesKey& control, const SeriesKey& series) {
  Cell other = control.cell;
  std::erase_if(other, [&](const auto& pair) { return series.cell.at(pair.first) == pair.second; });
  std::vector<std::string> words{control.suite == series.suite ? "" : control.suite,
                                 control.name == series.name ? "" : control.name, label_of(other),
                                 control.metric == series.metric ? "" : control.metric};
  std::erase(words, "");
  return join(words, " ");
}

}  // namespace

Controls controls_of(std::span<const Comparison> rows, const Config& config) {
  Controls controls;
  const auto has_control = [](const Rule& rule) { return rule.control.has_value(); };
  if (std::ranges::none_of(config.rules, has_control)) return controls;
  std::map<SeriesKey, const Comparison*> by_key;
  for (const Comparison& row : rows) by_key[row.series.key] = &row;

  std::set<std::string> found;
  for (const Comparison& row : rows) {
    const Policy policy = policy_for(config, row.series.key);
    if (!policy.control) continue;
    const std::vector<SeriesKey> candidates = control_candidates(*policy.control, row.series.key);
    const auto key = std::ranges::find_if(
        candidates, [&](const SeriesKey& candidate) { return by_key.contains(candidate); });
    (key == candidates.end() ? controls.unknown : found).insert(*policy.control);
    if (key == candidates.end() || *key == row.series.key) continue;
    const Comparison& control = *by_key.at(*key);
    if (!can_vouch(control.series, row.series)) continue;
    controls.series.insert(*key);
    if (has_moved(row) && control.verdict == row.verdict) {
      controls.discounts[row.series.key] = {control, beyond(row, control, policy.threshold)};
    }
  }
  for (const std::string& name : found) controls.unknown.erase(name);
  return controls;
}

std::string discount_in_words(const Series& series, const Discount& discount) {
  const Comparison& control = discount.control;
  const std::string amount =
      describe_change(control.before.value_or(0), control.after.value_or(0), control.series.unit);
  const std::string rest =
      discount.beyond ? ", which leaves " + describe_change(100 * *discount.beyond, series.unit)
                      : "";
  return fmt::format("its control, {}, is {} too{}", name_beside(control.series.key, series.key),
                     amount, rest);
}

std::string unknown_controls(const Controls& controls) {
  if (controls.unknown.empty()) return {};
  const std::size_t more = controls.unknown.size() - 1;
  return fmt::format("a rule names the control '{}'{}, but no such metric, benchmark or cell ran",
                     *controls.unknown.begin(), more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace perfsheriff
