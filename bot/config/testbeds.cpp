// Reads the section `testbeds`. See sections.h.
#include <algorithm>
#include <set>

#include "bot/config/sections.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr int kHighestCore = 8191;  // Linux supports at most 8192 CPUs.

std::optional<int> core_number(std::string_view text) {
  const auto number = parse_integer<int>(trim(text));
  return number && *number <= kHighestCore ? number : std::nullopt;
}

// Reads [2, 3, 8], or ranges as Linux prints them: "2-3,8".
std::vector<int> read_core_list(const ConfigValue& list) {
  std::set<int> cores;
  for (const ConfigValue& item : list.items()) {
    for (const std::string_view range : split(item.line(), ',')) {
      const std::vector<std::string_view> ends = split(range, '-');
      const auto first = core_number(ends.front());
      const auto last = core_number(ends.back());
      if (ends.size() > 2 || !first || !last || *first > *last) {
        throw item.error(fmt::format("'{}' is neither a core's number nor a range", range),
                         "Write a list such as [2, 3] or [2-7]");
      }
      for (int core = *first; core <= *last; ++core) cores.insert(core);
    }
  }
  if (cores.empty()) throw list.error("the list is empty", "Name some cores, or write auto");
  return {cores.begin(), cores.end()};
}

void read_cores(const ConfigValue& cores, Machine& machine) {
  if (cores.is_list() || cores.text().find_first_of("-,", 1) != std::string::npos) {
    machine.core_list = read_core_list(cores);
  } else if (cores.text() != "auto") {
    machine.core_count = cores.count(1, "auto, or a list such as [2, 3]");
  }
}

void read_gpus(const ConfigValue& gpus, Machine& machine) {
  if (gpus.is_list()) {
    machine.gpu_list = gpus.lines();
    if (machine.gpu_list.empty()) machine.gpu_count = 0;
  } else if (gpus.text() != "auto") {
    machine.gpu_count = gpus.count(0, "auto, or a list of indexes or UUIDs");
  }
}

// "~/" is not expanded here. It means the home of the account that runs the commands, on the
// machine that runs them.
std::vector<std::string> read_sandbox_paths(const ConfigValue& list) {
  std::vector<std::string> paths;
  for (const ConfigValue& item : list.items()) {
    const std::string& text = item.line();
    if (text.find_first_of("*$") != std::string::npos ||
        (text.starts_with('~') && !text.starts_with("~/"))) {
      throw item.error(fmt::format("'{}' is not a plain path", text),
                       "Write one such as /data/cache or ~/.rustup, with no glob or variable");
    }
    const std::string path = text.starts_with("~/") ? text : item.path().string();
    if (path == "/") throw item.error("this is the whole machine", "Write `sandbox: false`");
    paths.push_back(path.substr(0, path.find_last_not_of('/') + 1));
  }
  return paths;
}

SlurmConfig read_slurm(const ConfigValue& item) {
  SlurmConfig slurm;
  if (const auto partition = item.find("partition")) slurm.partition = partition->line();
  if (const auto limit = item.find("time_limit")) slurm.time_limit = limit->duration();
  if (const auto options = item.find("options")) {
    for (const ConfigValue& option : options->items()) {
      if (!option.line().starts_with("--")) {
        throw option.error(fmt::format("'{}' is no long option of sbatch", option.line()),
                           "Write each as one word, such as --account=perf");
      }
      slurm.options.push_back(option.line());
    }
  }
  return slurm;
}

RunnerWorkflowConfig read_runner_workflow(const ConfigValue& item) {
  RunnerWorkflowConfig actions;
  if (const auto repo = item.find("repo")) actions.repo = read_repository_name(*repo);
  if (const auto workflow = item.find("workflow")) {
    actions.workflow = workflow->line();
    if (!is_made_of(actions.workflow, "-_.")) {
      throw workflow->error(fmt::format("'{}' is not a file's name", actions.workflow),
                            "Write it without its directory, such as perfsheriff-job.yml");
    }
  }
  if (const auto ref = item.find("ref")) actions.ref = ref->line();
  if (const auto labels = item.find("labels")) actions.labels = labels->lines();
  // The default is not ubuntu-latest, which moves on to systems that our releases were not built
  // for.
  if (actions.labels.empty()) actions.labels = {"ubuntu-24.04"};
  return actions;
}

