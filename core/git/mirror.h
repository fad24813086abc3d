// A Mirror is our own bare copy of a repository, so the user's checkout is never touched. It only
// grows: a fetched commit stays even if its branch is deleted or force-pushed. Fetches lock the
// directory, so any number of threads and processes may share a mirror.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff::git {

// Methods that fetch throw Error::Kind::TryAgain if the remote cannot be reached.
class Mirror {
 public:
  // Does no I/O.
  Mirror(std::filesystem::path directory, Remote remote)
      : directory_(std::move(directory)), remote_(std::move(remote)) {}

  const std::filesystem::path& directory() const { return directory_; }
  const Remote& remote() const { return remote_; }
  // The history that has been fetched so far.
  History history() const;
  // Whether the history is truncated, because it came from a shallow clone and could not be
  // deepened.
  bool is_shallow() const;

  // Fetches the commit unless the mirror has it. Returns false if the remote lacks it too.
  bool obtain(const std::string& sha) const;
  // Like `obtain`, but throws bad input if the commit does not exist.
  void require(const std::string& sha) const;
  // If the mirror is shallow, fetches as much of the commit's history as is available now.
  void deepen(const std::string& sha) const;
  // Fetches the branch as it is now, and returns its tip.
  std::string fetch_branch(const std::string& branch) const;
  // Resolves a branch, a tag, a SHA or an expression such as "HEAD~3", and fetches that commit.
  std::string resolve(const std::string& name) const;
  // Whether a branch or a tag of the remote contains the commit, which must have been fetched.
  bool is_on_a_branch_or_tag(const std::string& sha) const;
  // Checks out the files below `path` of a fetched commit into a new or empty directory.
  void write_files(const std::string& sha, const std::string& path,
                   const std::filesystem::path& directory) const;

 private:
  enum class Depth { Unchanged, Deepen };

  void create() const;
  // Returns false if the remote lacks a requested ref or commit.
  bool fetch(const Remote& from, const std::vector<std::string>& refspecs,
             Depth depth = Depth::Unchanged) const;
  // Like `fetch`, but falls back to salvaging if the remote is a local repository that lacks
  // objects.
  bool fetch_commit(const std::string& sha, Depth depth = Depth::Unchanged) const;
  // If the remote is a shallow or partial clone, returns its origin, which has the rest.
  std::optional<Remote> origin_of_incomplete_clone() const;
  void fetch_from_clone_origin(const std::string& sha) const;
  // Updates and returns a treeless clone: the commits of all branches and tags, without their
  // files.
  std::filesystem::path fetch_commit_index() const;
  std::optional<std::string> resolve_on_server(const std::string& name) const;
  std::optional<std::string> resolve_base(const std::string& name) const;
  Error missing_commit_error(const std::string& name) const;

  std::filesystem::path directory_;
  Remote remote_;
};

// Whether the mirror was filled from a local repository that lacks some objects, such as a partial
// clone without its origin. Missing objects are then expected, and do not mean that it is corrupt.
bool was_salvaged(const std::filesystem::path& mirror);

// Whether the mirror was salvaged and lacks some of this commit's own files.
bool lacks_files_of(const std::filesystem::path& mirror, const std::string& commit);

}  // namespace perfsheriff::git
