#include "bot/store/status.h"

#include <algorithm>
#include <cmath>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {

namespace status_entries {

void set(Store& store, StatusEntry::Name name, const StatusEntry& entry) {
  store.write("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", {name, entry.time, entry.text});
}

std::optional<StatusEntry> find(Store& store, StatusEntry::Name name) {
  return store.one("SELECT time, text FROM marks WHERE name = ?", {name},
                   [](Row& row) { return StatusEntry{row.time(), row.text()}; });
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

}  // namespace perfsheriff
