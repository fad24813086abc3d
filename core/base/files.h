#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace perfsheriff {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// Throws bad input if it cannot be read.
std::string read_file(const fs::path& path);
// Readers see the old text or the new, never a part. Makes missing folders.
void write_file(const fs::path& path, std::string_view text);
void append_file(const fs::path& path, std::string_view text);

// An advisory lock, which the kernel drops when its holder dies, however that happens.
class FileLock {
 public:
  enum class Mode { Exclusive, Shared };

  static std::optional<FileLock> try_acquire(const fs::path& path, Mode mode = Mode::Exclusive);
  static FileLock acquire(const fs::path& path, Mode mode = Mode::Exclusive);

 private:
  explicit FileLock(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

// The folder of the running program, where its sibling programs lie.
fs::path program_folder();

}  // namespace perfsheriff
