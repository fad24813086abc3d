#include "bot/cli/trial_run.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/cli/context.h"
#include "bot/report/columns.h"
#include "bot/report/or_null.h"
#include "bot/sources/builds.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// The fewest rounds that prove a change, each with a run of both builds.
constexpr int kConfirmationRuns = 2 * kLooks[1];
// A typical search of 30 commits takes five halvings and rebuilds both ends. The runs are the
// arena's average, which docs/figures.md gives.
constexpr int kSearchedCommits = 30;
constexpr int kBisectionBuilds = 7;
constexpr int kBisectionRuns = 70;
constexpr int kBackfilledCommits = 20;
constexpr std::size_t kValuesShown = 40;  // For each suite.

CostEstimate estimate_cost(const std::vector<Bench>& benches, const MeasureAnswer& answer) {
  CostEstimate estimate;
  for (const std::vector<Bench>& sharing_a_build : by_recipe(benches)) {
    Duration build{0};
    for (const Bench& bench : sharing_a_build) {
      const auto cost = std::ranges::find_if(answer.costs, [&](const BenchCost& one) {
        return one.suite == bench.workload.suite && one.cell == bench.workload.cell;
      });
      if (cost == answer.costs.end()) continue;
      build = std::max(build, cost->build);
      estimate.night += bench.runs * cost->run;
      estimate.confirmation = std::max(estimate.confirmation, kConfirmationRuns * cost->run);
      estimate.bisection =
          std::max(estimate.bisection, kBisectionBuilds * cost->build + kBisectionRuns * cost->run);
    }
    estimate.builds += build;
  }
  estimate.night += estimate.builds;
  estimate.backfill = kBackfilledCommits * estimate.night;
  return estimate;
}

std::string values_text(const std::vector<Reading>& readings) {
  Rows rows{{"Suite", "Benchmark", "Metric", "Value:"}};
  std::map<std::string, std::size_t> counts;
  std::size_t left_out = 0;
  for (const Reading& reading : readings) {
    const SeriesKey& key = reading.series.key;
    const std::string suite = key.suite + (key.cell.empty() ? "" : " (" + label_of(key.cell) + ")");
    if (reading.value && ++counts[suite] > kValuesShown) {
      ++left_out;
      continue;
    }
    rows.push_back({suite, key.name, key.metric,
                    reading.value ? format_value(*reading.value, reading.series.unit)
                                  : std::string(name_of(reading.status))});
  }
  return aligned(std::move(rows)) +
         (left_out > 0 ? fmt::format("and {} more, which --json lists\n", left_out) : "");
}

std::string cost_text(const CostEstimate& cost) {
  return aligned({{"Machine time for", "About:", ""},
                  {"a night", format_duration(cost.night),
                   fmt::format("of which the build takes {}", format_duration(cost.builds))},
                  {"a confirmation", format_duration(cost.confirmation),
                   fmt::format("{} runs", kConfirmationRuns)},
                  {fmt::format("a bisection of {} commits", kSearchedCommits),
                   format_duration(cost.bisection),
                   fmt::format("{} builds and {} runs", kBisectionBuilds, kBisectionRuns)},
                  {fmt::format("backfill --last {}", kBackfilledCommits),
                   format_duration(cost.backfill), ""}}) +
         "A command that uses $PERFSHERIFF_FILTER needs less for a confirmation and a bisection.\n";
}

bool has_values(const TrialRun& trial) {
  return std::ranges::any_of(trial.answer.readings,
                             [](const Reading& reading) { return reading.value.has_value(); });
}

}  // namespace

TrialRun run_suites_once(const Config& config, const std::string& testbed) {
  const std::vector<PlacedRevision> tip = last_builds(config, 1);
  if (tip.empty()) throw bad_input("the source has no build to run");
  const std::vector<Bench> benches = benches_on(config, testbed);
  Task task{.priority = Priority::Person,
            .testbed = testbed,
            .benches = benches,
            .request = MeasureRequest{.revision = tip[0].revision, .trial = true}};
  for (Bench& bench : task.benches) bench.runs = 1;
  MeasureAnswer answer = std::get<MeasureAnswer>(run_task(config, task));
  const CostEstimate cost = estimate_cost(benches, answer);
  return {testbed, tip[0].revision, std::move(answer), cost};
}

std::string trial_run_text(const TrialRun& trial) {
  if (!has_values(trial)) return {};
  return redact(fmt::format("\n{} on {}:\n{}\n{}\n", label_of(trial.revision), trial.testbed,
                            values_text(trial.answer.readings), cost_text(trial.cost)));
}

Json trial_run_json(const TrialRun& trial) {
  Json values = Json::array();
  for (const Reading& reading : trial.answer.readings) {
    const SeriesKey& key = reading.series.key;
    values.push_back({{"suite", key.suite},
                      {"axes", key.cell},
                      {"name", redact(key.name)},
                      {"metric", key.metric},
                      {"unit", reading.series.unit},
                      {"status", name_of(reading.status)},
                      {"value", reading.value ? Json(*reading.value) : Json()}});
  }
  const CostEstimate& cost = trial.cost;
  const Json seconds{{"build", cost.builds.count()},
                     {"night", cost.night.count()},
                     {"confirmation", cost.confirmation.count()},
                     {"bisection", cost.bisection.count()},
                     {"backfill", cost.backfill.count()}};
  return {{"testbed", trial.testbed},
          {"commit", or_null(trial.revision.commit)},
          {"version", or_null(trial.revision.version)},
          {"values", values},
          {"cost_seconds", has_values(trial) ? seconds : Json()}};
}

}  // namespace perfsheriff
