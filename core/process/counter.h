// Counts a hardware event, such as instructions, over a program and all its descendants. It uses
// perf_event_open(2), and counts in user space only, which needs no privilege by default.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/files.h"

namespace perfsheriff {

// The `type` and `config` of perf_event_attr.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

PerfEvent instructions_event();

class EventCounter {
 public:
  // Counts nothing in this process. Each later child counts from its `exec` on.
  explicit EventCounter(PerfEvent event);

  // Why the event cannot be counted here, with the remedy. Empty if it can.
  std::string obstacle() const;
  // Unset if it was not counted all the time, as when other users took turns with the hardware's
  // counters. An extrapolated count would be noisier than the time that it is meant to explain.
  std::optional<std::uint64_t> total() const;

 private:
  FileDescriptor event_;
  int error_ = 0;
};

}  // namespace perfsheriff
