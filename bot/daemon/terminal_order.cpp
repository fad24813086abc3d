#include "bot/commands/orders.h"
#include "bot/daemon/loop.h"
#include "bot/daemon/terminal.h"
#include "bot/store/orders.h"
#include "bot/store/ownership.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"

namespace perfsheriff {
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
