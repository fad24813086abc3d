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

struct BuildRecord {
  std::string key;
  std::string user;    // Whose files they are. Another account could not write to them.
  std::string commit;  // That of a published version is learnt by installing it.
  std::string family;  // Builds of one family may take over each other's folder. Empty: none may.
  bool finished = false;
  std::uint64_t size = 0;
  // As in BuildOutcome.
  Facts tools;
  std::string batch;
  Time made_at;
  Duration made_in{0};
};

struct BuildFolder {
  fs::path root;
  std::string commit;  // As BuildRecord::commit, once the build is finished.

  fs::path source() const { return root / "source"; }
  fs::path prefix() const { return root / "prefix"; }
  fs::path companions() const { return root / "companions"; }
  fs::path run_counts() const { return root / "runs"; }
  fs::path companion(const std::string& name) const;
};

// A build that cannot be evicted while this lives.
class HeldBuild {
 public:
  HeldBuild(BuildFolder folder, BuildRecord record, std::optional<fs::file_time_type> taken_over);

  const BuildFolder& folder() const { return folder_; }
  const BuildRecord& record() const { return record_; }
  // If not, it is ours to make.
  bool finished() const { return record_.finished; }
  // If the folder holds another commit's checkout and build: when that was last used.
  std::optional<fs::file_time_type> taken_over() const { return taken_over_; }

  // Removes all that a build has made.
  void empty();
  void finish(const std::string& commit, Facts tools, Duration made_in);

 private:
  BuildFolder folder_;
  BuildRecord record_;
  std::optional<fs::file_time_type> taken_over_;
  FileLock in_use_;
  std::optional<FileLock> making_;
};

class BuildCache {
 public:
  using Distance = std::function<std::optional<std::uint64_t>(const std::string& commit)>;

  // The keys of this job's builds, and of those that live tasks may come back to.
  BuildCache(fs::path folder, std::vector<std::string> ours, std::vector<std::string> needed);

  // The finished build; else the nearest idle one of its family; else an empty folder. Waits if
  // another runner is making it.
  HeldBuild hold(const BuildRecord& wanted, const Distance& distance) const;
  // Has the wanted build count as half made if its files have changed since its last job.
  bool discard_if_damaged(const BuildRecord& wanted) const;
  // Likewise if its record shows that it would now come out differently.
  void discard_if(const BuildRecord& wanted,
                  const std::function<bool(const BuildRecord&)>& is_outdated) const;
  // Removes half-made builds, those that have lain idle for too long, and then idle ones from the
  // least recently used until the rest fit.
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
  bool is_spare(const Entry& entry) const;
  std::vector<Entry> movable(std::vector<Entry> entries, const std::string& family) const;
  HeldBuild begin(const BuildRecord& wanted, const std::vector<Entry>& entries,
                  const Distance& distance) const;

  fs::path folder_;
  std::vector<std::string> ours_;
  std::vector<std::string> needed_;
};

}  // namespace perfsheriff
