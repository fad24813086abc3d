#include "bot/executors/slurm_cluster.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "bot/executors/slurm_queue.h"
#include "core/base/text.h"

namespace perfsheriff::slurm {
namespace {

constexpr Duration kQueryTimeout = 10s;

std::string query(std::vector<std::string> arguments) {
  if (!find_program(arguments.at(0))) return {};
  Command command = make_command(std::move(arguments));
  command.timeout = kQueryTimeout;
  const Captured captured = capture(command);
  return captured.status == 0 ? captured.out : "";
}

std::string query_accounting(std::vector<std::string> question) {
  question.insert(question.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  return query(std::move(question));
}

// The value of an option in the testbed's `options`. As in sbatch, the last occurrence wins.
std::string option_value(const SlurmConfig& config, std::string_view prefix,
                         std::string otherwise) {
  for (const std::string& option : config.options) {
    if (option.starts_with(prefix)) otherwise = option.substr(prefix.size());
  }
  return otherwise;
}

std::string partition_list(const SlurmConfig& config) {
  return option_value(config, "--partition=", config.partition);
}

}  // namespace

std::optional<Duration> partition_time_limit(const SlurmConfig& config) {
  return parse_time_limit(partition_list(config),
                          query({"sinfo", "--all", "--noheader", kPartitionsFormat}));
}

std::optional<Duration> qos_time_limit(const SlurmConfig& config) {
  std::string qos = option_value(config, "--qos=", "");
  if (const passwd* us = ::getpwuid(::geteuid()); qos.empty() && us != nullptr) {
    qos = parse_default_qos(query_accounting(
        {"associations", fmt::format("user={}", us->pw_name), "format=DefaultQOS,QOS"}));
  }
  std::vector<std::string> scontrol{"scontrol", "--oneliner", "show", "partition"};
  const std::string partitions = partition_list(config);
  if (split(partitions, ',').size() == 1 && !partitions.empty()) scontrol.push_back(partitions);
  if (qos.empty() ||
      replace_all(query(scontrol), " QoS=N/A", "").find(" QoS=") != std::string::npos) {
    return std::nullopt;
  }
  // sacctmgr's lines have the same form as sinfo's.
  return parse_time_limit(qos, query_accounting({"qos", "format=Name,MaxWall"}));
}

std::optional<Duration> shorter_time_limit(const SlurmConfig& config, Duration refused,
                                           Rejection rejection) {
  if (rejection == Rejection::TooLongForPartition) {
    const std::optional<Duration> limit = partition_time_limit(config);
    return limit && *limit < refused ? limit : std::nullopt;
  }
  return next_time_limit(refused, query_accounting({"qos", "format=MaxWall"}) +
                                      query_accounting({"associations", "format=MaxWall"}));
}

std::optional<bool> any_node_is_up(const SlurmConfig& config) {
  std::vector<std::string> sinfo{"sinfo", "--all", "--noheader", kNodesFormat};
  if (const std::string nodes = option_value(config, "--nodelist=", ""); !nodes.empty()) {
    sinfo.push_back("--nodes=" + nodes);
  }
  return has_node_up(partition_list(config), query(std::move(sinfo)));
}

}  // namespace perfsheriff::slurm
