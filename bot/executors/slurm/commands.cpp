#include "bot/executors/slurm/commands.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <set>

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include "bot/executors/executor.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/job.h"

namespace perfsheriff::executors::slurm {
namespace {

// Extra time for checkouts, canaries, and waiting for another job's build.
constexpr Duration kSlack = 30min;
constexpr double kLargestTimeField = 1e6;

// The following lists are globs, which are matched against lower-case text.
constexpr auto kPermanentRejections =
    names("*invalid *", "*unrecognized option*", "*mutually exclusive*", "*can not be satisfied*",
          "*node configuration is not available*", "*permission denied*", "*not permitted*");
constexpr auto kEndedStates = names("completed", "out_of_memory");
constexpr auto kLostStates =
    names("boot_fail", "cancelled", "deadline", "failed", "node_fail", "preempted", "requeue*",
          "revoked", "special_exit", "stopped", "suspended", "timeout");
constexpr auto kBlockedReasons = names("nodedown", "partitiondown", "partitioninactive", "*held*");
constexpr auto kNoNodeReasons =
    names("nodes required for job are down*", "reqnodenotavail", "reqnodenotavail, may be*");
// The names of QOS and association limits, both in squeue and in sbatch's errors.
constexpr auto kPolicyLimits = names("qosm*", "qosgrp*", "assocm*", "assocgrp*", "max*per*");
constexpr auto kPolicyTimeLimits = names("*maxwalldurationperjob*", "*minutesperjob*");
constexpr auto kRefusedReasons =
    names("badconstraints", "invalid*", "partitionnodelimit", "*perjob*", "*pernode*", "qosmin*",
          "*notallowed", "*not permitted*", "*not in group permitted*", "maxmemperlimit",
          "dependencyneversatisfied", "reservationdeleted", "reservationinvalid");
// Node states in sinfo. A state that ends in a literal "*" means that the node does not respond.
constexpr auto kUnusableNodes = names("down*", "drain*", "fail*", "future*", "inval*", "unknown*");

bool matches_any(std::string_view text, std::span<const std::string_view> globs) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(globs, [&](std::string_view glob) { return glob_match(glob, lower); });
}

// Asks for the testbed's GPU count even if the job uses none, which keeps all jobs on one kind of
// node.
int gpus_for(const Job& job) {
  int most = 0;
  for (const Workload& workload : job.workloads) {
    if (workload.gpus != kGpuIfAny) most = std::max(most, workload.gpus);
  }
  return job.machine.gpu_count.value_or(most);
}

// "MINUTES:SECONDS", "HOURS:MINUTES:SECONDS" or "DAYS-HOURS:MINUTES:SECONDS".
std::optional<Duration> read_time(std::string_view text) {
  const std::string fields = replace_all(trim(text), "-", ":");
  const std::vector<std::string_view> parts = split(fields, ':');
  constexpr std::array<Duration, 4> kUnits{1s, 1min, 1h, 24h};
  if (parts.size() < 2 || parts.size() > kUnits.size()) return std::nullopt;
  Duration time{0};
  for (std::size_t place = 0; place < parts.size(); ++place) {
    const std::optional<double> count = parse_number(parts[parts.size() - 1 - place]);
    if (!count || *count < 0 || *count > kLargestTimeField) return std::nullopt;
    time += *count * kUnits.at(place);
  }
  return time;
}

// Returns the second field of sinfo's lines for `partitions`. If that is empty, it uses the default
// partition.
std::vector<std::string_view> values_for(std::string_view partitions, std::string_view listing) {
  const std::vector<std::string_view> wanted = split(partitions, ',');
  std::vector<std::string_view> values;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() != 2) continue;
    const bool is_default = fields[0].ends_with('*');
    const std::string_view name = fields[0].substr(0, fields[0].size() - (is_default ? 1 : 0));
    if (partitions.empty() ? is_default : std::ranges::count(wanted, name) > 0) {
      values.push_back(trim(fields[1]));
    }
  }
  return values;
}

// sbatch prints the same sentence for every policy, which mentions both "submit limit" and "time
// limits". Only the name of the limit, on an earlier line, tells them apart.
Rejection parse_policy_rejection(std::string_view error_text) {
  const std::string words = replace_all(replace_all(error_text, ";", " "), "\n", " ");
  for (const std::string_view word : split(words, ' ')) {
    if (!matches_any(word, kPolicyLimits)) continue;
    if (word.find("SubmitJob") != std::string_view::npos) return Rejection::TooManyJobs;
    return matches_any(word, kPolicyTimeLimits) ? Rejection::TooLongForPolicy
                                                : Rejection::Permanent;
  }
  return Rejection::Transient;
}

}  // namespace

Duration max_job_duration(const Job& job) {
  Duration time = kSlack;
  for (const Build& build : job.builds) {
    time += build.recipe.timeout * (build.recipe.setup.empty() ? 1 : 2);
    for (const Workload& workload : job.workloads) time += workload.timeout * job.rounds;
  }
  return time;
}

std::vector<std::string> resource_options(const Job& job, const SlurmConfig& config,
                                          Duration time_limit) {
  std::vector<std::string> options{"--nodes=1", "--ntasks=1",
                                   fmt::format("--time={:.0f}", std::ceil(time_limit / 1min))};
  if (job.machine.core_count) {
    options.push_back(fmt::format("--cpus-per-task={}", *job.machine.core_count));
    options.emplace_back("--threads-per-core=1");
  } else {
    options.emplace_back("--exclusive");
    // --exclusive does not include all of the node's memory.
    const auto is_memory = [](const std::string& option) {
      return option.starts_with("--mem=") || option.starts_with("--mem-per-");
    };
    if (std::ranges::none_of(config.options, is_memory)) options.emplace_back("--mem=0");
  }
  if (const int gpus = gpus_for(job); gpus > 0)
    options.push_back(fmt::format("--gres=gpu:{}", gpus));
  if (!config.partition.empty()) options.push_back("--partition=" + config.partition);
  options.insert(options.end(), config.options.begin(), config.options.end());
  return options;
}

