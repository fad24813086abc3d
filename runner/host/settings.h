// Where Linux keeps the facts and switches that bear on measuring, on Intel, AMD and Arm.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runner/host/host.h"

namespace perfsheriff {

// The files in which Linux keeps the settings that affect timings.
constexpr std::string_view kHugePagesFile = "sys/kernel/mm/transparent_hugepage/enabled";
constexpr std::string_view kSmtActiveFile = "sys/devices/system/cpu/smt/active";
constexpr std::string_view kSmtControlFile = "sys/devices/system/cpu/smt/control";

std::string governor_file(int cpu);

// Returns "madvise" for "always [madvise] never". Text without brackets is returned unchanged.
std::string selected_option(std::string_view choices);

struct Processor {
  std::string model;
  std::string microcode;
  bool virtualized = false;
};

Processor read_processor(const Host& host);
// Returns the hypervisor's name, or an empty string on bare metal.
std::string detect_hypervisor(const Host& host, const Processor& processor);

// The file that switches turbo boost, and its current state.
struct TurboSwitch {
  std::string file;
  std::string off;  // The value that switches it off.
  bool on = false;
};

std::optional<TurboSwitch> find_turbo(const Host& host);

}  // namespace perfsheriff
