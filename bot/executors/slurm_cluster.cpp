#include "bot/executors/slurm_cluster.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "bot/executors/slurm_queue.h"
#include "core/base/text.h"

namespace perfsheriff::slurm {
namespace {

constexpr Duration kLongestQuestion = 10s;

std::string answer_of(std::vector<std::string> arguments) {
  if (!find_program(arguments.at(0))) return {};
  Command command = command_of(std::move(arguments));
  command.timeout = kLongestQuestion;
  const Captured said = capture(command);
  return said.status == 0 ? said.out : "";
}

std::string accounting_of(std::vector<std::string> question) {
  question.insert(question.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  return answer_of(std::move(question));
}

// The value of an option in the testbed's `options`. As in sbatch, the last occurrence wins.
std::string option_of(const SlurmConfig& config, std::string_view prefix, std::string otherwise) {
  for (const std::string& option : config.options) {
    if (option.starts_with(prefix)) otherwise = option.substr(prefix.size());
  }
  return otherwise;
}

std::string partitions_of(const SlurmConfig& config) {
  return option_of(config, "--partition=", config.partition);
}

}  // namespace

std::optional<Duration> partition_time_limit(const SlurmConfig& config) {
  return time_limit_of(partitions_of(config),
                       answer_of({"sinfo", "--all", "--noheader", kPartitionsFormat}));
}

std::optional<Duration> qos_time_limit(const SlurmConfig& config) {
  std::string qos = option_of(config, "--qos=", "");
  if (const passwd* us = ::getpwuid(::geteuid()); qos.empty() && us != nullptr) {
    qos = default_qos_of(accounting_of(
        {"associations", fmt::format("user={}", us->pw_name), "format=DefaultQOS,QOS"}));
  }
  std::vector<std::string> scontrol{"scontrol", "--oneliner", "show", "partition"};
  const std::string partitions = partitions_of(config);
  if (split(partitions, ',').size() == 1 && !partitions.empty()) scontrol.push_back(partitions);
  if (qos.empty() ||
      replace_all(answer_of(scontrol), " QoS=N/A", "").find(" QoS=") != std::string::npos) {
    return std::nullopt;
  }
  // sacctmgr's lines have the same form as sinfo's.
  return time_limit_of(qos, accounting_of({"qos", "format=Name,MaxWall"}));
}

std::optional<Duration> shorter_time_limit(const SlurmConfig& config, Duration refused,
                                           Refusal refusal) {
  if (refusal == Refusal::TooLongForPartition) {
    const std::optional<Duration> limit = partition_time_limit(config);
    return limit && *limit < refused ? limit : std::nullopt;
  }
  return next_time_limit(refused, accounting_of({"qos", "format=MaxWall"}) +
                                      accounting_of({"associations", "format=MaxWall"}));
}

std::optional<bool> any_node_is_up(const SlurmConfig& config) {
  std::vector<std::string> sinfo{"sinfo", "--all", "--noheader", kNodesFormat};
  if (const std::string nodes = option_of(config, "--nodelist=", ""); !nodes.empty()) {
    sinfo.push_back("--nodes=" + nodes);
  }
  return has_node_up(partitions_of(config), answer_of(std::move(sinfo)));
}

}  // namespace perfsheriff::slurm
