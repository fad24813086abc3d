#include "bot/report/status.h"

#include <fmt/core.h>

#include "bot/cli/context.h"
#include "bot/config/load.h"
#include "bot/config/yaml.h"
#include "bot/report/status_json.h"
#include "bot/store/daemon_lock.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// From that key's line alone, since the rest of the file may be no YAML.
fs::path state_dir_named_in(const fs::path& file) {
  const std::string text = fs::is_regular_file(file) ? read_file(file) : "";
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("state_dir: ")) continue;
    return file.parent_path() / parse_yaml(std::string(line), file.string()).children.at(0).text;
  }
  return file.parent_path() / ".perfsheriff";
}

// A daemon goes on when its configuration's file has gone bad, and so must this.
Config config_in_force(const CommonOptions& common) {
  try {
    return require_config(common);
  } catch (const Error& error) {
    const fs::path file = common.config ? fs::path(*common.config) : find_config().value_or("");
    const fs::path folder =
        common.state_dir ? fs::path(*common.state_dir) : state_dir_named_in(file);
    const std::optional<Bulletin> daemon = running_daemon(folder);
    if (!daemon) throw;
    log::warning("{}", error.what());
    return {.state_dir = folder, .project = {.name = daemon->project}, .github = GitHubConfig()};
  }
}

ExitStatus run_status(const CommonOptions& common) {
  const Config config = config_in_force(common);
  Store store = Store::existing(config.state_dir);
  const Overview overview = overview_of(store, config, system_clock().now());
  fmt::print("{}",
             common.json ? dump_json(status_json(overview), 2) + '\n' : status_text(overview));
  return ExitStatus::Done;
}

}  // namespace

Subcommand status_subcommand() {
  return {.name = "status",
          .summary = "Show any trouble, the last poll, the queue, retries and the latest nightlies",
          .example = "perfsheriff status --json",
          .run = run_status};
}

}  // namespace perfsheriff
