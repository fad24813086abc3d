#include "tests/support/sandbox.h"

#include <csignal>

#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {

std::string figures(const std::map<std::string, double>& seconds) {
  std::vector<std::string> rows;
  rows.reserve(seconds.size());
  for (const auto& [name, value] : seconds) {
    rows.push_back(fmt::format(R"({{"name": "{}", "value": {}}})", name, value));
  }
  return fmt::format("{{\"schema\": 1, \"measurements\": [{}]}}\n", join(rows, ", "));
}

bool eventually(const std::function<bool()>& condition) {
  for (const Stopwatch waited; waited.elapsed() < 2min; system_clock().sleep(20ms)) {
    if (condition()) return true;
  }
  return false;
}

Running::Running(const process::Command& command, fs::path log)
    : log_(std::move(log)), process_(command, log_) {}

Running::~Running() {
  stop(SIGTERM);
  process_.signal(SIGKILL);
}

std::string Running::log() const { return read_file(log_); }

int Running::port() const {
  constexpr std::string_view kListening = "listening on http://127.0.0.1:";
  if (!eventually([&] { return log().find(kListening) != std::string::npos; })) {
    throw give_up("it does not listen:\n{}", log());
  }
  return std::stoi(log().substr(log().find(kListening) + kListening.size()));
}

int Running::wait() {
  eventually([&] { return process_.poll().has_value(); });
  return process_.poll().value_or(-1);
}

int Running::stop(int signal) {
  process_.signal(signal);
  return wait();
}

Sandbox::Sandbox() : repo(scratch / "repo") {}

void Sandbox::configure(std::string_view yaml) const {
  std::string text = fmt::format("\n{}\n", yaml);
  for (const std::string_view fallback :
       {"project: {repo: repo}\n", kFigureSuite, "testbeds: [{name: local, canaries: false}]\n",
        "server: {listen: \"127.0.0.1:0\"}\n"}) {
    const std::string key = fmt::format("\n{}:", split(fallback, ':').front());
    if (text.find(key) == std::string::npos) text += fallback;
  }
  scratch.write("perfsheriff.yaml", text);
}

process::CommandResult Sandbox::run(std::vector<std::string> arguments) const {
  process::Command limited = command(std::move(arguments));
  limited.timeout = 8min;
  return process::capture(limited);
}

std::string Sandbox::ok(std::vector<std::string> arguments) const {
  const std::string typed = join(arguments, " ");
  const process::CommandResult done = run(std::move(arguments));
  EXPECT_EQ(done.status, 0) << typed << "\n" << done.err;
  append_file(scratch / "transcript.txt", fmt::format("$ {}\n{}{}\n", typed, done.err, done.out));
  return done.out;
}

Running Sandbox::start(std::vector<std::string> arguments) {
  return {command(std::move(arguments)), scratch / fmt::format("started-{}.log", ++started_)};
}

process::CommandResult Sandbox::paste(const std::string& line, const fs::path& directory) const {
  process::Command shell = command({});
  shell.arguments = {"sh", "-c", line};
  shell.directory = directory;
  shell.environment["PATH"] =
      program_directory().string() + ":" + process::current_environment().at("PATH");
  shell.timeout = 8min;
  return process::capture(shell);
}

process::Command Sandbox::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program_directory() / "perfsheriff");
  process::Command made{.arguments = std::move(arguments), .directory = scratch.path()};
  for (const auto& [name, value] : process::current_environment()) {
    if (name.starts_with("GITHUB_") || name.starts_with("PERFSHERIFF_") ||
        name.starts_with("GIT_") || name.starts_with("XDG_") ||
        to_lower(name).ends_with("_proxy")) {
      made.environment[name] = std::nullopt;
    }
  }
  made.environment["HOME"] = scratch / "home";
  made.environment["PERFSHERIFF_LOCK_DIR"] = scratch / "locks";
  for (const auto& [name, value] : environment) made.environment[name] = value;
  return made;
}

}  // namespace perfsheriff
