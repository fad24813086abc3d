#include "bot/tasks/bisect/trail.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <string>

#include "bot/tasks/benches.h"

namespace perfsheriff::bisection {
namespace {

// A version is the same build whether or not its commit is known yet, and all copies count as one.
std::string name_in_trail(Revision revision) {
  revision.copy.clear();
  return key_of({{}, std::move(revision)});
}

std::optional<double> value_in(const Results& results, const Series& series) {
  const auto found = std::ranges::find_if(results.measurements, [&](const Measurement& one) {
    return one.name == series.key.name && one.metric == series.key.metric &&
           one.unit == series.unit;
  });
  return found == results.measurements.end() ? std::nullopt : found->value;
}

}  // namespace

void Trail::add(std::span<const Probe> line, const std::optional<Revision>& leads_to) {
  const auto find = [&](const Revision& revision) {
    return std::ranges::find(builds_, name_in_trail(revision), &Entry::name);
  };
  auto next = leads_to ? find(*leads_to) : builds_.end();
  for (const Probe& build : line | std::views::reverse) {
    const auto known = find(build.revision);
    next = known != builds_.end() ? known
                                  : builds_.insert(next, {name_in_trail(build.revision), build});
    if (next->probe.subject.empty()) next->probe.subject = build.subject;
  }
}

std::vector<Probe> Trail::probes_of(const Series& series, std::span<const FinishedJob> jobs,
                                    int warm_up) const {
  const auto measures_it = [&](const Workload& workload) {
    return belongs_to(series.key, workload);
  };
  std::map<std::string, Probe> tried;
  for (const auto& [label, job, result] : jobs) {
    if (std::ranges::none_of(job.workloads, measures_it)) continue;
    for (const BuildOutcome& outcome : result.builds) {
      const auto [entry, is_new] =
          tried.try_emplace(name_in_trail(job.builds.at(outcome.build).revision));
      Probe& probe = entry->second;
      if (is_new || probe.status != Status::Ok) probe.status = outcome.status;
      if (outcome.status != Status::Ok) probe.failure = outcome.reason;
    }
    for (const perfsheriff::Run& run : result.runs) {
      const std::optional<double> value = value_in(run.results, series);
      if (!value || run.earlier_runs < warm_up || !measures_it(job.workloads.at(run.workload)))
        continue;
      tried[name_in_trail(job.builds.at(run.build).revision)].values.push_back(*value);
    }
  }
  std::vector<Probe> probes;
  for (const auto& [name, build] : builds_) {
    const auto found = tried.find(name);
    if (found == tried.end()) continue;
    Probe& probe = probes.emplace_back(std::move(found->second));
    probe.revision = build.revision;
    probe.subject = build.subject;
  }
  return probes;
}

}  // namespace perfsheriff::bisection
