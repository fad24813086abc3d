#include "tests/e2e/control_room.h"

#include <fmt/core.h>

#include "bot/github/http.h"
#include "bot/net/crypto.h"
#include "core/base/files.h"

namespace perfsheriff {
namespace {

constexpr const char* kSuite = R"(
suites:
  - name: ops
    run: |
      echo "$PWD" >> "$PERFSHERIFF_CONFIG_DIR/runs" || true
      while [ -e "$PERFSHERIFF_CONFIG_DIR/hold" ]; do sleep 0.05; done
      cat "${FIGURES:-figures.json}"
variants: {flat: {FIGURES: flat.json}}
)";

constexpr int kAlways = 1'000'000;

}  // namespace

std::string ControlRoom::commit(double sort) {
  return box.repo.commit({.files = {{"figures.json", figures({{"sort", sort}, {"hash", 5}})},
                                    {"flat.json", figures({{"sort", 7}, {"hash", 7}})}}});
}

std::int64_t ControlRoom::open_pull_request(double sort, const std::string& head_repo) {
  box.repo.git({"checkout", "--quiet", "--detach"});
  const std::string head = commit(sort);
  box.repo.git({"checkout", "--quiet", "main"});
  const std::int64_t number = github.add_issue(
      {.author = "pat", .pull = FakeGitHub::Pull{.head = head, .head_repo = head_repo}});
  box.repo.git({"update-ref", fmt::format("refs/pull/{}/head", number), head});
  return number;
}

void ControlRoom::configure(const std::string& more) {
  variables.unset_proxies();
  box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
  box.environment["PERFSHERIFF_WEBHOOK_SECRET"] = kSecret;
  github.edit()->roles[kMaintainer] = "write";
  box.configure(fmt::format("{}github: {{repo: {}, api_url: \"{}\"}}\n{}", kSuite,
                            FakeGitHub::kRepo, github.api_url(), more));
}

void ControlRoom::file_a_case() {
  configure();
  good = commit(10);
  box.ok({"serve", "--once"});
  box.repo.commit();
  culprit = commit(13);
  box.ok({"serve", "--once"});
  ASSERT_EQ(github.state().issues.size(), 1U);
}

void ControlRoom::start_daemon(Way way) {
  heard_by = way;
  if (way == Way::Polling) append_file(box.scratch / "perfsheriff.yaml", "nightly: {poll: 1s}\n");
  if (way == Way::Webhook) {
    for (const char* list : {"*/issues/comments", "*/issues", "*/widgets/pulls"}) {
      github.fail({.method = "GET", .path = list, .status = 200, .body = "[]", .times = kAlways});
    }
  }
  const std::size_t polls = github.state().count_requests("GET", "*/issues/comments");
  daemon.reset(new Running(box.start({"serve"})));
  ASSERT_TRUE(eventually(
      [&] { return github.state().count_requests("GET", "*/issues/comments") > polls; }));
}

std::int64_t ControlRoom::say(std::int64_t thread, const std::string& text,
                              const std::string& who) {
  const std::int64_t id = github.add_comment(thread, who, text);
  if (heard_by == Way::Webhook) {
    EXPECT_EQ(deliver("issue_comment", github.comment_event(id)) / 100, 2);
  }
  return id;
}

int ControlRoom::deliver(const std::string& event, const std::string& body,
                         const std::string& secret, const std::string& type) const {
  return github::exchange(
             {.method = "POST",
              .url = *net::parse_url(fmt::format("http://127.0.0.1:{}/webhook", daemon->port())),
              .headers = {{"Content-Type", type},
                          {"X-GitHub-Event", event},
                          {"X-Hub-Signature-256", net::hmac_signature(secret, body)}},
              .body = body})
      .status;
}

std::string ControlRoom::reply_to(std::int64_t comment) const {
  std::string reply;
  for (const auto& entry : github.state().comments) {
    if (entry.second.body.find(fmt::format(" reply-{} ", comment)) == std::string::npos) continue;
    EXPECT_EQ(reply, "") << "a second reply";
    reply = entry.second.body;
  }
  return reply;
}

std::string ControlRoom::await_reply(std::int64_t comment, const std::string& words) const {
  std::string reply;
  eventually([&] {
    reply = reply_to(comment);
    return reply.find(words) != std::string::npos ||
           reply.find("was not done") != std::string::npos;
  });
  EXPECT_NE(reply.find(words), std::string::npos) << words << "\nis not in\n" << reply;
  return reply;
}

std::string ControlRoom::check_comment(std::int64_t pull) const {
  std::string found;
  for (const FakeGitHub::Comment& comment : github.state().comments_on(pull)) {
    if (comment.body.find(" comment check ") == std::string::npos) continue;
    EXPECT_EQ(found, "") << "a second comment";
    found = comment.body;
  }
  return found;
}

FakeGitHub::CommitStatus ControlRoom::status_of(const std::string& sha) const {
  FakeGitHub::CommitStatus latest;
  for (const FakeGitHub::CommitStatus& status : github.state().statuses) {
    if (status.sha == sha && !status.context.ends_with("(in part)")) latest = status;
  }
  return latest;
}

bool ControlRoom::status_becomes(const std::string& sha, const std::string& state) const {
  return eventually([&] { return status_of(sha).state == state; });
}

void ControlRoom::set_open_by_hand(bool open) {
  github.edit()->issues.at(kIssue).closed_by = kMaintainer;
  github.edit()->issues.at(kIssue).state_reason = open ? "reopened" : "not_planned";
  github.edit()->issues.at(kIssue).open = open;
  if (heard_by == Way::Webhook) {
    deliver("issues", github.issue_event(kIssue, open ? "reopened" : "closed", kMaintainer));
  }
}

// And the bot has written that down, so that a person's next move stands out.
bool ControlRoom::issue_becomes(bool open) const {
  return eventually([&] {
    const FakeGitHub::Issue issue = github.state().issues.at(kIssue);
    return issue.open == open && (issue.body.find(" end open ") != std::string::npos) == open;
  });
}

bool ControlRoom::case_becomes(const std::string& state) const {
  return eventually(
      [&] { return box.run({"cases", "--state", state}).out.find("sort") != std::string::npos; });
}

}  // namespace perfsheriff
