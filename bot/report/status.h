// How things stand, for `status`, the API and the dashboard alike.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/task.h"
#include "bot/store/backlog.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/troubles.h"

namespace perfsheriff {

struct Overview {
  struct QueuedTask {
    Task task;
    bool running = false;  // A job of its is on a machine.
  };

  // What waits for a testbed that cannot keep up.
  struct Backlog {
    std::string testbed;
    std::size_t waiting = 0;  // Tasks.
    std::size_t skipped = 0;  // Nightlies, in the last day.
  };

  std::string project;
  Time now;
  bool daemon_runs = false;
  int daemon_pid = 0;
  std::vector<Trouble> troubles;  // Those that last, and then those of the past week.
  std::optional<Mark> poll;
  std::optional<Mark> good_poll;
  std::vector<std::pair<CaseState, std::size_t>> cases;  // States that have none are left out.
  std::vector<QueuedTask> queue;
  std::vector<Backlog> backlogs;
  std::size_t unsent = 0;
  std::vector<backlog::Setback> setbacks;
  std::vector<std::pair<Revision, Night>> nights;  // Newest first.
};

Overview overview_of(Store& store, const Config& config, Time now);

std::string status_text(const Overview& overview);

}  // namespace perfsheriff
