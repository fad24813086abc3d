#include "runner/workspace/build_cache.h"

#include <algorithm>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/process/linux.h"
#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {
namespace {

constexpr std::string_view kRecord = "build.json";
constexpr std::string_view kInUseLock = "in-use.lock";
constexpr std::string_view kBuildingLock = "making.lock";
// A bisection may return to any of its builds. If those were never reused for other commits, each
// step would need a clean build. So once a family has this many (for a range's ends and its
// middle), they are reused even though a task may need them.
constexpr std::size_t kWorkingSet = 3;

bool is_idle(const fs::path& directory) {
  return FileLock::try_acquire(directory / kInUseLock).has_value();
}

void empty_directory(const BuildDirectory& directory) {
  for (const fs::path& part : {directory.source(), directory.prefix(), directory.companions()}) {
    remove_tree(part);
  }
}

}  // namespace

LockedBuild::LockedBuild(BuildDirectory directory, BuildRecord record,
                         std::optional<fs::file_time_type> previous_use)
    : directory_(std::move(directory)),
      record_(std::move(record)),
      previous_use_(previous_use),
      in_use_(FileLock::acquire(directory_.root / kInUseLock, FileLock::Mode::Shared)) {
  remove_checksum(directory_);
  if (record_.finished) {
    directory_.commit = record_.commit;
    fs::last_write_time(directory_.root / kRecord, fs::file_time_type::clock::now());
  } else {
    building_ = FileLock::acquire(directory_.root / kBuildingLock);
    remove_tree(directory_.run_counts());
    write_file(directory_.root / kRecord, encode(record_));
  }
}

void LockedBuild::empty() {
  empty_directory(directory_);
  previous_use_.reset();
}

void LockedBuild::finish(const std::string& commit, Facts tools, Duration made_in) {
  directory_.commit = record_.commit = commit;
  record_.finished = true;
  record_.tools = std::move(tools);
  record_.made_at = system_clock().now();
  record_.made_in = made_in;
  record_.size = disk_usage(directory_.root);
  write_file(directory_.root / kRecord, encode(record_));
  building_.reset();
}

void LockedBuild::mark_unfinished() {
  record_.finished = false;
  write_file(directory_.root / kRecord, encode(record_));
}

BuildCache::BuildCache(fs::path directory, std::vector<std::string> job_keys,
                       std::vector<std::string> needed_keys)
    : directory_(std::move(directory)),
      job_keys_(std::move(job_keys)),
      needed_keys_(std::move(needed_keys)) {}

FileLock BuildCache::lock() const { return FileLock::acquire(directory_ / ".lock"); }

