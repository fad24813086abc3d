// Searches a repository's files for `perfsheriff init`, through git grep.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "bot/config/harnesses.h"

namespace perfsheriff {

// The files below one directory of the repository, less vendored code. Paths start at that
// directory. `names` are globs of file names, and patterns are extended regular expressions.
class SourceTree {
 public:
  using Words = std::vector<std::string>;

  SourceTree(std::filesystem::path root, bool tracked_only);

  // The files in which every pattern is found. The shallowest come first.
  Words files(const Words& names, const Words& patterns) const;
  bool holds(const std::string& name, const std::string& pattern) const;
  // The text of each match, in order.
  Words matches(const Words& names, const std::string& pattern) const;
  // The same for one file, by its path.
  Words matches_in(const std::string& file, const std::string& pattern) const;
  bool has(const std::filesystem::path& file) const;

  // The directories that have one of the manifests, above the first of `files` that has any. The
  // outermost comes first.
  std::vector<SourceTree> projects_with(const Words& files, const Words& manifests) const;

  // Makes the harness's commands run in this directory.
  Harness place(Harness harness) const;

 private:
  Words grep(Words arguments, const Words& pathspecs, const Words& patterns, char separator) const;

  std::filesystem::path root_;
  std::filesystem::path directory_;
  bool tracked_only_;
};

// A suite's `sources`, from the files that define its benchmarks.
std::vector<std::string> source_globs(const std::vector<std::string>& files);

// One word of a shell command, quoted only if it needs to be.
std::string plain_word(const std::string& text);

}  // namespace perfsheriff
