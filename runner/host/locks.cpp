#include "runner/host/locks.h"

#include <algorithm>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/variables.h"

namespace perfsheriff {
namespace {

constexpr mode_t kSharedFolder = 01777;
constexpr mode_t kSharedFile = 0666;

// Prefer /run/lock, because a service may have a private /tmp. It must be world-writable, and not
// just writable by us, so that root and other users choose the same directory.
fs::path default_folder() {
  const std::string chosen = read_variable("PERFSHERIFF_LOCK_DIR");
  if (!chosen.empty()) return fs::absolute(chosen);
  struct stat facts{};
  const bool open_to_all = ::stat("/run/lock", &facts) == 0 && (facts.st_mode & S_IWOTH) != 0 &&
                           ::access("/run/lock", W_OK) == 0;
  return open_to_all ? "/run/lock/perfsheriff" : "/tmp/perfsheriff-locks";
}

}  // namespace

MachineLocks::MachineLocks() : MachineLocks(default_folder()) {}

MachineLocks::MachineLocks(fs::path folder) : folder_(std::move(folder)) {
  std::error_code reported_by_open;
  if (fs::create_directories(folder_, reported_by_open)) ::chmod(folder_.c_str(), kSharedFolder);
}

Descriptor MachineLocks::open(std::string_view name) const {
  const fs::path path = folder_ / name;
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  // In a sticky directory, O_CREAT without O_EXCL fails on another user's file.
  Descriptor file(::open(path.c_str(), kFlags | O_CREAT | O_EXCL, kSharedFile));
  if (file) {
    ::fchmod(file.get(), kSharedFile);
  } else if (errno == EEXIST) {
    file = Descriptor(::open(path.c_str(), kFlags));
  }
  if (!file) {
    throw give_up("{}. Set PERFSHERIFF_LOCK_DIR to a folder that all runners here may write",
                  system_failure("open " + path.string()).what());
  }
  return file;
}

Descriptor MachineLocks::try_lock(std::string_view name) const {
  Descriptor file = open(name);
  return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Descriptor();
}

Descriptor MachineLocks::lock(std::string_view name, int mode) const {
  Descriptor file = open(name);
  if (::flock(file.get(), mode | LOCK_NB) == 0) return file;
  log::info("waiting for another job on this machine, which holds {}", (folder_ / name).string());
  if (::flock(file.get(), mode) != 0) throw system_failure("lock " + (folder_ / name).string());
  return file;
}

Descriptor MachineLocks::enter(Activity activity, const std::function<bool()>& claim) const {
  const bool building = activity == Activity::Building;
  const Descriptor gate = lock("gate", LOCK_EX);
  lock(building ? "measuring" : "building", LOCK_EX);
  Descriptor held = lock(building ? "building" : "measuring", LOCK_SH);
  if (!claim || claim()) return held;
  log::info("waiting for cores or GPUs that another job holds");
  const Stopwatch waited;
  do {
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 10, 1ms, 500ms));
  } while (!claim());
  return held;
}

}  // namespace perfsheriff
