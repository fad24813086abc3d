// `init`: writes a starting configuration and, with --actions, a GitHub Actions workflow.

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "bot/cli/subcommands.h"
#include "bot/config/config.h"
#include "bot/config/starter.h"
#include "bot/config/value.h"
#include "bot/report/links.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff {
namespace {

struct StarterWorkflow {
  std::filesystem::path file;
  std::string text;
  std::string uses;     // The action that the workflow calls.
  std::string warning;  // Set if that action may not exist. It starts with a space.
};

constexpr const char* kWorkflowFile = ".github/workflows/perfsheriff.yml";

// The `push` trigger lets the commit that adds this file cache perfsheriff's programs. A comment's
// job cannot write the cache, and would otherwise compile them every time.
//
// The `if` requires "/perf" at the start of a line or after a space. That skips comments which only
// hold a link with "/perf" in its path.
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

// A host name without a dot is an alias in the user's SSH settings, and most likely stands for
// github.com.
bool is_enterprise_server(const std::string& host) {
  return host.find('.') != std::string::npos && !host.starts_with("github.com") &&
         !host.ends_with(".github.com") && !host.ends_with(".ghe.com");
}

std::string find_default_branch(const fs::path& root) {
  constexpr std::string_view kRemote = "refs/remotes/origin/";
  const std::string remote =
      git_output(root, {"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"}).value_or("");
  if (remote.starts_with(kRemote)) return remote.substr(kRemote.size());
  return git_output(root, {"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or("main");
}

// The default is the user's own copy of perfsheriff. The action receives a write token, so it must
// not come from a repository name that somebody else could own.
std::string default_action_repo(const std::optional<HostedRepository>& origin) {
  const std::string_view owner = origin ? split(origin->name, '/').front() : "";
  return fmt::format("{}/perfsheriff", is_made_of(owner, "-_") ? owner : "OWNER");
}

// Returns this version's tag if the repository has it, because a release needs no build. Otherwise
// it returns the newest commit, whose programs then stay in the cache. Returns nothing if the
// repository cannot be read.
std::optional<std::string> find_action_ref(const std::string& url) {
  std::string tag = fmt::format("v{}", version());
  std::string listed;
  try {
    listed = git_output({}, {"ls-remote", "--", url, "HEAD", "refs/tags/" + tag}).value_or("");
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
  // The action's repository is on the origin's server, and is reached by the same protocol.
  if (const std::optional<HostedRepository> origin = hosted_repository(origin_url);
      origin && !ref) {
    ref = find_action_ref(origin_url.substr(0, origin_url.rfind(origin->name)) + repo + ".git");
  }
  workflow.uses = fmt::format("{}/.github/actions/perfsheriff@{}", repo, ref.value_or("main"));
  if (!ref) {
    workflow.warning = fmt::format(" {} could not be read, so check that it has `main`.", repo);
  }
}

// Returns the workflow for the repository that contains `config_file`, an absolute path.
// `action_repo` is the repository with perfsheriff's sources, as OWNER/NAME[@REF]. Without a ref,
// that repository is queried for one. Throws bad input if `action_repo` is malformed.
StarterWorkflow make_workflow(const fs::path& config_file,
                              const std::optional<std::string>& action_repo) {
  fs::path directory = config_file.parent_path();
  while (!fs::is_directory(directory)) directory = directory.parent_path();
  const fs::path root = git_output(directory, {"rev-parse", "--show-toplevel"}).value_or(directory);

  const std::string origin_url = find_origin_url({root.string()}).value_or("");
  const std::optional<HostedRepository> origin = hosted_repository(origin_url);
  StarterWorkflow workflow{.file = root / kWorkflowFile};
  choose_action(action_repo.value_or(default_action_repo(origin)), origin_url, workflow);

  // Enterprise Server has no hosted runners, and its releases lag behind github.com by months.
  const bool enterprise = origin && is_enterprise_server(origin->host);
  std::string text = replace_all(kWorkflow, "FILE", kWorkflowFile);
  text = replace_all(text, "RUNNER", enterprise ? "[self-hosted, linux]" : "ubuntu-24.04");
  text = replace_all(text, "CONCURRENCY",
                     enterprise ? "perfsheriff  # Add `queue: max` once your server has it."
                                : "{group: perfsheriff, queue: max}  # One job at a time.");
  text = replace_all(text, "BRANCH", replace_all(find_default_branch(root), "'", "''"));
  workflow.text = fmt::format("{}{}\n", text, workflow.uses);
  const std::string config = config_file.lexically_relative(root);
  if (config != "perfsheriff.yaml") {
    workflow.text +=
        fmt::format("        with: {{config: '{}'}}\n", replace_all(config, "'", "''"));
  }
  return workflow;
}

struct InitArguments {
  bool force = false;
  bool actions = false;
  std::optional<std::string> action_repo;
};

bool path_exists(const fs::path& file) { return fs::exists(fs::symlink_status(file)); }

fs::path containing_directory(const std::string& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path());
}

// Writes the starting configuration, and returns notes for the user.
std::vector<std::string> write_starter(const std::string& file, const CommonOptions& common,
                                       Deployment home) {
  std::optional<fs::path> state_dir;
  if (common.state_dir) state_dir = fs::weakly_canonical(fs::absolute(*common.state_dir));
  const StarterConfig starter = make_starter_config(containing_directory(file), state_dir, home);
  write_file(fs::absolute(file), starter.text);
  return starter.notes;
}

ExitStatus init_config(const InitArguments& options, const CommonOptions& common) {
  const std::string file = common.config.value_or("perfsheriff.yaml");
  if (!options.force && path_exists(file)) {
    throw bad_input_at({file}, "the file exists",
                       "Replace it with --force, or name another with --config");
  }
  const std::vector<std::string> notes = write_starter(file, common, Deployment::Daemon);
  if (common.json) {
    fmt::print("{}\n", dump_json({{"file", file}, {"notes", notes}}, 2));
  } else {
    fmt::print("{}\nWrote {}. Read it, then try it with `perfsheriff check --run`.\n",
               join(notes, "\n"), printable(file));
  }
  return ExitStatus::Done;
}

// An existing file is used only if it looks like ours, since config.yaml may belong to another
// program.
std::string config_for_workflow(const CommonOptions& common) {
  if (common.config) return *common.config;
  const std::optional<fs::path> found = find_config();
  const bool is_ours = found && ("\n" + read_file(*found)).find("\nsuites:") != std::string::npos;
  return is_ours ? found->string() : "perfsheriff.yaml";
}

// A configuration that exists is kept, even with --force.
ExitStatus init_workflow(const InitArguments& options, const CommonOptions& common) {
  const std::string file = config_for_workflow(common);
  const StarterWorkflow workflow =
      make_workflow(containing_directory(file) / fs::path(file).filename(), options.action_repo);
  const std::string shown = fs::proximate(workflow.file);
  if (!options.force && path_exists(workflow.file)) {
    throw bad_input_at({shown}, "the file exists", "Replace it with --force");
  }
  const bool has_config = path_exists(file);
  std::vector<std::string> notes;
  if (!has_config) notes = write_starter(file, common, Deployment::Actions);
  write_file(workflow.file, workflow.text);
  notes.push_back(fmt::format(
      "The workflow uses {}.{}{}", workflow.uses, workflow.warning,
      options.action_repo ? "" : " If perfsheriff's sources are elsewhere, give --action-repo."));

  if (common.json) {
    fmt::print("{}\n", dump_json({{"file", file}, {"workflow", shown}, {"notes", notes}}, 2));
  } else {
    fmt::print("{}\nWrote {} {} {}. Read them, then commit them to the default branch.\n",
               join(notes, "\n"), printable(shown), has_config ? "for" : "and", printable(file));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand init_subcommand() {
  const auto options = std::make_shared<InitArguments>();
  return {
      .name = "init",
      .summary = "Write a starting perfsheriff.yaml from what the repository holds",
      .example = "perfsheriff init --actions",
      .options = {{"--force", &options->force, "Replace the file if it exists"},
                  {"--actions", &options->actions,
                   "Write a GitHub Actions workflow, and a configuration if there is none"},
                  {"--action-repo", &options->action_repo,
                   "Where the workflow finds perfsheriff: OWNER/NAME[@REF]"}},
      .run =
          [options](const CommonOptions& common) {
            const bool workflow = options->actions || options->action_repo;
            return workflow ? init_workflow(*options, common) : init_config(*options, common);
          },
  };
}

}  // namespace perfsheriff
