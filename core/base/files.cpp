#include "core/base/files.h"

#include <array>
#include <cerrno>
#include <cstdint>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"

namespace perfsheriff {
namespace {

constexpr off_t kMaxFileSize = off_t{2} << 30U;
// The limit for pipes is lower, because their size is known only after they were read into memory.
constexpr std::size_t kMaxStreamSize = std::size_t{256} << 20U;

FileDescriptor create(const fs::path& path, int flags) {
  std::error_code reported_by_open;
  fs::create_directories(path.parent_path(), reported_by_open);
  FileDescriptor file(::open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0666));
  if (!file) throw system_failure("create " + path.string());
  return file;
}

void write_all(const FileDescriptor& file, std::string_view text, const fs::path& path) {
  while (!text.empty()) {
    const ssize_t written = ::write(file.get(), text.data(), text.size());
    if (written < 0 && errno != EINTR) throw system_failure("write " + path.string());
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

// NFS grants an exclusive lock only on a file that is open for writing. Other file systems also
// accept a read-only descriptor, which may be all that we can get for another user's file.
FileDescriptor open_to_lock(const fs::path& path) {
  const bool read_only = ::access(path.c_str(), W_OK) != 0 && errno != ENOENT;
  return create(path, read_only ? O_RDONLY : O_RDWR);
}

// Returns false if the lock is held and `flags` has LOCK_NB.
bool lock(const FileDescriptor& file, FileLock::Mode mode, int flags, const fs::path& path) {
  while (::flock(file.get(), flags | (mode == FileLock::Mode::Shared ? LOCK_SH : LOCK_EX)) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno != EINTR) throw system_failure("lock " + path.string());
  }
  return true;
}

constexpr Duration kOwnerExitTimeout = 300ms;
// A status check holds the lock only for an instant, unless its process is descheduled.
constexpr Duration kStatusCheckTimeout = 30s;

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) ::close(number_);
}

std::string read_file(const fs::path& path) {
  const auto unreadable = [&] {
    const int code = errno;
    return bad_input_at({path.string()},
                        "cannot be read: " + std::generic_category().message(code));
  };
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info{};
  if (!file || ::fstat(file.get(), &info) != 0) throw unreadable();
  const bool is_stream = !S_ISREG(info.st_mode);
  if (info.st_size > kMaxFileSize) {
    throw bad_input_at({path.string()}, "it is larger than 2 GiB", "Split it");
  }
  std::string text;
  if (!is_stream) text.reserve(static_cast<std::size_t>(info.st_size));
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = ::read(file.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) throw unreadable();
    if (count < 0) continue;
    if (is_stream && text.size() + static_cast<std::size_t>(count) > kMaxStreamSize) {
      throw bad_input_at({path.string()}, "it gives more than 256 MiB", "Save it to a file first");
    }
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

void write_file(const fs::path& path, std::string_view text) {
  const fs::path temporary = fmt::format("{}.{}.tmp", path.string(), ::gettid());
  try {
    write_all(create(temporary, O_WRONLY | O_TRUNC), text, path);
    if (::rename(temporary.c_str(), path.c_str()) != 0)
      throw system_failure("write " + path.string());
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void append_file(const fs::path& path, std::string_view text) {
  write_all(create(path, O_WRONLY | O_APPEND), text, path);
}

std::optional<FileLock> FileLock::try_acquire(const fs::path& path, Mode mode) {
  FileDescriptor file = open_to_lock(path);
  if (!lock(file, mode, LOCK_NB, path)) return std::nullopt;
  return FileLock(std::move(file));
}

FileLock FileLock::acquire(const fs::path& path, Mode mode) {
  FileDescriptor file = open_to_lock(path);
  lock(file, mode, 0, path);
  return FileLock(std::move(file));
}

fs::path program_directory() { return fs::read_symlink("/proc/self/exe").parent_path(); }

std::optional<FileLock> try_claim_process_lock(const fs::path& lock) {
  const Stopwatch waited;
  for (;;) {
    if (auto held = FileLock::try_acquire(lock)) return held;
    if (waited.elapsed() > (is_process_lock_held(lock) ? kOwnerExitTimeout : kStatusCheckTimeout))
      return std::nullopt;
    std::this_thread::sleep_for(1ms);
  }
}

// Tests with a shared lock, so that two concurrent checks do not mistake each other for the owner.
bool is_process_lock_held(const fs::path& lock) {
  return fs::exists(lock) && !FileLock::try_acquire(lock, FileLock::Mode::Shared);
}

bool disk_is_full(const std::filesystem::path& path, std::uint64_t min_free_bytes) {
  struct statvfs disk{};
  if (::statvfs(path.c_str(), &disk) != 0) return false;
  // File systems that do not count blocks or inodes report a total of zero.
  return (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < min_free_bytes) ||
         (disk.f_files > 0 && disk.f_favail == 0);
}

}  // namespace perfsheriff
