#include "runner/workspace/build_directory.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <set>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/source_names.h"
#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

// Visits each directory before its contents.
template <class Visit>
void walk(const fs::path& path, const Visit& visit) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return;
  visit(path, facts);
  if (!S_ISDIR(facts.st_mode)) return;
  for (const std::string& name : process::list_entry_names(path)) walk(path / name, visit);
}

void chown_path(const fs::path& path, const process::SystemAccount& account) {
  if (::lchown(path.c_str(), account.user, account.group) != 0) {
    throw system_failure(fmt::format("give {} to {}", path.string(), account.name));
  }
}

constexpr std::size_t kHashedAtOnce = 1 << 20;

// Sets the access time to zero. The next read then updates it, even under `relatime`.
bool clear_access_time(const fs::path& file) {
  const std::array<timespec, 2> times{{{0, 0}, {0, UTIME_OMIT}}};
  return ::utimensat(AT_FDCWD, file.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

bool was_read(const fs::path& file) {
  struct stat facts{};
  return ::lstat(file.c_str(), &facts) == 0 && facts.st_atime != 0;
}

// Python's bytecode records the time of its checkout, so its source file is hashed in its place.
fs::path python_source_or_self(const fs::path& file) {
  if (file.parent_path().filename() != "__pycache__") return file;
  const fs::path source = file.parent_path().parent_path() / file.stem().stem().concat(".py");
  return fs::is_regular_file(fs::symlink_status(source)) ? source : file;
}

// Ignores the build's own path, which scripts and settings contain but which is not a difference in
// the code.
std::string hash_of_file(const fs::path& file, const fs::path& root) {
  std::ifstream stream(file, std::ios::binary);
  std::string chunk(kHashedAtOnce, '\0');
  std::string hash;
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    const std::string_view read(chunk.data(), static_cast<std::size_t>(stream.gcount()));
    hash = short_hash(hash + replace_all(read, root.native(), ""));
  }
  return hash;
}

// The counter file grows by one byte for each run. So several runners can count at once, and a kill
// loses nothing.
fs::path run_counter_file(const BuildDirectory& build, const Workload& workload) {
  return build.run_counts() / short_hash(workload.suite + label_of(workload.cell));
}

fs::path checksum_file(const BuildDirectory& build) { return build.root / "seal"; }

// Hashes each file's name and size. The hashes are summed, since directory order is arbitrary.
std::string compute_checksum(const BuildDirectory& build) {
  std::uint64_t sum = 0;
  const std::size_t root = build.root.native().size();
  walk_build(build, [&](const fs::recursive_directory_iterator& entry) {
    std::error_code unreadable;
    const bool plain = !entry->is_symlink(unreadable) && entry->is_regular_file(unreadable);
    const std::string line = fmt::format("{} {}", plain ? entry->file_size(unreadable) : 0,
                                         entry->path().native().substr(root));
    sum += std::stoull(short_hash(line).substr(0, 16), nullptr, 16);
  });
  return fmt::format("{:016x}\n", sum);
}

constexpr std::uintmax_t kLargestDependencyFile = 256 << 20;

void add_names_from_file(const fs::directory_entry& entry, formats::SourceNames& names) {
  const fs::path extension = entry.path().extension();
  const bool is_ninja_log = entry.path().filename() == ".ninja_deps";
  const bool is_depfile = extension == ".d" || extension == ".Po" || extension == ".Plo";
  std::error_code unreadable;
  const bool may_be_binary = extension == ".so" || (entry.status(unreadable).permissions() &
                                                    fs::perms::owner_exec) != fs::perms::none;
  if (!is_ninja_log && !is_depfile && !may_be_binary) return;
  std::ifstream file(entry.path(), std::ios::binary);
  if (!is_ninja_log && !is_depfile) return formats::add_names_from_debug_info(file, names);
  if (entry.file_size(unreadable) > kLargestDependencyFile) return;
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  (is_ninja_log ? formats::add_names_from_ninja_log : formats::add_names_from_depfile)(bytes,
                                                                                       names);
}

}  // namespace

fs::path BuildDirectory::companion(const std::string& name) const {
  const bool plain = !name.starts_with('.') && name.find('/') == std::string::npos;
  return companions() / (plain ? name : short_hash(name));
}

