// The systemd unit's settings hold to what the program does. No systemd is needed.

#include <csignal>

#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

std::string setting(const std::string& key) {
  const std::string unit = read_file(source_path("packaging/perfsheriff.service"));
  for (const std::string_view line : split(unit, '\n')) {
    if (line.starts_with(key + '=')) return std::string(line.substr(key.size() + 1));
  }
  throw give_up("the unit does not set {}", key);
}

TEST(ServiceUnit, ItsCommandServesAndOnlyABadConfigurationPreventsARestart) {
  Sandbox box;
  box.repo.commit({.files = {{"figures.json", figures({{"sort", 10}})}}});
  const std::string command = replace_all(
      replace_all(setting("ExecStart"), setting("ConditionPathExists"), "perfsheriff.yaml"),
      "${STATE_DIRECTORY}", "state");
  const std::vector<std::string_view> words = split(command, ' ');
  const std::vector<std::string> arguments(words.begin() + 1, words.end());
  const int no_restart = std::stoi(setting("RestartPreventExitStatus"));

  box.configure("treshold: 5%");
  EXPECT_EQ(box.run(arguments).status, no_restart);

  box.configure();
  Running daemon = box.start(arguments);
  daemon.port();
  EXPECT_TRUE(fs::exists(box.scratch / "state/store.sqlite"));
  EXPECT_NE(box.run(arguments).status, no_restart) << "the other daemon may soon be gone";
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
}

}  // namespace
}  // namespace perfsheriff
