#include "bot/actions/job.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/config.h"
#include "bot/config/secrets.h"
#include "bot/config/yaml.h"
#include "bot/github/objects.h"
#include "bot/sources/git/mirrors.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::actions {
namespace {

// GitHub's own limit on an event's payload.
constexpr std::uintmax_t kLargestPayload = 25U << 20U;

std::string read_url_variable(const char* name, const std::string& fallback) {
  std::string url = read_variable(name);
  while (url.ends_with('/')) url.pop_back();
  return url.empty() ? fallback : url;
}

// Returns the FILE of "OWNER/NAME/.github/workflows/FILE@refs/heads/BRANCH".
std::string workflow_file_name(const std::string& reference) {
  return fs::path(reference.substr(0, reference.find('@'))).filename();
}

EventPayload read_payload_file(const std::string& file) {
  if (file.empty()) {
    throw bad_input("GITHUB_EVENT_PATH is not set. It must name the file with the event's payload");
  }
  std::error_code unknown;
  if (fs::file_size(file, unknown) > kLargestPayload && !unknown) {
    throw bad_input_at({file}, "the payload is larger than 25 MiB", "Check GITHUB_EVENT_PATH");
  }
  return read_payload(normalize_text(read_file(file), file), file);
}

}  // namespace

EventType classify_event(std::string_view event) {
  if (event == "schedule" || event == "workflow_dispatch" || event == "push" ||
      event == "repository_dispatch" || event == "workflow_run") {
    return EventType::Nightly;
  }
  if (event == "issue_comment" || event == "issues") return EventType::Comment;
  if (event == "pull_request" || event == "pull_request_target" || event == "merge_group") {
    return EventType::PullRequest;
  }
  return EventType::Ignored;
}

EventPayload read_payload(std::string_view text, const std::string& file) {
  const Json json = parse_json(text, file);
  if (!json.is_object()) {
    throw bad_input_at({file}, "this is not an event's payload", "Check GITHUB_EVENT_PATH");
  }
  return {.delivery = github::parse_webhook(text),
          .default_branch = github::text_at(json, "/repository/default_branch"),
          .is_private = github::at(json, "/repository/private") != false};
}

WorkflowJob current_job() {
  WorkflowJob job{.event = read_variable("GITHUB_EVENT_NAME"),
                  .repository = read_variable("GITHUB_REPOSITORY"),
                  .api_url = read_url_variable("GITHUB_API_URL", "https://api.github.com"),
                  .server_url = read_url_variable("GITHUB_SERVER_URL", "https://github.com"),
                  .workflow = workflow_file_name(read_variable("GITHUB_WORKFLOW_REF")),
                  .workspace = read_variable("GITHUB_WORKSPACE"),
                  // If in doubt, assume a hosted runner. Taking a new machine for a permanent one
                  // hides regressions, whereas the opposite mistake only costs time.
                  .hosted = read_variable("RUNNER_ENVIRONMENT") != "self-hosted",
                  .output_file = read_variable("GITHUB_OUTPUT"),
                  .summary_file = read_variable("GITHUB_STEP_SUMMARY")};
  const std::string run = read_variable("GITHUB_RUN_ID");
  job.run_url = job.repository_url() + "/actions" + (run.empty() ? "" : "/runs/" + run);
  return job;
}

void add_payload(WorkflowJob& job) {
  const std::string file = read_variable("GITHUB_EVENT_PATH");
  if (job.event.empty()) {
    throw bad_input(
        "GITHUB_EVENT_NAME is not set, so this is no GitHub Actions job. Elsewhere, run "
        "`perfsheriff serve --once`");
  }
  // Only these two events can be handled without a payload.
  if (!file.empty() || (job.event != "schedule" && job.event != "workflow_dispatch")) {
    job.payload = read_payload_file(file);
  }
  github::WebhookPayload& delivery = job.payload.delivery;
  if (delivery.ref.empty()) delivery.ref = read_variable("GITHUB_REF");
  // GitHub does not guarantee a payload for a schedule, but always runs it on the default branch.
  if (job.event == "schedule" && job.payload.default_branch.empty()) {
    constexpr std::string_view kHeads = "refs/heads/";
    job.payload.default_branch = delivery.ref.starts_with(kHeads)
                                     ? delivery.ref.substr(kHeads.size())
                                     : read_variable("GITHUB_REF_NAME");
  }
}

namespace {

using Kind = YamlNode::Kind;

YamlNode* find(YamlNode& map, std::string_view key) {
  const auto found = std::ranges::find(map.children, key, &YamlNode::key);
  return map.kind != Kind::Map || found == map.children.end() ? nullptr : &*found;
}

std::string text_at(YamlNode& map, std::string_view key) {
  const YamlNode* found = find(map, key);
  return found != nullptr ? found->text : "";
}

// Adds `entry` unless the map already has its key. A node that is not a map is left unchanged, so
// that the configuration's reader rejects it.
void set_default(YamlNode& map, YamlNode entry) {
  if (map.kind == Kind::Empty) map.kind = Kind::Map;
  if (map.kind != Kind::Map || find(map, entry.key) != nullptr) return;
  entry.line = map.line;
  map.children.push_back(std::move(entry));
}

void set_default(YamlNode& map, const std::string& key, const std::string& text) {
  if (!text.empty()) set_default(map, {.kind = Kind::Scalar, .key = key, .text = text});
}

// Returns the section `key`, and adds it if it is missing. `root` must be a map.
YamlNode& section(YamlNode& root, const std::string& key) {
  set_default(root, {.key = key});
  return *find(root, key);
}

bool is_same_directory(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent);
}

bool is_checkout(const fs::path& directory) {
  std::error_code absent;
  return !directory.empty() && fs::exists(directory / ".git", absent);
}

