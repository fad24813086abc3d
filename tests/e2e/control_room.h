// The built daemon beside a stand-in for GitHub, with one case filed as issue 1.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <gtest/gtest.h>

#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"
#include "tests/support/variables.h"

namespace perfsheriff {

enum class Way { Webhook, Polling };

class ControlRoom : public ::testing::Test {
 protected:
  static constexpr const char* kSecret = "webhook-secret";
  static constexpr const char* kMaintainer = "mona";
  static constexpr std::int64_t kIssue = 1;

  // `sort` takes that many seconds, and `hash` five.
  std::string commit(double sort);
  // A branch off the tip whose only commit does the same, and its pull request.
  std::int64_t open_pull_request(double sort, const std::string& head_repo = FakeGitHub::kRepo);

  // The suite waits while the file "hold" exists, and notes each run's directory in "runs".
  void configure(const std::string& more = {});
  // Measures `good`, which takes 10 s, and then a night in which `culprit` makes it 13 s.
  void file_a_case();
  // Each way is the only one that works.
  void start_daemon(Way way);

  // Writes a comment and, if the daemon hears by webhook, delivers it. Returns its id.
  std::int64_t say(std::int64_t thread, const std::string& text,
                   const std::string& who = kMaintainer);
  // Returns the status of the answer.
  int deliver(const std::string& event, const std::string& body,
              const std::string& secret = kSecret,
              const std::string& type = "application/json") const;
  // The bot's reply to that comment, or nothing.
  std::string reply_to(std::int64_t comment) const;
  // The reply, once it holds those words.
  std::string await_reply(std::int64_t comment, const std::string& words) const;
  // The check's comment on a pull request, or nothing.
  std::string check_comment(std::int64_t pull) const;
  // The latest required status of a commit, or nothing.
  FakeGitHub::CommitStatus status_of(const std::string& sha) const;
  bool status_becomes(const std::string& sha, const std::string& state) const;
  std::string ask(std::int64_t thread, const std::string& text, const std::string& words) {
    return await_reply(say(thread, text), words);
  }
  void set_open_by_hand(bool open);
  bool issue_becomes(bool open) const;
  bool case_becomes(const std::string& state) const;

  Variables variables;
  FakeGitHub github;
  Sandbox box;
  std::string good;
  std::string culprit;
  Way heard_by = Way::Polling;
  std::unique_ptr<Running> daemon;
};

}  // namespace perfsheriff