void allow_testbed_keys(ExecutorKind executor, const ConfigValue& item) {
  std::vector<std::string_view> keys{"name",     "executor", "cores",    "gpus",    "shield",
                                     "canaries", "strict",   "user",     "slots",   "ephemeral",
                                     "env",      "sandbox",  "writable", "readable"};
  const auto only_for = [&](ExecutorKind owner, std::initializer_list<std::string_view> own) {
    for (const std::string_view key : own) {
      if (executor == owner) {
        keys.push_back(key);
      } else if (const auto misplaced = item.find(key)) {
        throw misplaced->error(fmt::format("the executor '{}' has no such key", name_of(executor)),
                               fmt::format("Remove it, or write `executor: {}`", name_of(owner)));
      }
    }
  };
  only_for(ExecutorKind::Slurm, {"partition", "time_limit", "options"});
  only_for(ExecutorKind::Actions, {"repo", "workflow", "ref", "labels"});
  item.allow_keys(keys);
}

TestbedConfig read_testbed(const ConfigValue& item) {
  TestbedConfig testbed;
  if (const auto executor = item.find("executor")) {
    testbed.executor = executor->named<ExecutorKind>();
  }
  allow_testbed_keys(testbed.executor, item);
  if (testbed.executor == ExecutorKind::Slurm) testbed.slurm = read_slurm(item);
  if (testbed.executor == ExecutorKind::Actions) {
    testbed.actions = read_runner_workflow(item);
    testbed.ephemeral = std::ranges::count(testbed.actions.labels, "self-hosted") == 0;
  }
  if (const auto ephemeral = item.find("ephemeral")) testbed.ephemeral = ephemeral->flag();
  Machine& machine = testbed.machine;
  if (const auto name = item.find("name")) testbed.name = name->word();
  if (const auto slots = item.find("slots")) testbed.slots = slots->count(1);
  if (const auto env = item.find("env")) testbed.env = read_environment(*env);
  if (const auto cores = item.find("cores")) read_cores(*cores, machine);
  if (const auto gpus = item.find("gpus")) {
    read_gpus(*gpus, machine);
    if (testbed.executor == ExecutorKind::Slurm && !machine.gpu_list.empty()) {
      throw gpus->error("Slurm chooses a job's GPUs", "Write how many, or auto");
    }
  }
  if (const auto shield = item.find("shield")) machine.shield = shield->flag();
  if (const auto canaries = item.find("canaries")) machine.canaries = canaries->flag();
  if (const auto strict = item.find("strict")) machine.strict = strict->flag();
  if (const auto user = item.find("user")) machine.user = user->line();
  if (const auto sandbox = item.find("sandbox")) machine.sandbox = sandbox->flag();
  if (const auto list = item.find("writable")) machine.writable = read_sandbox_paths(*list);
  if (const auto list = item.find("readable")) machine.readable = read_sandbox_paths(*list);
  return testbed;
}

}  // namespace

std::vector<TestbedConfig> read_testbeds(const ConfigValue& section) {
  std::vector<TestbedConfig> testbeds;
  for (const ConfigValue& item : section.items()) {
    TestbedConfig testbed = read_testbed(item);
    if (std::ranges::count(testbeds, testbed.name, &TestbedConfig::name) > 0) {
      throw item.error(fmt::format("two testbeds are named '{}'", testbed.name), "Rename one");
    }
    testbeds.push_back(std::move(testbed));
  }
  if (testbeds.empty()) {
    throw section.error("the list is empty", "Remove the key to measure on this machine");
  }
  return testbeds;
}

}  // namespace perfsheriff
