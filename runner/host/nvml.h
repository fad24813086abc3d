// Access to GPUs through NVIDIA's management library (NVML). The library is loaded at run time,
// because a program linked to it would not start without the driver. We declare its types
// ourselves, because not every toolkit has its header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff::runner {

// The cap that limits the GPU's clock. A healthy card under load is usually at its power or
// temperature cap.
enum class ClockLimit { None, Power, Temperature };

struct GpuState {
  std::uint64_t memory = 0;  // Bytes in use by all processes.
  std::optional<unsigned> utilization_pct;
  std::optional<unsigned> clock_mhz;  // Unset while the GPU is idle.
  ClockLimit limit = ClockLimit::None;
  std::string hardware_slowdown;  // Why the hardware has cut the clock by half or more. Empty if it
                                  // has not.
  std::vector<int> processes;
};

class Gpu {
 public:
  Gpu(std::shared_ptr<void> library, unsigned index);

  unsigned index() const { return index_; }
  const std::string& uuid() const { return uuid_; }
  std::string name() const;
  std::string driver() const;
  // The GPU's name in /sys/bus/pci/devices.
  std::string pci_address() const;
  GpuState state() const;
  // The joules used since the driver was loaded. Unset for a GPU that does not count them.
  std::optional<double> energy() const;

  std::optional<bool> persistent() const;
  // A clock rate, in MHz, that the GPU can hold under sustained load.
  std::optional<unsigned> sustainable_clock() const;
  // These two need root, and throw without it. An unset rate unlocks the clock.
  void set_persistent(bool on) const;
  void lock_clock(std::optional<unsigned> megahertz) const;

 private:
  std::shared_ptr<void> library_;
  unsigned index_;
  void* device_ = nullptr;
  std::string uuid_;
};

struct GpuInventory {
  std::vector<Gpu> gpus;
  std::string unavailable_reason;  // Why `gpus` is empty, if it is.
};

GpuInventory find_gpus(const std::string& library = "libnvidia-ml.so.1");

}  // namespace perfsheriff::runner
