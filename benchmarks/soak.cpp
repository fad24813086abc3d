// The built daemon beside a stand-in for GitHub: whole cases under `kill -9`, then one daemon that
// runs on and on. Usage: benchmark-soak [--shield] [KILLS [NIGHTS [SEED]]]
//
// --shield takes root, and runs one project at a time on shielded cores.

#include <atomic>
#include <cmath>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include <fmt/core.h>

#include "bot/github/http.h"
#include "bot/net/crypto.h"
#include "bot/store/status.h"
#include "core/base/text.h"
#include "core/process/linux.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github.h"
#include "tests/support/sandbox.h"
#include "tests/support/variables.h"

namespace perfsheriff {
namespace {

// A daemon mostly waits, as for the second between two writes to GitHub.
constexpr int kProjectsAtOnce = 10;
// Lives are spread evenly in their logarithm. To retry a write takes over three seconds.
constexpr Duration kShortestLife = 5ms;
constexpr Duration kLongestLife = 6s;
// SQLite's page caches fill up as the store grows.
constexpr std::uint64_t kMostGrowthKb = 3000;

constexpr const char* kSecret = "webhook-secret";

struct Plan {
  int kills = 1000;
  int nights = 200;
  unsigned seed = 1;
  bool shield = false;
} plan;

bool holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

struct Project {
  Project() {
    box.environment = {{"GITHUB_TOKEN", FakeGitHub::kToken},
                       {"PERFSHERIFF_WEBHOOK_SECRET", kSecret}};
    github.edit()->roles = {{"ann", "write"}, {"mona", "write"}};
    box.configure(fmt::format(R"(
project: {{repo: repo, build: cp figures.json built.json}}
suites: [{{name: ops, run: cat built.json}}]
nightly: {{poll: 1s}}
testbeds: [{{name: local, canaries: false, shield: {}}}]
github: {{repo: {}, api_url: "{}"}})",
                              plan.shield, FakeGitHub::kRepo, github.api_url()));
  }

  std::string commit(double seconds, const std::string& author = "bystander") {
    const std::string sha =
        box.repo.commit({.files = {{"figures.json", figures({{"sort", seconds}, {"hash", 5}})}}});
    github.edit()->commits[sha] = {.author = author};
    return sha.substr(0, 7);
  }

  // All that its daemons have started, known by the home directory that they alone are given.
  std::vector<int> processes() const {
    std::vector<int> found;
    for (const std::string& name : process::list_entry_names("/proc")) {
      if (process::parse_integers(name).empty()) continue;
      std::ifstream environment("/proc/" + name + "/environ");
      for (std::string variable; std::getline(environment, variable, '\0');) {
        if (variable == "HOME=" + (box.scratch / "home").string()) found.push_back(std::stoi(name));
      }
    }
    return found;
  }

  fs::path state() const { return box.scratch / ".perfsheriff"; }

  FakeGitHub github;
  Sandbox box;
};

struct Tally {
  std::atomic<int> kills = 0;
  std::atomic<int> with_children = 0;
  std::atomic<int> cases = 0;
};

class KilledProject : Project {
 public:
  KilledProject(std::mt19937& random, Tally& tally) : random_(random), tally_(tally) {}

  void live_through_a_case() {
    commit(10);
    kill_until([&] { return fs::exists(state() / "jobs"); });
    commit(10);
    const std::string culprit = commit(13, "ann");
    commit(13);
    kill_until([&] { return !github.state().issues.empty(); });
    if (testing::Test::HasFailure()) return;
    github.add_comment(1, "mona", "/perf rerun");
    kill_until([&] { return comments_with("+30.0%") > 0; });
    const std::string fix = commit(10);
    kill_until([&] { return !github.state().issues.at(1).open; });
    // It repeats a write that was cut off, after a pause of its own.
    box.ok({"serve", "--once"});
    check_github(culprit, fix);
    check_machine();
    ++tally_.cases;
  }

