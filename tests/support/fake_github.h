// A stand-in for GitHub on loopback. It speaks real HTTP, holds one repository's state, enforces
// GitHub's limits, and can be told to fail:
//
//   FakeGitHub github;   // github: {repo: acme/widgets, api_url: github.api_url()}, and kToken
//   github.edit()->commits[sha] = {.author = "ann"};
//   github.fail({.method = "POST", .path = "*/issues", .status = 502, .after_effect = true});
//   EXPECT_THAT(github.state().issues, SizeIs(1));
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/clock.h"

namespace perfsheriff {

class FakeGitHub {
 public:
  static constexpr const char* kRepo = "acme/widgets";
  static constexpr const char* kToken = "stand-in-token";
  static constexpr const char* kAppId = "1234";

  struct Pull {
    std::string head;
    std::string head_repo = kRepo;
    std::string base_branch = "main";
    bool merged = false;
    std::vector<std::pair<std::string, std::string>> reviews;  // A login, and as "APPROVED".
    Time pushed_at;
    std::string merge_commit;
    bool draft = false;
  };

  // A login that ends in "[bot]" is a bot's.
  struct Issue {
    std::string title;
    std::string body;
    std::string author;
    bool open = true;
    std::string state_reason;
    std::vector<std::string> labels;
    std::vector<std::string> assignees;
    std::optional<Pull> pull;
    Time updated_at;
    std::string closed_by;
    Time closed_at;
  };

  struct Comment {
    std::int64_t thread = 0;
    std::string author;
    std::string body;
    std::vector<std::string> reactions;
    Time created_at;
    Time updated_at;
  };

  struct Commit {
    std::string author;  // Empty if its address belongs to no account.
    std::vector<std::string> files;
    std::vector<std::int64_t> pulls;
    std::string message;
  };

  struct CommitStatus {
    std::string sha;
    std::string state;
    std::string description;
    std::string context;
    std::string url;
  };

  struct CheckRun {
    std::string sha;
    std::string name;
    std::string external_id;
    std::string status;
    std::string conclusion;
    std::string summary;
    std::string url;
  };

  struct Workflow {
    std::vector<std::string> inputs;  // Those that it declares.
    std::string run_name;             // "${{ inputs.NAME }}" is filled in.
  };

  // A dispatch makes one that is "queued", and stays so until the test plays the runner.
  struct Run {
    std::string workflow;  // Its file's name.
    std::string title;
    std::string event = "push";
    std::string branch = "main";
    std::string head;
    std::string head_repo = kRepo;
    std::string status = "completed";
    std::string conclusion = "success";  // Shown once it is completed.
    Time created_at;
    std::map<std::string, std::string> inputs;
    bool unlisted = false;  // Lists lag.
  };

  struct Artifact {
    std::int64_t run = 0;
    std::string name;
    std::string content;  // See zip_of in fake_github_actions.h.
    bool expired = false;
    Time created_at;
    std::string digest;  // Empty: the true one.
  };

  struct Request {
    std::string method;
    std::string path;  // Below the API's root, without the query.
    std::map<std::string, std::string> query;
    std::map<std::string, std::string> headers;  // By their names in lower case.
    std::string body;
    Time time;
    int status = 0;  // Of the answer.
  };

  struct Fault {
    std::string method = "*";  // Globs.
    std::string path = "*";
    int status = 502;  // 0 cuts the connection. 200 with "[]" is a wrongly empty list.
    std::string body;
    std::map<std::string, std::string> headers;
    bool after_effect = false;  // The request works, and only its answer is replaced.
    int times = 1;
    std::size_t skip = 0;  // It waits until so many requests have been made in all.
  };

  struct Reply {
    int status = 200;
    std::string body;
    std::map<std::string, std::string> headers;  // Content-Type is JSON's unless it is set.
    bool has_next_page = false;
  };

  struct State;

  // A test's own route: github.edit()->routes.push_back({"GET", "~/releases/*", "contents", f}).
  // The handler gets the locked state and what stands for the "*". std::out_of_range gives 404.
  struct Route {
    std::string method;
    std::string path;        // "~" stands for the repository's.
    std::string permission;  // As "contents". Empty for none.
    std::function<Reply(State&, const Request&, const std::string&)> handler;
    bool needs_token = true;  // False for what is not GitHub's API, such as a package index.
  };

  struct State {
    std::map<std::int64_t, Issue> issues;      // By number, from 1. Pull requests are among them.
    std::map<std::int64_t, Comment> comments;  // By id, which grows.
    std::map<std::string, Commit> commits;     // Any other is unknown.
    std::map<std::string, std::string> files;
    std::vector<CommitStatus> statuses;
    std::vector<CheckRun> check_runs;  // Their ids count from 1. They need the permission "checks".
    std::map<std::string, std::string> roles;      // As "write". Everybody else has "read".
    std::map<std::string, std::int64_t> accounts;  // Their ids.
    std::map<std::string, Workflow> workflows;     // By their files' names.
    std::map<std::int64_t, Run> runs;              // By id, like the artifacts.
    std::map<std::int64_t, Artifact> artifacts;
    bool returns_run_details = true;  // Enterprise Server does not.
    std::vector<Route> routes;        // They come before the stand-in's own.

    // Downloads lie at another origin, which refuses a request with credentials.
    std::string storage_url;
    std::map<std::string, std::string> stored;  // By path.
    std::vector<Request> storage_requests;

    std::string login = "sheriff";      // Whose kToken is.
    std::optional<std::string> scopes;  // If it is a classic token.
    // The token's, and the App's.
    std::map<std::string, std::string> permissions{{"issues", "write"},
                                                   {"actions", "write"},
                                                   {"contents", "read"},
                                                   {"pull_requests", "write"},
                                                   {"statuses", "write"}};
    std::map<std::string, Time> installation_tokens;  // With their expiry.
    // Other owners' repositories that the App is installed on, with what it may do there.
    std::map<std::string, std::map<std::string, std::string>> other_installations;
    std::size_t page_size = 100;  // The most that a page holds.

    std::vector<Fault> faults;  // The first that matches and is not used up strikes.
    std::vector<Request> requests;

    // A 302 to a signed address that gives `content`.
    Reply redirect_to_storage(const std::string& content);
    // Oldest first.
    std::vector<Comment> comments_on(std::int64_t thread) const;
    std::size_t count_requests(const std::string& method, const std::string& path_glob) const;
  };

  struct Options {
    std::string prefix;  // As "/api/v3".
    // With these it speaks TLS (tests/support/keys.h).
    std::filesystem::path certificate_file;
    std::filesystem::path key_file;
    std::filesystem::path app_key_file;  // The App's. Its login is "sheriff-app[bot]".
    const Clock* clock = &system_clock();
  };

  // The state, locked for as long as this lives.
  struct Editing {
    std::unique_lock<std::mutex> lock;
    State* state;
    State* operator->() const { return state; }
  };

  FakeGitHub();
  explicit FakeGitHub(Options options);
  ~FakeGitHub();

  int port() const;
  std::string api_url() const;

  State state() const;
  Editing edit();
  void fail(Fault fault);
  // As a person would. They return the number and the id.
  std::int64_t add_issue(Issue issue);
  std::int64_t add_comment(std::int64_t thread, const std::string& author, const std::string& body);
  // The bodies of the webhooks that GitHub would send.
  std::string comment_event(std::int64_t id, const std::string& action = "created") const;
  // For a pull request, this also serves as a `pull_request` event.
  std::string issue_event(std::int64_t number, const std::string& action,
                          const std::string& sender) const;

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace perfsheriff
