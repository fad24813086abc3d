#include "bot/cases/night.h"

#include <algorithm>
#include <set>

#include "bot/cases/aftermath.h"
#include "bot/cases/chain.h"
#include "bot/cases/silence.h"
#include "bot/store/inbox.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/renames.h"
#include "core/base/codec.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

bool holds(const SeriesKey& key, const std::string& suite, const Cell& cell) {
  return key.suite == suite && key.cell == cell;
}

// The status of a series that tonight's readings lack. Unset if its bench did not run at all.
std::optional<Status> status_of_absent(const SeriesKey& key, const Task& task) {
  const auto& answer = std::get<MeasureAnswer>(*task.answer);
  const auto is_its_bench = [&](const Bench& bench) {
    return holds(key, bench.workload.suite, bench.workload.cell);
  };
  if (std::ranges::none_of(task.benches, is_its_bench)) return std::nullopt;
  for (const BenchFailure& failure : answer.failures) {
    if (!holds(key, failure.suite, failure.cell)) continue;
    if (failure.discarded) return std::nullopt;
    if (failure.status == Status::Skipped) continue;  // It ran well, and lacks this series.
    return failure.at_build ? std::nullopt : std::optional(failure.status);
  }
  // A benchmark that fails is reported once, and not under each of its metrics.
  for (const Reading& reading : answer.readings) {
    const SeriesKey& other = reading.series.key;
    if (!reading.value && other.name == key.name && holds(key, other.suite, other.cell)) {
      return reading.status;
    }
  }
  return Status::Skipped;
}

// Points for the series that were there before and are not tonight: they went down with their
// suite, or have vanished.
std::vector<Reading> absentees_of(const Step& step, const Nightly& nightly, const Task& task) {
  std::set<SeriesKey> reported;
  for (const Reading& reading : std::get<MeasureAnswer>(*task.answer).readings) {
    reported.insert(reading.series.key);
  }
  std::vector<Reading> absentees;
  for (const StoredSeries& stored : series::on_testbed(step.store, task.testbed)) {
    if (reported.contains(stored.series.key)) continue;
    // One that has been gone for two nights is gone, and gets no more points.
    const std::vector<Point> last =
        series::points(step.store, stored.id, {.to = nightly.position - 1, .count = 2});
    if (std::ranges::count(last, Status::Skipped, &Point::status) == std::ssize(last)) continue;
    if (const std::optional<Status> status = status_of_absent(stored.series.key, task)) {
      absentees.push_back({.series = stored.series, .status = *status});
    }
  }
  return absentees;
}

std::string problem_of(const std::vector<BenchFailure>& failures) {
  std::vector<std::string> lines;
  for (const BenchFailure& failure : failures) {
    const std::string line = describe(failure);
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  return join(lines, "\n");
}

Night::State state_of(const MeasureAnswer& answer) {
  // Some harnesses report a failure as a negative time.
  const auto is_valid = [](const Reading& reading) {
    return reading.value && (*reading.value >= 0 || reading.series.unit != kSeconds);
  };
  if (std::ranges::any_of(answer.readings, is_valid)) return Night::State::Measured;
  const bool unbuilt =
      !answer.failures.empty() && std::ranges::all_of(answer.failures, &BenchFailure::at_build);
  return unbuilt ? Night::State::BuildFailed : Night::State::RunFailed;
}

}  // namespace

std::string plan_of(const std::vector<Bench>& benches) { return short_hash(encode(benches)); }

// A machine's fault may have passed, and a failed command may have been mended since.
bool needs_measuring(const std::optional<Night>& night, const std::string& plan) {
  if (!night || night->state == Night::State::Fault || night->state == Night::State::Skipped)
    return true;
  return !night->problem.empty() && night->plan != plan;
}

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
    series::record(step.store, nightly, absentees_of(step, nightly, task));
    series::record(step.store, nightly, chained_readings(step, task));
    record_renames(step.store, step.config, nightly, answer.readings, answer.failures);
    nightlies::learn_commit(step.store, nightly.id, answer.commit);
    night.state = state_of(answer);
    night.problem = problem_of(answer.failures);
    if (night.state != Night::State::Measured && night.problem.empty()) {
      night.problem = "no benchmark gave a valid value";
    }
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
  if (task.state == TaskState::Cancelled) return;  // A newer nightly has taken its place.
  const Nightly nightly = nightlies::get(step.store, task.owner.id);
  record_night(step, nightly, task);
  // The analysis is a step of its own, so that it runs without the store's write lock.
  const Night::State state = nightlies::night(step.store, nightly.id, task.testbed)->state;
  if (state == Night::State::Measured) marks::set(step.store, Mark::Name::GoodNight, {step.now});
  watch_for_silence(step);
  if (state == Night::State::Measured || state == Night::State::RunFailed) {
    inbox::add(step.store,
               {.kind = Event::Kind::NightStored, .subject = nightly.id, .payload = task.testbed});
  }
  if (state == Night::State::Measured) follow_open_cases(step);
}

}  // namespace perfsheriff
