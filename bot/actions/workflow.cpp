#include "bot/actions/workflow.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/config/setting.h"
#include "bot/report/links.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/git/remote.h"

namespace perfsheriff::actions {
namespace {

constexpr std::string_view kWorkflow = R"(name: perfsheriff
on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:
  issue_comment: {types: [created]}
permissions: {}
jobs:
  perfsheriff:
    if: github.event_name != 'issue_comment' || contains(github.event.comment.body, '/perf')
    runs-on: ubuntu-24.04
    concurrency: perfsheriff  # One job at a time. The next also reads a dropped job's comment.
    permissions:
      actions: read  # The state is an artifact.
      contents: read
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: )";

// A name that the user does not own could be anybody's, and the action is handed a write token.
std::string own_copy(const fs::path& root) {
  const std::optional<HostedRepository> origin =
      hosted_repository(origin_of({root.string()}).value_or(""));
  const std::string_view owner = origin ? split(origin->name, '/').front() : "";
  return fmt::format("{}/perfsheriff", is_made_of(owner, "-_") ? owner : "OWNER");
}

std::string action_in(const std::string& source) {
  const std::size_t at = source.find('@');
  const std::string repo = source.substr(0, at);
  const std::string ref =
      at == std::string::npos ? fmt::format("v{}", version()) : source.substr(at + 1);
  if (!is_made_of(repo, "-_./") || std::ranges::count(repo, '/') != 1 || repo.starts_with('/') ||
      repo.ends_with('/') || !is_made_of(ref, "-_./")) {
    throw bad_input_at({"--action-repo"},
                       fmt::format("'{}' is not a repository's name", printable(source)),
                       "Write OWNER/NAME, or OWNER/NAME@REF");
  }
  return fmt::format("{}/.github/actions/perfsheriff@{}", repo, ref);
}

}  // namespace

StarterWorkflow make_workflow(const fs::path& config_file,
                              const std::optional<std::string>& action_repo) {
  fs::path folder = config_file.parent_path();
  while (!fs::is_directory(folder)) folder = folder.parent_path();
  const fs::path root = ask_git(folder, {"rev-parse", "--show-toplevel"}).value_or(folder);

  StarterWorkflow workflow{.file = root / ".github/workflows/perfsheriff.yml",
                           .uses = action_in(action_repo.value_or(own_copy(root)))};
  workflow.text = fmt::format("{}{}\n", kWorkflow, workflow.uses);
  const std::string config = config_file.lexically_relative(root);
  if (config != "perfsheriff.yaml") {
    workflow.text +=
        fmt::format("        with: {{config: '{}'}}\n", replace_all(config, "'", "''"));
  }
  return workflow;
}

}  // namespace perfsheriff::actions
