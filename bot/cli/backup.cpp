// `backup` and `restore`: copy the store to a file, and back.

#include "bot/store/backup.h"

#include <memory>

#include <fmt/core.h>

#include "bot/cli/options.h"
#include "bot/cli/subcommands.h"
#include "bot/daemon/loop.h"
#include "bot/store/store.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// --state-dir is enough by itself, because the configuration may have been lost with the store.
fs::path find_state_dir(const CommonOptions& common) {
  return common.state_dir && !common.config ? fs::absolute(*common.state_dir)
                                            : require_config(common).state_dir;
}

ExitStatus back_up(const fs::path& file, const CommonOptions& common) {
  back_up_store(find_state_dir(common), file);
  const std::uintmax_t bytes = fs::file_size(file);
  fmt::print("{}\n", common.json ? dump_json({{"file", file.string()}, {"bytes", bytes}}, 2)
                                 : fmt::format("Wrote {} ({}).", file.string(),
                                               format_value(static_cast<double>(bytes), kBytes)));
  return ExitStatus::Done;
}

ExitStatus restore(const fs::path& file, const CommonOptions& common) {
  const fs::path directory = find_state_dir(common);
  make_state_directory(directory);
  const std::optional<FileLock> loop_lock = try_lock_loop({.state_dir = directory});
  if (!loop_lock) {
    throw give_up("a daemon or a subcommand is at work in {}. Stop it first", directory.string());
  }
  const std::optional<fs::path> replaced = restore_store(file, directory, system_clock().now());
  if (common.json) {
    const Json old = replaced ? Json(replaced->string()) : Json();
    fmt::print("{}\n", dump_json({{"state_dir", directory.string()}, {"replaced", old}}, 2));
  } else {
    fmt::print("Restored {} to {}.\n", file.string(), directory.string());
    if (replaced) fmt::print("The store that was there is now in {}.\n", replaced->string());
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand backup_subcommand() {
  const auto file = std::make_shared<std::string>();
  return {.name = "backup",
          .summary = "Copy the store to one file, also while the daemon runs",
          .example = "perfsheriff backup perfsheriff-backup.sqlite",
          .options = {{"FILE", file.get(), "Where the copy goes", true}},
          .run = [file](const CommonOptions& common) { return back_up(*file, common); }};
}

Subcommand restore_subcommand() {
  const auto file = std::make_shared<std::string>();
  return {.name = "restore",
          .summary = "Check a backup, and put it in the store's place",
          .example = "perfsheriff restore perfsheriff-backup.sqlite",
          .options = {{"FILE", file.get(), "What `backup` wrote", true}},
          .run = [file](const CommonOptions& common) { return restore(*file, common); }};
}

}  // namespace perfsheriff
