#include <memory>

#include "bot/cli/subcommand.h"
#include "bot/config/starter.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

ExitStatus init(const CommonOptions& options, bool force) {
  const std::string file = options.config.value_or("perfsheriff.yaml");
  if (!force && fs::exists(fs::symlink_status(file))) {
    throw bad_input_at({file}, "the file exists",
                       "Replace it with --force, or name another with --config");
  }
  std::optional<fs::path> state_dir;
  if (options.state_dir) state_dir = fs::weakly_canonical(fs::absolute(*options.state_dir));
  const Starter starter =
      make_starter(fs::weakly_canonical(fs::absolute(file).parent_path()), state_dir);
  write_file(fs::absolute(file), starter.text);

  if (options.json) {
    fmt::print("{}\n", dump_json({{"file", file}, {"notes", starter.notes}}, 2));
  } else {
    fmt::print(
        "{}\nWrote {}. Read it, then try `perfsheriff check` and `perfsheriff serve --once`.\n",
        join(starter.notes, "\n"), printable(file));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand init_subcommand() {
  const auto force = std::make_shared<bool>(false);
  return {
      .name = "init",
      .summary = "Write a starting perfsheriff.yaml from what the repository holds",
      .example = "perfsheriff init",
      .options = {{"--force", force.get(), "Replace the file if it exists"}},
      .run = [force](const CommonOptions& options) { return init(options, *force); },
  };
}

}  // namespace perfsheriff
