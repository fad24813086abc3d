#include "bot/config/rules.h"

#include <algorithm>

#include "bot/config/control.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

bool selects(const Rule& rule, const SeriesKey& series) {
  const auto matches = [](const std::optional<std::string>& glob, const std::string& text) {
    return !glob || glob_match(*glob, text);
  };
  return matches(rule.tests, series.name) && matches(rule.suite, series.suite) &&
         matches(rule.metric, series.metric) &&
         std::ranges::all_of(rule.axes, [&](const auto& axis) {
           const auto value = series.cell.find(axis.first);
           return value != series.cell.end() && glob_match(axis.second, value->second);
         });
}

}  // namespace

Policy policy_for(const Config& config, const SeriesKey& series) {
  Policy policy{.threshold = config.threshold};
  for (const Rule& rule : config.rules) {
    if (!selects(rule, series)) continue;
    if (rule.threshold) policy.threshold = *rule.threshold;
    if (rule.ignore) policy.ignore = *rule.ignore;
    if (rule.better) policy.better = rule.better;
    if (rule.renamed_from) policy.renamed_from = rule.renamed_from;
    if (rule.control) {
      policy.control = fill_stars(*rule.control, rule.tests.value_or("*"), series.name);
    }
    if (rule.cc) policy.cc = *rule.cc;
    if (rule.labels) policy.labels = *rule.labels;
  }
  return policy;
}

}  // namespace perfsheriff
