#include "bot/actions/job.h"

#include <fmt/core.h>

#include "bot/github/fields.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/saved_text.h"
#include "core/base/variables.h"

namespace perfsheriff::actions {
namespace {

// GitHub sends no larger event.
constexpr std::uintmax_t kLargestPayload = 25U << 20U;

std::string url_in(const char* name, const std::string& otherwise) {
  std::string url = read_variable(name);
  while (url.ends_with('/')) url.pop_back();
  return url.empty() ? otherwise : url;
}

// Of "OWNER/NAME/.github/workflows/FILE@refs/heads/BRANCH".
std::string workflow_in(const std::string& reference) {
  return fs::path(reference.substr(0, reference.find('@'))).filename();
}

Payload payload_in(const std::string& file) {
  if (file.empty()) {
    throw bad_input("GITHUB_EVENT_PATH is not set. It must name the file with the event's payload");
  }
  std::error_code unknown;
  if (fs::file_size(file, unknown) > kLargestPayload && !unknown) {
    throw bad_input_at({file}, "the payload is larger than 25 MiB", "Check GITHUB_EVENT_PATH");
  }
  return read_payload(plain_text(read_file(file), file), file);
}

}  // namespace

Occasion occasion_of(std::string_view event) {
  if (event == "schedule" || event == "workflow_dispatch" || event == "push" ||
      event == "repository_dispatch" || event == "workflow_run") {
    return Occasion::Nightly;
  }
  if (event == "issue_comment" || event == "issues") return Occasion::Comment;
  if (event == "pull_request" || event == "pull_request_target") return Occasion::PullRequest;
  return Occasion::Nothing;
}

Payload read_payload(std::string_view text, const std::string& file) {
  const Json json = parse_json(text, file);
  if (!json.is_object()) {
    throw bad_input_at({file}, "this is not an event's payload", "Check GITHUB_EVENT_PATH");
  }
  Payload payload{.delivery = github::read_delivery(text),
                  .default_branch = github::text_at(json, "/repository/default_branch"),
                  .is_private = github::at(json, "/repository/private") != false};
  if (const Json& pull = github::at(json, "/pull_request"); pull.is_object()) {
    payload.pull_request = github::read_pull_request(pull);
  }
  return payload;
}

Job current_job() {
  Job job{.event = read_variable("GITHUB_EVENT_NAME"),
          .repository = read_variable("GITHUB_REPOSITORY"),
          .api_url = url_in("GITHUB_API_URL", "https://api.github.com"),
          .server_url = url_in("GITHUB_SERVER_URL", "https://github.com"),
          .workflow = workflow_in(read_variable("GITHUB_WORKFLOW_REF")),
          .workspace = read_variable("GITHUB_WORKSPACE"),
          // A machine that is wrongly taken to stay hides regressions. The reverse costs only time.
          .hosted = read_variable("RUNNER_ENVIRONMENT") != "self-hosted",
          .output_file = read_variable("GITHUB_OUTPUT"),
          .summary_file = read_variable("GITHUB_STEP_SUMMARY")};
  const std::string run = read_variable("GITHUB_RUN_ID");
  job.run_url = job.repository_url() + "/actions" + (run.empty() ? "" : "/runs/" + run);
  return job;
}

void add_payload(Job& job) {
  const std::string file = read_variable("GITHUB_EVENT_PATH");
  if (job.event.empty()) {
    throw bad_input(
        "GITHUB_EVENT_NAME is not set, so this is no GitHub Actions job. Elsewhere, run "
        "`perfsheriff serve --once`");
  }
  // Only these two say all by their name.
  if (!file.empty() || (job.event != "schedule" && job.event != "workflow_dispatch")) {
    job.payload = payload_in(file);
  }
  github::Delivery& delivery = job.payload.delivery;
  if (delivery.ref.empty()) delivery.ref = read_variable("GITHUB_REF");
  // GitHub promises no payload for a schedule, but runs it on the default branch.
  if (job.event == "schedule" && job.payload.default_branch.empty()) {
    constexpr std::string_view kHeads = "refs/heads/";
    job.payload.default_branch = delivery.ref.starts_with(kHeads)
                                     ? delivery.ref.substr(kHeads.size())
                                     : read_variable("GITHUB_REF_NAME");
  }
}

}  // namespace perfsheriff::actions
