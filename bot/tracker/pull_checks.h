// A pull request's check on GitHub: its commit status or check run, its one comment, and the
// lookups that it needs.
//
// In GitHub Actions, the job that measures a pull request and the job that handles `/perf accept`
// share no store. So the comment also holds a hidden record of the check, with what it found and
// what has been waived. A record counts only in a comment by the bot or by somebody with write
// permission, who could give the waiver anyway.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "bot/github/api.h"
#include "bot/model/lookup.h"
#include "bot/model/pull_check.h"
#include "bot/tracker/poster.h"

namespace perfsheriff::tracker {

// Creates or edits the check's comment, and returns its id. It returns 0 if there is none and the
// check has nothing to say.
std::int64_t put_check_comment(Poster& poster, const Config& config, const PullCheck& check,
                               bool retry);
// Sets a check run if the token allows it, and otherwise a commit status.
void set_check_status(github::Api& api, const Config& config, const PullCheck& check);

// The hidden line that records the check. Empty if it would be too long for a comment.
std::string format_check_record(std::string_view project, PullCheck check);
// The check that a comment records for this project. Unset if it has none, or a damaged one.
std::optional<PullCheck> parse_check_record(std::string_view project, std::string_view body);

PullState state_of(const github::PullRequest& pull);
void add_pull_answerers(Answerers& answerers, github::Api& api, const Config& config);

}  // namespace perfsheriff::tracker
