#include "runner/host/locks.h"

#include <algorithm>
#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff::runner {
namespace {

constexpr mode_t kSharedDirectory = 01777;
constexpr mode_t kSharedFile = 0666;

// Prefer /run/lock, because a service may have a private /tmp. It must be world-writable, and not
// just writable by us, so that root and other users choose the same directory.
fs::path default_directory() {
  const std::string chosen = read_variable("PERFSHERIFF_LOCK_DIR");
  if (!chosen.empty()) return fs::absolute(chosen);
  struct stat facts{};
  const bool open_to_all = ::stat("/run/lock", &facts) == 0 && (facts.st_mode & S_IWOTH) != 0 &&
                           ::access("/run/lock", W_OK) == 0;
  return open_to_all ? "/run/lock/perfsheriff" : "/tmp/perfsheriff-locks";
}

}  // namespace

MachineLocks::MachineLocks() : MachineLocks(default_directory()) {}

MachineLocks::MachineLocks(fs::path directory) : directory_(std::move(directory)) {
  std::error_code reported_by_open;
  if (fs::create_directories(directory_, reported_by_open))
    ::chmod(directory_.c_str(), kSharedDirectory);
}

FileDescriptor MachineLocks::open(std::string_view name) const {
  const fs::path path = directory_ / name;
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  // In a sticky directory, O_CREAT without O_EXCL fails on another user's file.
  FileDescriptor file(::open(path.c_str(), kFlags | O_CREAT | O_EXCL, kSharedFile));
  if (file) {
    ::fchmod(file.get(), kSharedFile);
  } else if (errno == EEXIST) {
    file = FileDescriptor(::open(path.c_str(), kFlags));
  }
  if (!file) {
    throw give_up("{}. Set PERFSHERIFF_LOCK_DIR to a directory that all runners here may write",
                  system_failure("open " + path.string()).what());
  }
  return file;
}

FileDescriptor MachineLocks::try_lock(std::string_view name) const {
  FileDescriptor file = open(name);
  return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : FileDescriptor();
}

FileDescriptor MachineLocks::lock(std::string_view name, int mode) const {
  FileDescriptor file = open(name);
  if (::flock(file.get(), mode | LOCK_NB) == 0) return file;
  log::info("waiting for another job on this machine, which holds {}",
            (directory_ / name).string());
  if (::flock(file.get(), mode) != 0) throw system_failure("lock " + (directory_ / name).string());
  return file;
}

FileDescriptor MachineLocks::enter(MachineUse activity, const std::function<bool()>& claim) const {
  const bool building = activity == MachineUse::Building;
  const FileDescriptor gate = lock("gate", LOCK_EX);
  lock(building ? "measuring" : "building", LOCK_EX);
  FileDescriptor held = lock(building ? "building" : "measuring", LOCK_SH);
  if (!claim || claim()) return held;
  log::info("waiting for cores or GPUs that another job holds");
  const Stopwatch waited;
  do {
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 10, 1ms, 500ms));
  } while (!claim());
  return held;
}

}  // namespace perfsheriff::runner
