// `cases`, `show`, `comment` and `report`: list the cases, print one, give one a `/perf` command,
// and gather the digest of a period, which bot/report/digest.h renders.

#include "bot/store/cases.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/commands/requests.h"
#include "bot/commands/syntax.h"
#include "bot/config/config.h"
#include "bot/daemon/foreground.h"
#include "bot/model/case.h"
#include "bot/report/comments.h"
#include "bot/report/digest.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/source.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::cli {

namespace {

// The `--since REF` of `cases` and `report`: tells which changes came after a tag, a branch, a
// commit or a published version.
class SinceRef {
 public:
  // Throws bad input if there is no such ref.
  SinceRef(const Config& config, const std::string& ref);

  // As Nightly::position.
  std::int64_t position() const { return ref_.position; }

  // Whether the ref lacks the commit. A published version goes by `position` instead.
  bool precedes(const std::string& commit, std::int64_t position) const;
  // Whether the ref lacks the case's change. A case about a stall has none.
  bool precedes(const Case& c) const;

 private:
  PlacedRevision ref_;
  std::optional<git::History> history_;  // Unset for a published version.
};

SinceRef::SinceRef(const Config& config, const std::string& ref)
    : ref_(sources::resolve_build(config, ref)) {
  if (!is_published(ref_.revision)) history_ = sources::project_mirror(config).history();
}

bool SinceRef::precedes(const std::string& commit, std::int64_t position) const {
  if (!history_) return position > ref_.position;
  return !history_->has(commit) || history_->merge_base(commit, ref_.revision.commit) != commit;
}

bool SinceRef::precedes(const Case& c) const {
  const Revision& changed = c.culprit ? c.culprit->after : c.affected.revision;
  return !c.stall && precedes(changed.commit, c.affected.position);
}

struct CasesArguments {
  std::optional<std::string> state;
  std::optional<std::string> since;
  std::optional<std::string> search;
  bool markdown = false;
};

ExitStatus list_cases(const CasesArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  store::Store store = store::Store::existing(config.state_dir);
  std::vector<Case> found =
      options.state ? store::cases::in_states(store, {parse_name<CaseState>(*options.state)})
                    : store::cases::all(store);
  if (options.since) {
    const SinceRef since(config, *options.since);
    std::erase_if(found, [&](const Case& c) { return !since.precedes(c); });
  }
  if (options.search) {
    const std::string words = to_lower(*options.search);
    std::erase_if(found, [&](const Case& c) {
      const report::IssueText issue = report::render_issue(c, config);
      return to_lower(issue.title + '\n' + issue.body).find(words) == std::string::npos;
    });
  }
  if (common.json) {
    Json listed = Json::array();
    for (const Case& c : found) listed.push_back(report::case_summary_json(c, config));
    fmt::print("{}\n", dump_json({{"cases", listed}}, 2));
    return ExitStatus::Done;
  }
  if (options.markdown) {
    fmt::print("{}", report::render_case_list(found, config));
    return ExitStatus::Done;
  }
  if (found.empty()) fmt::print("No cases.\n");
  for (const Case& c : found) {
    const std::string issue = c.issue ? fmt::format("#{}", c.issue->number) : "";
    const std::string state = c.dismissal ? fmt::format("dismissed ({})", name_of(*c.dismissal))
                                          : std::string(name_of(c.state));
    fmt::print("{:>4} {:>6}  {:<12}  {}\n", c.id, issue, state,
               printable(report::case_title(c, config)));
  }
  return ExitStatus::Done;
}

ExitStatus show_case(const std::string& name, const CommonOptions& common) {
  const Config config = require_config(common);
  store::Store store = store::Store::existing(config.state_dir);
  Case c = store::cases::get_by_name(store, name);
  c.related = store::cases::of_same_night(store, c);
  if (common.json) {
    fmt::print("{}\n", dump_json(report::case_json(c, config), 2));
  } else {
    const report::IssueText text = report::render_issue(c, config);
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
  if (commands::command_lines(text).empty()) text.insert(0, "/perf ");
  std::optional<CommandRequest> request = commands::parse_command_request(
      {.author = account_name(), .written_at = system_clock().now(), .text = text}, config);
  if (!request) {
    throw bad_input("no line of that text is a command for {}. Try '/perf help'",
                    config.project.name);
  }
  for (const std::string& line : request->lines) commands::parse_command(line);
  store::Store store = store::Store::existing(config.state_dir);
  request->case_id = store::cases::get_by_name(store, options.name).id;
  // This skips the permission check. A person who can write to the store needs no permission from
  // GitHub.
  request->state = CommandRequest::State::Working;
  return *request;
}

ExitStatus run_comment(const CommentArguments& options, const CommonOptions& common) {
  const Config config = require_config(common);
  const CommandRequest request = daemon::run_and_wait(
      config, make_command_request(options, config),
      [](const std::string& line) { fmt::print(stderr, "{}\n", printable(redact(line))); });
  const std::string reply = report::render_reply(request);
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

namespace {

// The period that a digest covers. After a ref, changes and fixes belong to it if the ref lacks
// them. Everything else goes by the clock.
struct DigestPeriod {
  std::optional<SinceRef> ref;
  Time start;
  std::int64_t first_position = 0;  // Of the last nightly before the period, where trends start.
};

// Unset if the text is no duration. "1234567d" is taken for a commit.
std::optional<Duration> duration_in(const std::string& text) {
  if (looks_like_sha(text)) return std::nullopt;
  try {
    return parse_duration(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

DigestPeriod digest_period(store::Store& store, const Config& config, const std::string& since,
                           Time now) {
  DigestPeriod period;
  if (const std::optional<Duration> length = duration_in(since)) {
    period.start = now - *length;
  } else {
    try {
      period.ref.emplace(config, since);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
      throw bad_input("--since takes a ref, or a duration such as 7d: {}", error.what());
    }
  }
  const std::int64_t end =
      period.ref ? period.ref->position() + 1 : std::numeric_limits<std::int64_t>::max();
  for (const Nightly& nightly : store::nightlies::between(store, -1, end)) {
    if (!period.ref && nightly.seen_at >= period.start) continue;
    period.first_position = nightly.position;
    if (period.ref) period.start = nightly.seen_at;
  }
  return period;
}

bool was_fixed_in(const DigestPeriod& period, store::Store& store, const Case& c) {
  const std::vector<LedgerEntry> balances = store::ledger::balances(store, c.id);
  const auto last = std::ranges::max_element(balances, {}, &LedgerEntry::position);
  if (!c.fix || last == balances.end() || last->kind != StepKind::Fix) {
    // The ledger has no fix, as after a stall or a force-push, so the timeline must tell.
    const std::vector<TimelineEntry> timeline = store::cases::get(store, c.id).timeline;
    return !timeline.empty() && timeline.back().time >= period.start;
  }
  if (!period.ref) return store::nightlies::get(store, last->nightly).seen_at >= period.start;
  return period.ref->precedes(c.fix->commit ? c.fix->commit->sha : c.fix->revision.commit,
                              last->position);
}

report::Digest gather_digest(store::Store& store, const Config& config, const std::string& since,
                             Time now) {
  const DigestPeriod period = digest_period(store, config, since, now);
  report::Digest digest{.since = period.ref ? since : git_time(period.start).substr(0, 16) + " UTC",
                        .now = now,
                        .trends = store::suite_trends(store, config, period.first_position)};
  const std::vector states{CaseState::Bisecting, CaseState::Explaining, CaseState::Open,
                           CaseState::Fixed, CaseState::Accepted};
  std::vector<store::CaseSummary> summaries = store::case_summaries::latest(store, states);
  std::ranges::reverse(summaries);
  for (store::CaseSummary& summary : summaries) {
    Case& c = summary.c;
    const bool is_new =
        period.ref && !c.stall ? period.ref->precedes(c) : c.raised_at >= period.start;
    // A regression that was waived on its pull request has no issue, but is still worth knowing.
    if (c.state == CaseState::Accepted) {
      if (is_new || (c.waiver && c.waiver->time >= period.start))
        digest.waived.push_back(std::move(c));
    } else if (c.filed && c.state == CaseState::Fixed) {
      if (is_new || was_fixed_in(period, store, c)) digest.fixed.push_back(std::move(c));
    } else if (c.filed) {
      (is_new ? digest.opened : digest.still_open).push_back(std::move(c));
    }
  }
  return digest;
}

}  // namespace

Subcommand report_subcommand() {
  const auto since = std::make_shared<std::optional<std::string>>();
  return {.name = "report",
          .summary = "Print a Markdown digest of the cases and of each suite's trend",
          .example = "perfsheriff report --since v2.1.0",
          .options = {{"--since", since.get(),
                       "A tag, branch, commit or version, or a duration. The default is 7d"}},
          .run = [since](const CommonOptions& common) {
            const Config config = require_config(common);
            store::Store store = store::Store::existing(config.state_dir);
            const report::Digest digest =
                gather_digest(store, config, since->value_or("7d"), system_clock().now());
            fmt::print("{}", common.json ? report::digest_json(digest, config)
                                         : report::digest_markdown(digest, config));
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff::cli
