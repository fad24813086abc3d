// The daemon as a process: its signals, its lock and its port.

#include <csignal>

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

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
    if (!fs::exists(box.scratch / "starts")) return {};
    const std::string text = read_file(box.scratch / "starts");
    const auto lines = split(trim(text), '\n');
    return {lines.begin(), lines.end()};
  }
  bool status_says(std::string_view text) const {
    return box.run({"status"}).out.find(text) != std::string::npos;
  }

  Sandbox box;
};

TEST_F(Daemon, PollsAnswersHealthzAndRefusesASecondDaemon) {
  box.configure("nightly: {poll: 1s}");
  Running daemon = box.start({"serve"});
  const Captured health = capture(
      {.arguments = {
           "bash", "-c",
           fmt::format(
               R"(exec 3<>/dev/tcp/127.0.0.1/{}; printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3; cat <&3)",
               daemon.port())}});
  EXPECT_THAT(health.out, HasSubstr("200 OK"));

  const Captured second = box.run({"serve", "--once"});
  EXPECT_EQ(second.status, 3);
  EXPECT_THAT(second.err, HasSubstr("another daemon is already running"));
  EXPECT_TRUE(status_says("the daemon is running"));

  const std::string next = box.repo.commit();
  EXPECT_TRUE(eventually([&] { return status_says(next.substr(0, 7) + " on local: measured"); }));
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  EXPECT_TRUE(status_says("the daemon is not running"));
}

TEST_F(Daemon, StopsWhenItsStateFolderIsGone) {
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
  EXPECT_EQ(starts().size(), 4U);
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
  EXPECT_EQ(starts().size(), 3U);
  EXPECT_TRUE(status_says("on local: measured"));
}

}  // namespace
}  // namespace perfsheriff
