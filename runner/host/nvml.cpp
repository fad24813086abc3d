#include "runner/host/nvml.h"

#include <algorithm>
#include <array>

#include <dlfcn.h>

#include "core/base/error.h"

namespace perfsheriff::runner {
namespace {

constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;
constexpr int kGraphicsClock = 0;

struct Memory {
  unsigned long long total, free, used;
};
struct Utilization {
  unsigned gpu, memory;
};
struct ProcessInfo {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};
struct PciInfo {
  std::array<char, 16> legacy_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> id;
};

// The bits of nvmlClocksEventReasons.
constexpr unsigned long long kIdle = 0x1;
constexpr unsigned long long kPowerCap = 0x4;
constexpr unsigned long long kTemperatureCap = 0x20;
constexpr std::array<std::pair<unsigned long long, const char*>, 3> kHardwareSlowdowns{{
    {0x40, "it is too hot"},
    {0x80, "its power supply brakes it"},
    {0x8, "its hardware slows it down"},
}};

template <class... Arguments>
int call(const std::shared_ptr<void>& library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library.get(), name));
  return function == nullptr ? kFunctionNotFound : function(arguments...);
}

template <class T, class... Arguments>
std::optional<T> query(const std::shared_ptr<void>& library, const char* name,
                       Arguments... arguments) {
  T value{};
  return call(library, name, arguments..., &value) == kSuccess ? std::optional(value)
                                                               : std::nullopt;
}

template <class... Arguments>
std::string query_text(const std::shared_ptr<void>& library, const char* name,
                       Arguments... arguments) {
  constexpr unsigned kLongest = 96;
  std::array<char, kLongest + 1> text{};
  return call(library, name, arguments..., text.data(), kLongest) == kSuccess ? text.data() : "";
}

std::string describe(const std::shared_ptr<void>& library, int code) {
  const auto text =
      reinterpret_cast<const char* (*)(int)>(::dlsym(library.get(), "nvmlErrorString"));
  return text == nullptr ? fmt::format("NVML error {}", code) : text(code);
}

std::vector<int> processes_on(const std::shared_ptr<void>& library, void* device) {
  std::vector<ProcessInfo> found(16);
  auto count = static_cast<unsigned>(found.size());
  const auto ask = [&] {
    const auto with = [&](const char* name) {
      return call(library, name, device, &count, found.data());
    };
    const int code = with("nvmlDeviceGetComputeRunningProcesses_v3");
    return code == kFunctionNotFound ? with("nvmlDeviceGetComputeRunningProcesses_v2") : code;
  };
  int code = ask();
  if (code == kInsufficientSize) {
    found.resize(count *= 2);
    code = ask();
  }
  found.resize(code == kSuccess ? count : 0);
  std::vector<int> pids(found.size());
  std::ranges::transform(found, pids.begin(), &ProcessInfo::pid);
  return pids;
}

}  // namespace

Gpu::Gpu(std::shared_ptr<void> library, unsigned index)
    : library_(std::move(library)), index_(index) {
  if (call(library_, "nvmlDeviceGetHandleByIndex_v2", index, &device_) == kSuccess) {
    uuid_ = query_text(library_, "nvmlDeviceGetUUID", device_);
  }
}

std::string Gpu::name() const { return query_text(library_, "nvmlDeviceGetName", device_); }

std::string Gpu::driver() const { return query_text(library_, "nvmlSystemGetDriverVersion"); }

std::string Gpu::pci_address() const {
  const auto pci = query<PciInfo>(library_, "nvmlDeviceGetPciInfo_v3", device_);
  return pci ? fmt::format("{:04x}:{:02x}:{:02x}.0", pci->domain, pci->bus, pci->device) : "";
}

