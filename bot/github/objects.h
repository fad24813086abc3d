// GitHub's users, issues, comments, pull requests and webhook payloads as plain structs, and the
// functions that parse them from JSON. All their text is written by other people, and is untrusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "bot/model/pull_check.h"
#include "core/base/clock.h"

namespace perfsheriff::github {

struct User {
  std::string login;  // Empty for a deleted account, or for an e-mail address that has no account.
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
  User closed_by;          // Empty if the issue came from a list.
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
  bool draft = false;
  std::vector<std::string> labels;
  std::string base_branch;
  std::string base_repo;
  std::string head;
  std::string head_repo;  // Empty if the fork was deleted.
  std::string merge_commit;
  Time updated_at;
  Time head_repo_pushed_at;  // The last push to any branch of that repository.
};

// The run that a `workflow_run` webhook reports.
struct WorkflowRunEvent {
  std::int64_t workflow_id = 0;
  std::string file;  // The workflow's file name, without its directory.
  std::string branch;
  std::string head_repo;
  bool succeeded = false;
};

// The parts of a webhook's payload that perfsheriff uses. Any of them may be absent.
struct WebhookPayload {
  std::string action;
  std::string repo;
  std::string ref;  // The ref that was pushed.
  std::optional<WorkflowRunEvent> workflow_run;
  std::optional<Issue> issue;
  std::optional<Comment> comment;
  std::optional<PullRequest> pull_request;
  std::optional<MergeGroup> merge_group;
};

// The merge group that a branch such as "refs/heads/gh-readonly-queue/main/pr-12-BASE" stands for.
// For any other ref, only its `head` is set.
MergeGroup merge_group_at(std::string_view ref, const std::string& commit);

// Parses JSON, or a form whose `payload` field is JSON. Throws bad input if the body is neither.
WebhookPayload parse_webhook(std::string_view body);

// Parses the body of a successful response. A body that is not JSON was truncated or came from a
// gateway, so this throws "try again".
nlohmann::ordered_json parse_response(std::string_view body);

// These return the member at a path such as "/user/login". In GitHub's JSON nearly any member may
// be missing, null or `{}`, so they return null, "" or 0 if there is no member of the right type.
const nlohmann::ordered_json& at(const nlohmann::ordered_json& json, std::string_view path);
std::string text_at(const nlohmann::ordered_json& json, std::string_view path);
std::int64_t number_at(const nlohmann::ordered_json& json, std::string_view path);
Time time_at(const nlohmann::ordered_json& json, std::string_view path);

User read_user(const nlohmann::ordered_json& json);
Issue read_issue(const nlohmann::ordered_json& json);
Comment read_comment(const nlohmann::ordered_json& json);
PullRequest read_pull_request(const nlohmann::ordered_json& json);

}  // namespace perfsheriff::github
