#include <memory>

#include <fmt/core.h>

#include "bot/actions/workflow.h"
#include "bot/cli/subcommand.h"
#include "bot/config/load.h"
#include "bot/config/starter.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct InitArguments {
  bool force = false;
  bool actions = false;
  std::optional<std::string> action_repo;
};

bool is_taken(const fs::path& file) { return fs::exists(fs::symlink_status(file)); }

fs::path folder_of(const std::string& file) {
  return fs::weakly_canonical(fs::absolute(file).parent_path());
}

// Returns its notes.
std::vector<std::string> write_starter(const std::string& file, const CommonOptions& common,
                                       Home home) {
  std::optional<fs::path> state_dir;
  if (common.state_dir) state_dir = fs::weakly_canonical(fs::absolute(*common.state_dir));
  const Starter starter = make_starter(folder_of(file), state_dir, home);
  write_file(fs::absolute(file), starter.text);
  return starter.notes;
}

ExitStatus init_config(const InitArguments& options, const CommonOptions& common) {
  const std::string file = common.config.value_or("perfsheriff.yaml");
  if (!options.force && is_taken(file)) {
    throw bad_input_at({file}, "the file exists",
                       "Replace it with --force, or name another with --config");
  }
  const std::vector<std::string> notes = write_starter(file, common, Home::Daemon);
  if (common.json) {
    fmt::print("{}\n", dump_json({{"file", file}, {"notes", notes}}, 2));
  } else {
    fmt::print("{}\nWrote {}. Read it, then try it with `perfsheriff check --run`.\n",
               join(notes, "\n"), printable(file));
  }
  return ExitStatus::Done;
}

// Another program may have a config.yaml too.
std::string config_for_workflow(const CommonOptions& common) {
  if (common.config) return *common.config;
  const std::optional<fs::path> found = find_config();
  const bool is_ours = found && ("\n" + read_file(*found)).find("\nsuites:") != std::string::npos;
  return is_ours ? found->string() : "perfsheriff.yaml";
}

// A configuration that exists is kept, even with --force.
ExitStatus init_workflow(const InitArguments& options, const CommonOptions& common) {
  const std::string file = config_for_workflow(common);
  const actions::StarterWorkflow workflow =
      actions::make_workflow(folder_of(file) / fs::path(file).filename(), options.action_repo);
  const std::string shown = fs::proximate(workflow.file);
  if (!options.force && is_taken(workflow.file)) {
    throw bad_input_at({shown}, "the file exists", "Replace it with --force");
  }
  const bool has_config = is_taken(file);
  std::vector<std::string> notes;
  if (!has_config) notes = write_starter(file, common, Home::Actions);
  write_file(workflow.file, workflow.text);
  notes.push_back(fmt::format(
      "The workflow uses {}.{}{}", workflow.uses, workflow.doubt,
      options.action_repo ? "" : " If perfsheriff's sources lie elsewhere, give --action-repo."));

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