GpuState Gpu::state() const {
  GpuState state{.processes = processes_on(library_, device_)};
  state.memory =
      query<Memory>(library_, "nvmlDeviceGetMemoryInfo", device_).value_or(Memory{}).used;
  if (const auto rates = query<Utilization>(library_, "nvmlDeviceGetUtilizationRates", device_)) {
    state.utilization_pct = rates->gpu;
  }
  auto reasons =
      query<unsigned long long>(library_, "nvmlDeviceGetCurrentClocksEventReasons", device_);
  if (!reasons) {  // The function's name before driver 535.
    reasons =
        query<unsigned long long>(library_, "nvmlDeviceGetCurrentClocksThrottleReasons", device_);
  }
  const auto has = [&](unsigned long long bit) { return (reasons.value_or(0) & bit) != 0; };
  for (const auto& [bit, cause] : kHardwareSlowdowns) {
    if (state.hardware_slowdown.empty() && has(bit)) state.hardware_slowdown = cause;
  }
  if (has(kPowerCap)) state.limit = ClockLimit::Power;
  if (has(kTemperatureCap)) state.limit = ClockLimit::Temperature;
  if (!has(kIdle)) {
    state.clock_mhz = query<unsigned>(library_, "nvmlDeviceGetClockInfo", device_, kGraphicsClock);
  }
  return state;
}

std::optional<double> Gpu::energy() const {
  const auto millijoules =
      query<unsigned long long>(library_, "nvmlDeviceGetTotalEnergyConsumption", device_);
  return millijoules ? std::optional(static_cast<double>(*millijoules) / 1000) : std::nullopt;
}

std::optional<bool> Gpu::persistent() const {
  const auto mode = query<int>(library_, "nvmlDeviceGetPersistenceMode", device_);
  return mode ? std::optional(*mode != 0) : std::nullopt;
}

std::optional<unsigned> Gpu::sustainable_clock() const {
  const auto clock = [&](const char* name) {
    return query<unsigned>(library_, name, device_, kGraphicsClock);
  };
  if (const auto rated = clock("nvmlDeviceGetDefaultApplicationsClock")) return rated;
  // Consumer cards have no default clock, and NVIDIA is withdrawing that call.
  const auto highest = clock("nvmlDeviceGetMaxClockInfo");
  return highest ? std::optional(*highest * 3 / 4) : std::nullopt;
}

void Gpu::set_persistent(bool on) const {
  const int code = call(library_, "nvmlDeviceSetPersistenceMode", device_, on ? 1 : 0);
  if (code == kSuccess) return;
  throw give_up("cannot set the persistence mode of GPU {}: {}", index_, describe(library_, code));
}

void Gpu::lock_clock(std::optional<unsigned> megahertz) const {
  const int code =
      megahertz ? call(library_, "nvmlDeviceSetGpuLockedClocks", device_, *megahertz, *megahertz)
                : call(library_, "nvmlDeviceResetGpuLockedClocks", device_);
  if (code == kSuccess) return;
  throw give_up("cannot set the clock of GPU {}: {}", index_, describe(library_, code));
}

GpuInventory find_gpus(const std::string& library) {
  // Never unload the library: the driver's threads may outlive nvmlShutdown.
  void* handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_NODELETE);
  if (handle == nullptr)
    return {.unavailable_reason = "NVIDIA's driver is not installed (no " + library + ")"};
  const std::shared_ptr<void> loaded(handle, ::dlclose);
  if (const int code = call(loaded, "nvmlInit_v2"); code != kSuccess) {
    return {.unavailable_reason = "NVIDIA's driver does not answer: " + describe(loaded, code)};
  }
  const std::shared_ptr<void> started(handle, [loaded](void*) { call(loaded, "nvmlShutdown"); });
  GpuInventory inventory;
  const unsigned count = query<unsigned>(started, "nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    // A scheduler may have denied us access to some of the GPUs.
    if (Gpu gpu(started, index); !gpu.uuid().empty()) inventory.gpus.push_back(std::move(gpu));
  }
  if (inventory.gpus.empty())
    inventory.unavailable_reason = "NVIDIA's driver lists no GPU that we may use";
  return inventory;
}

}  // namespace perfsheriff::runner
