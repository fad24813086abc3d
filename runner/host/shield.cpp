#include "runner/host/shield.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

constexpr std::string_view kShieldPrefix = "perfsheriff-shield-";
constexpr std::string_view kOthersCpuset = "perfsheriff-others";
// Emptying a cpuset may take several passes, since processes start and exit meanwhile.
constexpr int kMaxPasses = 200;

struct Cpusets {
  fs::path base;         // The parent of the cpusets that we create.
  bool unified = false;  // cgroup v2.
};

std::optional<Cpusets> find_cpusets(const Host& host) {
  const fs::path mount = host.root / "sys/fs/cgroup";
  const std::string controllers =
      process::read_kernel_file(mount / "cgroup.controllers").value_or("");
  // A partition's parent must be a partition too, and only the root is sure to be one.
  if (controllers.find("cpuset") != std::string::npos) return Cpusets{mount, true};

  fs::path ours = fs::path(host.read("proc/self/cpuset").value_or("/")).relative_path();
  if (ours.filename() == kOthersCpuset) ours = ours.parent_path();
  // A container may see its own cpuset at the root of the mount, whatever its real name.
  for (const fs::path& base : {mount / "cpuset" / ours, mount / "cpuset"}) {
    if (process::read_kernel_file(base / "cpuset.cpus")) return Cpusets{base, false};
  }
  return std::nullopt;
}

FileDescriptor lock_directory(const fs::path& directory, int flags = 0) {
  FileDescriptor held(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return held && ::flock(held.get(), LOCK_EX | flags) == 0 ? std::move(held) : FileDescriptor();
}

void write_setting(const fs::path& file, std::string_view value) {
  if (!process::write_kernel_file(file, value)) {
    throw system_failure(fmt::format("write '{}' to {}", value, file.string()));
  }
}

void make_cpuset(const Cpusets& cpusets, const fs::path& directory, const std::vector<int>& cpus) {
  if (::mkdir(directory.c_str(), 0755) != 0 && errno != EEXIST) {
    throw system_failure("make " + directory.string());
  }
  write_setting(directory / "cpuset.cpus", format_cpu_list(cpus));
  if (!cpusets.unified) {
    write_setting(directory / "cpuset.mems",
                  process::read_kernel_file(cpusets.base / "cpuset.mems").value_or("0"));
  }
}

std::vector<int> cpus_in(const fs::path& cpuset) {
  return parse_cpu_list(process::read_kernel_file(cpuset / "cpuset.cpus").value_or(""));
}

std::vector<std::uint64_t> processes_in(const fs::path& cpuset) {
  auto pids =
      process::parse_integers(process::read_kernel_file(cpuset / "cgroup.procs").value_or(""));
  std::erase(pids, 0);  // 0 stands for a process in another PID namespace.
  return pids;
}

// Returns the number of processes moved. The kernel's per-CPU threads cannot be moved.
std::size_t move_processes(const fs::path& from, const fs::path& to) {
  std::size_t moved = 0;
  for (const auto pid : processes_in(from)) {
    if (process::write_kernel_file(to / "cgroup.procs", std::to_string(pid))) ++moved;
  }
  return moved;
}

template <class Empty>
void remove_cpuset(const fs::path& directory, Empty empty) {
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    empty();
    if (::rmdir(directory.c_str()) == 0 || errno != EBUSY) return;
    std::this_thread::sleep_for(5ms);
  }
  throw system_failure("remove " + directory.string());
}

std::vector<fs::path> shields_in(const Cpusets& cpusets) {
  std::vector<fs::path> shields;
  for (const std::string& name : process::list_entry_names(cpusets.base)) {
    if (name.starts_with(kShieldPrefix)) shields.push_back(cpusets.base / name);
  }
  return shields;
}

void remove_shield(const Cpusets& cpusets, const fs::path& shield) {
  // Demote the partition first. The kernel then returns its cores at once, which it does not when a
  // partition is removed.
  if (cpusets.unified) write_setting(shield / "cpuset.cpus.partition", "member");
  remove_cpuset(shield, [&] {
    for (const auto pid : processes_in(shield)) ::kill(static_cast<pid_t>(pid), SIGKILL);
  });
}

// Removes the shields that no runner holds. Under cgroup v1, it also confines other processes to
// the cores outside the remaining shields.
void reconcile(const Cpusets& cpusets) {
  std::vector<int> left = cpus_in(cpusets.base);
  bool shielded = false;
  for (const fs::path& shield : shields_in(cpusets)) {
    if (lock_directory(shield, LOCK_NB)) {
      remove_shield(cpusets, shield);
      continue;
    }
    shielded = true;
    for (const int cpu : cpus_in(shield)) std::erase(left, cpu);
  }
  if (cpusets.unified) return;
  const fs::path others = cpusets.base / kOthersCpuset;
  if (!shielded) {
    remove_cpuset(others, [&] { move_processes(others, cpusets.base); });
    return;
  }
  if (left.empty()) throw give_up("it would leave the system no core");
  make_cpuset(cpusets, others, left);
  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps && move_processes(cpusets.base, others) > 0;) ++sweep;
}

}  // namespace

Shield::Shield(Host host, const std::vector<int>& cpus) : host_(std::move(host)) {
  try {
    create(cpus);
  } catch (const Error& error) {
    lock_ = FileDescriptor();
    remove_stale_shields(host_);
    throw give_up(
        "cannot shield CPUs {}: {}. A shield needs root, the cpuset controller and a spare core; "
        "without them, set `shield: false`",
        format_cpu_list(cpus), error.what());
  }
}

Shield::~Shield() {
  lock_ = FileDescriptor();
  remove_stale_shields(host_);
}

void Shield::create(const std::vector<int>& cpus) {
  const auto cpusets = find_cpusets(host_);
  if (!cpusets) throw give_up("/sys/fs/cgroup has no cpusets");
  const FileDescriptor guard = lock_directory(cpusets->base);
  if (cpusets->unified) write_setting(cpusets->base / "cgroup.subtree_control", "+cpuset");
  cgroup_ = cpusets->base / fmt::format("{}{}", kShieldPrefix, cpus.at(0));
  make_cpuset(*cpusets, cgroup_, cpus);
  lock_ = lock_directory(cgroup_, LOCK_NB);
  if (!lock_) throw give_up("another runner shields them");
  if (cpusets->unified) {
    // The kernel accepts the write even if it cannot make the partition, so read the state back.
    write_setting(cgroup_ / "cpuset.cpus.partition", "root");
    const std::string state =
        process::read_kernel_file(cgroup_ / "cpuset.cpus.partition").value_or("");
    if (state != "root") throw give_up("the kernel calls the partition '{}'", state);
  }
  reconcile(*cpusets);
}

std::vector<int> shielded_cpus(const Host& host) {
  std::vector<int> cpus;
  if (const auto cpusets = find_cpusets(host)) {
    for (const fs::path& shield : shields_in(*cpusets)) {
      std::ranges::copy(cpus_in(shield), std::back_inserter(cpus));
    }
  }
  return cpus;
}

void remove_stale_shields(const Host& host) noexcept {
  try {
    const auto cpusets = find_cpusets(host);
    if (!cpusets || ::access(cpusets->base.c_str(), W_OK) != 0) return;
    if (shields_in(*cpusets).empty() && !fs::exists(cpusets->base / kOthersCpuset)) return;
    const FileDescriptor guard = lock_directory(cpusets->base);
    reconcile(*cpusets);
  } catch (const std::exception& error) {
    log::warning("a shield was left in place: {}", error.what());
  }
}

}  // namespace perfsheriff::runner
