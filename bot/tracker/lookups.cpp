#include "bot/tracker/lookups.h"

#include <algorithm>
#include <set>

#include "bot/github/ownership.h"
#include "bot/model/command.h"
#include "bot/report/markdown.h"
#include "bot/tracker/marker.h"
#include "bot/tracker/pull_checks.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::tracker {
namespace {

constexpr int kTries = 3;

// The parts of "ID+LOGIN@users.noreply.github.com". The id is optional.
struct Noreply {
  std::string id;
  std::string login;
};

std::optional<Noreply> parse_noreply(const std::string& address) {
  const std::size_t at = address.rfind('@');
  if (!to_lower(address).ends_with("@users.noreply.github.com")) return std::nullopt;
  const std::vector<std::string_view> parts = split(std::string_view(address).substr(0, at), '+');
  Noreply noreply{.id = std::string(parts.size() > 1 ? parts[0] : ""),
                  .login = std::string(parts.back())};
  if (noreply.login.find('/') != std::string::npos ||
      !report::is_mentionable('@' + noreply.login)) {
    return std::nullopt;
  }
  return noreply;
}

// The OWNER/NAME of the commit's repository. Unset if that is not on the configured GitHub server.
std::optional<std::string> github_repository(const PeopleQuestion& question,
                                             const GitHubConfig& ours) {
  if (question.repository_url.empty()) return ours.source_repo;
  const auto hosted = report::hosted_repository(question.repository_url);
  const auto api = net::parse_url(ours.api_url);
  if (!hosted || !api) return std::nullopt;
  const std::string host = hosted->host.substr(0, hosted->host.find(':'));
  if (api->host != host && api->host != "api." + host) return std::nullopt;
  return hosted->name;
}

// Calls `ask`, and retries a transient error. If it still fails, it logs a warning and returns.
template <class Ask>
void best_effort_lookup(Clock& clock, std::string_view what, Ask ask) {
  for (int tries = 1;; ++tries) {
    try {
      return ask();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::TryAgain || tries == kTries) {
        return log::warning("doing without {}: {}", what, error.what());
      }
      clock.sleep(tries * 1s);
    }
  }
}

// The author, from a noreply address. The account's id is checked, because once an account is
// renamed, anybody can take its old login.
std::string author_by_address(const Commit& commit, github::Api& api, Clock& clock) {
  const std::optional<Noreply> noreply = parse_noreply(commit.author_email);
  if (!noreply) return {};
  std::optional<std::int64_t> id;
  best_effort_lookup(clock, "the author's account", [&] { id = api.account_id(noreply->login); });
  const bool is_other_account = id && !noreply->id.empty() && noreply->id != std::to_string(*id);
  return is_other_account ? "" : '@' + noreply->login;
}

// Only a merged pull request counts. After a rebase an open one may hold the commit too, but its
// people have nothing to do with it.
std::optional<github::PullRequest> merged_pull_request(std::vector<github::PullRequest> candidates,
                                                       const std::string& branch) {
  std::erase_if(candidates, [](const github::PullRequest& one) { return !one.merged; });
  if (candidates.empty()) return std::nullopt;
  const auto ours = std::ranges::find(candidates, branch, &github::PullRequest::base_branch);
  return ours != candidates.end() ? *ours : candidates.front();
}

// A merge bot pushes a commit without merging its pull request, and names that in the commit's
// message.
std::optional<github::PullRequest> pull_request_landed_by_bot(github::Api& api,
                                                              const std::string& repo,
                                                              std::string_view message) {
  for (const auto& [number, title] : github::referenced_pull_requests(message, repo)) {
    std::optional<github::PullRequest> found = api.find_pull_request({repo, number});
    // A number from a trailer, which comes without a title, is trusted as it is. Its pull request
    // may be open again after a revert.
    if (found && (title.empty() || (!found->open && trim(found->title) == title))) return found;
  }
  return std::nullopt;
}

std::vector<std::string> code_owners(github::Api& api, const std::string& repo,
                                     const std::string& ref,
                                     const std::vector<std::string>& files) {
  if (files.empty()) return {};
  for (const char* path : {".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}) {
    if (const auto text = api.file(repo, path, ref)) return github::code_owners(*text, files);
  }
  return {};
}

void add_person(People& people, const github::User& user) {
  if (!user.is_bot && !user.login.empty()) people.others.push_back('@' + user.login);
}

}  // namespace

People people_from_git(const Commit& commit) {
  const std::optional<Noreply> noreply = parse_noreply(commit.author_email);
  return {.author = noreply ? '@' + noreply->login : ""};
}

