// The top of an issue, which answers a reader on a phone: what, which commit, and when.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/report/explained.h"

namespace perfsheriff {

// Whether a fix has taken back some of it, and some stands.
bool is_partly_fixed(const Case& c);

std::string title_of(const Case& c, const std::vector<Finding>& findings);
std::string summary_of(const Case& c, const Explained& explained, const Config& config);

// "1a2b3c4, `Upsample in float32` (#512), by @ann", of a commit in the culprit's repository.
std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config);

// Of a case that blames a commit.
std::string culprit_link(const Case& c, const Config& config);

// The git remote in which the culprit's commits live.
const std::string& remote_of(const Culprit& culprit, const Config& config);

}  // namespace perfsheriff
