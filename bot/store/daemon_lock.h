// A state folder has one daemon. Beside its lock lies its bulletin: what it has to tell `status`
// when the store or the configuration is the very trouble. That is one block, overwritten in place,
// so it needs no room on a full disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/store/troubles.h"
#include "core/base/files.h"

namespace perfsheriff {

struct Bulletin {
  std::string project;
  std::vector<Trouble> troubles;
  int pid = 0;  // Filled in when it is posted.

  bool operator==(const Bulletin&) const = default;
};

class DaemonLock {
 public:
  // Throws if the folder has a daemon already.
  explicit DaemonLock(const fs::path& state_dir);

  // Does nothing if it cannot be written.
  void post(const Bulletin& bulletin);
  bool folder_is_gone() const;

 private:
  fs::path state_dir_;
  FileLock lock_;
  std::optional<Bulletin> posted_;
};

// Unset if no daemon runs there.
std::optional<Bulletin> running_daemon(const fs::path& state_dir);

}  // namespace perfsheriff
