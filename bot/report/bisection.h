// A bisection for a terminal and for programs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/report/issue.h"

namespace perfsheriff {

// "41 commits", "3 versions and 41 commits"
std::string size_of_search(const Bisection& bisection);

// Each of these ends with a newline.
std::string culprit_text(const Culprit& culprit);
std::string bisection_text(const Bisection& bisection);
// docs/bisection.md lists the keys.
std::string bisection_json(const Bisection& bisection, const std::vector<IssueText>& issues = {},
                           const std::filesystem::path& state_dir = {});

}  // namespace perfsheriff
