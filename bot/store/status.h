#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/model/series.h"
#include "bot/store/store.h"
#include "core/base/files.h"

namespace perfsheriff {

struct StatusEntry {
  enum class Name {
    Poll,           // The text is why it failed, if it did.
    GoodPoll,       // The text is the tip.
    BadPoll,        // One that failed for a mistake in the configuration, which is the text.
    NewBuild,       // A poll found another tip.
    GoodNight,      // A nightly gave results.
    CommentPoll,    // The text is why it failed, if it did.
    PollCursors,    // The text is how far comments have been read.
    LastEvent,      // The text names the last try at an event.
    Quiet,          // A poll found a git branch whose tip had been measured.
    ConfigFile,     // The text is the name of the file that the store belongs to.
    Project,        // The text names the project and the branch that it belongs to.
    LostRanges,     // The text lists the commits named by open issues that the store had lost.
    Restored,       // The store was put back from a backup.
    UnstableBuild,  // Builds of one commit differed by chance. The text is the case that says so.
  };

  Time time;
  std::string text;
};

constexpr auto names_of(StatusEntry::Name) {
  return names("poll", "good_poll", "bad_poll", "new_build", "good_night", "comment_poll",
               "bookmarks", "step", "quiet", "config_file", "project", "lost_ranges", "restored",
               "unstable_build");
}

namespace status_entries {

void set(Store& store, StatusEntry::Name name, const StatusEntry& entry);
std::optional<StatusEntry> find(Store& store, StatusEntry::Name name);

}  // namespace status_entries

struct Alert {
  enum class Kind { Configuration, Daemon, Disk, GitHub, Issue, Clock, Repair };

  Kind kind = Kind::Daemon;
  Time time;         // When it was met.
  std::string text;  // Plain text.

  bool operator==(const Alert&) const = default;
};

constexpr auto names_of(Alert::Kind) {
  return names("configuration", "daemon", "disk", "github", "issue", "clock", "repair");
}

// Those that happen once and leave no other trace.
namespace alerts {

// Logs it too. It replaces the last one of its kind and subject.
void record(Store& store, const Alert& alert, Id subject = 0);
// Newest first.
std::vector<Alert> since(Store& store, Time time);

}  // namespace alerts

struct DaemonStatus {
  std::string project;
  std::vector<Alert> alerts;
  int pid = 0;  // Filled in when it is posted.

  bool operator==(const DaemonStatus&) const = default;
};

class DaemonLock {
 public:
  // Throws if the folder has a daemon already.
  explicit DaemonLock(const fs::path& state_dir);

  // Does nothing if it cannot be written.
  void post(const DaemonStatus& status);
  bool folder_is_gone() const;

 private:
  fs::path state_dir_;
  FileLock lock_;
  std::optional<DaemonStatus> posted_;
};

// Unset if no daemon runs there.
std::optional<DaemonStatus> running_daemon(const fs::path& state_dir);

}  // namespace perfsheriff
