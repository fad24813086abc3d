#include "bot/daemon/foreground.h"

#include "bot/commands/requests.h"
#include "bot/daemon/loop.h"
#include "bot/pulls/check.h"
#include "bot/store/command_requests.h"
#include "bot/store/pull_checks.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff::daemon {
namespace {

Id start_or_resume(store::Store& store, const Task& task) {
  store::Transaction transaction(store);
  transaction.lock();
  const std::optional<Id> existing = store::tasks::find_duplicate(store, task);
  if (existing) {
    log::info("resuming: finished builds and runs are not repeated");
    store::tasks::resume(store, *existing, task.budget);
  }
  const Id id = existing ? *existing : store::tasks::start(store, task);
  transaction.commit();
  return id;
}

}  // namespace

std::optional<Task> find_completed_task(const Config& config, const Task& task) {
  store::Store store(config.state_dir);
  return store::tasks::find_duplicate(store, task)
             ? std::nullopt
             : store::tasks::find_answered_duplicate(store, task);
}

bool is_in_progress(const Config& config, const Task& task) {
  store::Store store(config.state_dir);
  return store::tasks::find_duplicate(store, task).has_value();
}

namespace {

// The caller owns `loop`, because destroying it ends the process if a worker is blocked.
Task wait_for_task(const Config& config, const Task& task,
                   const std::function<void(const Task&)>& show_progress,
                   std::optional<Loop>& loop) {
  catch_stop_signals();
  store::Store store(config.state_dir);
  const Id id = start_or_resume(store, task);
  std::string shown;
  for (bool first = true; !stop_requested(); first = false) {
    Task current = store::tasks::get(store, id);
    if (current.state != TaskState::Active) return current;
    if (store::tasks::is_paused(store, id)) {
      throw give_up("{}. The same command goes on from here",
                    store::tasks::get(store, id).progress);
    }
    if (std::exchange(shown, current.progress) != current.progress) show_progress(current);
    if (loop) {
      loop->throw_if_stuck();
      loop->pool().wait_for_activity(kStopCheckInterval);
    } else if (std::optional<FileLock> lock = try_lock_loop(config)) {
      loop.emplace(config, LoopScope{.task = id}, *std::move(lock));
    } else {
      if (first) log::info("another perfsheriff runs here, so this is queued as its task {}", id);
      system_clock().sleep(kStopCheckInterval);
    }
  }
  store::tasks::pause(store, id);
  throw give_up("stopped. The same command goes on from here");
}

CommandRequest advance_command_here(const Config& config, store::Store& store, Id id) {
  store::Transaction transaction(store);
  commands::advance_command_request({store, config, system_clock().now()}, id);
  transaction.commit();
  return store::command_requests::get(store, id);
}

void answer_lookups_here(const Config& config, store::Store& store, Owner owner) {
  const std::unique_ptr<sources::Source> source = sources::make_source(config);
  const std::unique_ptr<tracker::Tracker> tracker = tracker::make_tracker(config, system_clock());
  Answerers answerers;
  source->add_answerers(answerers);
  tracker->add_answerers(answerers);
  if (!answer_due_lookups(owner, store, system_clock(), answerers)) {
    system_clock().sleep(kStopCheckInterval);
  }
}

}  // namespace

Task run_and_wait(const Config& config, const Task& task,
                  const std::function<void(const Task&)>& show_progress) {
  std::optional<Loop> loop;
  return wait_for_task(config, task, show_progress, loop);
}

CommandRequest run_and_wait(const Config& config, CommandRequest request,
                            const std::function<void(const std::string&)>& show_progress) {
  catch_stop_signals();
  store::Store store(config.state_dir);
  store::require_own_store(store, config);
  store::Transaction transaction(store);
  store::command_requests::add(store, request);
  transaction.commit();

  std::string shown;
  const auto task_is_active = [&] {
    return store::tasks::get(store, request.task).state == TaskState::Active;
  };
  while (!stop_requested()) {
    // Only the process that holds the loop's lock may advance the command.
    std::optional<FileLock> lock = try_lock_loop(config);
    request = lock ? advance_command_here(config, store, request.id)
                   : store::command_requests::get(store, request.id);
    if (request.state == CommandRequest::State::Done) return request;
    if (!lock) {
      // Another process runs the task, so its progress is read from the store. Our own loop would
      // log it.
      const std::string progress =
          request.task == 0 ? shown : store::tasks::get(store, request.task).progress;
      if (progress != shown) show_progress(shown = progress);
      system_clock().sleep(kStopCheckInterval);
    } else if (request.task == 0) {
      answer_lookups_here(config, store, {Owner::Kind::CommandRequest, request.id});
    } else {
      Loop loop(config, LoopScope{.task = request.task}, *std::move(lock));
      while (!stop_requested() && task_is_active()) {
        loop.throw_if_stuck();
        loop.pool().wait_for_activity(kStopCheckInterval);
      }
    }
  }
  throw give_up("stopped. The daemon will finish the command, unless `/perf cancel` is given");
}

void run_and_wait(const Config& config, PullCheck check,
                  const std::function<void(const PullCheck&)>& publish) {
  catch_stop_signals();
  store::Store store(config.state_dir);
  // Each step starts from the stored check, since a daemon on the same store may advance it too.
  const auto step = [&](const std::function<void(const tasks::EventContext&)>& change) {
    store::Transaction transaction(store);
    transaction.lock();
    if (check.id != 0) check = store::pull_checks::get(store, check.id);
    change({store, config, system_clock().now()});
    transaction.commit();
    check = store::pull_checks::get(store, check.id);
  };
  step([&](const tasks::EventContext& context) { check.id = pulls::start_check(context, check); });
  // It outlives the last `publish`: GitHub kills a cancelled job after ten seconds, and stopping
  // the loop can take longer.
  std::optional<Loop> loop;
  try {
    for (bool published = false; check.is_active();) {
      if (stop_requested()) throw give_up("the job was stopped");
      if (check.state == PullCheck::State::Starting) {
        answer_lookups_here(config, store, {Owner::Kind::PullCheck, check.id});
      } else if (!std::exchange(published, true)) {
        publish(check);
      }
      for (const Task& task : pulls::active_tasks(store, check)) {
        wait_for_task(config, task, [](const Task& now) { log::info("{}", now.progress); }, loop);
        loop.reset();
      }
      step([&](const tasks::EventContext& context) { pulls::advance_check(context, check.id); });
    }
  } catch (const std::exception& failure) {
    step([&](const tasks::EventContext& context) {
      pulls::cancel_check(context, check, failure.what());
    });
  }
  publish(check);
}

}  // namespace perfsheriff::daemon
