// The top of an issue, which answers a reader on a phone: what, which commit, and when.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/report/findings.h"

namespace perfsheriff {

std::string title_of(const Case& c, const std::vector<Finding>& findings);
std::string summary_of(const Case& c, const std::vector<Finding>& findings, const Config& config);

// The git remote in which the culprit's commits live.
const std::string& remote_of(const Culprit& culprit, const Config& config);

}  // namespace perfsheriff
