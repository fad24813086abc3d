#include "bot/config/rules.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "bot/model/derived_series.h"
#include "core/base/text.h"
#include "core/formats/benchmark_name.h"

namespace perfsheriff {
namespace {

bool selects(const Rule& rule, const SeriesKey& series) {
  const auto matches = [](const std::optional<std::string>& glob, const std::string& text) {
    return !glob || glob_match(*glob, text);
  };
  return (!rule.tests || matches_name(*rule.tests, series)) && matches(rule.suite, series.suite) &&
         matches(rule.metric, series.metric) && matches(rule.testbed, series.testbed) &&
         std::ranges::all_of(rule.axes, [&](const auto& axis) {
           const auto value = series.cell.find(axis.first);
           return value != series.cell.end() && glob_match(axis.second, value->second);
         });
}

std::string* key_part(SeriesKey& key, std::string_view name) {
  if (name == "tests") return &key.name;
  if (name == "metric") return &key.metric;
  if (name == "suite") return &key.suite;
  const auto axis = key.cell.find(std::string(name));
  return axis == key.cell.end() ? nullptr : &axis->second;
}

// Applies a control of the form "key=value, key=value" to a series' key. Unset if the control does
// not have that form.
std::optional<SeriesKey> apply_pairs(std::string_view control, SeriesKey key) {
  std::string* part = nullptr;
  for (const std::string_view piece : split(control, ',')) {
    const std::size_t equals = piece.find('=');
    std::string* named =
        equals == std::string_view::npos ? nullptr : key_part(key, trim(piece.substr(0, equals)));
    if (named != nullptr) {
      part = named;
      *part = trim(piece.substr(equals + 1));
    } else if (part != nullptr) {
      (*part += ',') += piece;  // A comma within a value.
    } else {
      return std::nullopt;
    }
  }
  return key;
}

// The policy before any rule applies to the series itself.
SeriesPolicy default_policy(const Config& config, const SeriesKey& series, SeriesKind kind) {
  if (kind == SeriesKind::Geomean) {
    const auto suite = std::ranges::find(config.suites, series.suite, &SuiteConfig::name);
    const bool has_own = suite != config.suites.end() && suite->geomean_threshold;
    return {.threshold = has_own ? *suite->geomean_threshold : kDefaultGeomeanThreshold};
  }
  if (kind != SeriesKind::Tail) return {.threshold = config.threshold};
  SeriesKey timing = series;
  timing.metric = kTimeMetric;
  const SeriesPolicy policy = policy_for(config, timing);
  return {.threshold = kTailThresholdFactor * policy.threshold, .ignore = policy.ignore};
}

// Whether the series' suite has turned it off, by `measure` or `geomean_threshold`.
bool is_turned_off(const Config& config, const SeriesKey& series) {
  if (!needs_whole_suite(series)) return false;
  const auto suite = std::ranges::find(config.suites, series.suite, &SuiteConfig::name);
  if (suite == config.suites.end()) return false;
  const std::optional<Usage> usage = usage_of(series);
  return usage ? !measures(suite->workloads.front(), *usage) : !suite->geomean_threshold;
}

bool names_exactly(const Rule& rule, const SeriesKey& series, SeriesKind kind) {
  return kind == SeriesKind::Geomean ? rule.tests == series.name : rule.metric == series.metric;
}

}  // namespace

SeriesPolicy policy_for(const Config& config, const SeriesKey& series) {
  const SeriesKind kind = series_kind(series);
  SeriesPolicy policy = default_policy(config, series, kind);
  if (!series.aliases.renamed_from.empty()) policy.renamed_from = series.aliases.renamed_from;
  for (const Rule& rule : config.rules) {
    if (!selects(rule, series)) continue;
    const bool applies_in_full = kind == SeriesKind::Reported || names_exactly(rule, series, kind);
    if (rule.threshold && (applies_in_full || kind == SeriesKind::Usage))
      policy.threshold = *rule.threshold;
    if (rule.ignore) policy.ignore = *rule.ignore;
    if (rule.better && applies_in_full) policy.better = rule.better;
    if (rule.renamed_from && !needs_whole_suite(series)) {
      policy.renamed_from = expand_stars(*rule.renamed_from, rule.tests.value_or("*"), series.name);
    }
    if (rule.control && applies_in_full) {
      policy.control = expand_stars(*rule.control, rule.tests.value_or("*"), series.name);
    }
    if (rule.cc) policy.cc = *rule.cc;
    if (rule.labels) policy.labels = *rule.labels;
  }
  policy.ignore |= is_turned_off(config, series);
  return policy;
}

bool matches_name(std::string_view glob, const SeriesKey& series) {
  if (glob_match(glob, series.name)) return true;
  const std::string& identity = series.aliases.identity;
  const bool is_qualified = glob.find_first_of("(/") != std::string_view::npos ||
                            glob.find("::") != std::string_view::npos;
  return is_qualified && !identity.empty() &&
         (glob_match(glob, identity) ||
          glob_match(glob, formats::with_place(series.name, identity)));
}

const SeriesKey* former_series(const Config& config, const SeriesKey& series,
                               const std::set<SeriesKey>& candidates) {
  // A chain of renames may pass through names that were never measured. It may also never end, as
  // with a rule from "*" to "old/*".
  constexpr int kMostSteps = 4;
  SeriesKey key = series;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::optional<std::string> name = policy_for(config, key).renamed_from;
    if (!name || *name == series.name) break;
    key = {key.testbed, key.suite, key.cell, *name, key.metric};
    if (const auto exact = candidates.find(key); exact != candidates.end()) return &*exact;
    if (name->find_first_of("*?") == std::string::npos) continue;
    std::vector<const SeriesKey*> matches;
    for (auto at = candidates.lower_bound({key.testbed, key.suite, key.cell});
         at != candidates.end() &&
         std::tie(at->testbed, at->suite, at->cell) == std::tie(key.testbed, key.suite, key.cell);
         ++at) {
      if (at->metric == key.metric && *at != series && matches_name(*name, *at)) {
        matches.push_back(&*at);
      }
    }
    return matches.size() == 1 ? matches.front() : nullptr;
  }
  return nullptr;
}

std::string expand_stars(std::string_view pattern, std::string_view glob, std::string_view name) {
  std::string filled;
  for (const char letter : pattern) {
    const std::size_t star = glob.find('*');
    if (letter != '*' || star == std::string_view::npos) {
      filled += letter;
      continue;
    }
    // The glob before the star matches the name letter for letter. The star itself is greedy.
    while (!glob.starts_with('*') && !name.empty()) {
      glob.remove_prefix(1);
      name.remove_prefix(1);
    }
    glob.remove_prefix(glob.find('*') + 1);
    std::size_t taken = name.size();
    while (taken > 0 && !glob_match(glob, name.substr(taken))) --taken;
    filled += name.substr(0, taken);
    name.remove_prefix(taken);
  }
  return filled;
}

std::vector<SeriesKey> control_candidates(std::string_view control, const SeriesKey& series) {
  std::vector<SeriesKey> candidates;
  if (auto key = apply_pairs(control, series)) candidates.push_back(*std::move(key));
  candidates.emplace_back(series).metric = control;
  candidates.emplace_back(series).name = control;
  for (const auto& axis : series.cell) candidates.emplace_back(series).cell[axis.first] = control;
  return candidates;
}

}  // namespace perfsheriff
