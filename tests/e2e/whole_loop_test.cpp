// The whole loop on compiled code that is really timed.

#include "core/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::SizeIs;
using ::testing::StartsWith;

// Each step waits for the one before, so its time is in proportion to kSteps whatever the code's
// layout. A shared host's speed can halve from one second to the next, and a night that it moved is
// rightly left out of the next case's range. So each sample is divided by a fixed amount of the
// same work, timed just before it.
constexpr const char* kProgram = R"(
#include <stdio.h>
#include <time.h>
#include <algorithm>
#include "steps.h"

static double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

__attribute__((noipa)) static double time_of(long steps) {
  unsigned long state = 1;
  const double start = now();
  for (long step = 0; step < steps; ++step) {
    state = (state ^ (state >> 29)) * 0x9e3779b97f4a7c15;
    asm volatile("" : "+r"(state));
  }
  return now() - start;
}

int main() {
  double samples[201];
  for (double& sample : samples) {
    const double reference = time_of(50000);
    sample = time_of(kSteps) / reference;
  }
  std::sort(samples, samples + 201);
  printf("{\"schema\": 1, \"measurements\": [{\"name\": \"mix\", \"value\": %g}]}\n", samples[100]);
}
)";

class TimedWholeLoop : public ::testing::Test {
 protected:
  std::string commit(const std::string& login,
                     std::map<std::string, std::optional<std::string>> files = {}) {
    files["CHANGES"] = fmt::format("change {}\n", ++changes_);
    const std::string sha = box.repo.commit({.subject = fmt::format("Change {}", changes_),
                                             .files = files,
                                             .author = login,
                                             .email = login + "@example.invalid"});
    github.edit()->commits[sha] = {.author = login};
    return sha;
  }

  std::string set_steps(const std::string& login, const std::string& steps) {
    return commit(login, {{"steps.h", "const long kSteps = " + steps + ";\n"}});
  }

  // The issues that exist after another night.
  std::map<std::int64_t, FakeGitHub::Issue> night() {
    box.ok({"serve", "--once"});
    return github.state().issues;
  }

  static Json result_json_of(const std::string& body) {
    const std::size_t start = body.find("```json\n") + 8;
    return parse_json(body.substr(start, body.find("\n```", start) - start), "the result JSON");
  }

  FakeGitHub github;
  Sandbox box;

 private:
  int changes_ = 0;
};

TEST_F(TimedWholeLoop, ASlowNightlyBecomesOneRightIssue) {
  box.environment["GITHUB_TOKEN"] = FakeGitHub::kToken;
  box.configure(fmt::format(R"(
project: {{repo: repo, build: c++ -O2 bench.cpp -o bench}}
suites: [{{name: hash, run: ./bench}}]
threshold: 10%
report: {{cc: ["@on-call"]}}
github: {{repo: {}, api_url: "{}"}})",
                            FakeGitHub::kRepo, github.api_url()));
  commit("founder", {{"bench.cpp", kProgram}});
  set_steps("founder", "50000");
  ASSERT_THAT(night(), IsEmpty());

  commit("bystander-0");
  ASSERT_THAT(night(), IsEmpty()) << "a quiet night";

  std::vector<std::string> range;
  for (int i = 1; i <= 16; ++i) {
    range.push_back(i == 11 ? set_steps("slowpoke", "65000")
                            : commit(fmt::format("bystander-{}", i)));
  }
  auto issues = night();
  ASSERT_THAT(issues, SizeIs(1));
  const FakeGitHub::Issue first = issues.at(1);
  EXPECT_THAT(first.title, HasSubstr("slower since " + range[10].substr(0, 7)));
  const Json blamed = result_json_of(first.body)["result"];
  ASSERT_THAT(blamed, SizeIs(1));
  EXPECT_THAT(range[9], StartsWith(blamed[0]["commit1"].get<std::string>()));
  EXPECT_THAT(range[10], StartsWith(blamed[0]["commit2"].get<std::string>()));
  EXPECT_THAT(first.body, HasSubstr("@slowpoke"));
  EXPECT_THAT(first.body, HasSubstr("@on-call"));
  EXPECT_THAT(first.body, Not(HasSubstr("bystander")));
  EXPECT_THAT(first.body, Not(HasSubstr("founder")));

  const std::string last_good = commit("bystander-17");
  ASSERT_THAT(night(), SizeIs(1)) << "a further night";
  EXPECT_THAT(github.state().comments, IsEmpty());

  const std::string broken = set_steps("bystander-18", "not a number");
  ASSERT_THAT(night(), SizeIs(1)) << "a nightly that does not build";
  EXPECT_THAT(box.ok({"status"}), HasSubstr(broken.substr(0, 7) + " on local: build failed"));

  set_steps("bystander-19", "65000");
  const std::string slower_again = set_steps("laggard", "90000");
  issues = night();
  ASSERT_THAT(issues, SizeIs(2));
  const Json second = result_json_of(issues.at(2).body);
  EXPECT_THAT(last_good, StartsWith(second["start"].get<std::string>()));
  EXPECT_THAT(slower_again, StartsWith(second["result"].at(0)["commit2"].get<std::string>()));
}

}  // namespace
}  // namespace perfsheriff
