#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/case.h"

namespace perfsheriff {

struct IssueText {
  std::string title;
  std::string body;  // Markdown, within GitHub's limit.
  std::vector<std::string> labels;
  std::vector<std::string> cc;
};

// A case in any state, as its issue.
IssueText render_issue(const Case& c, const Config& config);

}  // namespace perfsheriff
