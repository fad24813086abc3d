#include "bot/daemon/workers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/polling.h"
#include "bot/cases/review.h"
#include "bot/commands/listening.h"
#include "bot/store/backlog.h"
#include "bot/store/jobs.h"
#include "bot/store/lookups.h"
#include "bot/store/ownership.h"
#include "bot/store/spool.h"
#include "bot/store/tasks.h"
#include "core/base/disk.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

// A full disk would use up every job's tries within minutes.
Worker only_with_room(const Config& config, Worker worker) {
  return [&config, worker = std::move(worker)] {
    if (disk_is_full(config.state_dir)) {
      throw try_again("jobs wait, since the disk of {} is full", config.state_dir.string());
    }
    return worker();
  };
}

}  // namespace

std::vector<Worker> make_workers(const Config& config, const World& world, const Scope& scope) {
  std::vector<Worker> workers{make_stepper(config, world, scope)};
  for (const TestbedConfig& testbed : config.testbeds) {
    workers.push_back(only_with_room(config, make_dispatcher(config, world, testbed, scope)));
  }
  if (!scope.task) workers.push_back(make_pruner(config, world));

  // Git and the tracker have a worker each, so that a slow fetch holds up no question to GitHub.
  Answerers of_source;
  Answerers of_tracker;
  world.source.add_answerers(of_source);
  if (world.tracker != nullptr) world.tracker->add_answerers(of_tracker);
  const auto for_tracker = [of_tracker](const std::string& kind) {
    return of_tracker.contains(kind);
  };
  workers.push_back(
      make_lookup_worker(config, world.clock, of_source, std::not_fn(for_tracker), scope));
  if (world.tracker == nullptr) return workers;
  workers.push_back(make_lookup_worker(config, world.clock, of_tracker, for_tracker, scope));
  if (scope.post) workers.push_back(make_postman(config, world.clock, *world.tracker));
  return workers;
}

namespace {

void end_what_cannot_go_on(const Step& step) {
  const auto is_configured = [&](const std::string& testbed) {
    return std::ranges::count(step.config.testbeds, testbed, &TestbedConfig::name) > 0;
  };
  for (Task& task : tasks::active(step.store)) {
    if (!is_configured(task.testbed)) {
      task.state = TaskState::Failed;
      task.failure = fmt::format("testbed {} is no longer in the configuration", task.testbed);
    }
    // That includes one that cannot be read.
    if (task.state == TaskState::Failed) tasks::end(step.store, task);
  }
  for (const jobs::Ticket& job : jobs::unfinished(step.store)) {
    if (!is_configured(job.testbed)) jobs::withdraw(step.store, job.id);
  }
}

}  // namespace

void take_over(const Step& step, const Scope& scope) {
  require_own_store(step.store, step.config);
  spool::drain(step.config.state_dir, step.store);
  Transaction transaction(step.store);
  backlog::hasten(step.store);
  end_what_cannot_go_on(step);
  // An answer that was left behind is out of date. But a daemon keeps to `nightly.at`.
  if (!scope.keep_polling || !step.config.nightly.at) {
    lookups::remove_owned_by(step.store, {Owner::Kind::Source});
    if (scope.poll_builds) start_poll(step);
  }
  lookups::remove_owned_by(step.store, {Owner::Kind::Threads});
  ask_for_news(step);
  request_review(step.store);
  transaction.commit();
}

Retry retry_after(const std::exception& failure, int attempts, Time now) {
  constexpr Duration kLongestWait = 1h;
  const auto* error = dynamic_cast<const Error*>(&failure);
  const Duration asked(error != nullptr ? error->retry_after_seconds() : 0);
  const Duration own = kind_of(failure) == Error::Kind::TryAgain
                           ? std::min(Duration(std::pow(4.0, attempts - 1)), kLongestWait)
                           : kLongestWait;
  return {now + std::max(asked, own), asked > 0s, redact(failure.what())};
}

}  // namespace perfsheriff
