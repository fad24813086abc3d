#include "bot/daemon/workers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/commands/comment_poll.h"
#include "bot/nightly/polling.h"
#include "bot/pulls/watch.h"
#include "bot/store/queues.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff::daemon {
namespace {

// Holds `worker` back while the disk is full. Otherwise every job would use up its retries within
// minutes.
Worker unless_disk_is_full(const Config& config, Worker worker) {
  return [&config, worker = std::move(worker)] {
    if (disk_is_full(config.state_dir)) {
      throw try_again("jobs wait, since the disk of {} is full", config.state_dir.string());
    }
    return worker();
  };
}

}  // namespace

std::vector<Worker> make_workers(const Config& config, const Services& services,
                                 const LoopScope& scope) {
  std::vector<Worker> workers{make_event_worker(config, services, scope)};
  for (const TestbedConfig& testbed : config.testbeds) {
    workers.push_back(
        unless_disk_is_full(config, make_dispatcher(config, services, testbed, scope)));
  }
  if (!scope.task) workers.push_back(make_pruner(config, services));

  // The source and the tracker have a lookup worker each, so that a slow git fetch does not delay
  // queries to GitHub.
  Answerers source_answerers;
  Answerers tracker_answerers;
  services.source.add_answerers(source_answerers);
  pulls::add_merge_queue_answerer(source_answerers, config);
  if (services.tracker != nullptr) services.tracker->add_answerers(tracker_answerers);
  const auto is_for_tracker = [tracker_answerers](const std::string& kind) {
    return tracker_answerers.contains(kind);
  };
  workers.push_back(make_lookup_worker(config, services.clock, source_answerers,
                                       std::not_fn(is_for_tracker), scope));
  if (services.tracker == nullptr) return workers;
  workers.push_back(
      make_lookup_worker(config, services.clock, tracker_answerers, is_for_tracker, scope));
  if (scope.post) workers.push_back(make_outbox_worker(config, services.clock, *services.tracker));
  return workers;
}

namespace {

void end_unrunnable_work(const tasks::EventContext& context) {
  const auto is_configured = [&](const std::string& testbed) {
    return std::ranges::count(context.config.testbeds, testbed, &TestbedConfig::name) > 0;
  };
  for (const Task& task : store::tasks::active(context.store)) {
    if (!is_configured(task.testbed)) {
      store::tasks::fail(
          context.store, task,
          {fmt::format("testbed {} is no longer in the configuration", task.testbed)});
    } else if (task.state == TaskState::Failed) {
      // A task that cannot be decoded is loaded as failed, and ends here.
      store::tasks::end(context.store, task);
    }
  }
  for (const store::jobs::QueueEntry& job : store::jobs::unfinished(context.store)) {
    if (!is_configured(job.testbed)) store::jobs::withdraw(context.store, job.id);
  }
}

}  // namespace

void prepare_store(const tasks::EventContext& context, const LoopScope& scope) {
  store::require_own_store(context.store, context.config);
  store::spool::drain(context.config.state_dir, context.store);
  store::Transaction transaction(context.store);
  store::backlog::reset_backoff(context.store);
  end_unrunnable_work(context);
  // A poll left over from the last run is out of date, so it is replaced. The exception is a daemon
  // with `nightly.at`, which keeps to its schedule.
  if (!scope.keep_polling || !context.config.nightly.at) {
    store::lookups::remove_owned_by(context.store, {Owner::Kind::Source});
    if (scope.poll_builds) nightly::start_poll(context);
  }
  store::lookups::remove_owned_by(context.store, {Owner::Kind::Threads});
  commands::start_comment_poll(context);
  pulls::start_pull_poll(context, true);
  cases::refresh_originals(context);
  cases::request_review(context.store);
  transaction.commit();
}

std::optional<store::Retry> next_retry(const RetryLimits& limits, const std::exception& failure,
                                       int attempts, Time now) {
  constexpr Duration kLongestBackoff = 1h;
  const auto [message, kind] = to_failure(failure);
  const bool transient = kind == Error::Kind::TryAgain;
  const int tries = transient                       ? limits.transient
                    : kind == Error::Kind::BadInput ? limits.bad_input
                                                    : limits.permanent;
  const auto* error = dynamic_cast<const Error*>(&failure);
  const Duration requested(error != nullptr ? error->retry_after_seconds() : 0);
  const Duration backoff = transient
                               ? std::min(Duration(std::pow(4.0, attempts - 1)), kLongestBackoff)
                               : kLongestBackoff;
  const Duration wait = std::max(requested, backoff);
  if (attempts >= tries || wait > limits.longest_wait.value_or(wait)) return std::nullopt;
  return store::Retry{now + wait, requested > 0s, message};
}

}  // namespace perfsheriff::daemon
