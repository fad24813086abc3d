// The cache of builds on one machine. Several runners may use it at once.
//
// A build is made in its final directory, since paths end up inside binaries and scripts. Its
// record is marked as finished last, so an interrupted build is never used. A runner holds a shared
// lock on each build that it uses, so a build that can be locked exclusively is idle. Choosing,
// reusing and evicting builds happens under one briefly held lock on the whole cache.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/model/measurement.h"
#include "runner/workspace/build_directory.h"

namespace perfsheriff::runner {

// What the cache stores about a build, in its build.json.
struct BuildRecord {
  std::string key;
  std::string user;    // The account that owns the files. Another could not write to them.
  std::string commit;  // For a published version, it is found by installing it.
  // Builds of one family may reuse each other's directory for an incremental build. Empty if this
  // build's may not be reused.
  std::string family;
  bool finished = false;
  std::uint64_t size = 0;
  // The remaining fields are as in BuildOutcome.
  Facts tools;
  std::string batch;
  Time made_at;
  Duration made_in{0};
};

// A build that cannot be evicted while this object exists.
class LockedBuild {
 public:
  LockedBuild(BuildDirectory directory, BuildRecord record,
              std::optional<fs::file_time_type> previous_use);

  const BuildDirectory& directory() const { return directory_; }
  const BuildRecord& record() const { return record_; }
  // If false, the caller must make the build and then call finish().
  bool finished() const { return record_.finished; }
  // Set if the directory still holds another commit's checkout and build: the time of their last
  // use.
  std::optional<fs::file_time_type> previous_use() const { return previous_use_; }

  // Removes the checkout and everything that was built.
  void empty();
  void finish(const std::string& commit, Facts tools, Duration made_in);
  // The next eviction then deletes the build, once it is idle.
  void mark_unfinished();

 private:
  BuildDirectory directory_;
  BuildRecord record_;
  std::optional<fs::file_time_type> previous_use_;
  FileLock in_use_;
  std::optional<FileLock> building_;
};

class BuildCache {
 public:
  // The number of commits between `commit` and the wanted one, if known.
  using Distance = std::function<std::optional<std::uint64_t>(const std::string& commit)>;

  // `job_keys` are this job's builds, and `needed_keys` those that running tasks may use again.
  BuildCache(fs::path directory, std::vector<std::string> job_keys,
             std::vector<std::string> needed_keys);

  // Returns the wanted build if it is cached. Otherwise returns a directory to build it in: that of
  // the nearest idle build of its family, or else an empty one. Waits if another runner is making
  // it.
  LockedBuild acquire(const BuildRecord& wanted, const Distance& distance) const;
  // Marks the cached build as unfinished if its files have changed since its last job. Returns
  // whether it did.
  bool discard_if_damaged(const BuildRecord& wanted) const;
  // Marks the cached build as unfinished if `is_outdated` accepts its record.
  void discard_if(const BuildRecord& wanted,
                  const std::function<bool(const BuildRecord&)>& is_outdated) const;
  // Removes idle builds: those that are unfinished or unused for longer than `age_limit`, and then
  // the least recently used until the rest fit in `size_limit`.
  void evict(std::uint64_t size_limit, Duration age_limit) const;
  std::vector<std::string> keys(const std::string& user) const;

 private:
  struct Entry {
    fs::path directory;
    BuildRecord record;
    fs::file_time_type used;
  };

  FileLock lock() const;
  std::vector<Entry> entries() const;
  bool is_unneeded(const Entry& entry) const;
  std::vector<Entry> reusable(std::vector<Entry> entries, const std::string& family) const;
  LockedBuild choose_directory(const BuildRecord& wanted, const std::vector<Entry>& entries,
                               const Distance& distance) const;

  fs::path directory_;
  std::vector<std::string> job_keys_;
  std::vector<std::string> needed_keys_;
};

}  // namespace perfsheriff::runner
