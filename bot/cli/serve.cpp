#include "bot/daemon/serve.h"

#include <memory>

#include <fmt/core.h>

#include "bot/cli/context.h"
#include "bot/report/issue.h"
#include "bot/report/status_json.h"

namespace perfsheriff {
namespace {

struct ServeArguments {
  bool once = false;
  bool dry_run = false;
};

ExitStatus run_serve(const ServeArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  Json would_post = Json::array();
  const auto rehearse = [&](const Message& message, const Case& about) {
    if (message.kind == Message::Kind::Notify) return;
    const IssueText text = message.kind == Message::Kind::Sync
                               ? render_issue(about, config)
                               : IssueText{message.kind == Message::Kind::Reply
                                               ? "A reply to a command"
                                               : fmt::format("A comment on case {}", about.id),
                                           message.text};
    if (common.json) {
      would_post.push_back({{"case", about.id}, {"title", text.title}, {"body", text.body}});
    } else {
      fmt::print("Would post:\n\n# {}\n\n{}\n", text.title, text.body);
      std::fflush(stdout);
    }
  };
  ServeOptions serving{.once = options.once};
  if (options.dry_run) serving.rehearse = rehearse;
  if (!options.once) serving.reload = [&] { return require_config(common); };
  serve(config, serving);

  if (common.json) {
    Store store(config.state_dir);
    Json status = status_json(overview_of(store, config, system_clock().now()));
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

}  // namespace perfsheriff
