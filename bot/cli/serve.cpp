// `serve`, `status`, `backup` and `restore`: run the daemon, show what it is doing, and copy its
// store to a file and back.

#include "bot/daemon/serve.h"

#include <memory>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/config/config.h"
#include "bot/config/yaml.h"
#include "bot/daemon/loop.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/report/status.h"
#include "bot/store/backup.h"
#include "bot/store/status.h"
#include "bot/store/store.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::cli {
namespace {

struct ServeArguments {
  bool once = false;
  bool dry_run = false;
};

ExitStatus run_serve(const ServeArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  Json would_post = Json::array();
  const auto show_message = [&](const store::Message& message, const Case& c) {
    if (message.kind == store::Message::Kind::Notify) return;
    const report::IssueText text =
        message.kind == store::Message::Kind::Sync
            ? report::render_issue(c, config)
            : report::IssueText{message.kind == store::Message::Kind::Reply
                                    ? "A reply to a command"
                                    : fmt::format("A comment on case {}", c.id),
                                message.text};
    if (common.json) {
      would_post.push_back({{"case", c.id}, {"title", text.title}, {"body", text.body}});
    } else {
      fmt::print("Would post:\n\n# {}\n\n{}\n", text.title, text.body);
      std::fflush(stdout);
    }
  };
  daemon::ServeOptions serve_options{.once = options.once};
  if (options.dry_run) serve_options.dry_run = show_message;
  if (!options.once) serve_options.reload = [&] { return require_config(common); };
  daemon::serve(config, serve_options);

  if (common.json) {
    store::Store store(config.state_dir);
    Json status =
        report::status_json(store::read_status_report(store, config, system_clock().now()));
    if (options.dry_run) status["would_post"] = would_post;
    fmt::print("{}\n", dump_json(status, 2));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand serve_subcommand() {
  const auto options = std::make_shared<ServeArguments>();
  return {
      .name = "serve",
      .summary = "Watch the project: measure each nightly, then confirm, bisect and report changes",
      .example = "perfsheriff serve --once --dry-run",
      .options = {{"--once", &options->once, "Poll now, work until nothing is left, then exit"},
                  {"--dry-run", &options->dry_run,
                   "Print what would be posted, and leave it in the outbox"}},
      .run = [options](const CommonOptions& common) { return run_serve(*options, common); }};
}

namespace {

// Reads `state_dir` from its own line, because the rest of the file may not be valid YAML.
fs::path state_dir_named_in(const fs::path& file) {
  const std::string text = fs::is_regular_file(file) ? read_file(file) : "";
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("state_dir: ")) continue;
    return file.parent_path() / parse_yaml(std::string(line), file.string()).children.at(0).text;
  }
  return file.parent_path() / ".perfsheriff";
}

// A daemon keeps running when its configuration file becomes invalid, so `status` must keep working
// too. It then uses what the running daemon reports.
Config config_in_force(const CommonOptions& common) {
  try {
    return require_config(common);
  } catch (const Error& error) {
    const fs::path file = common.config ? fs::path(*common.config) : find_config().value_or("");
    const fs::path directory =
        common.state_dir ? fs::path(*common.state_dir) : state_dir_named_in(file);
    const std::optional<store::DaemonStatus> daemon = store::running_daemon(directory);
    if (!daemon) throw;
    log::warning("{}", error.what());
    return {.state_dir = directory, .project = {.name = daemon->project}, .github = GitHubConfig()};
  }
}

ExitStatus run_status(const CommonOptions& common) {
  const Config config = config_in_force(common);
  store::Store store = store::Store::existing(config.state_dir);
  const store::StatusReport overview =
      store::read_status_report(store, config, system_clock().now());
  fmt::print("{}", common.json ? dump_json(report::status_json(overview), 2) + '\n'
                               : report::status_text(overview));
  return ExitStatus::Done;
}

}  // namespace

Subcommand status_subcommand() {
  return {.name = "status",
          .summary = "Show any trouble, the last poll, the queue, retries and the latest nightlies",
          .example = "perfsheriff status --json",
          .run = run_status};
}

namespace {

// --state-dir is enough by itself, because the configuration may have been lost with the store.
fs::path find_state_dir(const CommonOptions& common) {
  return common.state_dir && !common.config ? fs::absolute(*common.state_dir)
                                            : require_config(common).state_dir;
}

ExitStatus back_up(const fs::path& file, const CommonOptions& common) {
  store::back_up_store(find_state_dir(common), file);
  const std::uintmax_t bytes = fs::file_size(file);
  fmt::print("{}\n", common.json ? dump_json({{"file", file.string()}, {"bytes", bytes}}, 2)
                                 : fmt::format("Wrote {} ({}).", file.string(),
                                               format_value(static_cast<double>(bytes), kBytes)));
  return ExitStatus::Done;
}

ExitStatus restore(const fs::path& file, const CommonOptions& common) {
  const fs::path directory = find_state_dir(common);
  store::make_state_directory(directory);
  const std::optional<FileLock> loop_lock = daemon::try_lock_loop({.state_dir = directory});
  if (!loop_lock) {
    throw give_up("a daemon or a subcommand is at work in {}. Stop it first", directory.string());
  }
  const std::optional<fs::path> replaced =
      store::restore_store(file, directory, system_clock().now());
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

}  // namespace perfsheriff::cli
