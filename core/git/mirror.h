// Our own bare copy of a repository, so that the user's checkout is never touched. It only grows:
// a commit that was once fetched stays, whatever happens to its branch. Fetches take a lock on
// the folder, so any number of threads and processes may share a mirror.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/git/history.h"
#include "core/git/remote.h"

namespace perfsheriff {

// Calls that fetch throw "try again" if the remote cannot be reached.
class Mirror {
 public:
  // Does no I/O.
  Mirror(std::filesystem::path folder, Remote remote)
      : folder_(std::move(folder)), remote_(std::move(remote)) {}

  const std::filesystem::path& folder() const { return folder_; }
  const Remote& remote() const { return remote_; }
  // Of what has been fetched so far.
  History history() const;
  // Whether its history is cut off, as it came from a shallow clone that could not be deepened.
  bool is_shallow() const;

  // Fetches the commit unless it is here. False if the remote does not have it either.
  bool obtain(const std::string& sha) const;
  // The same, but throws bad input that names the commit.
  void require(const std::string& sha) const;
  // Fetches as much of the commit's history as can be had by now, if the mirror is shallow.
  void deepen(const std::string& sha) const;
  // Fetches the branch as it is now, and returns its tip.
  std::string fetch_branch(const std::string& branch) const;
  // Fetches the commit that a person means by a branch, a tag, a SHA or "HEAD~3".
  std::string resolve(const std::string& name) const;
  // Whether a branch or a tag of the remote holds the commit, which must have been fetched.
  bool is_on_a_branch_or_tag(const std::string& sha) const;
  // Writes the files below `path` in a commit that has been fetched to a new or empty folder.
  void write_files(const std::string& sha, const std::string& path,
                   const std::filesystem::path& folder) const;

 private:
  enum class Depth { AsItIs, Deepen };

  void create() const;
  // False if the remote lacks what is asked for.
  bool fetch(const Remote& from, const std::vector<std::string>& refspecs,
             Depth depth = Depth::AsItIs) const;
  // Likewise, but from a damaged repository on this machine it takes what is left.
  bool fetch_commit(const std::string& sha, Depth depth = Depth::AsItIs) const;
  // Where the remote is a shallow or partial clone: its origin, which has the rest.
  std::optional<Remote> origin_of_incomplete_clone() const;
  void fetch_what_the_clone_lacks(const std::string& sha) const;
  // A repository with the commits of all branches and tags, as they are now, but not their files.
  std::filesystem::path fetch_commit_index() const;
  std::optional<std::string> resolve_on_server(const std::string& name) const;
  std::optional<std::string> resolve_base(const std::string& name) const;
  Error missing(const std::string& name) const;

  std::filesystem::path folder_;
  Remote remote_;
};

}  // namespace perfsheriff
