#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "bot/github/types.h"

namespace perfsheriff::github {

struct WorkflowEnding {
  std::int64_t workflow_id = 0;
  std::string file;  // The workflow's, without its folder.
  std::string branch;
  std::string head_repo;
  bool succeeded = false;
};

// What we use of a webhook's payload. Any of it may be absent.
struct Delivery {
  std::string action;
  std::string repo;
  std::string ref;  // Of a push.
  std::optional<WorkflowEnding> workflow_run;
  std::optional<Issue> issue;
  std::optional<Comment> comment;
};

// From JSON, or from a form whose `payload` is JSON. Throws bad input if it is neither.
Delivery read_delivery(std::string_view body);

}  // namespace perfsheriff::github
