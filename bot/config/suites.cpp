#include <algorithm>

#include "bot/config/matrix.h"
#include "bot/config/sections.h"
#include "bot/config/starter.h"
#include "core/formats/formats.h"
#include "core/model/gpu_request.h"
#include "core/process/withheld.h"

namespace perfsheriff {
namespace {

std::string read_format(const Setting& format) {
  std::vector<std::string_view> valid = format_names();
  valid.insert(valid.begin(), {"auto", "wall"});
  return format.one_of(valid);
}

// What all cells of the suite share.
Workload read_workload(const Setting& suite) {
  Workload workload;
  workload.suite = suite.require("name", "NAME").line();
  const Setting run = suite.require("run", "COMMAND");
  workload.command = run.text();
  if (workload.command == kPlaceholderCommand) {
    throw run.fault("this is the placeholder that `init` wrote",
                    "Put a command that prints benchmark results here, or any command with "
                    "`format: wall`");
  }
  if (const auto format = suite.find("format")) workload.format = read_format(*format);
  if (const auto profile = suite.find("profile")) workload.profile = profile->text();
  if (const auto env = suite.find("env")) workload.env = read_environment(*env);
  if (const auto cores = suite.find("cores")) workload.cores = read_suite_cores(*cores);
  if (const auto gpus = suite.find("gpus")) {
    workload.gpus = gpus->text() == "auto" ? kGpuIfAny : gpus->count(0, "auto");
  }
  if (const auto timeout = suite.find("timeout")) workload.timeout = timeout->duration();
  if (const auto memory = suite.find("memory")) {
    workload.memory = memory->size();
    if (*workload.memory == 0) throw memory->fault("it cannot be zero", "For no limit, remove it");
  }
  return workload;
}

std::vector<std::string> read_testbed_names(const Setting& list, const Config& config) {
  std::vector<std::string_view> known(config.testbeds.size());
  std::ranges::transform(config.testbeds, known.begin(), &TestbedConfig::name);
  std::vector<std::string> names;
  for (const Setting& item : list.items()) names.push_back(item.one_of(known));
  if (names.empty()) throw list.fault("the list is empty", "Remove the key to use every testbed");
  return names;
}

SuiteConfig read_suite(const Setting& item, const Config& config) {
  item.allow_keys({"name", "run", "format", "build", "install", "sources", "matrix", "env", "cores",
                   "gpus", "memory", "runs", "timeout", "testbeds", "profile"});
  const Workload workload = read_workload(item);
  SuiteConfig suite{
      .name = workload.suite, .recipe = config.project.recipe, .workloads = {workload}};
  if (const auto matrix = item.find("matrix")) suite.workloads = expand_matrix(*matrix, workload);
  if (const auto build = item.find("build")) suite.recipe.command = build->text_or_empty();
  if (const auto install = item.find("install")) {
    suite.recipe.install = read_published_command(*install, config.nightly);
  }
  // Suites that share the project's build may differ in their variables, and still build once.
  // That build is only given back what would be withheld from it.
  const bool has_own_build = item.find("build") || item.find("install");
  for (const auto& [name, value] : workload.env) {
    if (has_own_build || is_withheld(name)) suite.build_env[name] = value;
  }
  for (const auto& [name, value] : suite.build_env) suite.recipe.env[name] = value;
  if (const auto sources = item.find("sources")) suite.sources = sources->lines();
  if (const auto runs = item.find("runs")) suite.runs = runs->count(1);
  if (const auto list = item.find("testbeds")) suite.testbeds = read_testbed_names(*list, config);
  return suite;
}

}  // namespace

std::vector<SuiteConfig> read_suites(const Setting& section, const Config& config) {
  std::vector<SuiteConfig> suites;
  for (const Setting& item : section.items()) {
    SuiteConfig suite = read_suite(item, config);
    if (std::ranges::count(suites, suite.name, &SuiteConfig::name) > 0) {
      throw item.fault(fmt::format("two suites are named '{}'", suite.name), "Rename one");
    }
    suites.push_back(std::move(suite));
  }
  if (suites.empty()) throw section.fault("there is no suite", "Add one, with `name` and `run`");
  return suites;
}

Environment read_environment(const Setting& variables) {
  Environment environment;
  for (const Setting& variable : variables.entries()) {
    if (!is_made_of(variable.key(), "_.-")) {
      throw variable.fault("this cannot be a variable's name", "Write `NAME: value`");
    }
    environment[variable.key()] = variable.text_or_empty();
  }
  return environment;
}

}  // namespace perfsheriff
