// What is written at the end of a case's life, and about a stalled pipeline. All of it is Markdown.
#pragma once

#include <span>
#include <string>

#include "bot/report/issue.h"

namespace perfsheriff {

// The comment that closes a case with a `fix`.
std::string render_fix(const Case& c, const Config& config);
// The comment that reopens it.
std::string render_return(const Case& now, const Case& earlier, const Config& config);
// A list for release notes, with the waiver of each case that has one.
std::string render_case_list(std::span<const Case> cases, const Config& config);
// The issue of a case with a `stall`.
IssueText render_stall(const Case& c, const Config& config);

}  // namespace perfsheriff
