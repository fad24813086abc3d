#include <memory>

#include <pwd.h>
#include <unistd.h>

#include "bot/cli/context.h"
#include "bot/commands/orders.h"
#include "bot/commands/syntax.h"
#include "bot/daemon/terminal.h"
#include "bot/report/issue.h"
#include "bot/store/cases.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct CommentArguments {
  std::string name;
  std::vector<std::string> words;
};

std::string account_name() {
  const passwd* account = getpwuid(getuid());
  return account != nullptr ? account->pw_name : "the terminal";
}

Order order_for(const CommentArguments& options, const Config& config) {
  std::string text = join(options.words, " ");
  if (command_lines(text).empty()) text.insert(0, "/perf ");
  std::optional<Order> order = order_in(
      {.author = account_name(), .written_at = system_clock().now(), .text = text}, config);
  if (!order) {
    throw bad_input("no line of that text is a command for {}. Try '/perf help'",
                    config.project.name);
  }
  for (const std::string& line : order->lines) parse_instruction(line);
  Store store = Store::existing(config.state_dir);
  order->case_id = cases::named(store, options.name).id;
  // Whoever can write to the store needs no permission from GitHub.
  order->state = Order::State::Working;
  return *order;
}

ExitStatus run_comment(const CommentArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  const Order order = see_through(config, order_for(options, config), [](const std::string& line) {
    fmt::print(stderr, "{}\n", printable(redact(line)));
  });
  const std::string reply = render_reply(order);
  if (common.json) {
    const Json json{{"case", order.case_id}, {"done", !order.fault}, {"reply", reply}};
    fmt::print("{}\n", dump_json(json, 2));
  } else {
    fmt::print(order.fault ? stderr : stdout, "{}\n", reply);
  }
  if (!order.fault) return ExitStatus::Done;
  return order.fault == Order::Fault::BadInput ? ExitStatus::BadInput : ExitStatus::Failure;
}

}  // namespace

Subcommand comment_subcommand() {
  const auto options = std::make_shared<CommentArguments>();
  return {.name = "comment",
          .summary = "Give a case a /perf command, and print the answer",
          .example = "perfsheriff comment 3 '/perf accept needed for accuracy'",
          .options = {{"N", &options->name, "The case's number, or # and its issue's", true},
                      {"TEXT", &options->words, "The command; '/perf help' lists them", true}},
          .run = [options](const CommonOptions& common) { return run_comment(*options, common); }};
}

}  // namespace perfsheriff
