// Reads a repository through libgit2.
//
// Ancestry is walked here, parent by parent. libgit2's own walks order commits by their dates, so
// a wrong clock misleads them, and they fail at the edge of a shallow clone. These look at no
// date, and take a parent that is not there for the start of history.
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

#include "core/git/commit.h"

struct git_repository;

namespace perfsheriff {

using CommitSet = std::unordered_set<std::string>;

struct Submodule {
  std::string name;
  std::string path;
  std::string url;  // As .gitmodules has it: other people's text, and perhaps relative.
  std::string commit;
};

bool is_full_sha(std::string_view text);

// Commits are full SHAs. One object serves one thread.
class History {
 public:
  explicit History(const std::filesystem::path& repository);

  bool has(const std::string& sha) const;
  Commit commit(const std::string& sha) const;
  std::vector<std::string> parents(const std::string& sha) const;
  // Whether one of its parents is not there.
  bool is_cut_off(const std::string& sha) const;

  // `tip` and its first parents, `count` at most, oldest first.
  std::vector<std::string> first_parents(const std::string& tip, std::size_t count) const;
  // The newest of `tip` and its first parents that is no later than `time`; else the oldest.
  std::string as_of(const std::string& tip, Time time) const;

  // Adds `tip` and its ancestors. Those of a commit that is in the set are taken to be in it too.
  void add_ancestors(const std::string& tip, CommitSet& set) const;
  // Both ends and the commits between, each a parent of the next, along first parents wherever
  // they lead to `from`. Empty if `to` does not descend from `from`.
  std::vector<std::string> path(const std::string& from, const std::string& to) const;
  // A common ancestor from which no other descends.
  std::optional<std::string> merge_base(const std::string& one, const std::string& other) const;

  // The files and submodules that differ.
  std::vector<std::string> changed_paths(const std::string& before, const std::string& after) const;
  // The first of `later` at which one of `paths` is again as it was at `before`.
  std::optional<std::string> first_to_restore(const std::string& before,
                                              std::span<const std::string> paths,
                                              std::span<const std::string> later) const;
  // Those that `git submodule update` would check out.
  std::vector<Submodule> submodules(const std::string& sha) const;

 private:
  std::filesystem::path folder_;
  std::shared_ptr<git_repository> repository_;
};

}  // namespace perfsheriff
