// Renders the result of `perfsheriff bisect`, for a terminal or as JSON. Each rendering ends with a
// newline.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/report/issue.h"

namespace perfsheriff::report {

// "41 commits", or "3 versions and 41 commits".
std::string search_size_in_words(const Bisection& bisection);

// One culprit with its effects, as `bisection_text` shows it.
std::string culprit_text(const Culprit& culprit);
std::string bisection_text(const Bisection& bisection);
// docs/bisection.md lists the keys.
std::string bisection_json(const Bisection& bisection, const std::vector<IssueText>& issues = {},
                           const std::filesystem::path& state_dir = {});

}  // namespace perfsheriff::report
