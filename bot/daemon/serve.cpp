#include "bot/daemon/serve.h"

#include <ctime>
#include <utility>

#include <fmt/core.h>
#include <malloc.h>

#include "bot/daemon/loop.h"
#include "bot/daemon/workers.h"
#include "bot/report/comments.h"
#include "bot/report/issue.h"
#include "bot/report/pull_check.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "bot/store/store.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/version.h"

namespace perfsheriff::daemon {
namespace {

// Returns freed memory to the system. Analysing a nightly takes tens or hundreds of megabytes for a
// few seconds. The allocator would keep them for the rest of the day, on the machine whose memory
// the benchmarks need.
class HeapTrimmer {
 public:
  HeapTrimmer();

  // Call this every second. It trims the heap when the process is idle again after a burst of work.
  void tick();

 private:
  Duration cpu_at_last_tick_{0};
  Duration cpu_at_last_trim_{0};
};

constexpr Duration kMinCpuBetweenTrims = 30ms;
constexpr Duration kMaxIdleCpu = 2ms;
constexpr int kTrimThresholdBytes = 1 << 20;

Duration cpu_time() { return Duration(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

// malloc_trim() does not shrink the top of each thread's heap; free() does, above this threshold.
// It is fixed here because by default glibc raises it to suit the largest block that it has seen.
HeapTrimmer::HeapTrimmer() { ::mallopt(M_TRIM_THRESHOLD, kTrimThresholdBytes); }

void HeapTrimmer::tick() {
  const Duration now = cpu_time();
  const bool idle = now - std::exchange(cpu_at_last_tick_, now) < kMaxIdleCpu;
  if (!idle || now - cpu_at_last_trim_ < kMinCpuBetweenTrims) return;
  ::malloc_trim(0);
  cpu_at_last_trim_ = now;
}

// `--once` waits for retries that are due within this time.
constexpr Duration kOnceWaitsFor = 1min;

std::optional<FileLock> wait_for_loop_lock(const Config& config) {
  for (bool first = true; !stop_requested(); first = false) {
    if (auto lock = try_lock_loop(config)) return lock;
    if (first) log::info("waiting for a subcommand that is measuring here");
    system_clock().sleep(kStopCheckInterval);
  }
  return std::nullopt;
}

// A repository or branch that has never been found is a mistake in the configuration. One that was
// found before may be back tomorrow, so its failure only shows in `status`.
void fail_if_never_polled(store::Store& store, const Config& config) {
  const std::optional<store::StatusEntry> bad_poll =
      store::status_entries::find(store, store::StatusEntry::Name::BadPoll);
  if (bad_poll && (!store::status_entries::find(store, store::StatusEntry::Name::GoodPoll) ||
                   store::is_renamed(store, config))) {
    throw bad_input("{}", bad_poll->text);
  }
}

// Throws if a setting has changed that needs a restart. A reload never closes the port, because
// GitHub does not resend a webhook that failed.
void require_reloadable(const Config& old, const Config& next) {
  const auto refuse_if = [&](bool differs, std::string_view key) {
    if (!differs) return;
    throw bad_input_at({next.file.string()}, fmt::format("{} cannot change in a reload", key),
                       "Restart the daemon");
  };
  refuse_if(next.state_dir != old.state_dir, "state_dir");
  refuse_if(next.server.host != old.server.host || next.server.port != old.server.port,
            "server.listen");
  refuse_if(web::base_path(next.server.url) != web::base_path(old.server.url),
            "the path of server.url");
}

// What the main thread does while the loop's workers run.
class Daemon {
 public:
  Daemon(const Config& config, const ServeOptions& options, store::Store& store, Loop& loop)
      : config_(std::make_shared<Config>(config)), options_(options), store_(store), loop_(loop) {
    if (!options.once) server_.emplace(config.server, routes_for(config_));
  }

  // Does the periodic work. Returns false when `--once` has nothing left to do.
  bool tick() {
    reload_if_asked();
    loop_.release_retired(store_);
    heap_trimmer_.tick();
    if (options_.once) loop_.throw_if_stuck();
    const bool done =
        options_.once && !store::backlog::any_due_by(store_, system_clock().now() + kOnceWaitsFor,
                                                     !options_.dry_run);
    if (options_.dry_run && (done || !options_.once)) show_new_messages();
    return !done;
  }

  store::DaemonStatus status() {
    store::DaemonStatus status{config_->project.name};
    if (reload_failure_) status.alerts.push_back(*reload_failure_);
    if (const auto failure = loop_.pool().failure()) {
      status.alerts.push_back({store::Alert::Kind::Daemon, failure->since, failure->text});
    }
    return status;
  }

 private:
  std::vector<web::Route> routes_for(const std::shared_ptr<const Config>& config) {
    WorkerPool& pool = loop_.pool();
    std::vector<web::Route> routes = web::web_routes(
        *config, {.is_healthy = [&] { return pool.is_healthy(); }, .wake = [&] { pool.wake(); }});
    // Each handler keeps its configuration alive, because a request may still be running when a
    // reload replaces its route.
    for (web::Route& route : routes) {
      route.handle = [config, handle = std::move(route.handle)](const web::ServerRequest& request) {
        return handle(request);
      };
    }
    return routes;
  }

  void reload_if_asked() {
    try {
      if (take_reload_request()) {
        log::info("reloading the configuration");
        pending_config_ = std::make_shared<Config>(options_.reload());
        require_reloadable(*config_, *pending_config_);
      }
      if (!pending_config_) return;
      std::vector<web::Route> routes = routes_for(pending_config_);
      if (!loop_.reconfigure(*pending_config_, store_)) return;
      if (server_) server_->set_routes(std::move(routes));
      config_ = std::exchange(pending_config_, nullptr);
      reload_failure_.reset();
      log::info("the new configuration is in force");
    } catch (const std::exception& failure) {
      pending_config_.reset();
      reload_failure_ = {store::Alert::Kind::Configuration, system_clock().now(),
                         fmt::format("the old configuration stays in force: {}", failure.what())};
      log::error("{}", reload_failure_->text);
    }
  }

  // Passes the messages that are new in the outbox to the dry run's callback.
  void show_new_messages() {
    while (const std::optional<store::Message> message =
               store::outbox::after(store_, last_shown_message_)) {
      if (message->check_id != 0) {
        const PullCheck check = store::pull_checks::get(store_, message->check_id);
        options_.dry_run({.kind = store::Message::Kind::Reply, .text = report::render_check(check)},
                         {});
      } else if (message->request_id == 0) {
        options_.dry_run(*message, store::cases::get(store_, message->case_id));
      } else if (message->kind == store::Message::Kind::Reply) {
        const CommandRequest request = store::command_requests::get(store_, message->request_id);
        options_.dry_run({.kind = message->kind, .text = report::render_reply(request)},
                         {.id = request.case_id});
      }
      last_shown_message_ = message->id;
    }
  }

  std::shared_ptr<const Config> config_;
  std::shared_ptr<const Config> pending_config_;  // Takes effect when no worker is busy.
  std::optional<store::Alert> reload_failure_;    // Set if the last reload failed.
  const ServeOptions& options_;
  store::Store& store_;
  Loop& loop_;
  Id last_shown_message_ = 0;
  HeapTrimmer heap_trimmer_;
  std::optional<web::Server> server_;
};

}  // namespace

void serve(const Config& config, const ServeOptions& options) {
  if (options.reload) catch_reload_signal();
  catch_stop_signals();
  store::Store store(config.state_dir);
  store::DaemonLock lock(config.state_dir);
  lock.post({config.project.name});
  std::optional<FileLock> loop_lock = wait_for_loop_lock(config);
  if (!loop_lock) return;
  log::info("perfsheriff {} watches {}", version(),
            config.nightly.source == SourceKind::Git
                ? fmt::format("{} of {}", config.project.branch, config.project.repo)
                : fmt::format("the published builds of {}", config.project.name));
  const LoopScope scope{
      .keep_polling = !options.once, .post = !options.dry_run, .poll_builds = options.poll_builds};
  prepare_store({store, config, system_clock().now()}, scope);

  Loop loop(config, scope, *std::move(loop_lock));
  Daemon daemon(config, options, store, loop);
  while (!stop_requested() && (!options.keep_running || options.keep_running())) {
    if (!daemon.tick()) {
      if (options.poll_builds) fail_if_never_polled(store, config);
      return;
    }
    if (lock.directory_is_gone()) {
      throw give_up("the state directory {} was deleted", config.state_dir.string());
    }
    lock.post(daemon.status());
    // Most of an idle daemon's CPU time goes to waking up, so it wakes as rarely as its mode
    // allows.
    if (options.once || options.keep_running || options.dry_run) {
      loop.pool().wait_for_activity(kStopCheckInterval);
    } else {
      sleep_until_signal(kIdlePause);
    }
  }
  log::info("stopping; unfinished work goes on at the next start");
}

}  // namespace perfsheriff::daemon
