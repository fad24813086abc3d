// A stand-in for libnvidia-ml.so.1. Its state is in the directory that FAKE_NVML names, so that a
// test and the commands that it has measured can change it: `count`, and for each GPU N the files
// N.memory, N.utilization, N.reasons, N.clock, N.processes, N.energy, N.persistence and N.lock.
// Each reading of the clock is also written to N.clock_read.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

using Number = unsigned long long;
using Device = const char*;  // Into kNames.

constexpr const char* kNames = "01234567";
constexpr int kNotSupported = 3;
constexpr int kInsufficientSize = 7;
constexpr int kDriverNotLoaded = 9;

struct Process {
  unsigned pid;
  Number memory;
  unsigned gpu_instance, compute_instance;
};

std::string path_of(const std::string& name) { return std::getenv("FAKE_NVML") + ("/" + name); }
std::string file_of(Device device, const char* name) { return std::string{*device, '.'} + name; }

std::vector<Number> numbers(const std::string& name) {
  std::ifstream file(path_of(name));
  std::vector<Number> found;
  for (Number number = 0; file >> number;) found.push_back(number);
  return found;
}

template <class T>
int get(const std::string& name, T* value, Number otherwise = 0) {
  const std::vector<Number> found = numbers(name);
  *value = static_cast<T>(found.empty() ? otherwise : found[0]);
  return 0;
}

int put(const std::string& name, Number value) {
  std::ofstream(path_of(name)) << value;
  return 0;
}

int copy(const std::string& text, char* buffer, unsigned size) {
  std::snprintf(buffer, size, "%s", text.c_str());
  return 0;
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return numbers("count").empty() ? kDriverNotLoaded : 0; }
int nvmlShutdown() { return 0; }
const char* nvmlErrorString(int) { return "Driver Not Loaded"; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) { return copy("550.54", text, size); }
int nvmlDeviceGetCount_v2(unsigned* count) { return get("count", count); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = kNames + index;
  return 0;
}

int nvmlDeviceGetName(Device, char* text, unsigned size) { return copy("Stand-in", text, size); }

int nvmlDeviceGetUUID(Device device, char* text, unsigned size) {
  return copy("GPU-" + std::string(8, *device), text, size);
}

int nvmlDeviceGetMemoryInfo(Device device, Number* total_free_used) {
  return get(file_of(device, "memory"), total_free_used + 2);
}

int nvmlDeviceGetUtilizationRates(Device device, unsigned* gpu_and_memory) {
  return get(file_of(device, "utilization"), gpu_and_memory);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Device device, Number* reasons) {
  return get(file_of(device, "reasons"), reasons);
}

int nvmlDeviceGetClockInfo(Device device, int, unsigned* clock) {
  get(file_of(device, "clock"), clock, 1400);
  return put(file_of(device, "clock_read"), *clock);
}

int nvmlDeviceGetDefaultApplicationsClock(Device device, int, unsigned* clock) {
  return get(file_of(device, "rated"), clock, 1200);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, Process* processes) {
  const std::vector<Number> pids = numbers(file_of(device, "processes"));
  const bool fits = pids.size() <= *count;
  *count = static_cast<unsigned>(pids.size());
  if (!fits) return kInsufficientSize;
  for (const Number pid : pids) *processes++ = {static_cast<unsigned>(pid), 0, 0, 0};
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(Device device, Number* millijoules) {
  const std::string name = file_of(device, "energy");
  return numbers(name).empty() ? kNotSupported : get(name, millijoules);
}

int nvmlDeviceGetPersistenceMode(Device device, int* mode) {
  return get(file_of(device, "persistence"), mode);
}

int nvmlDeviceSetPersistenceMode(Device device, int mode) {
  return put(file_of(device, "persistence"), static_cast<Number>(mode));
}

int nvmlDeviceSetGpuLockedClocks(Device device, unsigned lowest, unsigned) {
  return put(file_of(device, "lock"), lowest);
}

int nvmlDeviceResetGpuLockedClocks(Device device) { return put(file_of(device, "lock"), 0); }
}
