// What following up on an issue needs to know from GitHub: whether anybody has responded to it, and
// what was decided about the same change on another branch.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/github/api.h"
#include "bot/model/case.h"

namespace perfsheriff::tracker {

// The reminder to post on the case's issue: `text`, and the people whom the issue mentions. Unset
// if the issue is closed or gone, or a person has done anything with it (bot/cases/follow_up.h).
std::optional<std::string> reminder_for(const Case& c, const github::Issue& issue,
                                        const std::string& text, github::Api& api,
                                        const Config& config);

// Searches the issues that the bot's account has filed for other projects (bot/cases/follow_up.h).
std::optional<OriginalIssue> find_original_issue(const OriginalIssueQuestion& question,
                                                 github::Api& api, const Config& config);

// Reads the Result JSON in the bot's part of an issue. Unset unless the issue blames one of the
// question's commits, or a commit with its diff. The caller must check who wrote the issue.
std::optional<OriginalIssue> read_original_issue(std::string_view body,
                                                 const OriginalIssueQuestion& question);

}  // namespace perfsheriff::tracker