People people_from_github(const PeopleQuestion& question, github::Api& api, const Config& config,
                          Clock& clock) {
  const Commit& commit = question.commit;
  const std::optional<std::string> repo = github_repository(question, *config.github);
  if (!repo) return people_from_git(commit);
  github::CommitDetails details;
  try {
    details = api.commit(*repo, commit.sha);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    log::warning("taking the author of {} from git: {}", short_sha(commit.sha), error.what());
  }

  People people;
  if (details.author.login.empty()) {
    people.author = author_by_address(commit, api, clock);
  } else if (!details.author.is_bot) {
    people.author = '@' + details.author.login;
  }
  const std::string branch = question.repository_url.empty() ? config.project.branch : "";
  best_effort_lookup(clock, "the pull request", [&] {
    auto pull_request = merged_pull_request(api.pull_requests_with(*repo, commit.sha), branch);
    if (!pull_request) pull_request = pull_request_landed_by_bot(api, *repo, details.message);
    if (!pull_request) return;
    people.pull_request = pull_request->number;
    people.pull_request_url = pull_request->url;
    people.pull_request_head = pull_request->head;
    add_person(people, pull_request->author);
  });
  best_effort_lookup(clock, "the approvers", [&] {
    if (!people.pull_request) return;
    for (const auto& user : api.approvers({*repo, *people.pull_request})) add_person(people, user);
  });
  best_effort_lookup(clock, "the code owners", [&] {
    const std::vector<std::string> owners = code_owners(api, *repo, branch, details.files);
    people.others.insert(people.others.end(), owners.begin(), owners.end());
  });
  return people;
}

