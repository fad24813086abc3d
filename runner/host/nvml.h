// NVIDIA's management library. It is loaded at run time, because a program linked to it does not
// start without the driver, and declared here, because its header is not in every toolkit.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace perfsheriff {

// What the driver steers the clock by. A healthy card under load is usually at one of the two.
enum class ClockLimit { None, Power, Temperature };

struct GpuState {
  std::uint64_t memory = 0;  // In use, by anybody.
  std::optional<unsigned> utilization_pct;
  std::optional<unsigned> clock_mhz;  // Unset while it is idle.
  ClockLimit limit = ClockLimit::None;
  std::string brake;  // Why its hardware cuts the clock by half or more, if it does.
  std::vector<int> processes;
};

class Gpu {
 public:
  Gpu(std::shared_ptr<void> library, unsigned index);

  unsigned index() const { return index_; }
  const std::string& uuid() const { return uuid_; }
  std::string name() const;
  std::string driver() const;
  // As /sys/bus/pci/devices names it.
  std::string pci_address() const;
  GpuState state() const;

  std::optional<bool> persistent() const;
  // A clock that it can hold under a lasting load, in MHz.
  std::optional<unsigned> sustainable_clock() const;
  // These throw without root.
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
  std::string absence;  // Why there are none.
};

GpuInventory find_gpus(const std::string& library = "libnvidia-ml.so.1");

}  // namespace perfsheriff
