// Typed wrappers for GitHub's API on issues, comments, commits and pull requests. Every method may
// block and throw Error, and is safe to call from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "core/base/names.h"

namespace perfsheriff::github {

// An issue or a pull request.
struct Thread {
  std::string repo;
  std::int64_t number = 0;
};

// Whether an issue is open, and otherwise why it was closed.
enum class IssueState { Open, Completed, NotPlanned };
constexpr auto names_of(IssueState) { return names("open", "completed", "not_planned"); }

// An edit to an issue. Fields that are unset keep their values.
struct IssueChange {
  std::optional<std::string> title;
  std::optional<std::string> body;
  std::optional<IssueState> state;
};

// Which time a list of issues is sorted by.
enum class IssueSort { Created, Updated };
constexpr auto names_of(IssueSort) { return names("created", "updated"); }

struct CommitStatus {
  std::string sha;
  std::string context;
  std::string state;
  std::string description;
  std::string url;  // Where its link leads. It may be empty.
};

// Something that has been done to an issue. Comments, and links from other threads, are not listed.
struct IssueEvent {
  std::string kind;  // Such as "labeled" or "assigned".
  User actor;
};

struct CommitDetails {
  User author;
  std::string message;
  std::vector<std::string> files;  // GitHub lists only the first 300.
};

class Api {
 public:
  Api(const GitHubConfig& config, Clock& clock) : client_(config, clock) {}

  // Whether `user` is the bot's own account. A marker is trusted only in that account's posts.
  bool is_self(const User& user);
  // While the login is unknown, is_self() accepts every bot account and no person.
  bool knows_own_login() { return !own_login().empty(); }

  // Whether `login` has write permission. Throws "give up" if GitHub refuses to say, which it does
  // when the bot's account has no push access.
  bool may_write(const std::string& repo, const std::string& login);
  // Whether the repository's owners gave the bot push access or installed its App.
  bool is_member_of(const std::string& repo);
  bool can_read(const std::string& repo);
  std::string default_branch(const std::string& repo);

  Issue issue(const Thread& thread);
  // Returns nullopt if the issue was deleted or never existed.
  std::optional<Issue> find_issue(const Thread& thread);
  // The issues that the bot opened, newest first, at 100 a page. While its login is unknown, this
  // returns everybody's issues. Recent writes may not be listed yet.
  std::vector<Issue> own_issues(const std::string& repo, std::size_t pages,
                                IssueSort sort = IssueSort::Created);
  Issue create_issue(const std::string& repo, const Issue& issue);
  void change_issue(const Thread& thread, const IssueChange& change);
  void add_labels(const Thread& thread, const std::vector<std::string>& labels);
  // Returns false if GitHub ignored the assignee, which it does without an error.
  bool assign(const Thread& thread, const std::string& login);

  // Both are oldest first.
  std::vector<IssueEvent> events(const Thread& thread);
  std::vector<Comment> comments(const Thread& thread);
  // The bot's comments on a thread, oldest first. While its login is unknown, this returns
  // everybody's comments.
  std::vector<Comment> own_comments(const Thread& thread);
  Comment add_comment(const Thread& thread, const std::string& body);
  // All comments in the repository that were written or edited since `since`, newest first.
  std::vector<Comment> comments_since(const std::string& repo, Time since);
  // Returns false if the comment was deleted.
  bool change_comment(const std::string& repo, std::int64_t id, const std::string& body);
  void delete_comment(const std::string& repo, std::int64_t id);
  void react(const std::string& repo, std::int64_t comment, const std::string& emoji);

  CommitDetails commit(const std::string& repo, const std::string& sha);
  std::vector<PullRequest> pull_requests_with(const std::string& repo, const std::string& sha);
  PullRequest pull_request(const Thread& thread);
  // Returns nullopt if no pull request has that number.
  std::optional<PullRequest> find_pull_request(const Thread& thread);
  // The most recently updated come first, at 100 a page.
  std::vector<PullRequest> open_pull_requests(const std::string& repo, const std::string& base,
                                              std::size_t pages);
  void add_status(const std::string& repo, const CommitStatus& status);
  // Shows the status as a check run, with `summary` in Markdown. Returns false if the token may not
  // write check runs, which only an App's or an Actions job's can.
  bool put_check_run(const std::string& repo, const CommitStatus& status, std::string_view summary);
  // The reviewers whose latest review, apart from plain comments, is an approval.
  std::vector<User> approvers(const Thread& pull_request);
  // Returns the file's content, or nullopt if it does not exist. An empty `ref` means the default
  // branch.
  std::optional<std::string> file(const std::string& repo, const std::string& path,
                                  const std::string& ref);
  std::optional<std::int64_t> account_id(const std::string& login);

 private:
  std::string own_login();
  bool may_be_self(const User& user);
  void learn_login(const User& author);
  std::optional<std::string> request_unless_gone(const std::string& method, const std::string& path,
                                                 const std::string& body = {});

  Client client_;
  std::mutex mutex_;  // Guards login_.
  std::optional<std::string> login_;
};

}  // namespace perfsheriff::github