void remove_tree(const fs::path& directory) {
  std::error_code error;
  fs::remove_all(directory, error);
  if (!error) return;
  walk(directory, [](const fs::path& path, const struct stat& facts) {
    if (S_ISDIR(facts.st_mode)) ::chmod(path.c_str(), S_IRWXU);
  });
  fs::remove_all(directory, error);
  if (error) throw give_up("cannot remove {}: {}", directory.string(), error.message());
}

std::uint64_t disk_usage(const fs::path& directory) {
  std::uint64_t bytes = 0;
  walk(directory, [&](const fs::path&, const struct stat& facts) {
    bytes += static_cast<std::uint64_t>(facts.st_blocks) * S_BLKSIZE;
  });
  return bytes;
}

void make_directory_for(const fs::path& directory,
                        const std::optional<process::SystemAccount>& account) {
  fs::create_directories(directory);
  if (account) chown_path(directory, *account);
}

void chown_tree(const fs::path& directory, const process::SystemAccount& account) {
  walk(directory, [&](const fs::path& path, const struct stat&) { chown_path(path, account); });
}

void walk_build(const BuildDirectory& build,
                const std::function<void(fs::recursive_directory_iterator&)>& visit) {
  for (const fs::path& part : {build.source(), build.prefix(), build.companions()}) {
    std::error_code unreadable;
    for (fs::recursive_directory_iterator
             entry(part, fs::directory_options::skip_permission_denied, unreadable),
         end;
         entry != end; entry.increment(unreadable)) {
      visit(entry);
    }
  }
}

std::vector<fs::path> regular_files(const BuildDirectory& build) {
  std::vector<fs::path> files;
  walk_build(build, [&](fs::recursive_directory_iterator& entry) {
    std::error_code unreadable;
    if (entry->path().filename() == ".git") {
      entry.disable_recursion_pending();
    } else if (fs::is_regular_file(entry->symlink_status(unreadable))) {
      files.push_back(entry->path());
    }
  });
  return files;
}

std::vector<std::string> list_compiled_sources(const BuildDirectory& build) {
  formats::SourceNames named;
  formats::SourceNames present;
  walk_build(build, [&](fs::recursive_directory_iterator& entry) {
    const std::string name = entry->path().filename();
    std::error_code unreadable;
    // Installed Python packages were compiled from the sources of other projects.
    if (name == ".git" || name == "site-packages") {
      entry.disable_recursion_pending();
    } else if (fs::is_regular_file(entry->symlink_status(unreadable))) {
      present.insert(name);
      add_names_from_file(*entry, named);
    }
  });
  std::vector<std::string> names;
  std::ranges::set_intersection(named, present, std::back_inserter(names));
  return names;
}

void count_run(const BuildDirectory& build, const Workload& workload) {
  throw_if_deleted(build);
  fs::create_directories(build.run_counts());
  append_file(run_counter_file(build, workload), ".");
}

int run_count(const BuildDirectory& build, const Workload& workload) {
  const fs::path counter = run_counter_file(build, workload);
  return fs::exists(counter) ? static_cast<int>(fs::file_size(counter)) : 0;
}

void throw_if_deleted(const BuildDirectory& build) {
  if (fs::exists(build.root)) return;
  throw try_again("the build in {} was deleted while it was in use", build.root.string());
}

ReadTracker::ReadTracker(BuildDirectory build) : build_(std::move(build)) {
  const fs::path probe = build_.run_counts() / "probe";
  write_file(probe, ".");
  works_ = clear_access_time(probe) && !read_file(probe).empty() && was_read(probe);
  for (const fs::path& file : regular_files(build_)) works_ = works_ && clear_access_time(file);
}

std::string ReadTracker::hash() const {
  if (!works_) return {};
  std::set<fs::path> read;
  for (const fs::path& file : regular_files(build_)) {
    if (was_read(file)) read.insert(python_source_or_self(file));
  }
  std::string listing;
  for (const fs::path& file : read) {
    listing += file.lexically_relative(build_.root).string() + hash_of_file(file, build_.root);
  }
  return short_hash(listing);
}

void save_checksum(const BuildDirectory& build) noexcept {
  try {
    write_file(checksum_file(build), compute_checksum(build));
  } catch (const std::exception& failure) {
    log::write(log::Level::Warning, failure.what());
  }
}

void remove_checksum(const BuildDirectory& build) { fs::remove(checksum_file(build)); }

bool checksum_differs(const BuildDirectory& build) {
  return fs::exists(checksum_file(build)) &&
         read_file(checksum_file(build)) != compute_checksum(build);
}

}  // namespace perfsheriff::runner
