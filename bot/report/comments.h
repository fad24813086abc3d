// The bot's shorter texts in Markdown: comments that close or reopen an issue, replies to commands,
// the note on a culprit's pull request, release notes, and an issue's lines about partial fixes and
// linked issues.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/command.h"

namespace perfsheriff::report {

// The comment that closes an issue. The case must have a `fix`.
std::string render_fix(const Case& c, const Config& config);
// The comment that reopens the issue of `earlier`, because its regression is back as `now`.
std::string render_returned(const Case& now, const Case& earlier, const Config& config);
// The comment that reopens an issue because its fix did not hold.
std::string render_reopened(const Case& c, const Config& config);
// The comment that reopens an issue which a person closed as completed, because measurements do not
// show a fix. The case must have a `claim`.
std::string render_not_fixed(const Case& c, const Config& config);

// The one reminder on an issue that has had no response for `waited`. It mentions nobody.
std::string render_reminder(const Case& c, Duration waited);
// The comment on the issue that a duplicate has joined.
std::string render_joined(const Duplicate& duplicate);

// The issue's line about the case that it duplicates, its own duplicates, and the original of a
// cherry-pick. Empty if it has none of them.
std::string linked_issues_line(const Case& c, const Config& config);

// The issue shares these with the comments above.

// Whether part of the regression, but not all, has been fixed or waived.
bool is_settled_in_part(const Case& c);
// "**Partly fixed** by 1a2b3c4, ...". Empty unless the case is settled in part.
std::string settled_in_part_line(const Case& c, const Config& config);
// "**20.0% slower**", "20.0% slower, accepted" or "nothing". `figures` is the whole regression.
std::string remains_in_words(const Case& c, const Signal& signal, const Comparison& figures);
// Each series' regression, its latest fix and what remains. Empty unless the case is settled in
// part.
std::string remains_section(const Case& c, const Config& config, std::size_t rows);

// The one comment that answers a `/perf` command. It is edited as the work progresses.
std::string render_reply(const CommandRequest& request);
// The comment on the culprit's pull request. It mentions nobody, since the people concerned already
// follow that pull request.
std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config);

// A list of cases for release notes, with their waivers.
std::string render_case_list(std::span<const Case> cases, const Config& config);

}  // namespace perfsheriff::report
