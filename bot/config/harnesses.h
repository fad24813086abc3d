// Recognises how a repository's benchmarks are built and run, for `perfsheriff init`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace perfsheriff {

struct Harness {
  std::string name;                // Of the suite.
  std::string description;         // "Go benchmarks"
  std::vector<std::string> build;  // Lines of shell, run from the repository's root.
  std::vector<std::string> run;
  bool times_tests = false;  // It has no benchmarks, so its tests are timed instead.
  bool venv = false;
  std::vector<std::string> sources;  // Globs of the benchmarks' own files, from the root.
};

// Reads the files that git tracks below `root` or, unless `tracked_only`, does not ignore.
std::vector<Harness> find_harnesses(const std::filesystem::path& root, bool tracked_only);

}  // namespace perfsheriff
