#include "bot/github/api.h"

#include <algorithm>

#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

// GitHub allows 2,500 comments on a thread.
constexpr std::size_t kMaxThreadPages = 25;
// After a long outage, only the newest 10,000 comments are read.
constexpr std::size_t kMaxPollPages = 100;
constexpr std::size_t kMaxDescriptionBytes = 140;
constexpr std::size_t kMaxSummaryBytes = 65'535;

std::string issue_path(const Thread& thread) {
  return fmt::format("/repos/{}/issues/{}", thread.repo, thread.number);
}

std::string comment_path(const std::string& repo, std::int64_t id) {
  return fmt::format("/repos/{}/issues/comments/{}", repo, id);
}

std::vector<Json> parse_pages(const std::vector<std::string>& pages) {
  std::vector<Json> items;
  for (const std::string& page : pages) {
    Json list = parse_response(page);
    if (!list.is_array()) throw try_again("GitHub answered with no list where one was due");
    for (Json& item : list) items.push_back(std::move(item));
  }
  return items;
}

Issue parse_issue(std::string_view answer) {
  Issue issue = read_issue(parse_response(answer));
  if (issue.number <= 0) throw try_again("GitHub answered with no issue where one was due");
  return issue;
}

Json check_run_fields(const CommitStatus& status, std::string_view summary) {
  // Cut between lines, because half a line could end inside a code span.
  if (summary.size() > kMaxSummaryBytes) {
    summary = summary.substr(0, summary.rfind('\n', kMaxSummaryBytes - 1) + 1);
  }
  const bool pending = status.state == "pending";
  Json fields{
      {"name", status.context},
      {"external_id", status.context},
      {"status", pending ? "in_progress" : "completed"},
      {"output",
       {{"title", first_bytes(status.description, kMaxDescriptionBytes)}, {"summary", summary}}}};
  // An error is a failure too, because GitHub lets a required check pass as "neutral".
  if (!pending) fields["conclusion"] = status.state == "success" ? "success" : "failure";
  if (!status.url.empty()) fields["details_url"] = status.url;
  return fields;
}

}  // namespace

// Returns an empty string for an installation token that came from elsewhere, such as an Actions
// job's. GitHub reveals that token's account only as the author of something that it has written.
std::string Api::own_login() {
  if (const std::optional<Installation> app = client_.installation()) return app->login;
  const std::scoped_lock lock(mutex_);
  if (!login_) {
    const HttpResponse response = client_.attempt("GET", "/user");
    const bool hidden = response.status == 403 || response.status == 404;
    if (!hidden && response.status != 200) throw response_error("GET /user", response);
    login_ = hidden ? "" : read_user(parse_response(response.body)).login;
  }
  return *login_;
}

bool Api::is_self(const User& user) {
  const std::string login = own_login();
  // Trusting any bot is safe enough, because only a repository's administrators can install one.
  return login.empty() ? user.is_bot : to_lower(user.login) == to_lower(login);
}

bool Api::may_be_self(const User& user) { return own_login().empty() || is_self(user); }

void Api::learn_login(const User& author) {
  const std::scoped_lock lock(mutex_);
  if (login_.value_or("").empty()) login_ = author.login;
}

std::optional<std::string> Api::request_unless_gone(const std::string& method,
                                                    const std::string& path,
                                                    const std::string& body) {
  HttpResponse response = client_.attempt(method, path, body);
  if (response.is_gone()) return std::nullopt;
  if (response.status / 100 != 2) throw response_error(method + ' ' + path, response);
  return std::move(response.body);
}

bool Api::may_write(const std::string& repo, const std::string& login) {
  const std::string path =
      fmt::format("/repos/{}/collaborators/{}/permission", repo, net::percent_encode(login));
  const HttpResponse response = client_.attempt("GET", path);
  if (response.is_gone()) return false;
  if (response.status == 403 && response.body.find("push access") != std::string::npos) {
    throw give_up("GitHub tells who may write to {} only to an account that has push access", repo);
  }
  if (response.status != 200) throw response_error("GET " + path, response);
  const std::string permission = text_at(parse_response(response.body), "/permission");
  return permission == "admin" || permission == "write";
}

bool Api::is_member_of(const std::string& repo) {
  if (client_.installation()) return client_.installation_on(repo).has_value();
  // An installation token has no role to look up. GitHub itself refuses what it may not do.
  if (!knows_own_login() || own_login().ends_with("[bot]")) return true;
  return at(parse_response(client_.request("GET", "/repos/" + repo)), "/permissions/push") != false;
}

bool Api::can_read(const std::string& repo) {
  return client_.attempt("GET", "/repos/" + repo).status == 200;
}

std::string Api::default_branch(const std::string& repo) {
  return text_at(parse_response(client_.request("GET", "/repos/" + repo)), "/default_branch");
}

std::optional<Issue> Api::find_issue(const Thread& thread) {
  const std::optional<std::string> answer = request_unless_gone("GET", issue_path(thread));
  return answer ? std::optional(parse_issue(*answer)) : std::nullopt;
}

