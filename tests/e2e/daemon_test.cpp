// The daemon as a process: its signals, its lock, its port, and damage to its directory.

#include <atomic>
#include <csignal>
#include <thread>

#include <sys/resource.h>

#include "bot/github/http.h"
#include "bot/net/crypto.h"
#include "bot/store/status.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"
#include "tests/support/variables.h"

namespace perfsheriff {
namespace {

// The suite's second run waits until the file "go" exists.
constexpr const char* kWaitingSuite = R"yaml(
suites:
  - name: ops
    run: |
      cd "$PERFSHERIFF_CONFIG_DIR"
      echo $$ >> starts
      while [ "$(wc -l < starts)" -eq 2 ] && [ ! -e go ]; do sleep 0.05; done
      cat repo/figures.json
)yaml";

class Daemon : public ::testing::Test {
 protected:
  Daemon() { box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}}); }

  std::vector<std::string> starts() const {
    const fs::path file = box.scratch / "starts";
    const std::string text = fs::exists(file) ? read_file(file) : "";
    if (text.empty()) return {};  // The shell makes the file before it writes the first line.
    const auto lines = split(trim(text), '\n');
    return {lines.begin(), lines.end()};
  }
  // Less those that the runner repeated because other processes disturbed them.
  std::size_t runs() const {
    std::size_t count = starts().size();
    for (const fs::path& log : files_below("jobs", "*/runner.log")) {
      const std::string text = read_file(log);
      for (const std::string_view line : split(text, '\n')) {
        if (glob_match("*repeating a run*", line)) --count;
      }
    }
    return count;
  }
  bool status_says(std::string_view text) const {
    return box.run({"status"}).out.find(text) != std::string::npos;
  }
  bool comes_to_say(std::string_view text) const {
    return eventually([&] { return status_says(text); });
  }
  std::string commit(double seconds) {
    return box.repo.commit({.files = {{"figures.json", figures({{"sort", seconds}})}}})
        .substr(0, 7);
  }

  fs::path state() const { return box.scratch / ".perfsheriff"; }
  int pid() const { return store::running_daemon(state()).value().pid; }
  // Returns once the daemon has logged its answer.
  void reload(const Running& daemon) const {
    const std::size_t logged = daemon.log().size();
    ::kill(pid(), SIGHUP);
    ASSERT_TRUE(
        eventually([&] { return daemon.log().find("in force", logged) != std::string::npos; }));
  }

  std::vector<fs::path> files_below(const std::string& directory, const std::string& glob) const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(state() / directory)) {
      if (entry.is_regular_file() && glob_match(glob, entry.path().string()))
        found.push_back(entry);
    }
    EXPECT_THAT(found, Not(IsEmpty()));
    return found;
  }

  Sandbox box;
};

TEST_F(Daemon, PollsAnswersHealthzAndRefusesASecondDaemon) {
  box.configure("nightly: {poll: 1s}");
  Running daemon = box.start({"serve"});
  const process::CommandResult health = process::capture(
      {.arguments = {
           "bash", "-c",
           fmt::format(
               R"(exec 3<>/dev/tcp/127.0.0.1/{}; printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3; cat <&3)",
               daemon.port())}});
  EXPECT_THAT(health.out, HasSubstr("200 OK"));

  const process::CommandResult second = box.run({"serve", "--once"});
  EXPECT_EQ(second.status, 3);
  EXPECT_THAT(second.err, HasSubstr("another daemon is already running"));
  EXPECT_TRUE(status_says("the daemon is running"));

  const std::string next = box.repo.commit();
  EXPECT_TRUE(eventually([&] { return status_says(next.substr(0, 7) + " on local: measured"); }));
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  EXPECT_TRUE(status_says("the daemon is not running"));
}

TEST_F(Daemon, StopsWhenItsStateDirectoryIsGone) {
  box.configure();
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return status_says("on local: measured"); }));
  fs::rename(box.scratch / ".perfsheriff", box.scratch / "elsewhere");
  EXPECT_EQ(daemon.wait(), 3);
  EXPECT_THAT(daemon.log(), HasSubstr("was deleted"));
}

TEST_F(Daemon, SigtermEndsTheRunInFlightAndTheNextStartRepeatsOnlyThat) {
  box.configure(kWaitingSuite);
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return starts().size() == 2; })) << daemon.log();
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  EXPECT_FALSE(fs::exists("/proc/" + starts()[1]));

  box.ok({"serve", "--once"});
  EXPECT_EQ(runs(), 4U);
  EXPECT_TRUE(status_says("on local: measured"));
}

TEST_F(Daemon, AfterAKillTheNextDaemonAdoptsTheRunner) {
  box.configure(kWaitingSuite);
  Running killed = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return starts().size() == 2; })) << killed.log();
  killed.stop(SIGKILL);

  Running next = box.start({"serve", "--once"});
  ASSERT_TRUE(eventually([&] { return next.log().find("was in flight") != std::string::npos; }));
  box.scratch.write("go", "");
  EXPECT_EQ(next.wait(), 0);
  EXPECT_EQ(runs(), 3U);
  EXPECT_TRUE(status_says("on local: measured"));
}

