// Reads a repository's commits and their ancestry, mostly through libgit2.
//
// History walks the parents itself. libgit2's revision walks order commits by date, so a wrong
// clock misleads them, and they fail at the boundary of a shallow clone. The ancestry walks here
// ignore dates, and treat a missing parent as the start of history.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/model/build.h"

struct git_repository;

namespace perfsheriff::git {

using CommitSet = std::unordered_set<std::string>;

struct Submodule {
  std::string name;
  std::string path;
  std::string url;  // As written in .gitmodules: untrusted, and possibly relative.
  std::string commit;
};

bool is_full_sha(std::string_view text);

// All commits are given as full SHAs. A History must not be shared between threads.
class History {
 public:
  explicit History(const std::filesystem::path& repository);

  bool has(const std::string& sha) const;
  Commit commit(const std::string& sha) const;
  std::vector<std::string> parents(const std::string& sha) const;
  // Whether a parent of the commit is missing, as at the boundary of a shallow clone.
  bool is_cut_off(const std::string& sha) const;

  // Up to `count` commits of the first-parent history that ends at `tip`, oldest first.
  std::vector<std::string> first_parents(const std::string& tip, std::size_t count) const;
  // The newest commit in the first-parent history of `tip` that is no later than `time`. If all are
  // later, the oldest.
  std::string as_of(const std::string& tip, Time time) const;

  // Adds `tip` and its ancestors to `set`. The walk stops at commits that are already in the set.
  void add_ancestors(const std::string& tip, CommitSet& set) const;
  // The chain of commits from `from` to `to`, both included, in which each is a parent of the next.
  // Prefers first parents. Empty if `to` does not descend from `from`.
  std::vector<std::string> path(const std::string& from, const std::string& to) const;
  // A common ancestor that is not an ancestor of another common ancestor.
  std::optional<std::string> merge_base(const std::string& one, const std::string& other) const;

  // The files and submodules that differ.
  std::vector<std::string> changed_paths(const std::string& before, const std::string& after) const;
  // The first commit in `later` in which any of `paths` has the same content as in `before`.
  std::optional<std::string> first_to_restore(const std::string& before,
                                              std::span<const std::string> paths,
                                              std::span<const std::string> later) const;
  // The contents of a file, following symbolic links within the commit. Unset if there is no such
  // file. At most `limit` bytes are returned.
  std::optional<std::string> file(const std::string& sha, const std::string& path,
                                  std::size_t limit) const;
  // The submodules that `git submodule update` would check out.
  std::vector<Submodule> submodules(const std::string& sha) const;

 private:
  std::filesystem::path directory_;
  std::shared_ptr<git_repository> repository_;
};

// The ancestor that `commit` reverts, according to its message. Understands the messages of `git
// revert`, PyTorch's revert bots and GitHub's Revert button. Returns nothing if the message names
// no commit, or several.
std::optional<std::string> commit_reverted_by(const std::filesystem::path& repository,
                                              const std::string& commit);

}  // namespace perfsheriff::git
