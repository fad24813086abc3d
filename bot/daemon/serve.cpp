#include "bot/daemon/serve.h"

#include <ctime>
#include <utility>

#include <fmt/core.h>
#include <malloc.h>

#include "bot/daemon/loop.h"
#include "bot/daemon/workers.h"
#include "bot/report/issue.h"
#include "bot/store/backlog.h"
#include "bot/store/cases.h"
#include "bot/store/daemon_lock.h"
#include "bot/store/marks.h"
#include "bot/store/orders.h"
#include "bot/store/outbox.h"
#include "bot/store/ownership.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/version.h"

namespace perfsheriff {
namespace {

class HeapKeeper {
 public:
  HeapKeeper();

  // Called every second. Gives free memory back once a spell of work has ended.
  void attend();

 private:
  // Of this process's CPU time.
  Duration at_last_call_{0};
  Duration at_last_trim_{0};
};

constexpr Duration kSpellOfWork = 30ms;
constexpr Duration kAtRest = 2ms;
constexpr int kLargestIdleTop = 1 << 20;

Duration cpu_time() { return Duration(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

// malloc_trim leaves the top of each thread's heap alone, and by default glibc raises this
// threshold with the largest block that it has seen.
HeapKeeper::HeapKeeper() { ::mallopt(M_TRIM_THRESHOLD, kLargestIdleTop); }

void HeapKeeper::attend() {
  const Duration now = cpu_time();
  const bool at_rest = now - std::exchange(at_last_call_, now) < kAtRest;
  if (!at_rest || now - at_last_trim_ < kSpellOfWork) return;
  ::malloc_trim(0);
  at_last_trim_ = now;
}

constexpr Duration kOnceWaitsFor = 1min;

std::optional<FileLock> wait_for_the_loop(const Config& config) {
  for (bool first = true; !stop_requested(); first = false) {
    if (auto lock = try_lock_loop(config)) return lock;
    if (first) log::info("waiting for a subcommand that is measuring here");
    system_clock().sleep(kStopCheck);
  }
  return std::nullopt;
}

// A repository or branch that has never been found is a mistake. One that was found before may be
// back tomorrow, and its failure is only shown in `status`.
void fail_if_never_polled(Store& store, const Config& config) {
  const std::optional<Mark> mistake = marks::find(store, Mark::Name::BadPoll);
  if (mistake && (!marks::find(store, Mark::Name::GoodPoll) || is_renamed(store, config))) {
    throw bad_input("{}", mistake->text);
  }
}

// The port is never closed for a reload, since GitHub does not send a webhook twice.
void refuse_what_takes_a_restart(const Config& old, const Config& next) {
  const auto refuse_if = [&](bool differs, std::string_view key) {
    if (!differs) return;
    throw bad_input_at({next.file.string()}, fmt::format("{} cannot change in a reload", key),
                       "Restart the daemon");
  };
  refuse_if(next.state_dir != old.state_dir, "state_dir");
  refuse_if(next.server.host != old.server.host || next.server.port != old.server.port,
            "server.listen");
  refuse_if(root_of(next.server.url) != root_of(old.server.url), "the path of server.url");
}

// What the main thread does while the loop's workers run.
class Daemon {
 public:
  Daemon(const Config& config, const ServeOptions& options, Store& store, Loop& loop)
      : config_(std::make_shared<Config>(config)), options_(options), store_(store), loop_(loop) {
    if (!options.once) server_.emplace(config.server, routes_for(config_));
  }

  // False once `--once` has nothing left to do.
  bool attend() {
    reload_if_asked();
    loop_.tidy_up(store_);
    heap_.attend();
    if (options_.once) loop_.throw_if_stuck();
    const bool done =
        options_.once &&
        !backlog::any_due_by(store_, system_clock().now() + kOnceWaitsFor, !options_.rehearse);
    if (options_.rehearse && (done || !options_.once)) rehearse();
    return !done;
  }

  Bulletin bulletin() {
    Bulletin bulletin{config_->project.name};
    if (refusal_) bulletin.troubles.push_back(*refusal_);
    if (const auto failure = loop_.crew().failure()) {
      bulletin.troubles.push_back({Trouble::Kind::Daemon, failure->since, failure->text});
    }
    return bulletin;
  }

 private:
  std::vector<Route> routes_for(const std::shared_ptr<const Config>& config) {
    Crew& crew = loop_.crew();
    std::vector<Route> routes = web_routes(
        *config, {.is_healthy = [&] { return crew.is_healthy(); }, .wake = [&] { crew.wake(); }});
    // A request may outlast the reload that replaces its route.
    for (Route& route : routes) {
      route.handle = [config, handle = std::move(route.handle)](const HttpRequest& request) {
        return handle(request);
      };
    }
    return routes;
  }

  void reload_if_asked() {
    try {
      if (take_reload_request()) {
        log::info("reloading the configuration");
        wanted_ = std::make_shared<Config>(options_.reload());
        refuse_what_takes_a_restart(*config_, *wanted_);
      }
      if (!wanted_) return;
      std::vector<Route> routes = routes_for(wanted_);
      if (!loop_.reconfigure(*wanted_, store_)) return;
      if (server_) server_->set_routes(std::move(routes));
      config_ = std::exchange(wanted_, nullptr);
      refusal_.reset();
      log::info("the new configuration is in force");
    } catch (const std::exception& failure) {
      wanted_.reset();
      refusal_ = {Trouble::Kind::Configuration, system_clock().now(),
                  fmt::format("the old configuration stays in force: {}", failure.what())};
      log::error("{}", refusal_->text);
    }
  }

  void rehearse() {
    while (const std::optional<Message> message = outbox::after(store_, rehearsed_)) {
      if (message->order_id == 0) {
        options_.rehearse(*message, cases::get(store_, message->case_id));
      } else if (message->kind == Message::Kind::Reply) {
        const Order order = orders::get(store_, message->order_id);
        options_.rehearse({.kind = message->kind, .text = render_reply(order)},
                          {.id = order.case_id});
      }
      rehearsed_ = message->id;
    }
  }

  std::shared_ptr<const Config> config_;
  std::shared_ptr<const Config> wanted_;  // It waits for a moment when no worker is busy.
  std::optional<Trouble> refusal_;        // Of the last reload.
  const ServeOptions& options_;
  Store& store_;
  Loop& loop_;
  Id rehearsed_ = 0;
  HeapKeeper heap_;
  std::optional<Server> server_;
};

}  // namespace

void serve(const Config& config, const ServeOptions& options) {
  if (options.reload) catch_reload_signal();
  catch_stop_signals();
  Store store(config.state_dir);
  DaemonLock lock(config.state_dir);
  lock.post({config.project.name});
  std::optional<FileLock> loop_lock = wait_for_the_loop(config);
  if (!loop_lock) return;
  log::info("perfsheriff {} watches {}", version(),
            config.nightly.source == SourceKind::Git
                ? fmt::format("{} of {}", config.project.branch, config.project.repo)
                : fmt::format("the published builds of {}", config.project.name));
  const Scope scope{
      .keep_polling = !options.once, .post = !options.rehearse, .poll_builds = options.poll_builds};
  take_over({store, config, system_clock().now()}, scope);

  Loop loop(config, scope, *std::move(loop_lock));
  Daemon daemon(config, options, store, loop);
  while (!stop_requested() && (!options.go_on || options.go_on())) {
    if (!daemon.attend()) {
      if (options.poll_builds) fail_if_never_polled(store, config);
      return;
    }
    if (lock.folder_is_gone()) {
      throw give_up("the state folder {} was deleted", config.state_dir.string());
    }
    lock.post(daemon.bulletin());
    // Waking up is most of what an idle daemon spends.
    if (options.once || options.go_on || options.rehearse) {
      loop.crew().wait_for_news(kStopCheck);
    } else {
      sleep_until_signal(kIdlePause);
    }
  }
  log::info("stopping; unfinished work goes on at the next start");
}

}  // namespace perfsheriff
