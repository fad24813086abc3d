#include "bot/github/objects.h"

#include <cstdlib>
#include <ctime>

#include "bot/net/url.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::github {
namespace {

// Detects the encoding from the body itself, because the signature does not cover Content-Type.
std::string extract_json(std::string_view body) {
  constexpr std::string_view kField = "payload=";
  if (trim(body).starts_with('{')) return std::string(body);
  for (const std::string_view field : split(body, '&')) {
    if (field.starts_with(kField)) {
      return net::percent_decode(replace_all(field.substr(kField.size()), "+", " "));
    }
  }
  return std::string(body);
}

std::vector<std::string> read_labels(const Json& json) {
  std::vector<std::string> labels;
  for (const Json& label : at(json, "/labels")) {
    labels.push_back(label.is_string() ? label.get<std::string>() : text_at(label, "/name"));
  }
  return labels;
}

std::optional<MergeGroup> read_merge_group(const Json& json) {
  constexpr std::string_view kHeads = "refs/heads/";
  MergeGroup group = merge_group_at(text_at(json, "/head_ref"), text_at(json, "/head_sha"));
  group.base = text_at(json, "/base_sha");
  group.base_branch = text_at(json, "/base_ref");
  if (group.base_branch.starts_with(kHeads)) group.base_branch.erase(0, kHeads.size());
  if (!git::is_full_sha(group.head) || !git::is_full_sha(group.base)) return std::nullopt;
  return group;
}

}  // namespace

MergeGroup merge_group_at(std::string_view ref, const std::string& commit) {
  constexpr std::string_view kQueue = "refs/heads/gh-readonly-queue/";
  MergeGroup group{.head = commit};
  if (!ref.starts_with(kQueue)) return group;
  ref.remove_prefix(kQueue.size());
  const std::size_t slash = ref.rfind('/');
  const std::vector<std::string_view> words = split(ref.substr(slash + 1), '-');
  if (slash == std::string_view::npos || words.size() < 2 || words[0] != "pr") return group;
  group.base_branch = ref.substr(0, slash);
  group.pull_request = std::strtoll(std::string(words[1]).c_str(), nullptr, 10);
  if (git::is_full_sha(words.back())) group.base = words.back();
  return group;
}

WebhookPayload parse_webhook(std::string_view body) {
  const Json json = parse_json(extract_json(body), "the payload");
  WebhookPayload payload{.action = text_at(json, "/action"),
                         .repo = text_at(json, "/repository/full_name"),
                         .ref = text_at(json, "/ref")};
  if (const Json& run = at(json, "/workflow_run"); run.is_object()) {
    // A reusable workflow's path is followed by "@" and its ref.
    std::string path = text_at(run, "/path");
    if (path.empty()) path = text_at(json, "/workflow/path");
    path = path.substr(0, path.find('@'));
    payload.workflow_run = {.workflow_id = number_at(run, "/workflow_id"),
                            .file = path.substr(path.rfind('/') + 1),
                            .branch = text_at(run, "/head_branch"),
                            .head_repo = text_at(run, "/head_repository/full_name"),
                            .succeeded = text_at(run, "/conclusion") == "success"};
  }
  if (at(json, "/issue").is_object()) payload.issue = read_issue(at(json, "/issue"));
  if (payload.issue && at(json, "/comment").is_object()) {
    payload.comment = read_comment(at(json, "/comment"));
    payload.comment->thread = payload.issue->number;
  }
  if (const Json& pull = at(json, "/pull_request"); pull.is_object()) {
    payload.pull_request = read_pull_request(pull);
  }
  payload.merge_group = read_merge_group(at(json, "/merge_group"));
  if (payload.merge_group) payload.merge_group->ended = payload.action == "destroyed";
  return payload;
}

Json parse_response(std::string_view body) {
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
  return {.number = number_at(json, "/number"),
          .url = text_at(json, "/html_url"),
          .title = text_at(json, "/title"),
          .body = text_at(json, "/body"),
          .author = read_user(at(json, "/user")),
          .open = text_at(json, "/state") != "closed",
          .is_pull_request = !at(json, "/pull_request").is_null(),
          .labels = read_labels(json),
          .closed_by = read_user(at(json, "/closed_by")),
          .completed = text_at(json, "/state_reason") == "completed",
          .reopened = text_at(json, "/state_reason") == "reopened",
          .closed_at = time_at(json, "/closed_at")};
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
          .draft = at(json, "/draft") == true,
          .labels = read_labels(json),
          .base_branch = text_at(json, "/base/ref"),
          .base_repo = text_at(json, "/base/repo/full_name"),
          .head = text_at(json, "/head/sha"),
          .head_repo = text_at(json, "/head/repo/full_name"),
          .merge_commit = text_at(json, "/merge_commit_sha"),
          .updated_at = time_at(json, "/updated_at"),
          .head_repo_pushed_at = time_at(json, "/head/repo/pushed_at")};
}

}  // namespace perfsheriff::github
