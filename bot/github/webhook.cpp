#include "bot/github/webhook.h"

#include "bot/github/fields.h"
#include "bot/github/url.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

// The body tells its own kind. The signature does not cover Content-Type.
std::string payload_of(std::string_view body) {
  constexpr std::string_view kField = "payload=";
  if (trim(body).starts_with('{')) return std::string(body);
  for (const std::string_view field : split(body, '&')) {
    if (field.starts_with(kField)) {
      return percent_decode(replace_all(field.substr(kField.size()), "+", " "));
    }
  }
  return std::string(body);
}

}  // namespace

Delivery read_delivery(std::string_view body) {
  const Json json = parse_json(payload_of(body), "the payload");
  Delivery delivery{.action = text_at(json, "/action"),
                    .repo = text_at(json, "/repository/full_name"),
                    .ref = text_at(json, "/ref")};
  if (const Json& run = at(json, "/workflow_run"); run.is_object()) {
    // A reusable workflow's path is followed by "@" and its ref.
    std::string path = text_at(run, "/path");
    if (path.empty()) path = text_at(json, "/workflow/path");
    path = path.substr(0, path.find('@'));
    delivery.workflow_run = {.workflow_id = number_at(run, "/workflow_id"),
                             .file = path.substr(path.rfind('/') + 1),
                             .branch = text_at(run, "/head_branch"),
                             .head_repo = text_at(run, "/head_repository/full_name"),
                             .succeeded = text_at(run, "/conclusion") == "success"};
  }
  if (at(json, "/issue").is_object()) delivery.issue = read_issue(at(json, "/issue"));
  if (delivery.issue && at(json, "/comment").is_object()) {
    delivery.comment = read_comment(at(json, "/comment"));
    delivery.comment->thread = delivery.issue->number;
  }
  return delivery;
}

}  // namespace perfsheriff::github
