#include "bot/cases/night.h"

#include <algorithm>
#include <map>
#include <set>

#include "bot/store/inbox.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/codec.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// After a suite has crashed, the benchmarks that it reported last time and not now have failed.
std::vector<Reading> casualties_of(const Step& step, const Nightly& nightly, const Task& task) {
  const auto& answer = std::get<MeasureAnswer>(*task.answer);
  std::vector<Reading> casualties;
  if (answer.failures.empty()) return casualties;
  std::set<SeriesKey> reported;
  for (const Reading& reading : answer.readings) reported.insert(reading.series.key);
  const std::vector<StoredSeries> known = series::on_testbed(step.store, task.testbed);
  for (const BenchFailure& failure : answer.failures) {
    if (failure.at_build) continue;
    std::multimap<std::int64_t, const Series*, std::greater<>> by_last_seen;
    for (const StoredSeries& stored : known) {
      const SeriesKey& key = stored.series.key;
      if (key.suite != failure.suite || key.cell != failure.cell) continue;
      const auto last =
          series::points(step.store, stored.id, {.to = nightly.position - 1, .count = 1});
      if (!last.empty()) by_last_seen.emplace(last[0].position, &stored.series);
    }
    for (const auto& [position, one] : by_last_seen) {
      if (position == by_last_seen.begin()->first && !reported.contains(one->key)) {
        casualties.push_back({.series = *one, .status = failure.status, .reason = failure.reason});
      }
    }
  }
  return casualties;
}

std::string problem_of(const std::vector<BenchFailure>& failures) {
  std::vector<std::string> lines;
  for (const BenchFailure& failure : failures) {
    const std::string cell = failure.cell.empty() ? "" : " (" + label_of(failure.cell) + ")";
    const std::string line = failure.at_build ? "the build failed: " + failure.reason
                                              : fmt::format("suite {}{} failed: {}", failure.suite,
                                                            cell, failure.reason);
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return join(lines, "\n");
}

Night::State state_of(const MeasureAnswer& answer) {
  if (!answer.readings.empty()) return Night::State::Measured;
  const bool unbuilt =
      !answer.failures.empty() && std::ranges::all_of(answer.failures, &BenchFailure::at_build);
  return unbuilt ? Night::State::BuildFailed : Night::State::RunFailed;
}

}  // namespace

std::string plan_of(const std::vector<Bench>& benches) { return short_hash(encode(benches)); }

void record_night(const Step& step, const Nightly& nightly, const Task& task) {
  Night night{.nightly = nightly.id,
              .testbed = task.testbed,
              .plan = plan_of(task.benches),
              .state = Night::State::Fault,
              .problem = task.failure,
              .updated_at = step.now};
  const std::string label = label_of(nightly.revision);
  if (task.answer) {
    const auto& answer = std::get<MeasureAnswer>(*task.answer);
    series::record(step.store, nightly, casualties_of(step, nightly, task));
    series::record(step.store, nightly, answer.readings);
    night.state = state_of(answer);
    night.problem = problem_of(answer.failures);
    night.fingerprint = answer.fingerprint;
    night.canaries = answer.canaries;
    if (!answer.readings.empty()) {
      log::info("nightly {}: stored {}", label, count_of(answer.readings.size(), "result"));
    }
  }
  if (!night.problem.empty()) log::warning("nightly {}: {}", label, night.problem);
  nightlies::save_night(step.store, night);
}

void on_nightly_measured(const Step& step, const Task& task) {
  const Nightly nightly = nightlies::get(step.store, task.owner.id);
  record_night(step, nightly, task);
  // The analysis is a step of its own, so that it runs without the store's write lock.
  const Night::State state = nightlies::night(step.store, nightly.id, task.testbed)->state;
  if (state == Night::State::Measured || state == Night::State::RunFailed) {
    inbox::add(step.store,
               {.kind = Event::Kind::NightStored, .subject = nightly.id, .payload = task.testbed});
  }
}

}  // namespace perfsheriff
