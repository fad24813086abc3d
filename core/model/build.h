#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

using Environment = std::map<std::string, std::string>;

// A companion, by its name, or a submodule, by its path, at one commit.
struct Pin {
  std::string name;
  std::string commit;

  bool operator==(const Pin&) const = default;
};

// Files that are taken from another commit: a suite's `sources`, to tell a change in the
// benchmark from a change in the code. A file that is absent there is removed.
struct Overlay {
  std::string commit;  // Empty for none.
  std::vector<std::string> globs;

  bool operator==(const Overlay&) const = default;
};

// One of the packages that together are a published version.
struct Package {
  std::string name;
  std::string version;

  bool operator==(const Package&) const = default;
};

// Exactly which code. Commits are full SHAs.
struct Revision {
  std::string commit;   // That of a published version may be learnt late, or never.
  std::string version;  // Set for a published build, which is installed and not compiled.
  std::vector<Pin> companions;
  std::vector<Pin> submodules;  // In place of the commits that `commit` records.
  Overlay overlay;
  std::vector<Package> packages;  // Of a version from a package index.
  std::string revert;             // A commit that is undone on top of `commit`.
  // Tells independent builds of the same code apart. Empty for the one that all tasks share.
  std::string copy;

  bool operator==(const Revision&) const = default;
};

inline bool is_published(const Revision& revision) { return !revision.version.empty(); }

// How code becomes something that runs.
struct Recipe {
  std::string command;  // Empty if a checkout is enough.
  std::string setup;    // Once for each machine, after its first build.
  Duration timeout = 2h;
  bool venv = false;
  bool incremental = false;
  Environment env;
  std::vector<std::string> submodules{"*"};  // Globs on the paths of those that are checked out.

  // For a published version.
  std::string install;         // Empty if its packages, or its unpacked files, are enough.
  std::string commit_command;  // Prints the SHA of what was installed.
  std::string index_url;       // With no credentials.
  std::string files;           // The glob of its assets or artifacts.

  bool operator==(const Recipe&) const = default;
};

struct Build {
  Recipe recipe;
  Revision revision;

  bool operator==(const Build&) const = default;
};

// Whether it can come out differently on another day, or by chance. A plain checkout cannot, and a
// published version is the same files for everybody.
bool can_vary(const Build& build);

// A hash of all that shapes the build. Builds are never told apart by their commit alone.
std::string key_of(const Build& build);

std::string short_sha(std::string_view commit);
// The version if there is one, else the short SHA.
std::string label_of(const Revision& revision);

}  // namespace perfsheriff
