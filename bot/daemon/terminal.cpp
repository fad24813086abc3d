#include "bot/daemon/terminal.h"

#include "bot/daemon/loop.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

Id start_or_resume(Store& store, const Task& task) {
  Transaction transaction(store);
  transaction.lock();
  const std::optional<Id> twin = tasks::find_twin(store, task);
  if (twin) {
    log::info("resuming: finished builds and runs are not repeated");
    tasks::resume(store, *twin, task.budget);
  }
  const Id id = twin ? *twin : tasks::start(store, task);
  transaction.commit();
  return id;
}

}  // namespace

std::optional<Task> stored_answer(const Config& config, const Task& task) {
  Store store(config.state_dir);
  return tasks::find_twin(store, task) ? std::nullopt : tasks::find_answered_twin(store, task);
}

bool is_under_way(const Config& config, const Task& task) {
  Store store(config.state_dir);
  return tasks::find_twin(store, task).has_value();
}

Task see_through(const Config& config, const Task& task,
                 const std::function<void(const Task&)>& show_progress) {
  catch_stop_signals();
  Store store(config.state_dir);
  const Id id = start_or_resume(store, task);
  std::optional<Loop> loop;
  std::string shown;
  for (bool first = true; !stop_requested(); first = false) {
    Task current = tasks::get(store, id);
    if (current.state != TaskState::Active) return current;
    if (tasks::is_paused(store, id)) {
      throw give_up("{}. The same command goes on from here", tasks::get(store, id).progress);
    }
    if (std::exchange(shown, current.progress) != current.progress) show_progress(current);
    if (loop) {
      loop->throw_if_stuck();
      loop->crew().wait_for_news(kStopCheck);
    } else if (std::optional<FileLock> lock = try_lock_loop(config)) {
      loop.emplace(config, Scope{.task = id}, *std::move(lock));
    } else {
      if (first) log::info("another perfsheriff runs here, so this is queued as its task {}", id);
      system_clock().sleep(kStopCheck);
    }
  }
  tasks::pause(store, id);
  throw give_up("stopped. The same command goes on from here");
}

}  // namespace perfsheriff
