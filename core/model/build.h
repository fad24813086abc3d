#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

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

// Exactly which code. Commits are full SHAs.
struct Revision {
  std::string commit;
  std::string version;  // The published version, if any.
  std::vector<Pin> companions;
  std::vector<Pin> submodules;  // In place of the commits that `commit` records.
  Overlay overlay;

  bool operator==(const Revision&) const = default;
};

// How code becomes something that runs.
struct Recipe {
  std::string command;  // Empty if a checkout is enough.
  std::string setup;    // Once for each machine, after its first build.
  Duration timeout = 2h;
  bool venv = false;
  bool incremental = false;

  bool operator==(const Recipe&) const = default;
};

struct Build {
  Recipe recipe;
  Revision revision;

  bool operator==(const Build&) const = default;
};

// A hash of all that shapes the build. Builds are never told apart by their commit alone.
std::string key_of(const Build& build);

std::string short_sha(std::string_view commit);
// The version if there is one, else the short SHA.
std::string label_of(const Revision& revision);

}  // namespace perfsheriff
