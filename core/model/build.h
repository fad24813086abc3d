// What identifies a build: a Revision says which code, and a Recipe says how to build it. The
// structs that make up a Build are stored as JSON (core/model/json.cpp), so their field names are
// fixed.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

using Environment = std::map<std::string, std::string>;

// A commit's metadata. Its text is untrusted.
struct Commit {
  std::string sha;
  std::string subject;
  std::string author_name;
  std::string author_email;
  Time time;  // The committer date. Commits are ordered by ancestry, never by this.
};

// Pins a companion (by its name) or a submodule (by its path) to one commit.
struct Pin {
  std::string name;
  std::string commit;

  bool operator==(const Pin&) const = default;
};

// A file that names a companion's commit (`pin` in `project.companions`).
struct PinFile {
  std::string companion;
  std::string in;       // The companion that holds the file. Empty for the project.
  std::string file;     // From that repository's root. It may lie in a submodule.
  std::string pattern;  // Empty for the whole file.

  bool operator==(const PinFile&) const = default;
};

// Files to take from another commit, namely a suite's `sources`. This separates a change in the
// benchmark from a change in the code. A matching file that the other commit lacks is removed.
struct Overlay {
  std::string commit;  // Empty if there is no overlay.
  std::vector<std::string> globs;

  bool operator==(const Overlay&) const = default;
};

// One of the packages that make up a published version.
struct Package {
  std::string name;
  std::string version;

  bool operator==(const Package&) const = default;
};

// Exactly which code to build. Commits are full SHAs.
struct Revision {
  std::string commit;           // For a published version, this may be known late, or never.
  std::string version;          // Set for a published build, which is installed and not compiled.
  std::vector<Pin> companions;  // One with a pin file is listed only to override that file.
  std::vector<Pin> submodules;  // Overrides the submodule commits that `commit` records.
  Overlay overlay;
  std::vector<Package> packages;  // Set for a version from a package index.
  std::string revert;             // A commit to revert on top of `commit`.
  // Distinguishes independent rebuilds of the same code. Empty for the build that all tasks share.
  std::string copy;
  // The value of PERFSHERIFF_LAYOUT_SEED, in the extra builds of a layout test. Otherwise empty.
  std::string layout_seed;

  // When the bot submits a job, it adds to `companions` those that pin files name, and lists them
  // here. They follow from the other commits, so they are not part of the build key.
  std::vector<std::string> from_pin_files;
  std::string pin_failure;  // Why a pin file names no commit. The build then fails.

  bool operator==(const Revision&) const = default;
};

// Whether the revision is installed, and not compiled.
inline bool is_published(const Revision& revision) { return !revision.version.empty(); }

// Whether both are published or both are compiled. Only such builds are compared with each other.
inline bool is_same_kind(const Revision& one, const Revision& other) {
  return is_published(one) == is_published(other);
}

struct CommitId {
  std::string sha;

  bool operator==(const CommitId&) const = default;
};

struct VersionId {
  std::string version;

  bool operator==(const VersionId&) const = default;
};

// Identifies a build in the history: by its version if it is published, and otherwise by its full
// SHA. The SHA cannot identify a version, because two versions may share a commit and a version's
// commit may be learnt late.
using BuildId = std::variant<CommitId, VersionId>;

BuildId build_id(const Revision& revision);

// The version or the full SHA, as it is stored, and as git or a catalog takes it.
std::string to_string(const BuildId& id);

// The version or twelve digits of the SHA, for a command or a URL. That many are unique even in the
// largest repositories.
std::string abbreviate(const BuildId& id);

// How to build or install a revision.
struct Recipe {
  std::string command;  // Empty if a checkout is enough.
  std::string setup;    // Runs once on each machine, after its first build.
  Duration timeout = 2h;
  bool venv = false;         // Give the build its own Python virtual environment.
  bool incremental = false;  // Reuse an earlier build's checkout.
  Environment env;
  std::vector<std::string> submodules{"*"};  // Globs for the submodule paths to check out.
  std::vector<PinFile> pin_files;

  // The remaining fields apply to published versions.
  std::string install;         // Empty if installing the packages or unpacking the files is enough.
  std::string commit_command;  // Prints the SHA of what was installed.
  std::string index_url;       // Never contains credentials.
  std::string files;           // A glob for the release assets or artifacts to download.

  bool operator==(const Recipe&) const = default;
};

struct Build {
  Recipe recipe;
  Revision revision;

  bool operator==(const Build&) const = default;
};

// Whether building it twice can give different results. A plain checkout cannot, and neither can a
// published version, which has the same files for everybody.
bool can_vary(const Build& build);

// The build key: a hash of everything that affects the build. A commit alone never identifies a
// build.
std::string key_of(const Build& build);

std::string short_sha(std::string_view commit);
// A name for display: the version if there is one, and otherwise the short SHA.
std::string label_of(const Revision& revision);

// The pip requirements for a revision's packages. They use "===1.0", because "==1.0" would also
// match 1.0+cu121.
std::vector<std::string> pip_requirements(const Revision& revision);

}  // namespace perfsheriff
