#include "bot/tasks/renames.h"

#include <algorithm>
#include <set>

#include "bot/config/rules.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// A rule selects by a glob, so the new names are known only from what was wanted or reported.
std::set<std::string> names_in(const FinishedJob& finished, std::size_t workload) {
  std::set<std::string> found;
  for (const WantedTest& test : finished.job.workloads[workload].tests) found.insert(test.name);
  for (const Run& run : finished.result.runs) {
    if (run.workload != workload) continue;
    for (const Measurement& one : run.results.measurements) found.insert(one.name);
  }
  return found;
}

void rename_in(std::vector<Measurement>& reported, const Config& config, SeriesKey key) {
  if (std::ranges::count(reported, key.name, &Measurement::name) > 0) return;
  for (Measurement& one : reported) {
    key.metric = one.metric;
    if (policy_for(config, key).renamed_from != one.name) continue;
    one.name = key.name;
    one.selector.clear();
  }
}

}  // namespace

void apply_renames(const Config& config, std::string_view testbed, FinishedJob& finished) {
  const auto renames = [](const Rule& rule) { return rule.renamed_from.has_value(); };
  if (std::ranges::none_of(config.rules, renames)) return;
  for (std::size_t index = 0; index < finished.job.workloads.size(); ++index) {
    const Workload& workload = finished.job.workloads[index];
    for (const std::string& name : names_in(finished, index)) {
      const auto selects = [&](const Rule& rule) {
        return renames(rule) && glob_match(rule.tests.value_or("*"), name);
      };
      if (std::ranges::none_of(config.rules, selects)) continue;
      const SeriesKey key{std::string(testbed), workload.suite, workload.cell, name};
      for (Run& run : finished.result.runs) {
        if (run.workload == index) rename_in(run.results.measurements, config, key);
      }
    }
  }
}

}  // namespace perfsheriff
