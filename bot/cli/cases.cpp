// `cases`, `show` and `comment`: list the cases, print one, and give one a `/perf` command.

#include "bot/store/cases.h"

#include <memory>

#include <pwd.h>
#include <unistd.h>

#include "bot/cli/options.h"
#include "bot/cli/since.h"
#include "bot/cli/subcommands.h"
#include "bot/commands/requests.h"
#include "bot/commands/syntax.h"
#include "bot/daemon/foreground.h"
#include "bot/report/comments.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct CasesArguments {
  std::optional<std::string> state;
  std::optional<std::string> since;
  std::optional<std::string> search;
  bool markdown = false;
};

ExitStatus list_cases(const CasesArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  Store store = Store::existing(config.state_dir);
  std::vector<Case> found = options.state
                                ? cases::in_states(store, {parse_name<CaseState>(*options.state)})
                                : cases::all(store);
  if (options.since) {
    const SinceRef since(config, *options.since);
    std::erase_if(found, [&](const Case& c) { return !since.precedes(c); });
  }
  if (options.search) {
    const std::string words = to_lower(*options.search);
    std::erase_if(found, [&](const Case& c) {
      const IssueText issue = render_issue(c, config);
      return to_lower(issue.title + '\n' + issue.body).find(words) == std::string::npos;
    });
  }
  if (common.json) {
    Json listed = Json::array();
    for (const Case& c : found) listed.push_back(case_summary_json(c, config));
    fmt::print("{}\n", dump_json({{"cases", listed}}, 2));
    return ExitStatus::Done;
  }
  if (options.markdown) {
    fmt::print("{}", render_case_list(found, config));
    return ExitStatus::Done;
  }
  if (found.empty()) fmt::print("No cases.\n");
  for (const Case& c : found) {
    const std::string issue = c.issue ? fmt::format("#{}", c.issue->number) : "";
    const std::string state = c.dismissal ? fmt::format("dismissed ({})", name_of(*c.dismissal))
                                          : std::string(name_of(c.state));
    fmt::print("{:>4} {:>6}  {:<12}  {}\n", c.id, issue, state, printable(case_title(c, config)));
  }
  return ExitStatus::Done;
}

ExitStatus show_case(const std::string& name, const CommonOptions& common) {
  const Config config = require_config(common);
  Store store = Store::existing(config.state_dir);
  Case c = cases::get_by_name(store, name);
  c.related = cases::of_same_night(store, c);
  if (common.json) {
    fmt::print("{}\n", dump_json(case_json(c, config), 2));
  } else {
    const IssueText text = render_issue(c, config);
    fmt::print("# {}\n\n{}\n", printable(text.title), text.body);
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand cases_subcommand() {
  const auto options = std::make_shared<CasesArguments>();
  return {.name = "cases",
          .summary = "List the cases",
          .example = "perfsheriff cases --state accepted --since v2.1.0 --markdown",
          .options = {{"--state", &options->state, "Only the cases in this state"},
                      {"--since", &options->since,
                       "Only the changes that came after this tag, branch or commit"},
                      {"--search", &options->search, "Only those whose issue holds this text"},
                      {"--markdown", &options->markdown,
                       "Print a list for release notes, with the waivers"}},
          .run = [options](const CommonOptions& common) { return list_cases(*options, common); }};
}

Subcommand show_subcommand() {
  const auto name = std::make_shared<std::string>();
  return {.name = "show",
          .summary = "Print one case as its issue",
          .example = "perfsheriff show 1",
          .options = {{"N", name.get(), "A case's number, or '#N' for GitHub's", true}},
          .run = [name](const CommonOptions& common) { return show_case(*name, common); }};
}

namespace {

struct CommentArguments {
  std::string name;
  std::vector<std::string> words;
};

std::string account_name() {
  const passwd* account = getpwuid(getuid());
  return account != nullptr ? account->pw_name : "the terminal";
}

CommandRequest make_command_request(const CommentArguments& options, const Config& config) {
  std::string text = join(options.words, " ");
  if (command_lines(text).empty()) text.insert(0, "/perf ");
  std::optional<CommandRequest> request = parse_command_request(
      {.author = account_name(), .written_at = system_clock().now(), .text = text}, config);
  if (!request) {
    throw bad_input("no line of that text is a command for {}. Try '/perf help'",
                    config.project.name);
  }
  for (const std::string& line : request->lines) parse_command(line);
  Store store = Store::existing(config.state_dir);
  request->case_id = cases::get_by_name(store, options.name).id;
  // This skips the permission check. A person who can write to the store needs no permission from
  // GitHub.
  request->state = CommandRequest::State::Working;
  return *request;
}

ExitStatus run_comment(const CommentArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  const CommandRequest request = run_and_wait(
      config, make_command_request(options, config),
      [](const std::string& line) { fmt::print(stderr, "{}\n", printable(redact(line))); });
  const std::string reply = render_reply(request);
  if (common.json) {
    const Json json{{"case", request.case_id}, {"done", !request.fault}, {"reply", reply}};
    fmt::print("{}\n", dump_json(json, 2));
  } else {
    fmt::print(request.fault ? stderr : stdout, "{}\n", reply);
  }
  if (!request.fault) return ExitStatus::Done;
  return request.fault == Error::Kind::BadInput ? ExitStatus::BadInput : ExitStatus::Failure;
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
