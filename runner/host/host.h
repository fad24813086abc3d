// Reads the machine's facts and settings from /proc and /sys, on Intel, AMD and Arm.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::runner {

// Reads /proc and /sys below `root`, which tests point at a fake tree. Paths have no leading slash.
struct Host {
  std::filesystem::path root = "/";

  std::optional<std::string> read(const std::filesystem::path& path) const;
  // Returns the existing paths that match `pattern`, whose components may contain `*`.
  std::vector<std::string> find(std::string_view pattern) const;
};

// Converts from and to the kernel's CPU list format, such as "0-3,8". Invalid parts are ignored.
std::vector<int> parse_cpu_list(std::string_view text);
std::string format_cpu_list(std::vector<int> cpus);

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

}  // namespace perfsheriff::runner