Issue Api::issue(const Thread& thread) {
  return parse_issue(client_.request("GET", issue_path(thread)));
}

std::vector<Issue> Api::own_issues(const std::string& repo, std::size_t pages, IssueSort sort) {
  const std::string login = own_login();
  const std::string path =
      fmt::format("/repos/{}/issues?state=all&sort={}&direction=desc&per_page=100{}", repo,
                  name_of(sort), login.empty() ? "" : "&creator=" + net::percent_encode(login));
  std::vector<Issue> issues;
  for (const Json& item : parse_pages(client_.pages(path, pages))) {
    Issue issue = read_issue(item);
    if (!issue.is_pull_request && may_be_self(issue.author)) issues.push_back(std::move(issue));
  }
  return issues;
}

Issue Api::create_issue(const std::string& repo, const Issue& issue) {
  const Json fields{{"title", issue.title}, {"body", issue.body}, {"labels", issue.labels}};
  Issue created =
      parse_issue(client_.request("POST", "/repos/" + repo + "/issues", dump_json(fields)));
  learn_login(created.author);
  return created;
}

void Api::change_issue(const Thread& thread, const IssueChange& change) {
  Json fields = Json::object();
  if (change.title) fields["title"] = *change.title;
  if (change.body) fields["body"] = *change.body;
  if (change.state) {
    const bool open = change.state == IssueState::Open;
    fields["state"] = open ? "open" : "closed";
    fields["state_reason"] = open ? "reopened" : name_of(*change.state);
  }
  if (!fields.empty()) client_.request("PATCH", issue_path(thread), dump_json(fields));
}

void Api::add_labels(const Thread& thread, const std::vector<std::string>& labels) {
  client_.request("POST", issue_path(thread) + "/labels", dump_json({{"labels", labels}}));
}

bool Api::assign(const Thread& thread, const std::string& login) {
  const Json fields{{"assignees", Json::array({login})}};
  const Json issue =
      parse_response(client_.request("POST", issue_path(thread) + "/assignees", dump_json(fields)));
  return std::ranges::any_of(at(issue, "/assignees"), [&](const Json& assignee) {
    return to_lower(read_user(assignee).login) == to_lower(login);
  });
}

std::vector<IssueEvent> Api::events(const Thread& thread) {
  const std::string path = issue_path(thread) + "/events?per_page=100";
  std::vector<IssueEvent> all;
  for (const Json& item : parse_pages(client_.pages(path, kMaxThreadPages)))
    all.push_back({text_at(item, "/event"), read_user(at(item, "/actor"))});
  return all;
}

std::vector<Comment> Api::comments(const Thread& thread) {
  const std::string path = issue_path(thread) + "/comments?per_page=100";
  std::vector<Comment> all;
  for (const Json& item : parse_pages(client_.pages(path, kMaxThreadPages)))
    all.push_back(read_comment(item));
  return all;
}

std::vector<Comment> Api::own_comments(const Thread& thread) {
  std::vector<Comment> own = comments(thread);
  std::erase_if(own, [&](const Comment& comment) { return !may_be_self(comment.author); });
  return own;
}

Comment Api::add_comment(const Thread& thread, const std::string& body) {
  const std::string fields = dump_json({{"body", body}});
  Comment created = read_comment(
      parse_response(client_.request("POST", issue_path(thread) + "/comments", fields)));
  learn_login(created.author);
  return created;
}

std::vector<Comment> Api::comments_since(const std::string& repo, Time since) {
  const std::string path =
      fmt::format("/repos/{}/issues/comments?sort=created&direction=desc&per_page=100&since={}",
                  repo, net::percent_encode(iso_time(since)));
  std::vector<Comment> comments;
  for (const Json& item : parse_pages(client_.pages(path, kMaxPollPages)))
    comments.push_back(read_comment(item));
  return comments;
}

bool Api::change_comment(const std::string& repo, std::int64_t id, const std::string& body) {
  return request_unless_gone("PATCH", comment_path(repo, id), dump_json({{"body", body}}))
      .has_value();
}

void Api::delete_comment(const std::string& repo, std::int64_t id) {
  request_unless_gone("DELETE", comment_path(repo, id));
}

void Api::react(const std::string& repo, std::int64_t comment, const std::string& emoji) {
  request_unless_gone("POST", comment_path(repo, comment) + "/reactions",
                      dump_json({{"content", emoji}}));
}

std::optional<PullRequest> Api::find_pull_request(const Thread& thread) {
  const std::optional<std::string> answer =
      request_unless_gone("GET", fmt::format("/repos/{}/pulls/{}", thread.repo, thread.number));
  return answer ? std::optional(read_pull_request(parse_response(*answer))) : std::nullopt;
}

PullRequest Api::pull_request(const Thread& thread) {
  std::optional<PullRequest> found = find_pull_request(thread);
  if (!found) throw bad_input("{} has no pull request {}", thread.repo, thread.number);
  return *std::move(found);
}

