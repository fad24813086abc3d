// The repositories whose commits follow from the project's commit: its submodules, and the
// companions that a file pins.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/lookup.h"
#include "core/git/history.h"
#include "core/git/mirror.h"
#include "core/model/job.h"

namespace perfsheriff::sources {

// Fetches the project's submodules, including nested ones.
//
// Many projects have a submodule that no benchmark needs and that the bot cannot fetch, because it
// is private or its server is gone. Such a submodule stays empty, and the build shows whether it is
// needed. A build may also succeed without it but be slower. So a commit at which a submodule goes
// missing or comes back is never blamed (see CommitDiff::unfetched).

// Whether `project.submodules` selects the submodule at `path`. A glob selects it by matching its
// path or a parent's, or by naming a submodule nested inside it.
bool is_selected(std::span<const std::string> globs, const std::string& path);

// The URL against which a repository's relative submodule URLs are resolved.
std::string submodule_base(const git::Remote& remote);

// Fetches the submodules for the builds of one job. It does not retry an address that has failed.
class SubmoduleFetcher {
 public:
  explicit SubmoduleFetcher(const Config& config) : config_(config) {}

  void fetch_for(const Build& build);
  // The submodules of a companion are named as if it lay in a directory of its own name.
  void fetch_for_companion(const Pin& companion, const Build& build);
  // The value for Job::submodules.
  const std::vector<Repository>& found() const { return found_; }

 private:
  struct Parent;

  void fetch_from_root(Parent root, const Build& build);
  void fetch_below(const Parent& parent, const Build& build);
  // Fetches the child's commit. Returns the reason if that fails, or else an empty string.
  std::string obtain(const Parent& parent, const Parent& child, Repository& repository);

  const Config& config_;
  std::vector<Repository> found_;
  std::map<std::string, std::string> failures_;  // By URL.
};

// Maps each selected submodule of a commit, including nested ones, to whether it has been fetched.
// Paths start at the project's root. `prefix` is the path of `mirror`'s repository, with a trailing
// slash.
std::map<std::string, bool> fetched_submodules(const Config& config, const git::Mirror& mirror,
                                               const std::string& commit,
                                               const std::string& prefix);

// Whether `path` is one of the revision's direct submodules, or lies within one or within a pinned
// companion.
bool may_hold_submodule(const Config& config, const Revision& revision, const std::string& path);

// Returns a warning for each of the commit's direct submodules whose server does not answer. It
// writes nothing to disk, so it finds none in a remote project that has not been fetched yet.
std::vector<std::string> probe_submodules(const Config& config, const std::string& commit);

// Finds the commits of the companions that are pinned by a file.
//
// Such a companion is treated like a submodule. Its commit follows from the commit that holds the
// file, so tasks never list it, and it is added only when a job is submitted. Nightlies, pull
// requests and reverts therefore get the right commit without knowing about pins.
//
// These functions block while they fetch.

// Fetches the companions that the build's pin files name, and their submodules. Adds them to the
// revision, unless it overrides them. The project's commit and its submodules must have been
// fetched. Throws bad input if a file is missing, or names no commit.
void add_pinned_companions(const Config& config, Build& build, SubmoduleFetcher& submodules);

// The revision's companions, with those that its pin files name. Throws as above.
std::vector<Pin> companions_with_pinned(const Config& config, const Revision& revision);

struct MovedPins {
  std::vector<PinChange> moves;
  std::size_t files_without_other_changes = 0;
};

// The pins whose files lie directly in `part`, and name different commits at its two commits.
MovedPins find_moved_pins(const Config& config, const git::History& history, const BuildPart& part,
                          const std::string& before, const std::string& after);

}  // namespace perfsheriff::sources
