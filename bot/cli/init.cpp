// `init`: writes a starting configuration and, with --actions, GitHub Actions workflows.

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "bot/config/config.h"
#include "bot/config/starter.h"
#include "bot/config/value.h"
#include "bot/config/yaml.h"
#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/git/history.h"
#include "core/git/program.h"

namespace perfsheriff::cli {
namespace {

struct StarterWorkflow {
  std::filesystem::path file;
  std::string text;
  std::filesystem::path pull_file;  // The workflow that checks pull requests.
  std::string pull_text;
  std::string uses;     // The action that the workflow calls.
  std::string warning;  // Set if that action may not exist. It starts with a space.
};

constexpr const char* kWorkflowFile = ".github/workflows/perfsheriff.yml";
constexpr const char* kPullWorkflowFile = ".github/workflows/perfsheriff-pull-requests.yml";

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
    permissions: {actions: read, checks: write, contents: read, issues: write, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: USES
)yaml";

// It runs on `pull_request`, and never on `pull_request_target`, so GitHub gives a fork's job no
// secrets and a read-only token. A private repository can opt out of that, so there a fork's job
// gives perfsheriff no token at all.
constexpr std::string_view kPullWorkflow = R"yaml(name: perfsheriff pull requests
on:
  pull_request: {branches: ['BRANCH'], types: [opened, synchronize, reopened, ready_for_review LABELED]}
  merge_group: {branches: ['BRANCH']}
permissions: {}
concurrency: {group: 'perfsheriff-${{ github.ref }}', cancel-in-progress: true}
jobs:
  performance:
    runs-on: RUNNER
    permissions: {checks: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: USES
        with:
          check: true
          # No token for a fork of a private repository, whose settings may let it write.
          token: >-
            ${{ (github.event_name == 'merge_group' || !github.event.repository.private ||
            github.event.pull_request.head.repo.full_name == github.repository) && github.token || '' }}
)yaml";

// A host name without a dot is an alias in the user's SSH settings, and most likely stands for
// github.com.
bool is_enterprise_server(const std::string& host) {
  return host.find('.') != std::string::npos && !host.starts_with("github.com") &&
         !host.ends_with(".github.com") && !host.ends_with(".ghe.com");
}

std::string yaml_quote(std::string_view text) { return "'" + replace_all(text, "'", "''") + "'"; }

std::string find_default_branch(const fs::path& root) {
  constexpr std::string_view kRemote = "refs/remotes/origin/";
  const std::string remote =
      git::git_output(root, {"symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"}).value_or("");
  if (remote.starts_with(kRemote)) return remote.substr(kRemote.size());
  return git::git_output(root, {"symbolic-ref", "--quiet", "--short", "HEAD"}).value_or("main");
}

// The default is the user's own copy of perfsheriff. The action receives a write token, so it must
// not come from a repository name that somebody else could own.
std::string default_action_repo(const std::optional<report::HostedRepository>& origin) {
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
    listed = git::git_output({}, {"ls-remote", "--", url, "HEAD", "refs/tags/" + tag}).value_or("");
  } catch (const Error& error) {
    log::warning("{}", error.what());
  }
  if (listed.ends_with("\trefs/tags/" + tag)) return tag;
  const std::string head = listed.substr(0, listed.find("\tHEAD"));
  return git::is_full_sha(head) ? std::optional(head) : std::nullopt;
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
  if (const std::optional<report::HostedRepository> origin = report::hosted_repository(origin_url);
      origin && !ref) {
    ref = find_action_ref(origin_url.substr(0, origin_url.rfind(origin->name)) + repo + ".git");
  }
  workflow.uses = fmt::format("{}/.github/actions/perfsheriff@{}", repo, ref.value_or("main"));
  if (!ref) {
    workflow.warning = fmt::format(" {} could not be read, so check that it has `main`.", repo);
  }
}

// The file's `pull_requests.check`. It is read from the YAML alone, because a configuration for
// Actions is complete only inside a job.
CheckMode check_mode_in(const fs::path& config_file) {
  if (!fs::is_regular_file(config_file)) return CheckMode::Command;
  const YamlNode root = parse_yaml(read_file(config_file), config_file.string());
  for (const YamlNode& section : root.children) {
    const auto check = std::ranges::find(section.children, "check", &YamlNode::key);
    if (section.key != "pull_requests" || check == section.children.end()) continue;
    try {
      return parse_name<CheckMode>(check->text);
    } catch (const Error& error) {
      throw bad_input_at({config_file.string(), check->line}, error.what());
    }
  }
  return CheckMode::Command;
}

// Returns the workflows for the repository that contains `config_file`, an absolute path.
// `action_repo` is the repository with perfsheriff's sources, as OWNER/NAME[@REF]. Without a ref,
// that repository is queried for one. Throws bad input if `action_repo` is malformed.
StarterWorkflow make_workflow(const fs::path& config_file,
                              const std::optional<std::string>& action_repo, CheckMode mode) {
  fs::path directory = config_file.parent_path();
  while (!fs::is_directory(directory)) directory = directory.parent_path();
  const fs::path root =
      git::git_output(directory, {"rev-parse", "--show-toplevel"}).value_or(directory);

  const std::string origin_url = git::find_origin_url({root.string()}).value_or("");
  const std::optional<report::HostedRepository> origin = report::hosted_repository(origin_url);
  StarterWorkflow workflow{.file = root / kWorkflowFile, .pull_file = root / kPullWorkflowFile};
  choose_action(action_repo.value_or(default_action_repo(origin)), origin_url, workflow);

  // Enterprise Server has no hosted runners, and its releases lag behind github.com by months.
  const bool enterprise = origin && is_enterprise_server(origin->host);
  const auto fill_in = [&](std::string_view pattern) {
    std::string text = replace_all(pattern, "FILE", kWorkflowFile);
    text = replace_all(text, " LABELED", mode == CheckMode::Label ? ", labeled" : "");
    text = replace_all(text, "RUNNER", enterprise ? "[self-hosted, linux]" : "ubuntu-24.04");
    text = replace_all(text, "CONCURRENCY",
                       enterprise ? "perfsheriff  # Add `queue: max` once your server has it."
                                  : "{group: perfsheriff, queue: max}  # One job at a time.");
    text = replace_all(text, "'BRANCH'", yaml_quote(find_default_branch(root)));
    return replace_all(text, "uses: USES", "uses: " + workflow.uses);
  };
  workflow.text = fill_in(kWorkflow);
  workflow.pull_text = fill_in(kPullWorkflow);
  const std::string config = config_file.lexically_relative(root);
  if (config != "perfsheriff.yaml") {
    workflow.text += fmt::format("        with: {{config: {}}}\n", yaml_quote(config));
    workflow.pull_text += fmt::format("          config: {}\n", yaml_quote(config));
  }
  return workflow;
}

struct InitArguments {
  bool force = false;
  bool actions = false;
  bool pull_requests = false;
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
  const CheckMode mode = check_mode_in(file);
  const StarterWorkflow workflow = make_workflow(
      containing_directory(file) / fs::path(file).filename(), options.action_repo, mode);
  std::vector<std::pair<fs::path, std::string>> files;
  std::vector<std::string> notes;
  const bool with_pulls = options.pull_requests || mode != CheckMode::Command;
  // The check can be added to a repository that has the main workflow already.
  const bool keeps_main = with_pulls && !options.force && path_exists(workflow.file);
  if (!keeps_main) files.emplace_back(workflow.file, workflow.text);
  if (with_pulls) files.emplace_back(workflow.pull_file, workflow.pull_text);
  std::vector<std::string> written;
  for (const auto& [path, text] : files) {
    written.push_back(fs::proximate(path));
    if (!options.force && path_exists(path)) {
      throw bad_input_at({written.back()}, "the file exists", "Replace it with --force");
    }
  }
  const bool has_config = path_exists(file);
  if (!has_config) notes = write_starter(file, common, Deployment::Actions);
  for (const auto& [path, text] : files) write_file(path, text);
  if (keeps_main) {
    notes.push_back(fmt::format("{} is kept. For `/perf accept`, its job needs `checks: write`.",
                                kWorkflowFile));
  }
  notes.push_back(fmt::format(
      "The workflow uses {}.{}{}", workflow.uses, workflow.warning,
      options.action_repo ? "" : " If perfsheriff's sources are elsewhere, give --action-repo."));

  if (common.json) {
    Json json{
        {"file", file}, {"workflow", fs::proximate(workflow.file).string()}, {"notes", notes}};
    if (with_pulls) json["pull_request_workflow"] = written.back();
    fmt::print("{}\n", dump_json(json, 2));
  } else {
    fmt::print("{}\nWrote {} {} {}. Read them, then commit them to the default branch.\n",
               join(notes, "\n"), printable(join(written, ", ")), has_config ? "for" : "and",
               printable(file));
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
                  {"--pull-requests", &options->pull_requests,
                   "With --actions, also write a workflow that checks each pull request"},
                  {"--action-repo", &options->action_repo,
                   "Where the workflow finds perfsheriff: OWNER/NAME[@REF]"}},
      .run =
          [options](const CommonOptions& common) {
            const bool workflow =
                options->actions || options->pull_requests || options->action_repo;
            return workflow ? init_workflow(*options, common) : init_config(*options, common);
          },
  };
}

}  // namespace perfsheriff::cli
