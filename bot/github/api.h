// The operations of GitHub's API that we use, with typed arguments and answers. Each may block and
// throw Error, and is safe to call from any thread.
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

// Open, or why an issue is closed.
enum class IssueState { Open, Completed, NotPlanned };
constexpr auto names_of(IssueState) { return names("open", "completed", "not_planned"); }

// What is unset stays as it is.
struct IssueChange {
  std::optional<std::string> title;
  std::optional<std::string> body;
  std::optional<IssueState> state;
};

enum class IssueSort { Created, Updated };
constexpr auto names_of(IssueSort) { return names("created", "updated"); }

struct CommitStatus {
  std::string sha;
  std::string context;
  std::string state;
  std::string description;
};

struct CommitDetails {
  User author;
  std::string message;
  std::vector<std::string> files;  // The first 300.
};

class Api {
 public:
  Api(const GitHubConfig& config, Clock& clock) : client_(config, clock) {}

  // Whether that is the account that we write as. Only there is a marker to be trusted.
  bool is_self(const User& user);
  // If not, any bot counts as that account, and no person does.
  bool knows_own_login() { return !own_login().empty(); }

  // Gives up if GitHub tells that only to those who may push there, and we may not.
  bool may_write(const std::string& repo, const std::string& login);
  // Whether its owners have let us in: by push access, or by installing the App.
  bool is_member_of(const std::string& repo);
  bool can_read(const std::string& repo);
  std::string default_branch(const std::string& repo);

  Issue issue(const Thread& thread);
  // Unset if it is gone.
  std::optional<Issue> find_issue(const Thread& thread);
  // Those that we may have opened, newest first, a hundred a page: until we know our own login,
  // that is anybody's. The list lags behind writes.
  std::vector<Issue> own_issues(const std::string& repo, std::size_t pages,
                                IssueSort sort = IssueSort::Created);
  Issue create_issue(const std::string& repo, const Issue& issue);
  void change_issue(const Thread& thread, const IssueChange& change);
  void add_labels(const Thread& thread, const std::vector<std::string>& labels);
  // False if GitHub passed over that person.
  bool assign(const Thread& thread, const std::string& login);

  // Likewise, but oldest first.
  std::vector<Comment> own_comments(const Thread& thread);
  Comment add_comment(const Thread& thread, const std::string& body);
  // Everybody's on all threads that were written or edited since then, newest first.
  std::vector<Comment> comments_since(const std::string& repo, Time since);
  // False if it is gone.
  bool change_comment(const std::string& repo, std::int64_t id, const std::string& body);
  void delete_comment(const std::string& repo, std::int64_t id);
  void react(const std::string& repo, std::int64_t comment, const std::string& emoji);

  CommitDetails commit(const std::string& repo, const std::string& sha);
  std::vector<PullRequest> pull_requests_with(const std::string& repo, const std::string& sha);
  PullRequest pull_request(const Thread& thread);
  // Unset if that number is no pull request's.
  std::optional<PullRequest> find_pull_request(const Thread& thread);
  void add_status(const std::string& repo, const CommitStatus& status);
  // Those whose last verdict is an approval.
  std::vector<User> approvers(const Thread& pull_request);
  // Unset if there is no such file. An empty `ref` is the default branch.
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
  std::mutex mutex_;  // Guards the login.
  std::optional<std::string> login_;
};

}  // namespace perfsheriff::github
