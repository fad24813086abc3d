// What is written at the end of a case's life, and about a stalled pipeline. All of it is Markdown.
#pragma once

#include <span>
#include <string>

#include "bot/report/issue.h"

namespace perfsheriff {

// What remains of each regression, and which are waived. Empty while all of them stand as filed.
std::string remains_section(const Case& c, const Config& config, std::size_t rows);

// The comment that closes a case with a `fix`.
std::string render_fix(const Case& c, const Config& config);
// Those that reopen it: its change has landed again; a fix has not held; a claim is untrue.
std::string render_return(const Case& now, const Case& earlier, const Config& config);
std::string render_relapse(const Case& c, const Config& config);
std::string render_refutation(const Case& c, const Config& config);
// A list for release notes, with the waiver of each case that has one.
std::string render_case_list(std::span<const Case> cases, const Config& config);
// The issue of a case with a `stall`.
IssueText render_stall(const Case& c, const Config& config);

}  // namespace perfsheriff
