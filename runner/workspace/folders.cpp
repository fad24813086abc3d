#include "runner/workspace/folders.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/process/kernel_files.h"

namespace perfsheriff {
namespace {

// Visits each directory before its contents.
template <class Visit>
void walk(const fs::path& path, const Visit& visit) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return;
  visit(path, facts);
  if (!S_ISDIR(facts.st_mode)) return;
  for (const std::string& name : entries_of(path)) walk(path / name, visit);
}

void chown_path(const fs::path& path, const SystemAccount& account) {
  if (::lchown(path.c_str(), account.user, account.group) != 0) {
    throw system_failure(fmt::format("give {} to {}", path.string(), account.name));
  }
}

}  // namespace

void remove_tree(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  if (!error) return;
  walk(folder, [](const fs::path& path, const struct stat& facts) {
    if (S_ISDIR(facts.st_mode)) ::chmod(path.c_str(), S_IRWXU);
  });
  fs::remove_all(folder, error);
  if (error) throw give_up("cannot remove {}: {}", folder.string(), error.message());
}

std::uint64_t disk_usage(const fs::path& folder) {
  std::uint64_t bytes = 0;
  walk(folder, [&](const fs::path&, const struct stat& facts) {
    bytes += static_cast<std::uint64_t>(facts.st_blocks) * S_BLKSIZE;
  });
  return bytes;
}

void make_folder_for(const fs::path& folder, const std::optional<SystemAccount>& account) {
  fs::create_directories(folder);
  if (account) chown_path(folder, *account);
}

void chown_tree(const fs::path& folder, const SystemAccount& account) {
  walk(folder, [&](const fs::path& path, const struct stat&) { chown_path(path, account); });
}

}  // namespace perfsheriff
