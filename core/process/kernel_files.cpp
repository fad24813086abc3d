#include "core/process/kernel_files.h"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <unistd.h>

#include "core/base/digits.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {

std::optional<std::string> read_kernel_file(const fs::path& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = ::read(file.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) return std::nullopt;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return std::string(trim(text));
}

bool write_kernel_file(const fs::path& path, std::string_view text) {
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

std::vector<std::string> list_entry_names(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code gone;
  for (fs::directory_iterator at(folder, gone), end; !gone && at != end; at.increment(gone)) {
    names.push_back(at->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::uint64_t> parse_integers(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
    if (const auto number = parse_integer<std::uint64_t>(word)) numbers.push_back(*number);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return numbers;
}

std::string find_proc_field(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == name) {
      return std::string(trim(line.substr(colon + 1)));
    }
  }
  return {};
}

}  // namespace perfsheriff
