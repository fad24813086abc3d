#include "bot/web/views/comparison.h"

#include <array>
#include <map>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/config/rules.h"
#include "bot/web/views/builds.h"

namespace perfsheriff::web {
namespace {

// Looks up a build's values in one pass. The values and the calls must both be in order of id.
class ValueCursor {
 public:
  explicit ValueCursor(const std::vector<SeriesValue>& values) : rest_(values) {}

  const SeriesValue* at(Id series) {
    while (!rest_.empty() && rest_.front().series < series) rest_ = rest_.subspan(1);
    const bool found = !rest_.empty() && rest_.front().series == series;
    return found && rest_.front().status != Status::Skipped ? &rest_.front() : nullptr;
  }

 private:
  std::span<const SeriesValue> rest_;
};

Comparison compare(SeriesThreshold target, const SeriesValue* before, const SeriesValue* after) {
  if (before != nullptr && after != nullptr && before->value >= 0 && after->value >= 0) {
    Comparison row = compare_values({{.better = target.series.better}, target.threshold},
                                    *before->value, *after->value);
    row.series = std::move(target.series);
    return row;
  }
  const auto measurement_of = [&](const SeriesValue* one) {
    return Measurement{.unit = target.series.unit,
                       .status = one != nullptr ? one->status : Status::Skipped,
                       .value = one != nullptr ? one->value : std::nullopt};
  };
  const Measurement old = measurement_of(before);
  const Measurement now = measurement_of(after);
  std::optional<Comparison> row = compare_without_values(target.series, &old, &now);
  return row ? *std::move(row) : compare_values(target, *old.value, *now.value);
}

}  // namespace

std::optional<BuildPair> builds_to_compare(const RequestContext& context) {
  const auto build = [&](const char* parameter,
                         const Nightly* before) -> std::optional<NamedBuild> {
    const std::string name = context.request.parameter(parameter);
    if (!name.empty()) return find_build(context, name);
    const std::vector<Nightly> found = browse::measured_builds(context.store, 1, before);
    return found.empty() ? std::nullopt : std::optional(NamedBuild{found.front()});
  };
  const std::optional<NamedBuild> after = build("b", nullptr);
  const std::optional<NamedBuild> before = after ? build("a", &after->nightly) : std::nullopt;
  if (!before) return std::nullopt;
  BuildPair pair{before->nightly, after->nightly, {before->warning, after->warning}};
  std::erase(pair.warnings, "");
  return pair;
}

BuildComparison compare_builds(const RequestContext& context, const BuildPair& builds,
                               std::vector<ListedSeries> all, const SeriesQuery& filter) {
  const std::array values{browse::values_at(context.store, builds.before.id),
                          browse::values_at(context.store, builds.after.id)};
  // Skip a testbed that measured only one of the builds, or all its benchmarks would show as added
  // or removed.
  std::map<std::string, std::array<bool, 2>> measured;
  for (const std::size_t side : {0U, 1U}) {
    ValueCursor cursor(values.at(side));
    for (const auto& [id, series] : all) {
      if (cursor.at(id) != nullptr) measured[series.key.testbed].at(side) = true;
    }
  }
  BuildComparison comparison{.warnings = builds.warnings};
  comparison.rows.reserve(all.size());
  ValueCursor old_values(values[0]);
  ValueCursor new_values(values[1]);
  for (auto& [id, series] : all) {
    const SeriesValue* before = old_values.at(id);
    const SeriesValue* after = new_values.at(id);
    if ((before == nullptr && after == nullptr) || !filter.matches(series.key)) continue;
    const SeriesPolicy policy = policy_for(context.config, series.key);
    if (policy.ignore || measured[series.key.testbed] != std::array{true, true}) continue;
    series.better = policy.better.value_or(series.better);
    comparison.rows.push_back(compare({std::move(series), policy.threshold}, before, after));
    comparison.series.push_back(id);
  }
  for (const auto& [testbed, sides] : measured) {
    if ((sides[0] && sides[1]) || (!filter.testbed.empty() && filter.testbed != testbed)) continue;
    comparison.warnings.push_back(
        fmt::format("The testbed {} is left out: it has no results for {}.", testbed,
                    label_of((sides[0] ? builds.after : builds.before).revision)));
  }
  return comparison;
}

}  // namespace perfsheriff::web