 private:
  void kill_until(const std::function<bool()>& reached) {
    const Stopwatch trying;
    for (bool done = false; !done && !testing::Test::HasFailure();) {
      ASSERT_LT(trying.elapsed(), 10min) << "no progress in " << box.scratch.path();
      const bool doomed = ++tally_.kills <= plan.kills;
      const double share = std::uniform_real_distribution()(random_);
      const Duration life = kShortestLife * std::pow(kLongestLife / kShortestLife, share);
      Running daemon = box.start({"serve"});
      for (const Stopwatch age; !done && age.elapsed() < (doomed ? life : 2min);) {
        system_clock().sleep(std::min<Duration>(life / 8, 50ms));
        done = reached();
      }
      ASSERT_TRUE(doomed || done) << daemon.log();
      if (!doomed) return;
      ASSERT_EQ(daemon.stop(SIGKILL), 128 + SIGKILL) << daemon.log();
      // As when a whole service is killed: its runner, its git and its benchmarks go too.
      const std::vector<int> children = random_() % 3 == 0 ? processes() : std::vector<int>();
      for (const int pid : children) ::kill(pid, SIGKILL);
      tally_.with_children += children.empty() ? 0 : 1;
    }
  }

  std::ptrdiff_t comments_with(std::string_view words) const {
    return std::ranges::count_if(github.state().comments_on(1),
                                 [&](const auto& comment) { return holds(comment.body, words); });
  }

  void check_github(const std::string& culprit, const std::string& fix) const {
    const FakeGitHub::State state = github.state();
    ASSERT_EQ(state.issues.size(), 1U) << box.scratch.path();
    const FakeGitHub::Issue& issue = state.issues.at(1);
    EXPECT_THAT(issue.title, HasSubstr("30.0% slower since " + culprit));
    EXPECT_THAT(issue.body, Not(HasSubstr("bystander")));
    EXPECT_THAT(issue.assignees, ElementsAre("ann"));
    EXPECT_EQ(issue.state_reason, "completed");
    ASSERT_EQ(state.comments.size(), 3U) << "the command, its reply and the fix";
    EXPECT_THAT(state.comments_on(1)[0].reactions, ElementsAre("eyes"));
    EXPECT_EQ(comments_with(" reply-"), 1);
    EXPECT_EQ(comments_with(fix), 1);
  }

  void check_machine() const {
    EXPECT_THAT(processes(), IsEmpty());
    for (const auto& entry : fs::recursive_directory_iterator(box.scratch.path())) {
      if (!entry.is_regular_file() || !holds(entry.path().native(), "lock")) continue;
      EXPECT_TRUE(FileLock::try_acquire(entry.path())) << entry.path();
    }
    std::error_code unreadable;
    for (const auto& entry : fs::recursive_directory_iterator("/sys/fs/cgroup", unreadable)) {
      EXPECT_FALSE(plan.shield && entry.path().filename().string().starts_with("perfsheriff-"))
          << entry.path();
    }
    // The other case is the fix, seen as an improvement.
    const std::string status = box.ok({"status"});
    EXPECT_THAT(status, HasSubstr("Cases: 1 fixed, 1 dismissed\nQueue: empty\nNightlies:"));
    EXPECT_THAT(status, Not(HasSubstr("Trouble")));
    EXPECT_EQ(store::Store(state()).one("PRAGMA integrity_check", {}, &store::Row::text), "ok");
  }

  std::mt19937& random_;
  Tally& tally_;
};

TEST(Soak, KillsLeaveOneRightIssueAndNothingElse) {
  Tally tally;
  std::vector<std::jthread> lanes;
  lanes.reserve(kProjectsAtOnce);
  for (unsigned lane = 0; lane < (plan.shield ? 1 : kProjectsAtOnce); ++lane) {
    lanes.emplace_back([&tally, lane] {
      std::mt19937 random(plan.seed * kProjectsAtOnce + lane);
      while (tally.kills < plan.kills && !HasFailure()) {
        KilledProject(random, tally).live_through_a_case();
      }
    });
  }
  lanes.clear();
  fmt::print("{} kills, {} of them with a runner or git, in {} whole cases\n",
             std::min(tally.kills.load(), plan.kills), tally.with_children.load(),
             tally.cases.load());
}

struct Footprint {
  std::uint64_t kilobytes = 0;
  std::size_t descriptors = SIZE_MAX;
  std::size_t threads = SIZE_MAX;
};

class LongLife : public testing::Test, protected Project {
 protected:
  int request(const std::string& method, const std::string& path) const {
    github::HttpRequest request{
        .method = method, .url = *net::parse_url(fmt::format("http://127.0.0.1:{}{}", port, path))};
    if (method == "POST") {
      request.body = "{}";
      request.headers = {{"X-GitHub-Event", "repository_dispatch"},
                         {"X-Hub-Signature-256", net::hmac_signature(kSecret, request.body)}};
    }
    return github::exchange(request).status;
  }

