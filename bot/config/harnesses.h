// Recognises how a repository's benchmarks are built and run, for `perfsheriff init`. Two sources
// implement this header: harnesses.cpp has the search and CMake, Cargo and Go, and
// python_harnesses.cpp has pytest and asv. To support another tool, write a function like
// `pytest_harness` and list it in `find_harnesses`.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace perfsheriff {

// One way to build and run benchmarks. It becomes a suite.
struct Harness {
  std::string name;                // The suite's name.
  std::string description;         // "Go benchmarks"
  std::vector<std::string> build;  // Lines of shell, run from the repository's root.
  std::vector<std::string> run;
  bool times_tests = false;  // The project has no benchmarks, so its tests are timed instead.
  bool venv = false;
  std::vector<std::string> sources;   // Globs of the benchmarks' own files, from the root.
  std::vector<std::string> binaries;  // Likewise, globs of the programs that the build makes.
};

// Searches the files below `root` that git tracks or, unless `tracked_only`, that git does not
// ignore. Tests are timed only if no benchmarks are found at all.
std::vector<Harness> find_harnesses(const std::filesystem::path& root, bool tracked_only);

// The rest of this header is for the functions that recognise one tool each.

// Searches the files below one directory of the repository with `git grep`, skipping vendored code.
// Paths are relative to that directory. `names` are globs of file names, and patterns are extended
// regular expressions.
class SourceTree {
 public:
  using Strings = std::vector<std::string>;

  SourceTree(std::filesystem::path root, bool tracked_only);

  // The files in which every pattern is found. The shallowest come first.
  Strings files(const Strings& names, const Strings& patterns) const;
  // Whether any file with that name has a match.
  bool contains(const std::string& name, const std::string& pattern) const;
  // The text of each match, in order.
  Strings matches(const Strings& names, const std::string& pattern) const;
  // The text of each match in the file with that path.
  Strings matches_in(const std::string& file, const std::string& pattern) const;
  bool has(const std::filesystem::path& file) const;

  // Takes the first of `files` that lies below a manifest such as Cargo.toml, and returns every
  // directory above it that has one. The outermost comes first.
  std::vector<SourceTree> projects_with(const Strings& files, const Strings& manifests) const;
  // Makes the harness's commands run in this directory, and its globs start there.
  Harness run_here(Harness harness) const;

 private:
  Strings grep(Strings arguments, const Strings& pathspecs, const Strings& patterns,
               char separator) const;

  std::filesystem::path root_;
  std::filesystem::path directory_;
  bool tracked_only_;
};

// A suite's `sources`, from the files that define its benchmarks.
std::vector<std::string> source_globs(const std::vector<std::string>& files);

// The text as one word of a shell command.
std::string quote_if_needed(const std::string& text);

std::optional<Harness> pytest_harness(const SourceTree& tree);
std::optional<Harness> asv_harness(const SourceTree& tree);

}  // namespace perfsheriff
