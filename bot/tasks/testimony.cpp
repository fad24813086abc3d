#include "bot/tasks/testimony.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostVersions = 200;

// What all runs of one suite's cell on one build said, under each name.
using Said = std::map<std::string, std::set<std::string>>;

struct Testimony {
  std::array<Said, 2> said;
  std::array<int, 2> runs{};
};

std::map<std::pair<std::string, Cell>, Testimony> testimonies_of(
    std::span<const FinishedJob> jobs) {
  std::map<std::pair<std::string, Cell>, Testimony> testimonies;
  for (const FinishedJob& finished : jobs) {
    for (const Run& run : finished.result.runs) {
      if (run.results.measurements.empty()) continue;
      const Workload& workload = finished.job.workloads[run.workload];
      Testimony& testimony = testimonies[{workload.suite, workload.cell}];
      ++testimony.runs.at(run.build);
      Said& said = testimony.said.at(run.build);
      for (const auto& [name, value] : run.results.environment) said[name].insert(value);
      if (!run.results.commit.empty()) said[kReportedCommit].insert(short_sha(run.results.commit));
    }
  }
  return testimonies;
}

// Each build has a folder of its own, and figures such as these differ by chance.
bool says_nothing_of_the_build(const std::string& name, const std::string& value) {
  return value.starts_with('/') || name == "gpu_utilization" || name == "gpu_clock" ||
         name == "mhz_per_cpu" || name == "date";
}

// The facts on which a build's runs agree. The others belong to a run, as its date does.
std::array<Facts, 2> steady_facts(const Testimony& testimony) {
  std::array<Facts, 2> facts;
  std::set<std::string> unsteady;
  for (std::size_t build = 0; build < facts.size(); ++build) {
    for (const auto& [name, values] : testimony.said.at(build)) {
      const bool steady = values.size() == 1 && !says_nothing_of_the_build(name, *values.begin()) &&
                          (testimony.runs.at(build) > 1 || name == kReportedCommit);
      if (!steady) unsteady.insert(name);
      facts.at(build)[name] = *values.begin();
    }
  }
  for (Facts& side : facts) {
    std::erase_if(side, [&](const auto& fact) { return unsteady.contains(fact.first); });
  }
  return facts;
}

// "2.1.0+cu121" is how the release 2.1.0 names itself.
bool names_version(std::string_view value, std::string_view version) {
  const auto bare = [](std::string_view text) {
    return text.substr(0, text.find('+')).substr(text.starts_with('v') ? 1 : 0);
  };
  return !version.empty() && bare(value) == bare(version);
}

bool is_pinned(const Revision& revision, const std::string& sha) {
  return std::ranges::any_of(revision.companions,
                             [&](const Pin& pin) { return pin.commit.starts_with(sha); });
}

// The runner has refused whatever names a commit that it knows to be wrong. That leaves builds
// whose commit it does not know, and results that name a version.
std::string doubt_about(const Facts& old_facts, const Facts& new_facts, const Revision& before,
                        const Revision& after) {
  const bool published = is_published(before) && is_published(after);
  if (!published || names_version(before.version, after.version)) return {};
  for (const auto& [name, value] : new_facts) {
    const auto old = old_facts.find(name);
    if (old == old_facts.end() || old->second != value) continue;
    if (name == kReportedCommit && !is_pinned(after, value) &&
        (before.commit.empty() || before.commit != after.commit)) {
      return fmt::format(
          "the results of {} and of {} name the same commit, {}. Either both were made from it, or "
          "the suite runs other code than the build's, such as a copy installed on the machine",
          before.version, after.version, value);
    }
    if (names_version(value, before.version) || names_version(value, after.version)) {
      return fmt::format(
          "the results of {} and of {} both say that {} is {}. The suite may run other code than "
          "the build's, such as a copy installed on the machine",
          before.version, after.version, name, value);
    }
  }
  return {};
}

std::vector<FactChange> packages_that_differ(const JobResult& result) {
  std::array<Facts, 2> packages;
  for (const BuildOutcome& build : result.builds) packages.at(build.build) = build.packages;
  if (packages[0].empty() || packages[1].empty()) return {};
  return facts_that_differ(packages[0], packages[1]);
}

}  // namespace

Identities identities_of(std::span<const FinishedJob> jobs, const Revision& before,
                         const Revision& after) {
  Identities found{.versions = pins_that_differ(before, after)};
  for (const auto& [bench, testimony] : testimonies_of(jobs)) {
    if (testimony.runs[0] == 0 || testimony.runs[1] == 0) continue;
    const auto [old_facts, new_facts] = steady_facts(testimony);
    if (found.versions.size() < kMostVersions) {
      add_changes(found.versions, facts_that_differ(old_facts, new_facts));
    }
    std::string doubt = doubt_about(old_facts, new_facts, before, after);
    if (!doubt.empty() && found.warnings.empty()) found.warnings.push_back(std::move(doubt));
  }
  for (const FinishedJob& finished : jobs) {
    add_changes(found.versions, packages_that_differ(finished.result));
  }
  found.versions.resize(std::min(found.versions.size(), kMostVersions));
  return found;
}

}  // namespace perfsheriff
