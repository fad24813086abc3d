// What the bot records about its own health, mostly for `perfsheriff status`: status entries and
// alerts, which are in the `marks` table, and the daemon's lock and status file.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/series.h"
#include "bot/model/task.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/store.h"
#include "core/base/files.h"

namespace perfsheriff::store {

// When something last happened, with a text whose meaning depends on the name.
struct StatusEntry {
  enum class Name {
    Poll,           // A poll for builds. The text is why it failed, if it did.
    GoodPoll,       // A successful poll. The text is the tip.
    BadPoll,        // A poll failed on a configuration error, which is the text.
    NewBuild,       // A poll found a new tip.
    GoodNight,      // A nightly gave results.
    CommentPoll,    // A poll for comments. The text is why it failed, if it did.
    PollCursors,    // The text is how far comments have been read.
    LastEvent,      // The text describes the last attempt to handle an event.
    Quiet,          // A poll found a git branch whose tip had been measured.
    ConfigFile,     // The text is the name of the file that the store belongs to.
    Project,        // The text is the project and branch that the store belongs to.
    LostRanges,     // The text lists the commits of open issues that have no case.
    Restored,       // The store was restored from a backup.
    UnstableBuild,  // Builds of one commit differed. The text is the case that reports it.
    CheckMode,      // `pull_requests.check` became the text.
    PullPoll,       // The open pull requests were listed.
    QueuePoll,      // A poll of the merge queue was started.
  };

  Time time;
  std::string text;
};

constexpr auto names_of(StatusEntry::Name) {
  return names("poll", "good_poll", "bad_poll", "new_build", "good_night", "comment_poll",
               "bookmarks", "step", "quiet", "config_file", "project", "lost_ranges", "restored",
               "unstable_build", "check_mode", "pull_poll", "queue_poll");
}

namespace status_entries {

void set(Store& store, StatusEntry::Name name, const StatusEntry& entry);
std::optional<StatusEntry> find(Store& store, StatusEntry::Name name);
// An entry that was never set has no text, and the earliest time.
StatusEntry get(Store& store, StatusEntry::Name name);

}  // namespace status_entries

// A problem that may need the operator. `status` shows these first.
struct Alert {
  enum class Kind { Configuration, Daemon, Disk, GitHub, Issue, Clock, Repair };

  Kind kind = Kind::Daemon;
  Time time;         // When it occurred.
  std::string text;  // Plain text.

  bool operator==(const Alert&) const = default;
};

constexpr auto names_of(Alert::Kind) {
  return names("configuration", "daemon", "disk", "github", "issue", "clock", "repair");
}

// Stores the alerts that happen once and leave no other trace.
namespace alerts {

// Stores and logs the alert. It replaces the last one with the same kind and subject.
void record(Store& store, const Alert& alert, Id subject = 0);
// Newest first.
std::vector<Alert> since(Store& store, Time time);

}  // namespace alerts

// What a running daemon tells `status` without the store, since the store or the configuration may
// be the problem. It is kept in a file next to the lock. The file is one block that is overwritten
// in place, so writing it needs no free space on a full disk.
struct DaemonStatus {
  std::string project;
  std::vector<Alert> alerts;
  int pid = 0;  // Filled in when the status is written.

  bool operator==(const DaemonStatus&) const = default;
};

// Ensures that a state directory has only one daemon.
class DaemonLock {
 public:
  // Throws if the directory already has a daemon.
  explicit DaemonLock(const fs::path& state_dir);

  // Writes the status file. A failure to write is ignored.
  void post(const DaemonStatus& status);
  bool directory_is_gone() const;

 private:
  fs::path state_dir_;
  FileLock lock_;
  std::optional<DaemonStatus> posted_;
};

// Unset if no daemon runs there.
std::optional<DaemonStatus> running_daemon(const fs::path& state_dir);

// The current state of the daemon and its queues, read from the store. `perfsheriff status`, the
// API and the dashboard all show this one report. bot/report/status.h renders it.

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

}  // namespace perfsheriff::store
