// The git source, which answers lookups about the project's commits from local mirrors.
//
// Except for make_git_source(), these functions block while they fetch. They are safe to call
// beside a running daemon.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/model/command.h"
#include "bot/model/lookup.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/source.h"
#include "core/model/build.h"

namespace perfsheriff::sources {

// Does no I/O. The configuration must outlive the source.
std::unique_ptr<Source> make_git_source(const Config& config);

// Resolves a branch, a tag, a SHA or an expression such as "HEAD~3" to a commit and its companions.
PlacedRevision resolve_revision(const Config& config, const std::string& name);

// The companions of a published version. Pin files are read at the commit that its listing or its
// name gives, or else at the branch's last commit as of `date`.
std::vector<Pin> companions_of_version(const Config& config, const CompanionPins& unpinned,
                                       const Revision& published, std::optional<Time> date);

// The branch's last `count` first-parent commits, oldest first, or all of them if it has fewer.
std::vector<PlacedRevision> last_revisions(const Config& config, std::size_t count);

// Checks that the project and each companion can be reached, and returns the branch's tip. It
// writes nothing to disk. The result is empty if there is no project.repo.
std::string probe_repositories(const Config& config);

// Answers a RevisionQuestion. Throws bad input if the project has no such commit.
NamedRevision find_named_revision(const Config& config, const RevisionQuestion& question);

// Finds the commit that a commit's message claims to revert. The claim counts only if that commit
// is an ancestor.
RevertedQuestion::Answer find_reverted(const Config& config, const RevertedQuestion& question);

// Answers a ChangeQuestion: what a commit reverts, its paths and its patch. Facts that the mirrors
// lack are left empty.
ChangeFacts describe_commit(const Config& config, const ChangeQuestion& question);

// Finds the commit that a published version was built from, and so answers an OriginQuestion.
// Returns an empty revision if the commit is unknown.
Revision find_version_commit(const Config& config, const Revision& published);

}  // namespace perfsheriff::sources
