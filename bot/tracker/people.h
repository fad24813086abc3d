// Who should hear of a commit.
#pragma once

#include "bot/config/config.h"
#include "bot/domain/questions.h"
#include "bot/github/api.h"

namespace perfsheriff {

// All that git can tell: the login in a noreply address.
People people_from_git(const Commit& commit);

// The author, the pull request's author and approvers, and the code owners. What GitHub will not
// tell is left out; it throws only where asking again later may still find the author.
People people_from_github(const PeopleQuestion& question, github::Api& api, const Config& config,
                          Clock& clock);

}  // namespace perfsheriff
