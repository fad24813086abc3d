#include "core/process/process.h"

#include <csignal>
#include <thread>

#include <fcntl.h>

#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff::process {
namespace {

Command shell(const std::string& script) { return {.arguments = {"bash", "-c", script}}; }

int wait_for(BackgroundProcess& process) {
  while (!process.poll()) std::this_thread::sleep_for(2ms);
  return *process.poll();
}

TEST(Capture, KeepsBothOutputsAndTheStatus) {
  const CommandResult captured =
      capture(shell("echo a; echo b >/dev/stderr; echo c >/dev/stdout; exit 7"));
  EXPECT_EQ(captured.status, 7);
  EXPECT_EQ(captured.out, "a\nc\n");
  EXPECT_EQ(captured.err, "b\n");
  EXPECT_EQ(capture(shell("kill -SEGV $$")).status, 128 + SIGSEGV);
}

TEST(Capture, MovesMoreThanAPipeHoldsInEachDirection) {
  Command command = shell("tee /dev/stderr");
  command.input = std::string(3'000'000, 'x');
  const CommandResult captured = capture(command);
  EXPECT_TRUE(captured.out == command.input && captured.err == command.input);
  EXPECT_EQ(capture({.arguments = {"true"}, .input = command.input}).status, 0);
}

TEST(Capture, ChangesTheDirectoryAndTheEnvironment) {
  const Scratch scratch;
  Command command = shell("echo $(pwd -P) $ADDED ${HOME-gone}");
  command.directory = scratch.path();
  command.environment = {{"ADDED", "yes"}, {"HOME", std::nullopt}};
  EXPECT_EQ(capture(command).out, fs::canonical(scratch.path()).string() + " yes gone\n");
}

TEST(Capture, StopsAtTheTimeLimit) {
  Command command = shell("sleep 999 & wait");
  command.timeout = 50ms;
  const CommandResult captured = capture(command);
  EXPECT_TRUE(captured.timed_out);
  EXPECT_EQ(captured.status, 128 + SIGKILL);
}

TEST(Capture, DoesNotWaitForADaemonThatHoldsItsOutput) {
  const CommandResult captured = capture(shell("sleep 999 & echo $!"));
  EXPECT_EQ(::kill(std::stoi(captured.out), SIGKILL), 0);
}

TEST(Capture, PassesOnNoDescriptorAndNoBlockedSignal) {
  const FileDescriptor careless(::open("/dev/null", O_RDONLY));
  EXPECT_NE(capture(shell(fmt::format("test -e /proc/self/fd/{}", careless.get()))).status, 0);
  std::jthread([] {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    EXPECT_EQ(capture({.arguments = {"grep", "SigBlk", "/proc/self/status"}}).out,
              "SigBlk:\t0000000000000000\n");
  }).join();
}

TEST(Capture, SaysWhatCannotBeStarted) {
  const auto failure = [](const Command& command) {
    return error_of([&] { capture(command); }, Error::Kind::GiveUp);
  };
  EXPECT_THAT(failure({.arguments = {"no-such-program"}}), HasSubstr("not on PATH"));
  EXPECT_THAT(failure({.arguments = {"true"}, .directory = "/no/folder"}),
              HasSubstr("in /no/folder"));
}

TEST(BackgroundProcess, AppendsToItsLogAndTakesSignals) {
  const Scratch scratch;
  const fs::path log = scratch.write("log", "before\n");
  BackgroundProcess writer(shell("echo out; echo err >&2; exit 3"), log);
  EXPECT_EQ(wait_for(writer), 3);
  EXPECT_EQ(read_file(log), "before\nout\nerr\n");

  BackgroundProcess sleeper({.arguments = {"sleep", "999"}}, scratch / "new/log");
  EXPECT_EQ(sleeper.poll(), std::nullopt);
  sleeper.signal(SIGTERM);
  EXPECT_EQ(wait_for(sleeper), 128 + SIGTERM);
}

}  // namespace
}  // namespace perfsheriff::process
