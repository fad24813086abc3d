#include "bot/tracker/threads.h"

#include <algorithm>
#include <set>

#include "bot/domain/threads.h"
#include "bot/report/cc.h"
#include "bot/tracker/marker.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff {
namespace {

// GitHub's lists lag, at times by minutes, so each poll reads this far back again. It counts from
// the newest comment, not from now, so that a quiet repository's URL and ETag stay the same.
constexpr Duration kOverlap = 15min;

void read_comments(github::Api& api, const std::string& repo, const Config& config,
                   ThreadNews& news) {
  const Time start = news.bookmarks.first_start;
  const bool first = !news.bookmarks.by_repo.contains(repo);
  Bookmark bookmark = first ? Bookmark{.newest = start} : news.bookmarks.by_repo[repo];
  const Time since = bookmark.newest - kOverlap;
  for (const github::Comment& comment : api.comments_since(repo, since)) {
    if (comment.created_at < since ||
        !bookmark.seen.emplace(comment.id, comment.created_at).second) {
      continue;
    }
    bookmark.newest = std::max(bookmark.newest, comment.created_at);
    // GitHub's times are whole seconds. Of the start's own second, what the first poll finds is
    // old.
    const bool old = comment.created_at + (first ? 0s : 1s) <= start;
    const std::optional<Remark> remark = remark_of(comment, repo, *config.github);
    if (remark && !old && comment.updated_at == comment.created_at) news.remarks.push_back(*remark);
  }
  std::erase_if(bookmark.seen,
                [&](const auto& seen) { return seen.second < bookmark.newest - kOverlap; });
  news.bookmarks.by_repo[repo] = std::move(bookmark);
}

// We change an issue's state and its stamp in one write, so only a person makes them differ.
bool was_moved_by_hand(const github::Issue& issue, const Config& config) {
  // It may bear an earlier name of the project. The store knows which issues are its own.
  const std::string project = project_marked_in(issue.body).value_or(config.project.name);
  const std::optional<Stamp> stamp = read_frame(issue.body, project, {}).stamp;
  return stamp && issue.open != (stamp->standing == github::Standing::Open);
}

// The commits of the result JSON's "start" and "end".
std::vector<std::string> range_named_in(std::string_view body) {
  constexpr std::size_t kShaLength = 40;
  std::vector<std::string> range;
  for (const std::string_view key : {"\n  \"start\": \"", "\n  \"end\": \""}) {
    const std::size_t at = body.find(key);
    const std::string_view sha =
        at == std::string_view::npos ? "" : body.substr(at + key.size(), kShaLength);
    if (is_full_sha(sha)) range.emplace_back(sha);
  }
  return range;
}

ThreadNews answer(const NewsQuestion& question, github::Api& api, const Config& config) {
  ThreadNews news{.bookmarks = question.bookmarks};
  for (const std::string& repo : std::set{config.github->repo, config.github->source_repo}) {
    read_comments(api, repo, config, news);
  }
  std::ranges::sort(news.remarks, {}, &Remark::id);
  for (const github::Issue& issue :
       api.own_issues(config.github->repo, 1, github::Newest::Updated)) {
    if (was_moved_by_hand(issue, config)) news.moved_by_hand.push_back(issue.number);
    const std::optional<std::string> key = case_marked_in(issue.body);
    if (issue.open && key && project_marked_in(issue.body) == config.project.name &&
        config.nightly.source == SourceKind::Git && api.is_self(issue.author)) {
      news.open_issues.push_back({issue.number, *key, range_named_in(issue.body)});
    }
  }
  return news;
}

// By its number, since a list may be stale and a webhook late.
std::optional<HandMove> answer(const HandMoveQuestion& question, github::Api& api,
                               const Config& config) {
  const github::Issue issue = api.issue({config.github->repo, question.issue});
  if (!was_moved_by_hand(issue, config)) return std::nullopt;
  return HandMove{.open = issue.open,
                  .who = issue.closed_by.login,
                  .completed = issue.completed,
                  .closed_at = issue.closed_at};
}

bool answer(const ReopenedQuestion& question, github::Api& api, const Config& config) {
  const github::Issue issue = api.issue({config.github->repo, question.issue});
  return issue.open && issue.reopened;
}

Vetting vet(const VettingQuestion& question, github::Api& api, const Config& config) {
  const Remark& remark = question.remark;
  Vetting vetting{.may_write = api.may_write(remark.repo, remark.author), .ours = true};
  if (question.on_a_case) return vetting;
  const std::optional<github::Issue> thread = api.find_issue({remark.repo, remark.thread});
  if (!thread) return {};
  // Only the source's pull requests hold code that we can build.
  vetting.on_pull_request = thread->is_pull_request && remark.repo == config.github->source_repo;
  const std::string& branch = config.project.branch;
  if (const auto project = project_marked_in(thread->body);
      project && api.is_self(thread->author)) {
    vetting.ours = *project == config.project.name;
  } else if (!vetting.on_pull_request ||
             api.pull_request({remark.repo, remark.thread}).base_branch != branch) {
    vetting.ours = api.default_branch(config.github->source_repo) == branch;
  }
  return vetting;
}

Vetting answer(const VettingQuestion& question, github::Api& api, const Config& config) {
  try {
    return vet(question, api, config);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    // Nobody is going to mend our rights in somebody else's repository.
    if (question.remark.repo != config.github->repo && api.can_read(config.github->repo)) {
      throw give_up("{}", error.what());
    }
    // The order waits until the token is mended, as it could not be answered anyway.
    throw try_again("{}", error.what());
  }
}

// GitHub does not say when a head moved. A push changes both the pull request and its repository,
// whereas a comment changes only the one, and a push to another branch only the other.
// Our own repository is too busy for that, but there a commit's date can be trusted.
PullFacts answer(const PullQuestion& question, github::Api& api, const Config& config) {
  const github::PullRequest pull = api.pull_request({config.github->source_repo, question.number});
  const bool from_fork = pull.head_repo.empty() || pull.head_repo != pull.base_repo;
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
  add_answerer<NewsQuestion>(answerers, answerer);
  add_answerer<HandMoveQuestion>(answerers, answerer);
  add_answerer<ReopenedQuestion>(answerers, answerer);
  add_answerer<VettingQuestion>(answerers, answerer);
  add_answerer<PullQuestion>(answerers, answerer);
}

std::optional<Remark> remark_of(const github::Comment& comment, const std::string& repo,
                                const GitHubConfig& config) {
  // Our own text is told by its marker, not by its author: a maintainer may lend us their token.
  if (comment.author.is_bot || !is_mentionable('@' + comment.author.login) || comment.id <= 0 ||
      project_marked_in(comment.body) ||
      to_lower(comment.body).find("/perf") == std::string::npos) {
    return std::nullopt;
  }
  for (const std::string& ours : {config.repo, config.source_repo}) {
    if (to_lower(ours) != to_lower(repo)) continue;
    return Remark{ours,        comment.thread, comment.id, comment.author.login, comment.created_at,
                  comment.body};
  }
  return std::nullopt;
}

}  // namespace perfsheriff
