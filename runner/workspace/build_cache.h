// The builds that a machine keeps. Several runners may use it at once.
//
// A build is made where it will stay, since paths end up inside binaries and scripts. Its record
// says that it is finished only after it is. A runner holds a shared lock on each build that it
// uses, so a build that can be locked exclusively is idle. Every choice among builds is made under
// one short lock on the whole cache.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/model/measurement.h"

namespace perfsheriff {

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

struct BuildFolder {
  fs::path root;
  std::string commit;  // BuildRecord::commit, set once the build is finished.

  fs::path source() const { return root / "source"; }
  fs::path prefix() const { return root / "prefix"; }
  fs::path companions() const { return root / "companions"; }
  fs::path run_counts() const { return root / "runs"; }
  fs::path companion(const std::string& name) const;
};

// A build that cannot be evicted while this object exists.
class LockedBuild {
 public:
  LockedBuild(BuildFolder folder, BuildRecord record,
              std::optional<fs::file_time_type> previous_use);

  const BuildFolder& folder() const { return folder_; }
  const BuildRecord& record() const { return record_; }
  // If false, the caller must make the build and then call finish().
  bool finished() const { return record_.finished; }
  // Set if the directory still holds another commit's checkout and build: the time of their last
  // use.
  std::optional<fs::file_time_type> previous_use() const { return previous_use_; }

  // Removes the checkout and everything that was built.
  void empty();
  void finish(const std::string& commit, Facts tools, Duration made_in);

 private:
  BuildFolder folder_;
  BuildRecord record_;
  std::optional<fs::file_time_type> previous_use_;
  FileLock in_use_;
  std::optional<FileLock> building_;
};

class BuildCache {
 public:
  // The number of commits between `commit` and the wanted one, if known.
  using Distance = std::function<std::optional<std::uint64_t>(const std::string& commit)>;

  // `ours` has the keys of this job's builds, and `needed` those that running tasks may use again.
  BuildCache(fs::path folder, std::vector<std::string> ours, std::vector<std::string> needed);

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
    fs::path folder;
    BuildRecord record;
    fs::file_time_type used;
  };

  FileLock lock() const;
  std::vector<Entry> entries() const;
  bool is_unneeded(const Entry& entry) const;
  std::vector<Entry> reusable(std::vector<Entry> entries, const std::string& family) const;
  LockedBuild begin(const BuildRecord& wanted, const std::vector<Entry>& entries,
                    const Distance& distance) const;

  fs::path folder_;
  std::vector<std::string> ours_;
  std::vector<std::string> needed_;
};

}  // namespace perfsheriff
