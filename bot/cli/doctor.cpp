// `doctor`: reports how fit this machine is for measuring. The runner program does the work,
// because it has the code that inspects a machine.

#include <algorithm>
#include <memory>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/config/config.h"
#include "core/base/files.h"
#include "core/base/json_fields.h"
#include "core/base/text.h"
#include "core/process/process.h"

namespace perfsheriff {
PERFSHERIFF_FIELDS_ELSEWHERE(Machine)
}

namespace perfsheriff::cli {
namespace {

#ifdef PERFSHERIFF_OLD_HTTPLIB
constexpr bool kOldHttplib = true;
#else
constexpr bool kOldHttplib = false;
#endif

struct DoctorArguments {
  bool tune = false;
  bool restore = false;
  std::optional<std::string> testbed;
};

Machine machine_for(const DoctorArguments& arguments, const CommonOptions& options) {
  if (!options.config && !arguments.testbed && !find_config()) return {};
  const std::vector<TestbedConfig> testbeds = require_config(options).testbeds;
  if (!arguments.testbed) return testbeds.at(0).machine;
  std::vector<std::string_view> names(testbeds.size());
  std::ranges::transform(testbeds, names.begin(), &TestbedConfig::name);
  return testbeds[index_of_name(*arguments.testbed, names)].machine;
}

// Findings about this program's own build, which the runner adds to its report.
Json bot_findings() {
  if (!kOldHttplib) return Json::array();
  return Json::array(
      {{{"check", "cpp-httplib"},
        {"status", "advice"},
        {"detail",
         "built with a version that is unsafe on a network, so it listens on loopback only"},
        {"remedy",
         "Install version 0.43.2 or newer, or micromamba to fetch it, and build again"}}});
}

ExitStatus doctor(const DoctorArguments& arguments, const CommonOptions& options) {
  if (arguments.tune && arguments.restore) throw bad_input("give --tune or --restore, not both");
  // --restore ignores the configuration, so that it works even if that no longer fits the machine.
  const Machine machine = arguments.restore ? Machine() : machine_for(arguments, options);
  process::Command command{
      .arguments = {program_directory() / "perfsheriff-runner", "doctor", "--request",
                    dump_json({{"machine", machine}, {"findings", bot_findings()}})}};
  if (arguments.tune) command.arguments.emplace_back("--tune");
  if (arguments.restore) command.arguments.emplace_back("--restore");
  if (options.json) command.arguments.emplace_back("--json");
  const process::CommandResult answer = process::capture(command);
  if (answer.status != 0) {
    throw give_up("{}", replace_all(trim(answer.err), "perfsheriff-runner: ", ""));
  }
  fmt::print("{}", answer.out);
  return ExitStatus::Done;
}

}  // namespace

Subcommand doctor_subcommand() {
  const auto arguments = std::make_shared<DoctorArguments>();
  return {
      .name = "doctor",
      .summary = "Say how fit this machine is for measuring, and how to fix each fault",
      .example = "perfsheriff doctor",
      .options = {{"--tune", &arguments->tune, "Fix what needs no reboot (needs root)"},
                  {"--restore", &arguments->restore, "Undo --tune"},
                  {"--testbed", &arguments->testbed,
                   "Whose cores and GPUs to look at (default: the first)"}},
      .run = [arguments](const CommonOptions& common) { return doctor(*arguments, common); },
  };
}

}  // namespace perfsheriff::cli
