// A bisection for a terminal and for programs. Each ends with a newline.
#pragma once

#include <string>
#include <vector>

#include "bot/domain/bisection.h"
#include "bot/report/issue.h"

namespace perfsheriff {

std::string bisection_text(const Bisection& bisection);
// docs/histories.md lists the keys.
std::string bisection_json(const Bisection& bisection, const std::vector<IssueText>& issues = {});

}  // namespace perfsheriff
