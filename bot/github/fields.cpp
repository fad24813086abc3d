#include "bot/github/fields.h"

#include <cstdlib>
#include <ctime>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::github {

Json read_answer(std::string_view body) {
  try {
    return parse_json(body, "GitHub's answer");
  } catch (const Error& error) {
    throw try_again("{}", error.what());
  }
}

const Json& at(const Json& json, std::string_view path) {
  static const Json nothing;
  const Json* place = &json;
  for (const std::string_view key : split(path.substr(1), '/')) {
    const auto found = place->find(std::string(key));
    if (found == place->end()) return nothing;
    place = &*found;
  }
  return *place;
}

std::string text_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t number_at(const Json& json, std::string_view path) {
  const Json& value = at(json, path);
  return value.is_number_integer() ? value.get<std::int64_t>() : 0;
}

Time time_at(const Json& json, std::string_view path) {
  std::tm parts{};
  if (strptime(text_at(json, path).c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return {};
  return Time(std::chrono::seconds(timegm(&parts)));
}

User read_user(const Json& json) {
  const std::string login = text_at(json, "/login");
  return {.login = login, .is_bot = text_at(json, "/type") == "Bot" || login.ends_with("[bot]")};
}

Issue read_issue(const Json& json) {
  Issue issue{.number = number_at(json, "/number"),
              .url = text_at(json, "/html_url"),
              .title = text_at(json, "/title"),
              .body = text_at(json, "/body"),
              .author = read_user(at(json, "/user")),
              .open = text_at(json, "/state") != "closed",
              .is_pull_request = !at(json, "/pull_request").is_null(),
              .closed_by = read_user(at(json, "/closed_by")),
              .completed = text_at(json, "/state_reason") == "completed",
              .reopened = text_at(json, "/state_reason") == "reopened",
              .closed_at = time_at(json, "/closed_at")};
  for (const Json& label : at(json, "/labels")) {
    issue.labels.push_back(label.is_string() ? label.get<std::string>() : text_at(label, "/name"));
  }
  return issue;
}

Comment read_comment(const Json& json) {
  const std::string issue_url = text_at(json, "/issue_url");
  return {.id = number_at(json, "/id"),
          .thread = std::strtoll(issue_url.c_str() + (issue_url.rfind('/') + 1), nullptr, 10),
          .body = text_at(json, "/body"),
          .author = read_user(at(json, "/user")),
          .created_at = time_at(json, "/created_at"),
          .updated_at = time_at(json, "/updated_at")};
}

PullRequest read_pull_request(const Json& json) {
  return {.number = number_at(json, "/number"),
          .url = text_at(json, "/html_url"),
          .author = read_user(at(json, "/user")),
          .title = text_at(json, "/title"),
          .merged = !at(json, "/merged_at").is_null() || at(json, "/merged") == true,
          .open = text_at(json, "/state") != "closed",
          .base_branch = text_at(json, "/base/ref"),
          .base_repo = text_at(json, "/base/repo/full_name"),
          .head = text_at(json, "/head/sha"),
          .head_repo = text_at(json, "/head/repo/full_name"),
          .merge_commit = text_at(json, "/merge_commit_sha"),
          .updated_at = time_at(json, "/updated_at"),
          .head_repo_pushed_at = time_at(json, "/head/repo/pushed_at")};
}

}  // namespace perfsheriff::github
