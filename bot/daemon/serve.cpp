#include "bot/daemon/serve.h"

#include <algorithm>

#include "bot/cases/polling.h"
#include "bot/commands/listening.h"
#include "bot/daemon/loop.h"
#include "bot/report/issue.h"
#include "bot/store/backlog.h"
#include "bot/store/cases.h"
#include "bot/store/jobs.h"
#include "bot/store/lookups.h"
#include "bot/store/marks.h"
#include "bot/store/orders.h"
#include "bot/store/outbox.h"
#include "bot/store/spool.h"
#include "bot/store/tasks.h"
#include "bot/web/server.h"
#include "bot/web/webhook.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/version.h"

namespace perfsheriff {
namespace {

constexpr Duration kOnceWaitsFor = 1min;

fs::path daemon_lock_of(const Config& config) { return config.state_dir / "daemon.lock"; }

FileLock become_the_daemon(const Config& config) {
  // `status` holds the lock for an instant, to see whether anybody does.
  for (int tries = 0; tries < 10; ++tries) {
    if (auto lock = FileLock::try_acquire(daemon_lock_of(config))) return *std::move(lock);
    system_clock().sleep(20ms);
  }
  throw give_up("another daemon is already running on {}. Stop it, or name another --state-dir",
                config.state_dir.string());
}

std::optional<FileLock> wait_for_the_loop(const Config& config) {
  for (bool first = true; !stop_requested(); first = false) {
    if (auto lock = try_lock_loop(config)) return lock;
    if (first) log::info("waiting for a subcommand that is measuring here");
    system_clock().sleep(kStopCheck);
  }
  return std::nullopt;
}

// Brings the store in line with a new start, and perhaps a new configuration.
void take_over(const Step& step, bool poll_now) {
  const auto is_configured = [&](const std::string& testbed) {
    return std::ranges::count(step.config.testbeds, testbed, &TestbedConfig::name) > 0;
  };
  Transaction transaction(step.store);
  backlog::hasten(step.store);
  for (Task& task : tasks::active(step.store)) {
    if (is_configured(task.testbed)) continue;
    task.state = TaskState::Failed;
    task.failure = fmt::format("testbed {} is no longer in the configuration", task.testbed);
    tasks::end(step.store, task);
  }
  for (const jobs::Ticket& job : jobs::unfinished(step.store)) {
    if (!is_configured(job.testbed)) jobs::withdraw(step.store, job.id);
  }
  if (poll_now) {
    // An answer that an earlier daemon left behind is out of date.
    lookups::remove_owned_by(step.store, {Owner::Kind::Source});
    start_poll(step);
  }
  lookups::remove_owned_by(step.store, {Owner::Kind::Threads});
  ask_for_news(step);
  transaction.commit();
}

Route health_route(const Crew& crew) {
  return {HttpMethod::Get, "/healthz", [&crew](const HttpRequest&) {
            return crew.is_healthy() ? HttpResponse{200, "ok\n"}
                                     : HttpResponse{503, "the loop is stuck\n"};
          }};
}

// A repository or branch that has never been found is a mistake. One that was found before may be
// back tomorrow, and its failure is only shown in `status`.
void fail_if_never_polled(Store& store) {
  const std::optional<Mark> mistake = marks::find(store, Mark::Name::BadPoll);
  if (mistake && !marks::find(store, Mark::Name::GoodPoll)) throw bad_input("{}", mistake->text);
}

// Returns the last message that was shown.
Id rehearse_after(Store& store, Id shown, const ServeOptions& options) {
  while (const std::optional<Message> message = outbox::after(store, shown)) {
    if (message->order_id == 0) {
      options.rehearse(*message, cases::get(store, message->case_id));
    } else if (message->kind == Message::Kind::Reply) {
      const Order order = orders::get(store, message->order_id);
      options.rehearse({.kind = message->kind, .text = render_reply(order)}, {.id = order.case_id});
    }
    shown = message->id;
  }
  return shown;
}

}  // namespace

void serve(const Config& config, const ServeOptions& options) {
  catch_stop_signals();
  Store store(config.state_dir);
  const FileLock daemon_lock = become_the_daemon(config);
  std::optional<FileLock> loop_lock = wait_for_the_loop(config);
  if (!loop_lock) return;
  log::info("perfsheriff {} watches {} of {}", version(), config.project.branch,
            config.project.repo);
  spool::drain(config.state_dir, store);
  take_over({store, config, system_clock().now()}, options.once || !config.nightly.at);

  const Scope scope{.keep_polling = !options.once, .post = !options.rehearse};
  Loop loop(config, scope, *std::move(loop_lock));
  std::optional<Server> server;
  if (!options.once)
    server.emplace(config.server,
                   std::vector{health_route(loop.crew()),
                               webhook_route(config, [&loop] { loop.crew().wake(); })});

  for (Id rehearsed = 0; !stop_requested(); loop.crew().wait_for_news(kStopCheck)) {
    const bool done = options.once &&
                      !backlog::any_due_by(store, system_clock().now() + kOnceWaitsFor, scope.post);
    if (options.rehearse && (done || !options.once)) {
      rehearsed = rehearse_after(store, rehearsed, options);
    }
    if (done) return fail_if_never_polled(store);
    if (!fs::exists(daemon_lock_of(config))) {
      throw give_up("the state folder {} was deleted", config.state_dir.string());
    }
  }
  log::info("stopping; unfinished work goes on at the next start");
}

bool daemon_is_running(const Config& config) {
  return fs::exists(daemon_lock_of(config)) &&
         !FileLock::try_acquire(daemon_lock_of(config), FileLock::Mode::Shared);
}

}  // namespace perfsheriff
