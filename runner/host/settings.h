// Where Linux keeps the facts and switches that bear on measuring, on Intel, AMD and Arm.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runner/host/host.h"

namespace perfsheriff {

constexpr std::string_view kHugePagesFile = "sys/kernel/mm/transparent_hugepage/enabled";
constexpr std::string_view kSmtActiveFile = "sys/devices/system/cpu/smt/active";
constexpr std::string_view kSmtControlFile = "sys/devices/system/cpu/smt/control";

std::string governor_file(int cpu);

// "madvise", of "always [madvise] never". Other text is returned whole.
std::string chosen_word(std::string_view choices);

struct Processor {
  std::string model;
  std::string microcode;
  bool virtualized = false;
};

Processor read_processor(const Host& host);
// Empty on bare metal.
std::string hypervisor_of(const Host& host, const Processor& processor);

struct TurboSwitch {
  std::string file;
  std::string off;  // What to write there.
  bool on = false;
};

std::optional<TurboSwitch> find_turbo(const Host& host);

}  // namespace perfsheriff
