// The directory of one build: its layout, its files' ownership and checksum, which of them it
// compiled, and how runs use them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/model/job.h"
#include "core/process/supervise.h"

namespace perfsheriff::runner {

struct BuildDirectory {
  fs::path root;
  std::string commit;  // BuildRecord::commit, set once the build is finished.

  fs::path source() const { return root / "source"; }
  fs::path prefix() const { return root / "prefix"; }
  fs::path companions() const { return root / "companions"; }
  fs::path run_counts() const { return root / "runs"; }
  fs::path companion(const std::string& name) const;
};

// Measured code has written these trees, so remove_tree(), disk_usage() and chown_tree() never
// follow symlinks. remove_tree() also removes read-only directories, such as Go and Bazel make.
void remove_tree(const fs::path& directory);
std::uint64_t disk_usage(const fs::path& directory);

// Creates the directory if needed. If there is an account, makes it the owner.
void make_directory_for(const fs::path& directory,
                        const std::optional<process::SystemAccount>& account);
// Makes the account the owner of a directory and everything in it.
void chown_tree(const fs::path& directory, const process::SystemAccount& account);

// Visits every file of the build, without following symlinks. `visit` may disable the recursion.
void walk_build(const BuildDirectory& build,
                const std::function<void(fs::recursive_directory_iterator&)>& visit);
// The build's regular files, except git's. A symlink is left out, because it could lead out of the
// build, or name a file twice.
std::vector<fs::path> regular_files(const BuildDirectory& build);

// The names of the source files that the build compiled, according to its dependency files and
// debug information (core/formats/source_names.h). A name is kept only if the build has a file of
// that name, which leaves out the system's headers.
std::vector<std::string> list_compiled_sources(const BuildDirectory& build);

// Counts a run that is about to start.
void count_run(const BuildDirectory& build, const Workload& workload);
int run_count(const BuildDirectory& build, const Workload& workload);

// Throws try_again if the build's directory is gone. A command that fails for that reason says
// nothing about its commit.
void throw_if_deleted(const BuildDirectory& build);

// Finds which of a build's files a run reads. It uses access times, which need no privilege and do
// not slow the run.
class ReadTracker {
 public:
  explicit ReadTracker(BuildDirectory build);

  // A hash of the names and contents of the files read since construction. It is the same for two
  // builds that ran the same code. Empty if the file system keeps no access times.
  std::string hash() const;

 private:
  BuildDirectory build_;
  bool works_ = true;
};

// A cached build may lose a file to a power cut, a cleanup job or a person. It would then fail or
// run slowly, and its commit would be blamed. So a job that has finished with a build saves a
// checksum of its file names and sizes, and the next job rebuilds it if they differ. A build in use
// has no checksum, since benchmarks may write to it.
//
// save_checksum() only logs a warning if it cannot write the checksum.
void save_checksum(const BuildDirectory& build) noexcept;
void remove_checksum(const BuildDirectory& build);
bool checksum_differs(const BuildDirectory& build);

}  // namespace perfsheriff::runner
