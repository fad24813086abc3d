#include "bot/actions/workflow.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/setting.h"
#include "bot/report/links.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/git/history.h"
#include "core/git/remote.h"

namespace perfsheriff::actions {
namespace {

constexpr const char* kWorkflowFile = ".github/workflows/perfsheriff.yml";

// The push that adds this file caches perfsheriff's programs. A comment's job cannot do that, and
// would compile them each time. A command starts a line, whereas a link's "/perf" follows a letter.
constexpr std::string_view kWorkflow = R"yaml(name: perfsheriff
on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:
  issue_comment: {types: [created]}
  push: {branches: ['BRANCH'], paths: [FILE]}  # Fills the cache.
permissions: {}
jobs:
  perfsheriff:
    if: >-
      github.event_name != 'issue_comment' || startsWith(github.event.comment.body, '/perf') ||
      contains(github.event.comment.body, ' /perf') || contains(github.event.comment.body, fromJSON('"\n/perf"'))
    runs-on: RUNNER
    concurrency: CONCURRENCY
    # The state is an artifact, hence `actions`.
    permissions: {actions: read, contents: read, issues: write, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: )yaml";

// A host without a dot is an alias in somebody's SSH settings, and most likely stands for
// github.com.
bool is_enterprise_server(const std::string& host) {
  return host.find('.') != std::string::npos && !host.starts_with("github.com") &&
         !host.ends_with(".github.com") && !host.ends_with(".ghe.com");
}

std::string default_branch_of(const fs::path& root) {
  constexpr std::string_view kRemote = "refs/remotes/origin/";
  const std::string remote =
      ask_git(root, {"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"}).value_or("");
  if (remote.starts_with(kRemote)) return remote.substr(kRemote.size());
  return ask_git(root, {"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or("main");
}

// A name that the user does not own could be anybody's, and the action is handed a write token.
std::string own_copy(const std::optional<HostedRepository>& origin) {
  const std::string_view owner = origin ? split(origin->name, '/').front() : "";
  return fmt::format("{}/perfsheriff", is_made_of(owner, "-_") ? owner : "OWNER");
}

// This version's tag if the repository has it, since that needs no build. Else its newest commit,
// whose programs then stay in the cache. Unset if it cannot be read.
std::optional<std::string> ref_in(const std::string& url) {
  std::string tag = fmt::format("v{}", version());
  std::string listed;
  try {
    listed = ask_git({}, {"ls-remote", "--", url, "HEAD", "refs/tags/" + tag}).value_or("");
  } catch (const Error& error) {
    log::warning("{}", error.what());
  }
  if (listed.ends_with("\trefs/tags/" + tag)) return tag;
  const std::string head = listed.substr(0, listed.find("\tHEAD"));
  return is_full_sha(head) ? std::optional(head) : std::nullopt;
}

void choose_action(const std::string& source, const std::string& origin_url,
                   StarterWorkflow& workflow) {
  const std::size_t at = source.find('@');
  const std::string repo = source.substr(0, at);
  std::optional<std::string> ref;
  if (at != std::string::npos) ref = source.substr(at + 1);
  if (!is_made_of(repo, "-_./") || std::ranges::count(repo, '/') != 1 || repo.starts_with('/') ||
      repo.ends_with('/') || (ref && !is_made_of(*ref, "-_./"))) {
    throw bad_input_at({"--action-repo"},
                       fmt::format("'{}' is not a repository's name", printable(source)),
                       "Write OWNER/NAME, or OWNER/NAME@REF");
  }
  // It lies on the origin's server, and is reached in the same way.
  if (const std::optional<HostedRepository> origin = hosted_repository(origin_url);
      origin && !ref) {
    ref = ref_in(origin_url.substr(0, origin_url.rfind(origin->name)) + repo + ".git");
  }
  workflow.uses = fmt::format("{}/.github/actions/perfsheriff@{}", repo, ref.value_or("main"));
  if (!ref)
    workflow.doubt = fmt::format(" {} could not be read, so check that it has `main`.", repo);
}

}  // namespace

StarterWorkflow make_workflow(const fs::path& config_file,
                              const std::optional<std::string>& action_repo) {
  fs::path folder = config_file.parent_path();
  while (!fs::is_directory(folder)) folder = folder.parent_path();
  const fs::path root = ask_git(folder, {"rev-parse", "--show-toplevel"}).value_or(folder);

  const std::string origin_url = origin_of({root.string()}).value_or("");
  const std::optional<HostedRepository> origin = hosted_repository(origin_url);
  StarterWorkflow workflow{.file = root / kWorkflowFile};
  choose_action(action_repo.value_or(own_copy(origin)), origin_url, workflow);

  // Enterprise Server has no hosted runners, and its releases lag behind github.com by months.
  const bool enterprise = origin && is_enterprise_server(origin->host);
  std::string text = replace_all(kWorkflow, "FILE", kWorkflowFile);
  text = replace_all(text, "RUNNER", enterprise ? "[self-hosted, linux]" : "ubuntu-24.04");
  text = replace_all(text, "CONCURRENCY",
                     enterprise ? "perfsheriff  # Add `queue: max` once your server has it."
                                : "{group: perfsheriff, queue: max}  # One job at a time.");
  text = replace_all(text, "BRANCH", replace_all(default_branch_of(root), "'", "''"));
  workflow.text = fmt::format("{}{}\n", text, workflow.uses);
  const std::string config = config_file.lexically_relative(root);
  if (config != "perfsheriff.yaml") {
    workflow.text +=
        fmt::format("        with: {{config: '{}'}}\n", replace_all(config, "'", "''"));
  }
  return workflow;
}

}  // namespace perfsheriff::actions
