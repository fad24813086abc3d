#include "bot/store/status.h"

#include <algorithm>
#include <cmath>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "bot/store/cases.h"
#include "bot/store/tasks.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::store {

namespace status_entries {

void set(Store& store, StatusEntry::Name name, const StatusEntry& entry) {
  store.write("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", {name, entry.time, entry.text});
}

std::optional<StatusEntry> find(Store& store, StatusEntry::Name name) {
  return store.one("SELECT time, text FROM marks WHERE name = ?", {name},
                   [](Row& row) { return StatusEntry{row.time(), row.text()}; });
}

StatusEntry get(Store& store, StatusEntry::Name name) {
  return find(store, name).value_or(StatusEntry());
}

}  // namespace status_entries

namespace alerts {

// An alert is stored as a status entry named "trouble KIND SUBJECT".
void record(Store& store, const Alert& alert, Id subject) {
  log::warning("{}", alert.text);
  store.write(
      "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)",
      {fmt::format("trouble {} {}", name_of(alert.kind), subject), alert.time, redact(alert.text)});
}

std::vector<Alert> since(Store& store, Time time) {
  return store.all(
      "SELECT name, time, text FROM marks WHERE name GLOB 'trouble *' AND time >= ?"
      " ORDER BY time DESC",
      {time}, [](Row& row) {
        const std::string name = row.text();
        return Alert{parse_name<Alert::Kind>(split(name, ' ').at(1)), row.time(), row.text()};
      });
}

}  // namespace alerts

namespace {

constexpr std::size_t kStatusBytes = 4096;
constexpr std::size_t kLongestLine = 1200;

fs::path lock_in(const fs::path& state_dir) { return state_dir / "daemon.lock"; }
fs::path status_file_in(const fs::path& state_dir) { return state_dir / "daemon.txt"; }

FileLock take_lock(const fs::path& state_dir) {
  if (auto lock = try_claim_process_lock(lock_in(state_dir))) return *std::move(lock);
  throw give_up("another daemon is already running on {}. Stop it, or name another --state-dir",
                state_dir.string());
}

std::string line_of(std::string_view text) {
  return printable(first_bytes(replace_all(redact(text), "\n", " "), kLongestLine)) + '\n';
}

// "KIND SECONDS TEXT"
std::optional<Alert> parse_alert(std::string_view line) {
  const auto words = split(line, ' ');
  if (words.size() < 3 || std::ranges::count(names_of(Alert::Kind{}), words[0]) == 0) return {};
  return Alert{parse_name<Alert::Kind>(words[0]),
               Time(Duration(parse_number(words[1]).value_or(0))),
               std::string(line.substr(words[0].size() + words[1].size() + 2))};
}

}  // namespace

DaemonLock::DaemonLock(const fs::path& state_dir)
    : state_dir_(state_dir), lock_(take_lock(state_dir)) {}

void DaemonLock::post(const DaemonStatus& status) {
  if (posted_ == status) return;
  std::string text = line_of(fmt::format("{} {}", ::getpid(), status.project));
  for (const auto& [kind, time, words] : status.alerts) {
    text += line_of(fmt::format("{} {:.0f} {}", name_of(kind),
                                std::floor(time.time_since_epoch().count()), words));
  }
  text.resize(kStatusBytes, ' ');
  const FileDescriptor file(
      ::open(status_file_in(state_dir_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file && ::pwrite(file.get(), text.data(), text.size(), 0) > 0) posted_ = status;
}

bool DaemonLock::directory_is_gone() const {
  std::error_code unknown;
  return !fs::exists(lock_in(state_dir_), unknown) && !unknown;
}

std::optional<DaemonStatus> running_daemon(const fs::path& state_dir) {
  if (!is_process_lock_held(lock_in(state_dir))) return std::nullopt;
  const fs::path file = status_file_in(state_dir);
  const std::string text = fs::exists(file) ? read_file(file) : "";
  const std::string first = text.substr(0, text.find('\n'));  // "PID PROJECT"
  const std::size_t space = first.find(' ');
  DaemonStatus status{.project = first.substr(space + 1),
                      .pid = static_cast<int>(parse_number(first.substr(0, space)).value_or(0))};
  for (const std::string_view line : split(text, '\n')) {
    if (const auto alert = parse_alert(line)) status.alerts.push_back(*alert);
  }
  return status;
}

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
  const std::vector<jobs::QueueEntry> entries = jobs::unfinished(store);
  for (const Task& task : tasks::active(store)) {
    const auto entry = std::ranges::find(entries, task.id, &jobs::QueueEntry::task);
    status.queue.push_back({task, entry != entries.end() && entry->state == jobs::State::Running &&
                                      !task.waits_for_scheduler});
  }
  add_backlogs(store, config, status);
  for (const Nightly& nightly : nightlies::latest(store, kNightliesShown)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      status.nights.emplace_back(nightly.revision, night);
    }
  }
  return status;
}

}  // namespace perfsheriff::store
