#include "bot/store/status_report.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/store/cases.h"
#include "bot/store/jobs.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kNightliesShown = 7;
constexpr Duration kAlertsShown = 7 * 24h;

void add_alerts(Store& store, const Config& config, StatusReport& status) {
  std::vector<Alert>& found = status.alerts;
  if (disk_is_full(config.state_dir)) {
    found.push_back({Alert::Kind::Disk, status.now,
                     fmt::format("the disk of {} is full. Work goes on once there is room",
                                 config.state_dir.string())});
  }
  const std::optional<StatusEntry> comments =
      status_entries::find(store, StatusEntry::Name::CommentPoll);
  if (config.github && comments && !comments->text.empty()) {
    found.push_back({Alert::Kind::GitHub, comments->time, comments->text});
  }
  std::ranges::copy(alerts::since(store, status.now - kAlertsShown), std::back_inserter(found));
}

void add_backlogs(Store& store, const Config& config, StatusReport& status) {
  for (const TestbedConfig& testbed : config.testbeds) {
    const auto tasks = std::ranges::count_if(
        status.queue,
        [&](const StatusReport::QueuedTask& one) { return one.task.testbed == testbed.name; });
    const StatusReport::Backlog backlog{
        testbed.name, static_cast<std::size_t>(std::max<std::ptrdiff_t>(tasks - testbed.slots, 0)),
        nightlies::count_skipped(store, testbed.name, status.now - 24h)};
    if (backlog.waiting > 0 || backlog.skipped > 0) status.backlogs.push_back(backlog);
  }
}

}  // namespace

StatusReport read_status_report(Store& store, const Config& config, Time now) {
  const std::optional<DaemonStatus> daemon = running_daemon(config.state_dir);
  StatusReport status{.project = config.project.name,
                      .now = now,
                      .daemon_running = daemon.has_value(),
                      .daemon_pid = daemon ? daemon->pid : 0,
                      .alerts = daemon.value_or(DaemonStatus()).alerts,
                      .poll = status_entries::find(store, StatusEntry::Name::Poll),
                      .good_poll = status_entries::find(store, StatusEntry::Name::GoodPoll),
                      .unsent = backlog::unsent_messages(store),
                      .retries = backlog::pending_retries(store)};
  add_alerts(store, config, status);
  for (const std::string_view name : names_of(CaseState{})) {
    const auto state = parse_name<CaseState>(name);
    const std::size_t count = cases::count_in(store, state);
    if (count > 0) status.cases.emplace_back(state, count);
  }
  const std::vector<jobs::QueueEntry> tickets = jobs::unfinished(store);
  for (const Task& task : tasks::active(store)) {
    const auto ticket = std::ranges::find(tickets, task.id, &jobs::QueueEntry::task);
    status.queue.push_back({task, ticket != tickets.end() &&
                                      ticket->state == jobs::State::Running &&
                                      !tasks::waits_for_scheduler(task)});
  }
  add_backlogs(store, config, status);
  for (const Nightly& nightly : nightlies::latest(store, kNightliesShown)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      status.nights.emplace_back(nightly.revision, night);
    }
  }
  return status;
}

}  // namespace perfsheriff