Rejection parse_rejection(std::string_view error_text) {
  const auto says = [&](std::string_view words) {
    return error_text.find(words) != std::string_view::npos;
  };
  if (says("violates accounting/QOS policy")) return parse_policy_rejection(error_text);
  if (says("time limit is invalid")) return Rejection::TooLongForPartition;
  return matches_any(error_text, kPermanentRejections) ? Rejection::Permanent
                                                       : Rejection::Transient;
}

ListedJob::JobCondition ListedJob::condition() const {
  if (matches_any(state, kEndedStates)) return JobCondition::Ended;
  if (matches_any(state, kLostStates)) return JobCondition::Lost;
  if (state != "PENDING") return JobCondition::Alive;
  if (reason == "PartitionTimeLimit" || reason == "PartitionConfig")
    return JobCondition::TooLongForPartition;
  if (matches_any(reason, kPolicyTimeLimits)) return JobCondition::TooLongForPolicy;
  if (matches_any(reason, kNoNodeReasons)) return JobCondition::NoNode;
  if (reason.starts_with("ReqNodeNotAvail, UnavailableNodes"))
    return JobCondition::NoNodeAndSomeDown;
  if (matches_any(reason, kRefusedReasons)) return JobCondition::Refused;
  return matches_any(reason, kBlockedReasons) ? JobCondition::Blocked : JobCondition::Alive;
}

std::string ListedJob::text() const {
  return printable(state + (node.empty() ? "" : " on " + node) +
                   (reason.empty() || reason == "None" ? "" : " (" + reason + ")"));
}

std::map<std::string, ListedJob> read_queue(std::string_view listing) {
  std::map<std::string, ListedJob> entries;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() < 4) continue;
    const auto field = [&](std::size_t place) { return std::string(trim(fields[place])); };
    entries[field(0)] = {field(1), field(2), field(3)};
  }
  return entries;
}

std::optional<Duration> parse_time_limit(std::string_view partitions, std::string_view listing) {
  std::optional<Duration> least;
  for (const std::string_view value : values_for(partitions, listing)) {
    if (const auto limit = read_time(value)) least = std::min(*limit, least.value_or(*limit));
  }
  return least;
}

std::optional<bool> has_node_up(std::string_view partitions, std::string_view listing) {
  const std::vector<std::string_view> states = values_for(partitions, listing);
  if (states.empty()) return std::nullopt;
  return std::ranges::any_of(states, [](std::string_view state) {
    return state != "n/a" && !state.ends_with('*') && !matches_any(state, kUnusableNodes);
  });
}

std::string parse_default_qos(std::string_view listing) {
  std::set<std::string_view> defaults;
  for (const std::string_view line : split(listing, '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), '|');
    if (fields.size() != 2) continue;
    const bool has_one = !fields[1].empty() && fields[1].find(',') == std::string_view::npos;
    defaults.insert(!fields[0].empty() ? fields[0] : has_one ? fields[1] : "normal");
  }
  return defaults.size() == 1 ? std::string(*defaults.begin()) : "";
}

std::optional<Duration> next_time_limit(Duration refused, std::string_view listing) {
  // Slurm's time limits are whole minutes.
  const double minutes = std::ceil(refused / 1min);
  double next = std::floor(minutes / 2);
  for (const std::string_view line : split(listing, '\n')) {
    const double limit = std::floor(read_time(line).value_or(0s) / 1min);
    if (limit < minutes) next = std::max(next, limit);
  }
  return next < 1 ? std::nullopt : std::optional(next * Duration(1min));
}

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
  if (!process::find_program(arguments.at(0))) return {};
  process::Command command = make_command(std::move(arguments));
  command.timeout = kQueryTimeout;
  const process::CommandResult captured = process::capture(command);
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

process::Command make_command(std::vector<std::string> arguments) {
  if (!process::find_program(arguments.at(0))) {
    throw bad_input("{} is not on PATH. Run perfsheriff on a machine that can submit to Slurm",
                    arguments[0]);
  }
  process::Command command = without_secrets({.arguments = std::move(arguments)});
  for (const auto& [name, value] : process::current_environment()) {
    // These variables could hide jobs, make a program prompt, or be mistaken for a job's own GPUs.
    if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") || name.starts_with("SINFO_") ||
        name == "CUDA_VISIBLE_DEVICES") {
      command.environment[name] = std::nullopt;
    }
  }
  return command;
}

AsyncProcess::AsyncProcess(const process::Command& command, fs::path log, Time now)
    : log_(std::move(log)),
      process_(command, recreate_empty(log_)),
      deadline_(now + kAsyncProcessTimeout) {}

std::optional<process::CommandResult> AsyncProcess::poll(Time now) {
  const std::optional<int> status = process_.poll();
  if (!status) {
    if (now > deadline_) process_.signal(SIGKILL);
    return std::nullopt;
  }
  std::error_code unreadable;
  if (fs::file_size(log_, unreadable) > kLargestOutput) {
    return process::CommandResult{.status = 1, .out = "its output is gone, or larger than 64 MiB"};
  }
  const std::string output = read_file(log_);
  if (*status == 0) return process::CommandResult{.out = output};
  const std::string error_text =
      replace_all(trim(last_bytes(output, kLongestErrorText)), "\n", "; ");
  return process::CommandResult{.status = *status,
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
    if (const std::optional<process::CommandResult> captured = squeue_->poll(now)) {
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

}  // namespace perfsheriff::executors::slurm
