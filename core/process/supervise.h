// Runs untrusted code, measures its time and memory, and enforces limits on both. For trusted tools
// such as git, use core/process/process.h instead.
//
// The program is started by a small intermediate process, the launcher. The launcher applies the
// CPU affinity, cgroup, sandbox and account before the clock starts, and then only waits, so the
// measured time includes none of our setup. It also keeps our memory out of the program's peak RSS,
// which Linux carries over from the process that called `exec`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "core/process/linux.h"
#include "core/process/sandbox.h"
#include "core/process/tree.h"

namespace perfsheriff::process {

struct SystemAccount {
  std::string name;
  std::filesystem::path home;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// Throws if the account does not exist, or if we may not switch to it.
SystemAccount find_system_account(const std::string& name);

// Where and as whom a program runs. An empty or unset field is inherited from this process.
struct Confinement {
  std::vector<int> cpus;
  std::vector<int> memory_nodes;
  std::filesystem::path cgroup;
  std::optional<SystemAccount> account;
};

struct LaunchOptions {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::filesystem::path directory;
  std::map<std::string, std::string> environment;  // Complete: nothing is inherited.
  Confinement confinement;
  std::optional<sandbox::Policy> sandbox;
  // Takes the end of a failed command's output. Returns a hint if the confinement may have caused
  // the failure, and otherwise an empty string.
  std::function<std::string(std::string_view output)> explain_failure;
  std::optional<PerfEvent> counted_event;
};

struct LaunchReport {
  int start_error = 0;  // The `errno` of a program that could not be executed.
  int status = 0;
  Duration elapsed{0};
  Duration cpu{0};                // Includes the children that the program waited for.
  std::uint64_t peak_memory = 0;  // The peak RSS of the largest of those processes.
  SchedulerStats first_thread;
  std::optional<std::uint64_t> events;  // The total of LaunchOptions::counted_event.
};

// Sets this thread's CPU affinity. Returns false if none of the CPUs may be used.
bool set_affinity(const std::vector<int>& cpus);
std::vector<int> affinity();

struct SupervisorOptions {
  Duration timeout = 1h;
  std::optional<std::uint64_t> memory_limit;  // For the sum over all its processes.
  // If set, standard output is captured, and the program is killed if it prints more than this.
  std::optional<std::size_t> output_limit;
  // Receives standard output and error, with secrets masked. The middle of a long log is dropped.
  std::filesystem::path log;
  // Called periodically with the ids of the live processes.
  std::function<void(const std::vector<int>&)> observe;
};

struct SupervisedResult {
  enum class Cause { Exited, NotStarted, TimeLimit, MemoryLimit, OutputLimit };

  Cause cause = Cause::Exited;
  LaunchReport report;
  Duration waited{0};  // Time spent waiting for a CPU, summed over the sampled threads.
  std::string out;
  // Empty on exit status 0. Otherwise how it ended, such as "exited with status 2", followed by the
  // last lines of its output.
  std::string failure;
};

// Runs the program until it exits or passes a limit. Then kills every descendant of the calling
// process, so the caller must have no other children.
SupervisedResult supervise(const LaunchOptions& launch, const SupervisorOptions& options);

}  // namespace perfsheriff::process