std::vector<BuildCache::Entry> BuildCache::entries() const {
  std::vector<Entry> entries;
  for (const std::string& name : process::list_entry_names(directory_)) {
    Entry entry{directory_ / name};
    if (name.starts_with('.') || !fs::is_directory(entry.directory)) continue;
    try {
      entry.record = decode<BuildRecord>(read_file(entry.directory / kRecord));
      entry.used = fs::last_write_time(entry.directory / kRecord);
    } catch (const Error& error) {
      log::debug("a build counts as half made: {}", error.what());
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

// Whether the build may be evicted or reused: no runner is using it, and no task needs it.
bool BuildCache::is_unneeded(const Entry& entry) const {
  const std::string& key = entry.record.key;
  const bool needed =
      std::ranges::count(job_keys_, key) + std::ranges::count(needed_keys_, key) > 0;
  return !(needed && entry.record.finished) && is_idle(entry.directory);
}

// Returns the builds whose directory an incremental build of `family` may reuse.
std::vector<BuildCache::Entry> BuildCache::reusable(std::vector<Entry> entries,
                                                    const std::string& family) const {
  std::erase_if(entries, [&](const Entry& one) {
    return family.empty() || one.record.family != family || !one.record.finished;
  });
  const bool has_unneeded =
      std::ranges::any_of(entries, [&](auto& one) { return is_unneeded(one); });
  const bool unneeded_only = has_unneeded || entries.size() < kWorkingSet;
  std::erase_if(entries, [&](const Entry& one) {
    return unneeded_only
               ? !is_unneeded(one)
               : std::ranges::count(job_keys_, one.record.key) > 0 || !is_idle(one.directory);
  });
  return entries;
}

LockedBuild BuildCache::acquire(const BuildRecord& wanted, const Distance& distance) const {
  while (true) {
    fs::path busy;
    {
      const FileLock guard = lock();
      const std::vector<Entry> all = entries();
      for (const Entry& entry : all) {
        if (entry.record.key != wanted.key || entry.record.user != wanted.user) continue;
        if (entry.record.finished) return {{entry.directory}, entry.record, std::nullopt};
        if (!FileLock::try_acquire(entry.directory / kBuildingLock)) busy = entry.directory;
      }
      if (busy.empty()) return choose_directory(wanted, all, distance);
    }
    log::info("waiting for another runner, which is making the same build");
    FileLock::acquire(busy / kBuildingLock);
  }
}

LockedBuild BuildCache::choose_directory(const BuildRecord& wanted,
                                         const std::vector<Entry>& entries,
                                         const Distance& distance) const {
  const Entry* nearest = nullptr;
  std::uint64_t least = 0;
  const std::vector<Entry> candidates = reusable(entries, wanted.family);
  for (const Entry& entry : candidates) {
    const auto commits = distance(entry.record.commit);
    if (commits && (nearest == nullptr || *commits < least)) {
      nearest = &entry;
      least = *commits;
    }
  }
  if (nearest != nullptr) return {{nearest->directory}, wanted, nearest->used};

  // All names have the same length. The path is in the environment, whose size shifts the stack and
  // so affects timings.
  std::string name = wanted.key;
  while (fs::exists(directory_ / name)) name = short_hash(name);
  return {{directory_ / name}, wanted, std::nullopt};
}

bool BuildCache::discard_if_damaged(const BuildRecord& wanted) const {
  const FileLock guard = lock();
  for (const Entry& entry : entries()) {
    if (entry.record.key == wanted.key && entry.record.user == wanted.user &&
        entry.record.finished && is_idle(entry.directory) && checksum_differs({entry.directory})) {
      return fs::remove(entry.directory / kRecord);
    }
  }
  return false;
}

void BuildCache::discard_if(const BuildRecord& wanted,
                            const std::function<bool(const BuildRecord&)>& is_outdated) const {
  const FileLock guard = lock();
  for (const Entry& entry : entries()) {
    if (entry.record.key == wanted.key && entry.record.user == wanted.user &&
        entry.record.finished && is_idle(entry.directory) && is_outdated(entry.record)) {
      fs::remove(entry.directory / kRecord);
    }
  }
}

void BuildCache::evict(std::uint64_t size_limit, Duration age_limit) const {
  std::vector<std::pair<fs::path, FileLock>> evicted;
  {
    const FileLock guard = lock();
    std::vector<Entry> all = entries();
    std::ranges::sort(all, {}, &Entry::used);
    std::uint64_t size = 0;
    for (const Entry& entry : all) size += entry.record.size;
    for (const Entry& entry : all) {
      const bool recent =
          entry.record.finished && fs::file_time_type::clock::now() - entry.used <= age_limit;
      if ((recent && size <= size_limit) || !is_unneeded(entry)) continue;
      size -= entry.record.size;
      fs::remove(entry.directory / kRecord);
      evicted.emplace_back(entry.directory, FileLock::acquire(entry.directory / kInUseLock));
    }
  }
  for (const auto& [directory, held] : evicted) {
    empty_directory({directory});  // This may take minutes, so do it without the cache's lock.
    const FileLock guard = lock();
    remove_tree(directory);
  }
}

std::vector<std::string> BuildCache::keys(const std::string& user) const {
  const FileLock guard = lock();
  std::vector<std::string> keys;
  for (const Entry& entry : entries()) {
    if (entry.record.finished && entry.record.user == user) keys.push_back(entry.record.key);
  }
  return keys;
}

}  // namespace perfsheriff::runner
