#pragma once

#include <filesystem>
#include <string_view>

namespace perfsheriff {

// A file of this repository, by its path from the root.
std::filesystem::path source_path(std::string_view relative);

// A fresh directory that is removed at the end, unless the test failed.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  // Writes a file below the directory, and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace perfsheriff
