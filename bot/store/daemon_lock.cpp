#include "bot/store/daemon_lock.h"

#include <algorithm>
#include <cmath>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/presence.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kBulletinBytes = 4096;
constexpr std::size_t kLongestLine = 1200;

fs::path lock_in(const fs::path& state_dir) { return state_dir / "daemon.lock"; }
fs::path bulletin_in(const fs::path& state_dir) { return state_dir / "daemon.txt"; }

FileLock take_lock(const fs::path& state_dir) {
  if (auto lock = claim_presence(lock_in(state_dir))) return *std::move(lock);
  throw give_up("another daemon is already running on {}. Stop it, or name another --state-dir",
                state_dir.string());
}

std::string line_of(std::string_view text) {
  return printable(head_of(replace_all(redact(text), "\n", " "), kLongestLine)) + '\n';
}

// "KIND SECONDS TEXT"
std::optional<Trouble> trouble_in(std::string_view line) {
  const auto words = split(line, ' ');
  if (words.size() < 3 || std::ranges::count(names_of(Trouble::Kind{}), words[0]) == 0) return {};
  return Trouble{parse_name<Trouble::Kind>(words[0]),
                 Time(Duration(parse_number(words[1]).value_or(0))),
                 std::string(line.substr(words[0].size() + words[1].size() + 2))};
}

}  // namespace

DaemonLock::DaemonLock(const fs::path& state_dir)
    : state_dir_(state_dir), lock_(take_lock(state_dir)) {}

void DaemonLock::post(const Bulletin& bulletin) {
  if (posted_ == bulletin) return;
  std::string text = line_of(fmt::format("{} {}", ::getpid(), bulletin.project));
  for (const auto& [kind, time, words] : bulletin.troubles) {
    text += line_of(fmt::format("{} {:.0f} {}", name_of(kind),
                                std::floor(time.time_since_epoch().count()), words));
  }
  text.resize(kBulletinBytes, ' ');
  const Descriptor file(
      ::open(bulletin_in(state_dir_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file && ::pwrite(file.get(), text.data(), text.size(), 0) > 0) posted_ = bulletin;
}

bool DaemonLock::folder_is_gone() const {
  std::error_code unknown;
  return !fs::exists(lock_in(state_dir_), unknown) && !unknown;
}

std::optional<Bulletin> running_daemon(const fs::path& state_dir) {
  if (!is_present(lock_in(state_dir))) return std::nullopt;
  const fs::path file = bulletin_in(state_dir);
  const std::string text = fs::exists(file) ? read_file(file) : "";
  const std::string first = text.substr(0, text.find('\n'));  // "PID PROJECT"
  const std::size_t space = first.find(' ');
  Bulletin bulletin{.project = first.substr(space + 1),
                    .pid = static_cast<int>(parse_number(first.substr(0, space)).value_or(0))};
  for (const std::string_view line : split(text, '\n')) {
    if (const auto trouble = trouble_in(line)) bulletin.troubles.push_back(*trouble);
  }
  return bulletin;
}

}  // namespace perfsheriff
