// The Markdown that the bot writes besides issues: comments that close or reopen an issue, replies
// to commands, the note on a culprit's pull request, and release notes.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "bot/config/config.h"
#include "bot/model/case.h"
#include "bot/model/command.h"

namespace perfsheriff {

// The comment that closes an issue. The case must have a `fix`.
std::string render_fix(const Case& c, const Config& config);
// The comment that reopens the issue of `earlier`, because its regression is back as `now`.
std::string render_returned(const Case& now, const Case& earlier, const Config& config);
// The comment that reopens an issue because its fix did not hold.
std::string render_reopened(const Case& c, const Config& config);
// The comment that reopens an issue which a person closed as completed, because measurements do not
// show a fix. The case must have a `claim`.
std::string render_not_fixed(const Case& c, const Config& config);

// The section of the issue that shows what remains of each regression after a partial fix or a
// partial waiver, and is empty otherwise. It shares its table with the comments above.
std::string remains_section(const Case& c, const Config& config, std::size_t rows);

// The one comment that answers a `/perf` command. It is edited as the work progresses.
std::string render_reply(const CommandRequest& request);
// The comment on the culprit's pull request. It mentions nobody, since the people concerned already
// follow that pull request.
std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config);

// A list of cases for release notes, with their waivers.
std::string render_case_list(std::span<const Case> cases, const Config& config);

}  // namespace perfsheriff
