#include "runner/host/testbed.h"

#include <algorithm>
#include <cstdlib>

#include <pwd.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

// CUDA_VISIBLE_DEVICES names a GPU by its index, or by a prefix of its UUID.
bool is_named(const Gpu& gpu, std::string_view name) {
  return name == std::to_string(gpu.index()) ||
         (name.starts_with("GPU-") && gpu.uuid().starts_with(name));
}

std::vector<Gpu> listed_gpus(const GpuInventory& inventory, const std::vector<std::string>& list) {
  std::vector<Gpu> gpus;
  for (const std::string& name : list) {
    const auto named = [&](const Gpu& gpu) { return is_named(gpu, name); };
    const auto found = std::ranges::find_if(inventory.gpus, named);
    if (found == inventory.gpus.end()) {
      throw give_up(
          "the testbed's `gpus` names {}, but {}", name,
          inventory.gpus.empty() ? inventory.unavailable_reason : "`nvidia-smi -L` lists no such");
    }
    if (std::ranges::none_of(gpus, named)) gpus.push_back(*found);
  }
  return gpus;
}

// A scheduler such as Slurm assigns GPUs to us through CUDA_VISIBLE_DEVICES.
std::vector<Gpu> visible_gpus(std::vector<Gpu> gpus) {
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::erase_if(gpus, [&](const Gpu& gpu) {
      return std::ranges::none_of(split(visible, ','),
                                  [&](std::string_view name) { return is_named(gpu, trim(name)); });
    });
  }
  return gpus;
}

std::optional<process::SystemAccount> other_account(const std::string& name) {
  const passwd* entry = name.empty() ? nullptr : ::getpwnam(name.c_str());
  if (name.empty() || (entry != nullptr && entry->pw_uid == ::geteuid())) return std::nullopt;
  return process::find_system_account(name);
}

std::optional<int> gpu_numa_node(const Host& host, const Gpu& gpu) {
  const auto text = host.read(fmt::format("sys/bus/pci/devices/{}/numa_node", gpu.pci_address()));
  const auto node = process::parse_integers(text.value_or(""));  // The kernel writes -1 if unknown.
  return node.empty() ? std::nullopt : std::optional(static_cast<int>(node[0]));
}

template <class T>
std::vector<T> take_first(const std::vector<T>& all, std::size_t count) {
  return {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(count, all.size()))};
}

}  // namespace

Testbed::Testbed(Host this_host, Machine settings, const GpuInventory& inventory)
    : host(std::move(this_host)),
      machine(std::move(settings)),
      topology(read_topology(host, shielded_cpus(host))),
      cores(topology, machine),
      gpus(machine.gpu_list.empty() ? visible_gpus(inventory.gpus)
                                    : listed_gpus(inventory, machine.gpu_list)),
      gpu_unavailable_reason(inventory.unavailable_reason),
      account(other_account(machine.user)) {
  if (machine.gpu_count) gpus = take_first(gpus, static_cast<std::size_t>(*machine.gpu_count));
}

std::size_t Testbed::gpu_count_for(const Workload& workload) const {
  if (workload.gpus == kGpuIfAny) return gpus.empty() ? 0 : 1;
  const auto count = static_cast<std::size_t>(std::max(workload.gpus, 0));
  if (count <= gpus.size()) return count;
  const std::string cause =
      gpu_unavailable_reason.empty()
          ? fmt::format("the testbed's `gpus` and CUDA_VISIBLE_DEVICES leave {}", gpus.size())
          : gpu_unavailable_reason;
  throw give_up("suite {} asks for {}, but {}. Use `testbeds` to send it to a machine with enough",
                workload.suite, pluralize(count, "GPU"), cause);
}

Lease::Lease(const Testbed& testbed, const MachineLocks& locks, std::size_t cores, std::size_t gpus)
    : testbed_(testbed), affinity_before_(process::affinity()) {
  measuring_ = locks.enter(MachineUse::Measuring, [&] { return claim(locks, cores, gpus); });
  remove_stale_shields(testbed.host);
  const std::vector<int> taken = hardware_threads(cores_);
  if (testbed.machine.shield) shield_.emplace(testbed.host, taken);
  // Move the runner to the other cores, if there are any, so that reading the command's output and
  // monitoring it do not disturb the run.
  std::vector<int> rest = affinity_before_;
  std::erase_if(rest, [&](int cpu) { return std::ranges::count(taken, cpu) > 0; });
  if (!rest.empty()) process::set_affinity(rest);
}

Lease::~Lease() { process::set_affinity(affinity_before_); }

bool Lease::claim(const MachineLocks& locks, std::size_t cores, std::size_t gpus) {
  std::vector<FileDescriptor> held;
  gpus_.clear();
  for (const Gpu& gpu : testbed_.gpus) {
    FileDescriptor lock = gpus_.size() < gpus ? locks.try_lock(gpu.uuid()) : FileDescriptor();
    if (!lock) continue;
    held.push_back(std::move(lock));
    gpus_.push_back(gpu);
  }
  if (gpus_.size() < gpus) return false;

  // choose() only tests the locks, and they are taken afterwards. That is safe because we hold the
  // gate lock, without which no runner takes a core.
  const auto lock_core = [&](const Core& core) {
    return locks.try_lock(fmt::format("core-{}", core.threads.front()));
  };
  const auto near = gpus_.empty() ? std::nullopt : gpu_numa_node(testbed_.host, gpus_[0]);
  cores_ = testbed_.cores.choose(
      cores, near, [&](const Core& core) { return static_cast<bool>(lock_core(core)); });
  if (cores_.empty()) return false;
  for (const Core& core : cores_) held.push_back(lock_core(core));
  held_ = std::move(held);
  return true;
}

std::vector<Core> Lease::cores(std::size_t count) const { return take_first(cores_, count); }

std::vector<Gpu> Lease::gpus(std::size_t count) const { return take_first(gpus_, count); }

process::Confinement Lease::confinement(const std::vector<Core>& cores) const {
  return {.cpus = measured_cpus(cores),
          .memory_nodes = testbed_.topology.nodes > 1 ? numa_nodes(cores) : std::vector<int>(),
          .cgroup = shield_ ? shield_->cgroup() : fs::path(),
          .account = testbed_.account};
}

}  // namespace perfsheriff::runner