TEST_F(Daemon, SighupReloadsAndLosesNeitherTheRunInFlightNorAWebhook) {
  Variables variables;
  variables.unset_proxies();
  box.environment["PERFSHERIFF_WEBHOOK_SECRET"] = "secret";
  box.configure(kWaitingSuite);
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return starts().size() == 2; })) << daemon.log();
  const github::HttpRequest webhook{
      .method = "POST",
      .url = *net::parse_url(fmt::format("http://127.0.0.1:{}/webhook", daemon.port())),
      .headers = {{"X-GitHub-Event", "ping"},
                  {"X-Hub-Signature-256", net::hmac_signature("secret", "{}")}},
      .body = "{}"};
  std::atomic<int> answered = 0;
  std::jthread sender([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++answered) {
      EXPECT_NO_THROW(EXPECT_EQ(github::exchange(webhook).status, 200));
      system_clock().sleep(5ms);
    }
  });
  box.configure(std::string(kWaitingSuite) + "nightly: {poll: 1s}");
  for (int i = 0; i < 3; ++i) {
    const int before = answered;
    EXPECT_TRUE(eventually([&] { return answered > before; }));
    reload(daemon);
  }
  sender = {};

  box.scratch.write("go", "");
  EXPECT_TRUE(comes_to_say("on local: measured"));
  EXPECT_EQ(runs(), 3U);
  EXPECT_TRUE(comes_to_say(commit(10) + " on local: measured")) << "it polls each second now";
  EXPECT_THAT(daemon.log(), Not(HasSubstr("tried again")));
}

TEST_F(Daemon, ABadConfigurationLeavesTheOldInForceAndShowsInStatus) {
  const std::string good = "state_dir: .perfsheriff\nnightly: {poll: 1s}\n";
  box.configure(good);
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(comes_to_say("on local: measured"));
  for (const auto& [more, complaint] :
       {std::pair{"treshold: 5%", "Did you mean 'threshold'"},
        {"rules: [", "perfsheriff.yaml:"},
        {"server: {listen: \"127.0.0.2:0\"}", "server.listen cannot change in a reload"}}) {
    box.configure(good + more);
    reload(daemon);
    EXPECT_TRUE(comes_to_say(complaint));
    EXPECT_THAT(box.ok({"status", "--json"}), HasSubstr("the old configuration stays in force"));
    EXPECT_TRUE(comes_to_say(commit(10) + " on local: measured"));
  }
  box.configure(good);
  reload(daemon);
  EXPECT_TRUE(eventually([&] { return !status_says("Trouble"); }));
}

TEST_F(Daemon, AReloadEndsTheJobOfATestbedThatIsGone) {
  box.configure(kWaitingSuite);
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return starts().size() == 2; })) << daemon.log();
  box.configure("testbeds: [{name: other, canaries: false}]");
  reload(daemon);
  EXPECT_TRUE(eventually([&] { return !fs::exists("/proc/" + starts()[1]); }));
  EXPECT_TRUE(comes_to_say("on other: measured"));
}

TEST_F(Daemon, StopsThoughAFetchHangs) {
  box.scratch.write("ssh", "echo $$ >> \"${0%/*}/starts\"; exec sleep 600\n");
  box.environment["GIT_SSH_COMMAND"] = "sh " + (box.scratch / "ssh").string();
  box.environment["GIT_SSH_VARIANT"] = "simple";
  box.configure("project: {repo: \"ssh://127.0.0.1/repo\"}");
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(eventually([&] { return !starts().empty(); })) << daemon.log();
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  const auto has_ended = [&] {
    std::error_code gone;
    return fs::read_symlink("/proc/" + starts()[0] + "/exe", gone).empty();
  };
  EXPECT_TRUE(eventually(has_ended));
}

TEST_F(Daemon, SaysThatItCannotWriteAndGoesOnWhenItCan) {
  box.configure("nightly: {poll: 1s}");
  Running daemon = box.start({"serve"});
  ASSERT_TRUE(comes_to_say("on local: measured"));
  rlimit room{};
  ::getrlimit(RLIMIT_FSIZE, &room);
  const rlimit none{4096, room.rlim_max};
  ASSERT_EQ(::prlimit(pid(), RLIMIT_FSIZE, &none, nullptr), 0);
  EXPECT_TRUE(comes_to_say("Trouble:\n  daemon"));
  const std::string culprit = commit(13);
  ASSERT_EQ(::prlimit(pid(), RLIMIT_FSIZE, &room, nullptr), 0);
  EXPECT_TRUE(comes_to_say("Cases: 1 open"));
  EXPECT_THAT(box.ok({"cases"}), HasSubstr("30.0% slower since " + culprit));
  // The daemon posts its troubles only once in each idle pause.
  EXPECT_TRUE(eventually([&] { return !status_says("Trouble"); })) << box.ok({"status"});
}

