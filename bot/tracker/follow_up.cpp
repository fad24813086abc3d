#include "bot/tracker/follow_up.h"

#include <algorithm>

#include "bot/report/issue.h"
#include "bot/report/markdown.h"
#include "bot/tracker/marker.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::tracker {
namespace {

// The search for an original covers our newest thousand issues.
constexpr std::size_t kPagesOfOriginals = 10;

// The events that follow from the bot's own mentions. Their actor has done nothing.
constexpr auto kPassiveEvents = names("mentioned", "subscribed", "unsubscribed");

bool has_comment_by_a_person(const github::Thread& thread, github::Api& api) {
  // The bot may use a maintainer's token, so its own comments are known by their markers.
  return std::ranges::any_of(api.comments(thread), [&](const github::Comment& comment) {
    return !comment.author.is_bot &&
           !(project_marked_in(comment.body) && api.is_self(comment.author));
  });
}

bool has_event_by_a_person(const Case& c, const github::Thread& thread, github::Api& api) {
  const auto is_response = [&](const github::IssueEvent& event) {
    const github::User& actor = event.actor;
    // GitHub may name the assignee as the actor, and the bot assigns the culprit's author.
    const bool assigned_by_us =
        event.kind == "assigned" && to_lower('@' + actor.login) == to_lower(c.people.author);
    return !actor.login.empty() && !actor.is_bot && !api.is_self(actor) && !assigned_by_us &&
           std::ranges::count(kPassiveEvents, event.kind) == 0;
  };
  try {
    return std::ranges::any_of(api.events(thread), is_response);
  } catch (const Error& error) {
    // The comments were just read, so this is no outage. Retries would hold up the issue's updates.
    log::warning("doing without the events of #{}: {}", thread.number, error.what());
    return false;
  }
}

// `report.cc` may have changed since the issue was last written, so only those in its text count.
std::vector<std::string> people_mentioned_in(const github::Issue& issue, const Case& c,
                                             const Config& config) {
  const std::string text = replace_all(replace_all(issue.body, "\r", " "), "\n", " ");
  const std::vector<std::string_view> words = split(text, ' ');
  std::vector<std::string> people = report::render_issue(c, config).cc;
  std::erase_if(people, [&](const auto& one) { return std::ranges::count(words, one) == 0; });
  return people;
}

// The last JSON block between the marker and the stamp. People may add their own around those.
Json result_json_in(std::string_view body) {
  const std::optional<std::string> project = project_marked_in(body);
  const std::optional<std::string> key = case_marked_in(body);
  if (!project || !key) return {};
  const IssueBody parts = parse_issue_body(body, *project, make_marker(*project, "case", *key));
  body = body.substr(0, body.size() - parts.after.size()).substr(parts.before.size());
  const std::string ours = replace_all(body, "\r", "");
  constexpr std::string_view kFence = "\n```json\n";
  const std::size_t fence = ours.rfind(kFence);
  if (fence == std::string::npos) return {};
  const std::string_view rest = std::string_view(ours).substr(fence + kFence.size());
  try {
    return parse_json(rest.substr(0, rest.find("\n```")), "an issue's Result JSON");
  } catch (const Error& error) {
    log::debug("{}", error.what());
    return {};
  }
}

}  // namespace

std::optional<std::string> reminder_for(const Case& c, const github::Issue& issue,
                                        const std::string& text, github::Api& api,
                                        const Config& config) {
  const github::Thread thread{config.github->repo, issue.number};
  if (is_closed(c) || !issue.open || issue.reopened || has_comment_by_a_person(thread, api) ||
      has_event_by_a_person(c, thread, api)) {
    return std::nullopt;
  }
  const std::vector<std::string> people = people_mentioned_in(issue, c, config);
  return report::markdown::paragraphs({text, people.empty() ? "" : "cc " + join(people, " ")});
}

std::optional<OriginalIssue> find_original_issue(const OriginalIssueQuestion& question,
                                                 github::Api& api, const Config& config) {
  const GitHubConfig& github = *config.github;
  const auto read = [&](const github::Issue& issue) -> std::optional<OriginalIssue> {
    if (!api.is_self(issue.author) || project_marked_in(issue.body) == config.project.name)
      return std::nullopt;
    std::optional<OriginalIssue> original = read_original_issue(issue.body, question);
    if (!original) return std::nullopt;
    original->number = issue.number;
    original->url = issue.url;
    return original;
  };
  if (question.known != 0) {
    const std::optional<github::Issue> issue = api.find_issue({github.repo, question.known});
    if (auto original = issue ? read(*issue) : std::nullopt) return original;
  }
  // A change on the default branch is itself the original, unless its message says otherwise.
  if (question.commits.empty() && api.default_branch(github.source_repo) == config.project.branch)
    return std::nullopt;
  std::optional<OriginalIssue> oldest;
  for (const github::Issue& issue : api.own_issues(github.repo, kPagesOfOriginals)) {
    std::optional<OriginalIssue> original = read(issue);
    if (original && (!oldest || original->number < oldest->number)) oldest = std::move(original);
  }
  return oldest;
}

std::optional<OriginalIssue> read_original_issue(std::string_view body,
                                                 const OriginalIssueQuestion& question) {
  const Json json = result_json_in(body);
  const Json& culprits = github::at(json, "/result");
  const std::string state = github::text_at(json, "/state");
  const auto states = names_of(CaseState{});
  if (!culprits.is_array() || culprits.empty() || std::ranges::count(states, state) == 0) return {};
  OriginalIssue original{
      .branch = github::text_at(json, "/branch"),
      .commit = github::text_at(culprits.front(), "/commit2"),
      .same_diff = !question.patch.empty() && github::text_at(json, "/patch_id") == question.patch,
      .state = parse_name<CaseState>(state),
      .waived_by = github::text_at(json, "/waiver/who"),
      .waiver_reason = github::text_at(json, "/waiver/reason"),
      .fixed_by = github::text_at(json, "/fixed_by")};
  if (!git::is_full_sha(original.fixed_by)) original.fixed_by.clear();
  const bool named = std::ranges::count(question.commits, original.commit) > 0;
  if (!git::is_full_sha(original.commit) || !(named || original.same_diff)) return {};
  return original;
}

}  // namespace perfsheriff::tracker
