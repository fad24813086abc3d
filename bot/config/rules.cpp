#include "bot/config/rules.h"

#include <algorithm>
#include <tuple>

#include "bot/config/control.h"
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

}  // namespace

Policy policy_for(const Config& config, const SeriesKey& series) {
  Policy policy{.threshold = config.threshold};
  if (!series.aliases.renamed_from.empty()) policy.renamed_from = series.aliases.renamed_from;
  for (const Rule& rule : config.rules) {
    if (!selects(rule, series)) continue;
    if (rule.threshold) policy.threshold = *rule.threshold;
    if (rule.ignore) policy.ignore = *rule.ignore;
    if (rule.better) policy.better = rule.better;
    if (rule.renamed_from) {
      policy.renamed_from = fill_stars(*rule.renamed_from, rule.tests.value_or("*"), series.name);
    }
    if (rule.control) {
      policy.control = fill_stars(*rule.control, rule.tests.value_or("*"), series.name);
    }
    if (rule.cc) policy.cc = *rule.cc;
    if (rule.labels) policy.labels = *rule.labels;
  }
  return policy;
}

bool matches_name(std::string_view glob, const SeriesKey& series) {
  if (glob_match(glob, series.name)) return true;
  const std::string& identity = series.aliases.identity;
  const bool is_qualified = glob.find_first_of("(/") != std::string_view::npos ||
                            glob.find("::") != std::string_view::npos;
  return is_qualified && !identity.empty() &&
         (glob_match(glob, identity) || glob_match(glob, with_place(series.name, identity)));
}

const SeriesKey* former_series(const Config& config, const SeriesKey& series,
                               const std::set<SeriesKey>& candidates) {
  // A name that a rule leads through may never have been measured. Rules can also lead on for
  // ever, as from "*" to "old/*".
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

}  // namespace perfsheriff