TEST_F(Daemon, OutlastsARepositoryThatVanishes) {
  box.configure();
  box.ok({"serve", "--once"});
  fs::rename(box.repo.path(), box.scratch / "away");
  box.ok({"serve", "--once"});
  EXPECT_TRUE(status_says("no such directory"));
  fs::rename(box.scratch / "away", box.repo.path());
  const std::string next = commit(10);
  box.ok({"serve", "--once"});
  EXPECT_TRUE(status_says(next + " on local: measured"));
  EXPECT_TRUE(status_says("Cases: none"));
}

TEST_F(Daemon, BuildsADamagedCheckoutAgainInsteadOfJudgingByIt) {
  box.configure();
  const std::string good = commit(10);
  const std::string next = commit(10);
  box.ok({"compare", good, next});
  fs::remove(files_below("workspace/builds", "*/figures.json").at(0));
  EXPECT_THAT(box.ok({"compare", good, next, "--json"}), HasSubstr("\"unchanged\""));
  EXPECT_TRUE(status_says("so it was made again"));
}

TEST_F(Daemon, FetchesADamagedMirrorAnew) {
  const auto spoil = [](const fs::path& file, std::size_t from, std::size_t count) {
    write_file(file, read_file(file).replace(from, count, count, 'x'));
  };
  const std::map<std::string, std::function<void(const fs::path&)>> damages{
      {"*.git/HEAD", [](const fs::path& file) { fs::remove(file); }},
      {"*.git/refs/*", [](const fs::path& file) { write_file(file, std::string(40, '1') + "\n"); }},
      {"*.git/*.idx", [&](const fs::path& file) { spoil(file, 0, 200); }},
      // Its last object, which is a file that each checkout needs.
      {"*.git/*.pack", [&](const fs::path& file) { spoil(file, fs::file_size(file) - 32, 8); }}};
  box.configure(fmt::format("project: {{repo: \"{}\"}}", box.repo.url()));
  box.ok({"serve", "--once"});
  for (const auto& [glob, damage] : damages) {
    std::ranges::for_each(files_below("mirrors", glob), damage);
    const std::string next = box.repo.commit().substr(0, 7);
    box.ok({"serve", "--once"});
    EXPECT_THAT(box.ok({"status"}), HasSubstr(next + " on local: measured")) << glob;
  }
  EXPECT_TRUE(status_says("a mirror was damaged"));
  EXPECT_TRUE(status_says("Cases: none"));
}

TEST_F(Daemon, NeverTakesADamagedMirrorForTheCheckoutAroundIt) {
  box.configure(fmt::format("state_dir: repo/state\nproject: {{repo: \"{}\"}}", box.repo.url()));
  box.ok({"serve", "--once"});
  for (const auto& entry : fs::directory_iterator(box.repo.path() / "state/mirrors")) {
    if (!entry.is_directory()) continue;
    ASSERT_TRUE(fs::remove(entry.path() / "HEAD"));
    EXPECT_EQ(git::git_output(entry.path(), {"rev-parse", "--git-dir"}), std::nullopt);
  }
}

TEST_F(Daemon, OpensItsLocksForWritingAsNfsNeeds) {
  const FileLock lock = FileLock::acquire(box.scratch / "lock");
  std::vector<fs::perms> modes;
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    if (fs::read_symlink(entry) != box.scratch / "lock") continue;
    modes.push_back(entry.symlink_status().permissions() & fs::perms::owner_write);
  }
  EXPECT_THAT(modes, ElementsAre(fs::perms::owner_write));
}

TEST_F(Daemon, GivesItsSecretsNeitherToABenchmarkNorToItsRunner) {
  for (const char* name : {"GITHUB_TOKEN", "PERFSHERIFF_WEBHOOK_SECRET", "PERFSHERIFF_API_TOKEN",
                           "PERFSHERIFF_INDEX_TOKEN"}) {
    box.environment[name] = "made-up-secret";
  }
  box.configure(R"yaml(
suites:
  - name: ops
    run: cat /proc/$$/environ /proc/$PPID/environ > "$PERFSHERIFF_CONFIG_DIR/seen"; cat figures.json
)yaml");
  box.ok({"serve", "--once"});
  const std::string seen = read_file(box.scratch / "seen");
  EXPECT_NE(seen.find("PERFSHERIFF_COMMIT="), std::string::npos);
  EXPECT_EQ(seen.find("made-up-secret"), std::string::npos);
}

TEST_F(Daemon, LookingAtAMistypedDirectoryDoesNotMakeIt) {
  box.configure();
  for (const char* subcommand : {"status", "cases", "detect", "export"}) {
    const process::CommandResult looked = box.run({subcommand, "--state-dir", "mistyped"});
    EXPECT_THAT(looked.err, HasSubstr("there is no store in")) << subcommand;
  }
  EXPECT_EQ(box.run({"show", "1", "--state-dir", "mistyped"}).status, 2);
  EXPECT_EQ(box.run({"comment", "1", "/perf help", "--state-dir", "mistyped"}).status, 2);
  EXPECT_FALSE(fs::exists(box.scratch / "mistyped"));
}

}  // namespace
}  // namespace perfsheriff