bool is_shallow_clone(const std::string& repo) {
  return git::Remote{repo}.is_local() && is_checkout(repo) &&
         git::git_output(repo, {"rev-parse", "--is-shallow-repository"}) == "true";
}

bool is_jobs_repository(std::string_view url, const WorkflowJob& job) {
  for (const std::string_view ending : {"/", ".git"}) {
    if (url.ends_with(ending)) url.remove_suffix(ending.size());
  }
  return to_lower(git::public_url(url)) == to_lower(job.repository_url());
}

bool has_branch(const fs::path& checkout, const std::string& branch) {
  return is_checkout(checkout) &&
         (git::rev_parse_commit(checkout, "refs/heads/" + branch) ||
          git::rev_parse_commit(checkout, "refs/remotes/origin/" + branch));
}

std::string branch_to_watch(const WorkflowJob& job) {
  const std::string fallback_branch = ProjectConfig().branch;
  const std::string& branch = job.payload.default_branch;
  const bool only_fallback_exists =
      !has_branch(job.workspace, branch) && has_branch(job.workspace, fallback_branch);
  return branch.empty() || only_fallback_exists ? fallback_branch : branch;
}

void set_project_defaults(YamlNode& root, const fs::path& file, const WorkflowJob& job) {
  const std::string source = find(root, "nightly") ? text_at(*find(root, "nightly"), "source") : "";
  const bool published = !source.empty() && source != "git";
  if (job.repository.empty() || (published && find(root, "project") == nullptr)) return;
  YamlNode& project = section(root, "project");
  const std::string repo = text_at(project, "repo");
  // Published builds may come from a repository other than the job's.
  if (repo.empty() && published) return;
  const bool is_ours = repo.empty() || is_jobs_repository(repo, job) ||
                       is_same_directory(fs::absolute(file).parent_path() / repo, job.workspace);
  if (!is_ours) return;
  set_default(project, "repo",
              is_checkout(job.workspace) ? fs::absolute(job.workspace).string()
                                         : job.repository_url() + ".git");
  set_default(project, "branch", branch_to_watch(job));
  // The project's name is part of every post's marker, so it must not depend on where a job puts
  // its checkout.
  if (repo.empty() || repo == ".") {
    set_default(
        project, "name",
        fmt::format("{}-{}", split(job.repository, '/').back(), text_at(project, "branch")));
  }
}

void set_testbed_defaults(YamlNode& root, const WorkflowJob& job) {
  if (!job.hosted) return;
  set_default(root, {.kind = Kind::List, .key = "testbeds", .children = {YamlNode()}});
  YamlNode& testbeds = *find(root, "testbeds");
  if (testbeds.kind != Kind::List) return;
  for (YamlNode& testbed : testbeds.children) {
    const std::string executor = text_at(testbed, "executor");
    if (executor.empty() || executor == "local") set_default(testbed, "ephemeral", "true");
  }
}

void set_tracker_defaults(YamlNode& root, const WorkflowJob& job) {
  if (find(root, "github") == nullptr && (job.repository.empty() || !read_secret("GITHUB_TOKEN"))) {
    return;
  }
  YamlNode& github = section(root, "github");
  set_default(github, "repo", job.repository);
  set_default(github, "api_url", job.api_url);
  YamlNode* project = find(root, "project");
  if (project != nullptr && is_same_directory(text_at(*project, "repo"), job.workspace)) {
    set_default(github, "source_repo", job.repository);
  }
}

// A job's checkout usually holds one commit, from when the run was queued. Its origin also has the
// history, the current tip and the pull requests.
void prefer_origin(Config& config, const WorkflowJob& job) {
  std::string& repo = config.project.repo;
  if (!git::Remote{repo}.is_local() || !is_checkout(repo)) return;
  std::optional<std::string> origin = git::find_origin_url({repo});
  const bool shallow = is_shallow_clone(repo);
  if (!origin && shallow && is_same_directory(repo, job.workspace)) origin = job.repository_url();
  if (!origin || !(shallow || is_jobs_repository(*origin, job))) return;
  try {
    git::probe(sources::remote_at(config, *origin));
    repo = *origin;
  } catch (const Error& error) {
    log::warning("only the checkout is used: {}", error.what());
  }
}

Config load_with_defaults(const fs::path& file, const WorkflowJob& job, bool with_tracker) {
  return load_config(file, [&](YamlNode& root) {
    if (root.kind != Kind::Map) return;
    set_project_defaults(root, file, job);
    set_testbed_defaults(root, job);
    if (with_tracker) set_tracker_defaults(root, job);
  });
}

bool is_in_workspace(const fs::path& file, const WorkflowJob& job) {
  for (fs::path directory = fs::absolute(file).lexically_normal(); directory.has_relative_path();) {
    directory = directory.parent_path();
    if (is_same_directory(directory, job.workspace)) return true;
  }
  return false;
}

}  // namespace

Config load_config_with_job_defaults(const fs::path& file) {
  WorkflowJob job = current_job();
  if (job.event.empty() || !is_in_workspace(file, job)) return load_config(file);
  add_payload(job);
  return load_with_defaults(file, job, false);
}

Config load_event_config(const fs::path& file, const WorkflowJob& job) {
  Config config = load_with_defaults(file, job, true);
  config.run_url = job.run_url;
  prefer_origin(config, job);
  return config;
}

void require_full_history(const Config& config) {
  if (!is_shallow_clone(config.project.repo)) return;
  throw bad_input(
      "{} is a shallow checkout, and its origin cannot be read. Give the token `contents: read`, "
      "or check out with `fetch-depth: 0`",
      config.project.repo);
}

}  // namespace perfsheriff::actions
