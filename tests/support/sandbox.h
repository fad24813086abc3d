// A user's directory, in which tests run the built programs:
//
//   Sandbox box;
//   box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
//   box.configure();                      // a suite that prints figures.json
//   box.ok({"serve", "--once"});
//   EXPECT_EQ(box.ok({"cases"}), "No cases.\n");
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/process/process.h"
#include "tests/support/paths.h"
#include "tests/support/repo.h"

namespace perfsheriff {

// Our result JSON, for a suite to print: benchmarks and their seconds.
std::string figures(const std::map<std::string, double>& seconds);

// Whether `condition` came true within two minutes.
bool eventually(const std::function<bool()>& condition);

// A program that runs beside the test. It is stopped at the end.
class Running {
 public:
  Running(const process::Command& command, std::filesystem::path log);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  // Both outputs, so far.
  std::string log() const;
  // Waits until a daemon listens, and returns its port.
  int port() const;
  // Returns its exit status.
  int wait();
  int stop(int signal);

 private:
  std::filesystem::path log_;
  process::BackgroundProcess process_;
};

class Sandbox {
 public:
  static constexpr const char* kFigureSuite = "suites: [{name: ops, run: cat figures.json}]\n";

  Sandbox();

  // Writes perfsheriff.yaml: `yaml`, and then for each of these keys that it leaves out: the
  // project `repo`, kFigureSuite, a testbed without canaries, and a server on a free port.
  void configure(std::string_view yaml = {}) const;

  // Each runs `perfsheriff` in the directory, with a home and locks of its own, no secrets and no
  // proxies, and with `environment`.
  process::CommandResult run(std::vector<std::string> arguments) const;
  // Expects status 0, and returns the standard output.
  std::string ok(std::vector<std::string> arguments) const;
  Running start(std::vector<std::string> arguments);
  // Likewise for a line that is typed into a shell in `directory`.
  process::CommandResult paste(const std::string& line,
                               const std::filesystem::path& directory) const;

  Scratch scratch;
  TestRepo repo;  // In "repo".
  std::map<std::string, std::string> environment;

 private:
  process::Command command(std::vector<std::string> arguments) const;

  int started_ = 0;
};

}  // namespace perfsheriff
