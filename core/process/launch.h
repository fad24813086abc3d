// Starts a program whose time and memory are to be measured.
//
// A small process stands between us and the program. It takes on the cores, the cgroup, the
// sandbox and the account before the clock starts, and then does nothing but wait, so the time
// holds none of our own work. It also keeps our size out of the program's peak memory, which Linux
// starts at that of the process that called `exec`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "core/process/sandbox.h"
#include "core/process/tree.h"

namespace perfsheriff {

struct SystemAccount {
  std::string name;
  std::filesystem::path home;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// Throws if there is none of that name, or if we may not become it.
SystemAccount find_system_account(const std::string& name);

// What is empty or unset stays as it is for us.
struct Confinement {
  std::vector<int> cpus;
  std::vector<int> memory_nodes;
  std::filesystem::path cgroup;
  std::optional<SystemAccount> account;
};

struct Launch {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::filesystem::path folder;
  std::map<std::string, std::string> environment;  // All of it.
  Confinement confinement;
  std::optional<sandbox::Policy> sandbox;
  // Given the end of a failed command's output: how its confinement may be the cause, or nothing.
  std::function<std::string(std::string_view output)> explain_failure;
};

struct LaunchReport {
  int start_error = 0;  // The `errno` of a program that could not be executed.
  int status = 0;
  Duration elapsed{0};
  Duration cpu{0};                // Its own, and that of the children that it waited for.
  std::uint64_t peak_memory = 0;  // Of the largest of these processes.
  Scheduling first_thread;
};

class Launcher {
 public:
  Launcher(const Launch& launch, int out, int err);

  int pid() const { return pid_; }
  // Set once the program has ended. Never blocks. Throws if it could not be confined.
  std::optional<LaunchReport> poll();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  int pid_ = 0;
};

// Moves this thread. False if none of the CPUs may be used.
bool set_affinity(const std::vector<int>& cpus);
std::vector<int> affinity();

}  // namespace perfsheriff
