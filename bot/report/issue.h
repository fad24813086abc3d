#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/order.h"
#include "bot/report/markdown.h"

namespace perfsheriff {

struct IssueText {
  std::string title;
  std::string body;  // Markdown, within GitHub's limit.
  std::vector<std::string> labels;
  std::vector<std::string> cc;
};

// A case in any state, as its issue. Lists are cut short, worst first, until the body has at most
// `room` bytes.
IssueText render_issue(const Case& c, const Config& config,
                       std::size_t room = markdown::kBodyLimit);

// The one comment that answers an order, as things stand.
std::string render_reply(const Order& order);

// The comment for the culprit's pull request. It mentions nobody: they all follow that thread.
std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config);

}  // namespace perfsheriff
