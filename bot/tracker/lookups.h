// Answers the lookups (bot/model/lookup.h) that need GitHub: whom to mention for a commit, which
// comments are new, whether a person closed an issue, whether a commenter may give commands, and
// where a pull request's head is.
#pragma once

#include <optional>
#include <string>

#include "bot/config/config.h"
#include "bot/github/api.h"
#include "bot/model/command.h"
#include "bot/model/lookup.h"

namespace perfsheriff::tracker {

// What git alone can tell: the login in the author's noreply address, if there is one.
People people_from_git(const Commit& commit);

// The author, the pull request's author and approvers, and the code owners. Anything that GitHub
// does not tell is left out. It throws only if a later attempt may still find the author.
People people_from_github(const PeopleQuestion& question, github::Api& api, const Config& config,
                          Clock& clock);

// Registers the handlers for lookups about issues and pull requests. `api` and `config` must
// outlive them.
void add_thread_answerers(Answerers& answerers, github::Api& api, const Config& config);

// Converts a comment that may hold a `/perf` command. Unset if it does not contain "/perf", was
// written by a bot or by us, or is in a repository that we do not watch.
std::optional<Comment> command_comment(const github::Comment& comment, const std::string& repo,
                                       const GitHubConfig& config);

}  // namespace perfsheriff::tracker