std::vector<PullRequest> Api::open_pull_requests(const std::string& repo, const std::string& base,
                                                 std::size_t pages) {
  const std::string path =
      fmt::format("/repos/{}/pulls?state=open&base={}&sort=updated&direction=desc&per_page=100",
                  repo, net::percent_encode(base));
  std::vector<PullRequest> found;
  for (const Json& item : parse_pages(client_.pages(path, pages)))
    found.push_back(read_pull_request(item));
  return found;
}

void Api::add_status(const std::string& repo, const CommitStatus& status) {
  Json fields{{"state", status.state},
              {"context", status.context},
              {"description", first_bytes(status.description, kMaxDescriptionBytes)}};
  if (!status.url.empty()) fields["target_url"] = status.url;
  client_.request("POST",
                  fmt::format("/repos/{}/statuses/{}", repo, net::percent_encode(status.sha)),
                  dump_json(fields));
}

bool Api::put_check_run(const std::string& repo, const CommitStatus& status,
                        std::string_view summary) {
  if (client_.installation()) {
    std::optional<Installation> app = client_.installation_on(repo);
    if (!app || app->permissions["checks"] != "write") return false;
  } else if (knows_own_login() && !own_login().ends_with("[bot]")) {
    return false;
  }
  const auto is_refused = [](const std::string& action, const HttpResponse& response) {
    if (response.status == 403 || response.status == 404) return true;
    if (response.status / 100 != 2) throw response_error(action, response);
    return false;
  };
  const HttpResponse listed = client_.attempt(
      "GET", fmt::format("/repos/{}/commits/{}/check-runs?check_name={}", repo,
                         net::percent_encode(status.sha), net::percent_encode(status.context)));
  if (is_refused("list check runs", listed)) return false;
  // GitHub shows the newest run of a name. An unfinished one is updated, and a finished one is
  // followed by another.
  std::int64_t unfinished = 0;
  const Json runs = parse_response(listed.body);
  for (const Json& run : at(runs, "/check_runs")) {
    if (text_at(run, "/external_id") == status.context && text_at(run, "/status") != "completed") {
      unfinished = std::max(unfinished, number_at(run, "/id"));
    }
  }
  const std::string path = fmt::format("/repos/{}/check-runs", repo);
  Json fields = check_run_fields(status, summary);
  if (unfinished != 0 &&
      !is_refused(
          "update a check run",
          client_.attempt("PATCH", fmt::format("{}/{}", path, unfinished), dump_json(fields)))) {
    return true;
  }
  fields["head_sha"] = status.sha;
  return !is_refused("create a check run", client_.attempt("POST", path, dump_json(fields)));
}

CommitDetails Api::commit(const std::string& repo, const std::string& sha) {
  const std::string path = fmt::format("/repos/{}/commits/{}", repo, net::percent_encode(sha));
  const Json json = parse_response(client_.request("GET", path));
  CommitDetails details{.author = read_user(at(json, "/author")),
                        .message = text_at(json, "/commit/message")};
  for (const Json& file : at(json, "/files")) details.files.push_back(text_at(file, "/filename"));
  return details;
}

std::vector<PullRequest> Api::pull_requests_with(const std::string& repo, const std::string& sha) {
  const std::string path =
      fmt::format("/repos/{}/commits/{}/pulls?per_page=100", repo, net::percent_encode(sha));
  std::vector<PullRequest> found;
  for (const Json& item : parse_pages(client_.pages(path, 1)))
    found.push_back(read_pull_request(item));
  return found;
}

std::vector<User> Api::approvers(const Thread& pull_request) {
  const std::string path = fmt::format("/repos/{}/pulls/{}/reviews?per_page=100", pull_request.repo,
                                       pull_request.number);
  std::vector<User> users;
  for (const Json& review : parse_pages(client_.pages(path, kMaxThreadPages))) {
    const User user = read_user(at(review, "/user"));
    const std::string state = text_at(review, "/state");
    if (state == "COMMENTED" || state == "PENDING") continue;
    std::erase_if(users, [&](const User& earlier) { return earlier.login == user.login; });
    if (state == "APPROVED") users.push_back(user);
  }
  return users;
}

std::optional<std::string> Api::file(const std::string& repo, const std::string& path,
                                     const std::string& ref) {
  const std::optional<std::string> answer = request_unless_gone(
      "GET", fmt::format("/repos/{}/contents/{}{}", repo,
                         replace_all(net::percent_encode(path), "%2F", "/"),
                         ref.empty() ? "" : "?ref=" + net::percent_encode(ref)));
  if (!answer) return std::nullopt;
  return net::decode_base64(text_at(parse_response(*answer), "/content"));
}

std::optional<std::int64_t> Api::account_id(const std::string& login) {
  const std::optional<std::string> answer =
      request_unless_gone("GET", "/users/" + net::percent_encode(login));
  if (!answer) return std::nullopt;
  return number_at(parse_response(*answer), "/id");
}

}  // namespace perfsheriff::github
