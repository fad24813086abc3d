#include "core/process/counter.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace perfsheriff {

PerfEvent instructions_event() { return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}; }

EventCounter::EventCounter(PerfEvent event) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.enable_on_exec = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const long number = ::syscall(SYS_perf_event_open, &attributes, /*pid=*/0, /*cpu=*/-1,
                                /*group_fd=*/-1, PERF_FLAG_FD_CLOEXEC);
  if (number < 0) error_ = errno;
  event_ = FileDescriptor(static_cast<int>(number));
}

std::string EventCounter::obstacle() const {
  if (event_) return {};
  const bool forbidden = error_ == EACCES || error_ == EPERM;
  return fmt::format("{} (perf_event_open: {}). {}",
                     forbidden ? "this account may not use the hardware counters"
                               : "this machine has no hardware counters",
                     std::strerror(error_),
                     forbidden
                         ? "Set kernel.perf_event_paranoid to 2, and allow the call in a container"
                         : "Use bare metal, or a virtual machine with a virtual PMU");
}

std::optional<std::uint64_t> EventCounter::total() const {
  struct {
    std::uint64_t count, time_enabled, time_running;
  } reading{};
  if (!event_ || ::read(event_.get(), &reading, sizeof(reading)) != sizeof(reading) ||
      reading.time_running == 0 || reading.time_running < reading.time_enabled) {
    return std::nullopt;
  }
  return reading.count;
}

}  // namespace perfsheriff
