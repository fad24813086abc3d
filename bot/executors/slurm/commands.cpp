#include "bot/executors/slurm/commands.h"

#include <csignal>

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "bot/executors/executor.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff::slurm {
namespace {

constexpr Duration kAsyncProcessTimeout = 2min;
constexpr std::uintmax_t kLargestOutput = 64 << 20;
constexpr std::size_t kLongestErrorText = 500;

fs::path recreate_empty(fs::path log) {
  // Use a new file, since a command that an earlier daemon started may still write to the old one.
  fs::remove(log);
  append_file(log, "");
  return log;
}

constexpr Duration kQueryTimeout = 10s;

std::string query(std::vector<std::string> arguments) {
  if (!find_program(arguments.at(0))) return {};
  Command command = make_command(std::move(arguments));
  command.timeout = kQueryTimeout;
  const CommandResult captured = capture(command);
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

Command make_command(std::vector<std::string> arguments) {
  if (!find_program(arguments.at(0))) {
    throw bad_input("{} is not on PATH. Run perfsheriff on a machine that can submit to Slurm",
                    arguments[0]);
  }
  Command command = without_secrets({.arguments = std::move(arguments)});
  for (const auto& [name, value] : current_environment()) {
    // These variables could hide jobs, make a program prompt, or be mistaken for a job's own GPUs.
    if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name.starts_with("SINFO_") ||
        name == "CUDA_VISIBLE_DEVICES") {
      command.environment[name] = std::nullopt;
    }
  }
  return command;
}

AsyncProcess::AsyncProcess(const Command& command, fs::path log, Time now)
    : log_(std::move(log)),
      process_(command, recreate_empty(log_)),
      deadline_(now + kAsyncProcessTimeout) {}

std::optional<CommandResult> AsyncProcess::poll(Time now) {
  const std::optional<int> status = process_.poll();
  if (!status) {
    if (now > deadline_) process_.signal(SIGKILL);
    return std::nullopt;
  }
  std::error_code unreadable;
  if (fs::file_size(log_, unreadable) > kLargestOutput) {
    return CommandResult{.status = 1, .out = "its output is gone, or larger than 64 MiB"};
  }
  const std::string output = read_file(log_);
  if (*status == 0) return CommandResult{.out = output};
  const std::string error_text =
      replace_all(trim(last_bytes(output, kLongestErrorText)), "\n", "; ");
  return CommandResult{.status = *status,
                       .out = error_text.empty() ? "no answer" : printable(error_text)};
}

Queue::Queue(fs::path directory, const Clock& clock)
    : directory_(std::move(directory)), clock_(clock) {}

const QueueSnapshot& Queue::poll(Duration age) {
  const Time now = clock_.now();
  for (auto one = scancels_.begin(); one != scancels_.end();) {
    one = one->second.poll(now) ? scancels_.erase(one) : std::next(one);
  }
  if (squeue_) {
    if (const std::optional<CommandResult> captured = squeue_->poll(now)) {
      squeue_.reset();
      newest_ = captured->status == 0
                    ? QueueSnapshot{.number = asked_, .entries = read_queue(captured->out)}
                    : QueueSnapshot{.number = asked_, .failure = captured->out};
    }
  } else if (std::chrono::abs(now - asked_at_) >= age) {
    fs::create_directories(directory_);
    squeue_.emplace(
        make_command({"squeue", "--me", "--all", "--states=all", "--noheader", kQueueFormat}),
        directory_ / "squeue.log", now);
    ++asked_;
    asked_at_ = now;
  }
  return newest_;
}

void Queue::cancel(const std::string& name) {
  fs::create_directories(directory_);
  scancels_.try_emplace(name, make_command({"scancel", "--name=" + name}),
                        directory_ / "scancel.log", clock_.now());
}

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