  bool logs(const std::string& words, const std::function<void()>& cause) const {
    const std::size_t before = daemon.log().size();
    cause();
    return eventually([&] { return holds(daemon.log().substr(before), words); });
  }

  // Every twenty bring a regression, a command and a fix.
  void nights(int count) {
    for (const int last = night + count; night < last; ++night) {
      const std::string sha = commit(night % 20 < 10 ? 10 : 12 + night / 20.0, "ann");
      ASSERT_TRUE(logs(sha + ": stored", [&] { EXPECT_EQ(request("POST", "/webhook"), 202); }));
      for (const char* page : {"/", "/healthz", "/metrics", "/api/v1/status", "/series/1"}) {
        EXPECT_EQ(request("GET", page), 200) << page;
      }
      if (night % 20 == 19 && !github.state().issues.empty()) {
        github.add_comment(1, "mona", "/perf status");
      }
    }
  }

  void reloads(int count) const {
    for (int i = 0; i < count; ++i) ASSERT_TRUE(logs("in force", [&] { ::kill(pid, SIGHUP); }));
  }

  // At rest. The least of several looks, since a poll may be under way.
  Footprint footprint(std::string_view after) const {
    EXPECT_TRUE(eventually([&] { return holds(box.ok({"status"}), "\nQueue: empty\nNightlies"); }));
    const fs::path process = fmt::format("/proc/{}", pid);
    Footprint least;
    for (int look = 0; look < 20; ++look, system_clock().sleep(30ms)) {
      least.descriptors =
          std::min(least.descriptors, process::list_entry_names(process / "fd").size());
      least.threads = std::min(least.threads, process::list_entry_names(process / "task").size());
    }
    const std::string status = read_file(process / "status");
    least.kilobytes = std::stoull(status.substr(status.find("RssAnon:") + 8));
    fmt::print("after {}: {} kB of its own, {} descriptors, {} threads\n", after, least.kilobytes,
               least.descriptors, least.threads);
    return least;
  }

  int night = 0;
  std::string first = commit(10);
  Running daemon = box.start({"serve"});
  int port = daemon.port();
  int pid = store::running_daemon(state()).value().pid;
};

TEST_F(LongLife, DoesNotGrow) {
  reloads(3);
  nights(plan.nights / 4);
  const Footprint warm = footprint(pluralize(static_cast<std::size_t>(night), "night"));
  const auto expect_no_growth = [&](const Footprint& later) {
    EXPECT_LE(later.kilobytes, warm.kilobytes + kMostGrowthKb);
    EXPECT_LE(later.descriptors, warm.descriptors);
    EXPECT_LE(later.threads, warm.threads);
  };
  nights(plan.nights - night);
  expect_no_growth(footprint(pluralize(static_cast<std::size_t>(night), "night")));
  reloads(plan.nights / 8);
  expect_no_growth(footprint(fmt::format("{} reloads more", plan.nights / 8)));
  fmt::print("{} issues\n", github.state().issues.size());
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  EXPECT_THAT(processes(), IsEmpty());
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) {
  using perfsheriff::plan;
  testing::InitGoogleTest(&argc, argv);
  std::vector<std::string> words(argv + 1, argv + argc);
  plan.shield = std::erase(words, "--shield") > 0;
  if (!words.empty()) plan.kills = std::stoi(words[0]);
  if (words.size() > 1) plan.nights = std::stoi(words[1]);
  if (words.size() > 2) plan.seed = static_cast<unsigned>(std::stoul(words[2]));
  perfsheriff::Variables variables;
  variables.unset_proxies();
  return RUN_ALL_TESTS();
}
