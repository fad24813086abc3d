// Reading and writing whole files, file descriptors, file locks, and free disk space.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace perfsheriff {

namespace fs = std::filesystem;

// Owns a file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int number) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Throws bad input if the file cannot be read, or exceeds 2 GiB (256 MiB for a pipe).
std::string read_file(const fs::path& path);
// Replaces the file atomically: readers see either the old or the new text. Both functions create
// missing parent directories.
void write_file(const fs::path& path, std::string_view text);
void append_file(const fs::path& path, std::string_view text);

// An advisory lock (flock). The kernel releases it when its holder dies, even by SIGKILL.
class FileLock {
 public:
  enum class Mode { Exclusive, Shared };

  static std::optional<FileLock> try_acquire(const fs::path& path, Mode mode = Mode::Exclusive);
  static FileLock acquire(const fs::path& path, Mode mode = Mode::Exclusive);

 private:
  explicit FileLock(FileDescriptor file) : file_(std::move(file)) {}

  FileDescriptor file_;
};

// The directory of the running executable, which also holds the other perfsheriff programs.
fs::path program_directory();

// A process lock is an exclusive FileLock that a process, such as the daemon, holds for as long as
// it runs. Other processes check the lock to see whether it is running.

// Returns nothing if another process holds the lock. Retries while a status check holds the lock,
// or while its owner is exiting.
std::optional<FileLock> try_claim_process_lock(const fs::path& lock);

bool is_process_lock_held(const fs::path& lock);

// Whether the disk that holds `path` has no free inode, or less than `min_free_bytes` free. The
// margin is needed because a failed write often releases a little space. Returns false if the disk
// cannot be queried.
bool disk_is_full(const std::filesystem::path& path, std::uint64_t min_free_bytes = 1U << 20U);

}  // namespace perfsheriff
