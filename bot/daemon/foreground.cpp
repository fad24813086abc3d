#include "bot/daemon/foreground.h"

#include "bot/commands/orders.h"
#include "bot/daemon/loop.h"
#include "bot/store/orders.h"
#include "bot/store/ownership.h"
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

namespace {

Order step_by_hand(const Config& config, Store& store, Id id) {
  Transaction transaction(store);
  step_order({store, config, system_clock().now()}, id);
  transaction.commit();
  return orders::get(store, id);
}

void look_up_by_hand(const Config& config, Store& store, Id id) {
  const std::unique_ptr<Source> source = make_source(config);
  const std::unique_ptr<Tracker> tracker = make_tracker(config, system_clock());
  Answerers answerers;
  source->add_answerers(answerers);
  tracker->add_answerers(answerers);
  if (!answer_lookups_of({Owner::Kind::Order, id}, store, system_clock(), answerers)) {
    system_clock().sleep(kStopCheck);
  }
}

}  // namespace

Order see_through(const Config& config, Order order,
                  const std::function<void(const std::string&)>& show_progress) {
  catch_stop_signals();
  Store store(config.state_dir);
  require_own_store(store, config);
  Transaction transaction(store);
  orders::add(store, order);
  transaction.commit();

  std::string shown;
  const auto task_is_active = [&] {
    return tasks::get(store, order.task).state == TaskState::Active;
  };
  while (!stop_requested()) {
    // Only the holder of the loop takes steps.
    std::optional<FileLock> lock = try_lock_loop(config);
    order = lock ? step_by_hand(config, store, order.id) : orders::get(store, order.id);
    if (order.state == Order::State::Done) return order;
    if (!lock) {
      // A loop of our own would log it.
      const std::string progress = order.task == 0 ? shown : tasks::get(store, order.task).progress;
      if (progress != shown) show_progress(shown = progress);
      system_clock().sleep(kStopCheck);
    } else if (order.task == 0) {
      look_up_by_hand(config, store, order.id);
    } else {
      Loop loop(config, Scope{.task = order.task}, *std::move(lock));
      while (!stop_requested() && task_is_active()) {
        loop.throw_if_stuck();
        loop.crew().wait_for_news(kStopCheck);
      }
    }
  }
  throw give_up("stopped. The daemon will finish the command, unless `/perf cancel` is given");
}

}  // namespace perfsheriff
