// The current state of the daemon and its queues, read from the store. `perfsheriff status`, the
// API and the dashboard all show this one report. bot/report/status.h renders it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/task.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"

namespace perfsheriff {

struct StatusReport {
  struct QueuedTask {
    Task task;
    bool running = false;  // Whether one of its jobs is running on a machine.
  };

  // The work that has piled up on a testbed that cannot keep up.
  struct Backlog {
    std::string testbed;
    std::size_t waiting = 0;  // Tasks beyond the testbed's slots.
    std::size_t skipped = 0;  // Nightlies that were skipped in the last day.
  };

  std::string project;
  Time now;
  bool daemon_running = false;
  int daemon_pid = 0;
  std::vector<Alert> alerts;        // The ongoing ones, and then those of the past week.
  std::optional<StatusEntry> poll;  // The last poll for a nightly. Its text is the error, if any.
  std::optional<StatusEntry> good_poll;  // The last poll that succeeded. Its text is the tip.
  std::vector<std::pair<CaseState, std::size_t>> cases;  // Counts. Empty states are left out.
  std::vector<QueuedTask> queue;
  std::vector<Backlog> backlogs;
  std::size_t unsent = 0;  // Messages in the outbox.
  std::vector<backlog::PendingRetry> retries;
  std::vector<std::pair<Revision, Night>> nights;  // Newest first.
};

StatusReport read_status_report(Store& store, const Config& config, Time now);

}  // namespace perfsheriff
