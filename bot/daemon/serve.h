// The daemon: the main loop (see workers.h for its design), with the web server and configuration
// reloads around it. `perfsheriff serve` and GitHub Actions jobs both run it.
#pragma once

#include <functional>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/store/queues.h"

namespace perfsheriff::daemon {

struct ServeOptions {
  // Polls once, works until only retries that are over a minute away remain, and then returns.
  bool once = false;
  // If set, each message goes to this function instead of the tracker, and stays in the outbox.
  std::function<void(const store::Message&, const Case&)> dry_run;
  bool poll_builds = true;  // Whether to look for new builds to measure.
  // If set, this is called several times a second. Returning false stops the daemon, like SIGTERM.
  std::function<bool()> keep_running;
  // If set, SIGHUP switches to the configuration that this returns. Otherwise SIGHUP stops the
  // daemon.
  std::function<Config()> reload;
};

// Runs the daemon until SIGTERM. Throws if the state directory already has a daemon.
void serve(const Config& config, const ServeOptions& options);

}  // namespace perfsheriff::daemon
