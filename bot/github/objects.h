// What we use of GitHub's objects. All text in them is other people's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "core/base/clock.h"

namespace perfsheriff::github {

struct User {
  std::string login;  // Empty for a deleted account, or an address that belongs to none.
  bool is_bot = false;
};

struct Issue {
  std::int64_t number = 0;
  std::string url;
  std::string title;
  std::string body;
  User author;
  bool open = true;
  bool is_pull_request = false;
  std::vector<std::string> labels;
  User closed_by;          // Lists leave it out.
  bool completed = false;  // Whether it was closed as completed.
  bool reopened = false;
  Time closed_at;
};

struct Comment {
  std::int64_t id = 0;
  std::int64_t thread = 0;  // The number of its issue or pull request.
  std::string body;
  User author;
  Time created_at;
  Time updated_at;
};

struct PullRequest {
  std::int64_t number = 0;
  std::string url;
  User author;
  std::string title;
  bool merged = false;
  bool open = false;
  std::string base_branch;
  std::string base_repo;
  std::string head;
  std::string head_repo;  // Empty if the fork was deleted.
  std::string merge_commit;
  Time updated_at;
  Time head_repo_pushed_at;  // To any of its branches.
};

struct WorkflowRunEvent {
  std::int64_t workflow_id = 0;
  std::string file;  // The workflow's, without its folder.
  std::string branch;
  std::string head_repo;
  bool succeeded = false;
};

// What we use of a webhook's payload. Any of it may be absent.
struct WebhookPayload {
  std::string action;
  std::string repo;
  std::string ref;  // Of a push.
  std::optional<WorkflowRunEvent> workflow_run;
  std::optional<Issue> issue;
  std::optional<Comment> comment;
};

// From JSON, or from a form whose `payload` is JSON. Throws bad input if it is neither.
WebhookPayload parse_webhook(std::string_view body);

// A success's body. One that is no JSON was cut short, or is a gateway's page: try again.
nlohmann::ordered_json parse_response(std::string_view body);

// The member at a path such as "/user/login". It is null, empty or 0 if there is none of the type.
const nlohmann::ordered_json& at(const nlohmann::ordered_json& json, std::string_view path);
std::string text_at(const nlohmann::ordered_json& json, std::string_view path);
std::int64_t number_at(const nlohmann::ordered_json& json, std::string_view path);
Time time_at(const nlohmann::ordered_json& json, std::string_view path);

User read_user(const nlohmann::ordered_json& json);
Issue read_issue(const nlohmann::ordered_json& json);
Comment read_comment(const nlohmann::ordered_json& json);
PullRequest read_pull_request(const nlohmann::ordered_json& json);

}  // namespace perfsheriff::github