namespace {

// GitHub's lists lag, sometimes by minutes, so each poll reads this far back again. The overlap
// counts from the newest comment and not from now, so that a quiet repository's URL and ETag stay
// the same.
constexpr Duration kOverlap = 15min;

void read_comments(github::Api& api, const std::string& repo, const Config& config,
                   CommentPoll& poll) {
  const Time start = poll.cursors.first_start;
  const bool first = !poll.cursors.by_repo.contains(repo);
  PollCursor cursor = first ? PollCursor{.newest = start} : poll.cursors.by_repo[repo];
  const Time since = cursor.newest - kOverlap;
  for (const github::Comment& comment : api.comments_since(repo, since)) {
    if (comment.created_at < since || !cursor.seen.emplace(comment.id, comment.created_at).second) {
      continue;
    }
    cursor.newest = std::max(cursor.newest, comment.created_at);
    // Comments from before the bot's first start are never carried out. GitHub's times are whole
    // seconds, so a comment from the very second of the start counts as old only if the first poll
    // finds it.
    const bool old = comment.created_at + (first ? 0s : 1s) <= start;
    const std::optional<Comment> command = command_comment(comment, repo, *config.github);
    if (command && !old && comment.updated_at == comment.created_at)
      poll.comments.push_back(*command);
  }
  std::erase_if(cursor.seen,
                [&](const auto& seen) { return seen.second < cursor.newest - kOverlap; });
  poll.cursors.by_repo[repo] = std::move(cursor);
}

// Whether a person closed or reopened the issue. We change its state and its stamp in one write, so
// they differ only if somebody else changed the state.
bool was_changed_manually(const github::Issue& issue, const Config& config) {
  // The issue may carry an earlier name of the project. The caller checks in the store whether it
  // is this project's.
  const std::string project = project_marked_in(issue.body).value_or(config.project.name);
  const std::optional<IssueStamp> stamp = parse_issue_body(issue.body, project, {}).stamp;
  return stamp && issue.open != (stamp->state == github::IssueState::Open);
}

// The commits in the keys "start" and "end" of the issue's Result JSON.
std::vector<std::string> range_in_result_json(std::string_view body) {
  constexpr std::size_t kShaLength = 40;
  std::vector<std::string> range;
  for (const std::string_view key : {"\n  \"start\": \"", "\n  \"end\": \""}) {
    const std::size_t at = body.find(key);
    const std::string_view sha =
        at == std::string_view::npos ? "" : body.substr(at + key.size(), kShaLength);
    if (git::is_full_sha(sha)) range.emplace_back(sha);
  }
  return range;
}

CommentPoll answer(const CommentPollQuestion& question, github::Api& api, const Config& config) {
  CommentPoll poll{.cursors = question.cursors};
  for (const std::string& repo : std::set{config.github->repo, config.github->source_repo}) {
    read_comments(api, repo, config, poll);
  }
  std::ranges::sort(poll.comments, {}, &Comment::id);
  for (const github::Issue& issue :
       api.own_issues(config.github->repo, 1, github::IssueSort::Updated)) {
    if (was_changed_manually(issue, config)) poll.closed_or_reopened.push_back(issue.number);
    const std::optional<std::string> key = case_marked_in(issue.body);
    if (issue.open && key && project_marked_in(issue.body) == config.project.name &&
        config.nightly.source == SourceKind::Git && api.is_self(issue.author)) {
      poll.open_issues.push_back({issue.number, *key, range_in_result_json(issue.body)});
    }
  }
  return poll;
}

// Fetches the issue itself, since a list may be stale and a webhook may be late.
std::optional<ManualStateChange> answer(const ManualStateChangeQuestion& question, github::Api& api,
                                        const Config& config) {
  const github::Issue issue = api.issue({config.github->repo, question.issue});
  if (!was_changed_manually(issue, config)) return std::nullopt;
  return ManualStateChange{.open = issue.open,
                           .who = issue.closed_by.login,
                           .completed = issue.completed,
                           .closed_at = issue.closed_at};
}

bool answer(const ReopenedQuestion& question, github::Api& api, const Config& config) {
  const github::Issue issue = api.issue({config.github->repo, question.issue});
  return issue.open && issue.reopened;
}

PermissionCheck check_permission(const PermissionQuestion& question, github::Api& api,
                                 const Config& config) {
  const Comment& comment = question.comment;
  PermissionCheck check{.may_write = api.may_write(comment.repo, comment.author), .ours = true};
  if (question.on_a_case) return check;
  const std::optional<github::Issue> thread = api.find_issue({comment.repo, comment.thread});
  if (!thread) return {};
  // Only the pull requests of the source repository hold code that we can build.
  check.on_pull_request = thread->is_pull_request && comment.repo == config.github->source_repo;
  const std::string& branch = config.project.branch;
  if (const auto project = project_marked_in(thread->body);
      project && api.is_self(thread->author)) {
    check.ours = *project == config.project.name;
  } else if (!check.on_pull_request ||
             api.pull_request({comment.repo, comment.thread}).base_branch != branch) {
    check.ours = api.default_branch(config.github->source_repo) == branch;
  }
  return check;
}

PermissionCheck answer(const PermissionQuestion& question, github::Api& api, const Config& config) {
  try {
    return check_permission(question, api, config);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    // If only our rights in another repository are missing, nobody is likely to fix that.
    if (question.comment.repo != config.github->repo && api.can_read(config.github->repo)) {
      throw give_up("{}", error.what());
    }
    // The command waits until the token is fixed, since it could not be answered before that
    // anyway.
    throw try_again("{}", error.what());
  }
}

// GitHub does not say when a pull request's head moved. For a fork it is inferred: a push updates
// both the pull request and its repository, whereas a comment updates only the first, and a push to
// another branch only the second. Our own repository is too busy for that test, but there a
// commit's date can be trusted.
PullFacts answer(const PullQuestion& question, github::Api& api, const Config& config) {
  const github::PullRequest pull = api.pull_request({config.github->source_repo, question.number});
  const bool from_fork = state_of(pull).from_fork;
  return {.head = pull.head,
          .base_branch = pull.base_branch,
          .merge_commit = pull.merged ? pull.merge_commit : "",
          .from_fork = from_fork,
          .pushed_since = from_fork && pull.updated_at > question.since &&
                          pull.head_repo_pushed_at > question.since};
}

}  // namespace

void add_thread_answerers(Answerers& answerers, github::Api& api, const Config& config) {
  const auto answerer = [&](const auto& question) { return answer(question, api, config); };
  add_answerer<CommentPollQuestion>(answerers, answerer);
  add_answerer<ManualStateChangeQuestion>(answerers, answerer);
  add_answerer<ReopenedQuestion>(answerers, answerer);
  add_answerer<PermissionQuestion>(answerers, answerer);
  add_answerer<PullQuestion>(answerers, answerer);
}

std::optional<Comment> command_comment(const github::Comment& comment, const std::string& repo,
                                       const GitHubConfig& config) {
  // Our own comments are recognised by their marker and not by their author, because the bot may be
  // using a maintainer's token.
  if (comment.author.is_bot || !report::is_mentionable('@' + comment.author.login) ||
      comment.id <= 0 || project_marked_in(comment.body) ||
      to_lower(comment.body).find("/perf") == std::string::npos) {
    return std::nullopt;
  }
  for (const std::string& ours : {config.repo, config.source_repo}) {
    if (to_lower(ours) != to_lower(repo)) continue;
    return Comment{
        ours, comment.thread, comment.id, comment.author.login, comment.created_at, comment.body};
  }
  return std::nullopt;
}

}  // namespace perfsheriff::tracker
