#include "bot/tasks/suite_cells.h"

#include <algorithm>
#include <set>

#include "bot/config/rules.h"
#include "bot/model/derived_series.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {
namespace {

// A testbed's variables go into the recipe, and so into the key of each build. A build script may
// read the testbed's name too, so several testbeds never share a build.
Recipe recipe_on(const Config& config, const SuiteConfig& suite, std::string_view testbed) {
  Recipe recipe = suite.recipe;
  const auto found = std::ranges::find(config.testbeds, testbed, &TestbedConfig::name);
  if (found == config.testbeds.end()) return recipe;
  for (const auto& [name, value] : found->env) {
    if (!suite.build_env.contains(name)) recipe.env[name] = value;
  }
  if (config.testbeds.size() > 1) recipe.env["PERFSHERIFF_TESTBED"] = testbed;
  return recipe;
}

}  // namespace

std::vector<SuiteCell> all_cells_on(const Config& config, std::string_view testbed) {
  std::vector<SuiteCell> cells;
  for (const SuiteConfig& suite : config.suites) {
    if (!suite.testbeds.empty() && std::ranges::count(suite.testbeds, testbed) == 0) continue;
    const Recipe recipe = recipe_on(config, suite, testbed);
    for (const Workload& workload : suite.workloads) {
      cells.push_back({recipe, workload, suite.sources, suite.runs});
    }
  }
  return cells;
}

std::vector<SuiteCell> nightly_cells_on(const Config& config, std::string_view testbed) {
  std::vector<SuiteCell> cells = all_cells_on(config, testbed);
  std::erase_if(cells, [](const SuiteCell& cell) { return cell.workload.explain_only; });
  return cells;
}

bool is_ephemeral(const Config& config, std::string_view testbed) {
  const auto found = std::ranges::find(config.testbeds, testbed, &TestbedConfig::name);
  return found != config.testbeds.end() && found->ephemeral;
}

std::vector<SuiteCell> narrow_to(std::span<const SuiteCell> cells,
                                 std::span<const SeriesThreshold> targets) {
  if (targets.empty()) return {cells.begin(), cells.end()};
  std::vector<SuiteCell> narrowed;
  for (SuiteCell cell : cells) {
    Workload& workload = cell.workload;
    std::vector<WantedTest> tests;
    std::set<std::string_view> named;
    bool runs_all = false;
    for (const auto& [series, threshold] : targets) {
      if (!is_same_cell(series.key, workload)) continue;
      runs_all |= needs_whole_suite(series.key);
      if (named.insert(series.key.name).second) {
        tests.push_back({series.key.name, series.selector});
      }
    }
    if (!runs_all) workload.tests = std::move(tests);
    if (!named.empty()) narrowed.push_back(std::move(cell));
  }
  return narrowed;
}

std::vector<std::vector<SuiteCell>> group_by_recipe(std::span<const SuiteCell> cells) {
  std::vector<std::vector<SuiteCell>> groups;
  for (const SuiteCell& cell : cells) {
    const auto group = std::ranges::find_if(groups, [&](const std::vector<SuiteCell>& one) {
      return one.front().recipe == cell.recipe;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(cell);
  }
  return groups;
}

Job job_for(std::span<const SuiteCell> cells, std::span<const Revision> revisions, int rounds) {
  Job job{.rounds = rounds};
  for (const Revision& revision : revisions) job.builds.push_back({cells[0].recipe, revision});
  for (const SuiteCell& cell : cells) job.workloads.push_back(cell.workload);
  return job;
}

Series series_of(const Config& config, std::string_view testbed, const Workload& workload,
                 const Measurement& measurement) {
  Series series{.key = {std::string(testbed),
                        workload.suite,
                        workload.cell,
                        measurement.name,
                        measurement.metric,
                        {measurement.identity}},
                .unit = measurement.unit,
                .selector = measurement.selector};
  series.better = policy_for(config, series.key).better.value_or(measurement.better);
  return series;
}

std::optional<double> threshold_in(const SeriesFilter& filter, const Config& config,
                                   const SeriesKey& key, std::optional<double> level) {
  const SeriesKind kind = series_kind(key);
  if (kind == SeriesKind::Geomean && filter.geomean_threshold) {
    return *filter.geomean_threshold > 0 ? filter.geomean_threshold : std::nullopt;
  }
  const SeriesPolicy policy = policy_for(config, key);
  if (policy.ignore || !matches_name(filter.tests, key)) return std::nullopt;
  double threshold = policy.threshold;
  if (filter.threshold && kind != SeriesKind::Geomean) {
    threshold = *filter.threshold * (kind == SeriesKind::Tail ? kTailThresholdFactor : 1);
  }
  return threshold_at(key, threshold, level);
}

bool is_requested(const SeriesFilter& filter, const Workload& workload, const SeriesKey& key) {
  if (!needs_whole_suite(key)) return false;
  const std::optional<Usage> usage = usage_of(key);
  return filter.tests == key.name ||
         (usage ? requests(workload, *usage) : filter.geomean_threshold.has_value());
}

}  // namespace perfsheriff::tasks
