// The case into which the tests of this directory inject faults. The workers, the store and the
// GitHub client are the real ones.
#pragma once

#include <fmt/core.h>

#include "bot/report/status.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/lab.h"
#include "tests/support/variables.h"

namespace perfsheriff {

constexpr int kAlways = 1'000'000;

// A whole case: commit 4 slows `sort` down, a maintainer has it measured again, and 7 fixes it.
class Story {
 public:
  static constexpr std::int64_t kPull = 1;
  static constexpr std::int64_t kIssue = 2;
  static constexpr const char* kRightEnding =
      "case 1 blames 4, fixed; issue 2 is closed, assigned to ann; "
      "on 1: note; on 2: command (eyes), reply, fix";

  explicit Story(const fs::path& directory) : lab(directory) {
    variables_.unset_proxies();
    variables_.set("GITHUB_TOKEN", FakeGitHub::kToken);
    github.add_issue({.author = "ann", .pull = FakeGitHub::Pull{.merged = true}});
    github.edit()->commits[Lab::sha_of(4)] = {.author = "ann", .pulls = {kPull}};
    github.edit()->roles = {{"ann", "write"}, {"mona", "write"}};
    lab.config.github = {FakeGitHub::kRepo, FakeGitHub::kRepo, github.api_url()};
    lab.benchmarks = {"sort"};
    lab.measure = [](const std::string& name, int commit) {
      return timed(name, commit >= 4 && commit < 7 ? 13 : 10);
    };
    lab.add_commits(1);
    lab.restart();
  }

  void begin() { settle(); }
  void regress() { night(5); }
  void command() {
    command_ = github.add_comment(kIssue, "mona", "/perf rerun");
    settle();
  }
  void fix() { night(2); }
  void tell() {
    begin();
    regress();
    command();
    fix();
  }

  void night(int commits) {
    lab.clock().sleep(24h);
    lab.add_commits(commits);
    settle();
  }

  void pass(Duration time, Duration step = 30min) {
    for (; time > 0s; time -= step) {
      lab.clock().sleep(step);
      work();
    }
  }

  // Until nothing is left to do, retries included.
  void settle() {
    on_new_chapter();
    for (int turn = 0; turn < 200; ++turn) {
      pass(40s, 40s);
      if (turn > 0 && !store::backlog::any_due_by(lab.store(), lab.clock().now() + 2h, true))
        return;
    }
    ADD_FAILURE() << "it never comes to rest:\n" << status();
  }

  std::string status() {
    return report::status_text(
        store::read_status_report(lab.store(), lab.config, lab.clock().now()));
  }

  // All that the store and GitHub have to show for it.
  std::string ending() {
    std::vector<std::string> parts;
    for (const Case& c : lab.cases()) {
      if (c.dismissal == Dismissal::Joined) continue;  // The fix, seen as an improvement.
      const int culprit = blames_a_commit(c) ? Lab::number_of(c.culprit->commits[0].sha) : 0;
      parts.push_back(fmt::format("case {} blames {}, {}", c.id, culprit, name_of(c.state)));
    }
    const FakeGitHub::State state = github.state();
    for (const auto& [number, issue] : state.issues) {
      if (issue.pull) continue;
      EXPECT_THAT(issue.body,
                  testing::AllOf(HasSubstr(Lab::sha_of(4).substr(0, 7)), HasSubstr("@ann")));
      parts.push_back(fmt::format("issue {} is {}, assigned to {}", number,
                                  issue.open ? "open" : "closed", join(issue.assignees, " ")));
    }
    for (const std::int64_t thread : {kPull, kIssue}) {
      std::vector<std::string> comments;
      for (const auto& comment : state.comments_on(thread)) comments.push_back(gist_of(comment));
      parts.push_back(fmt::format("on {}: {}", thread, join(comments, ", ")));
    }
    EXPECT_EQ(lab.store().one("PRAGMA integrity_check", {}, &store::Row::text), "ok");
    EXPECT_EQ(lab.store().one("PRAGMA foreign_key_check", {}, &store::Row::text), std::nullopt);
    EXPECT_THAT(store::tasks::active(lab.store()), IsEmpty());
    return join(parts, "; ");
  }

  Lab lab;
  FakeGitHub github{{.clock = &lab.clock()}};
  std::function<void()> work = [this] { lab.work(); };
  std::function<void()> on_new_chapter = [] {};

 private:
  std::string gist_of(const FakeGitHub::Comment& comment) const {
    const auto says = [&](const std::string& words) {
      return comment.body.find(words) != words.npos;
    };
    if (comment.author == "mona") return fmt::format("command ({})", join(comment.reactions, " "));
    if (says(fmt::format(" reply-{} ", command_))) return says("+30.0%") ? "reply" : comment.body;
    if (says("/issues/2")) return "note";
    return says(Lab::sha_of(7).substr(0, 7)) ? "fix" : comment.body;
  }

  Variables variables_;
  std::int64_t command_ = 0;
};

}  // namespace perfsheriff
