// Makes git working trees from the repositories that the bot has fetched.
//
// Each checkout is a repository of its own that borrows the source's objects (git alternates), so
// `git describe` works in it. `git worktree` would write to the source, and `git clone` of a
// shallow source drops commits that are on no branch. The user's git configuration is ignored, so
// no filter, hook or line-ending rule changes the files, and nothing is fetched.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/model/job.h"

namespace perfsheriff::runner {

// Checks out the project's revision into a directory, with its revert, overlay and submodules. In
// an existing checkout, only the files that differ are written, and untracked files stay. The
// directory must be a BuildDirectory's source(), since git's index is saved in the build's root.
//
// Returns the reason if the revision can never be checked out. Throws if the machine is at fault.
std::optional<std::string> check_out_project(const Job& job, const Revision& revision,
                                             const std::filesystem::path& directory);
std::optional<std::string> check_out_companion(const Job& job, const Revision& revision,
                                               const Pin& companion,
                                               const std::filesystem::path& directory);

// The submodules that are empty in that checkout because they could not be fetched.
std::vector<Repository> unfetched_submodules(const Job& job,
                                             const std::filesystem::path& directory);

// The commits of a revision's submodules, including nested ones. They are read from the job's
// repositories, because measured code may have changed a checkout's git configuration.
std::vector<std::string> submodule_commits(const Job& job, const Revision& revision);

// The number of commits between two of the project's commits, if git can tell.
std::optional<std::uint64_t> commits_between(const Job& job, const std::string& one,
                                             const std::string& other);

}  // namespace perfsheriff::runner
