#pragma once

#include <functional>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/message.h"

namespace perfsheriff {

struct ServeOptions {
  // Poll, work until nothing is left but retries that are over a minute away, and return.
  bool once = false;
  // If set, it is shown each message in place of the tracker, and the message stays in the outbox.
  std::function<void(const Message&, const Case&)> rehearse;
  bool poll_builds = true;
  // If set, it is asked several times a second, and false is as SIGTERM.
  std::function<bool()> go_on;
  // If set, SIGHUP has the daemon go on with what this returns. Else SIGHUP stops it.
  std::function<Config()> reload;
};

// The daemon. Returns on SIGTERM. Throws if the state folder has a daemon already.
void serve(const Config& config, const ServeOptions& options);

}  // namespace perfsheriff
