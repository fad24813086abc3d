#include "runner/host/host.h"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/linux.h"

namespace perfsheriff::runner {
namespace {

// Reads only the first CPU's entry. Reading the whole file wakes each core to ask its frequency.
std::string head_of_cpuinfo(const Host& host) {
  const FileDescriptor file(::open((host.root / "proc/cpuinfo").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> buffer;
  const ssize_t count = file ? ::read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), count < 0 ? 0 : static_cast<std::size_t>(count)};
}

}  // namespace

std::optional<std::string> Host::read(const fs::path& path) const {
  return process::read_kernel_file(root / path);
}

std::vector<std::string> Host::find(std::string_view pattern) const {
  std::vector<std::string> paths{""};
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<std::string> longer;
    for (const fs::path path : paths) {
      std::error_code absent;
      if (part.find('*') != std::string_view::npos) {
        for (const std::string& name : process::list_entry_names(root / path)) {
          if (glob_match(part, name)) longer.push_back(path / name);
        }
      } else if (fs::exists(root / path / part, absent)) {
        longer.push_back(path / part);
      }
    }
    paths = std::move(longer);
  }
  return paths;
}

std::vector<int> parse_cpu_list(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string_view range : split(text, ',')) {
    const auto ends = process::parse_integers(replace_all(range, "-", " "));
    if (ends.empty()) continue;
    for (auto cpu = ends.front(); cpu <= ends.back(); ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::string format_cpu_list(std::vector<int> cpus) {
  std::ranges::sort(cpus);
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] <= cpus[last] + 1) ++last;
    ranges.push_back(std::to_string(cpus[first]));
    if (cpus[last] != cpus[first]) ranges.back() += "-" + std::to_string(cpus[last]);
  }
  return join(ranges, ",");
}

std::string governor_file(int cpu) {
  return fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpu);
}

std::string selected_option(std::string_view choices) {
  const std::size_t open = choices.find('[');
  if (open == std::string_view::npos) return std::string(choices);
  return std::string(choices.substr(open + 1, choices.find(']', open) - open - 1));
}

Processor read_processor(const Host& host) {
  const std::string info = head_of_cpuinfo(host);
  const auto field = [&](std::string_view name) { return process::find_proc_field(info, name); };
  if (!field("CPU implementer").empty()) {  // Arm reports numbers, and no model name.
    return {fmt::format("Arm implementer {} part {}", field("CPU implementer"), field("CPU part")),
            fmt::format("variant {} revision {}", field("CPU variant"), field("CPU revision"))};
  }
  // Add the family and model, since a hypervisor may give several generations the same name.
  std::string model = field("model name");
  if (!field("cpu family").empty()) {
    model += fmt::format(" (family {}, model {})", field("cpu family"), field("model"));
  }
  return {model, field("microcode"),
          (field("flags") + " ").find(" hypervisor ") != std::string::npos};
}

std::string detect_hypervisor(const Host& host, const Processor& processor) {
  const std::string vendor = host.read("sys/class/dmi/id/sys_vendor").value_or("");
  const std::string product = host.read("sys/class/dmi/id/product_name").value_or("");
  // Arm has no hypervisor flag, so also look at the names that the firmware reports.
  const bool named = vendor == "QEMU" || product.find("Virtual") != std::string::npos ||
                     product == "Google Compute Engine" ||
                     (vendor == "Amazon EC2" && product.find(".metal") == std::string::npos);
  if (!processor.virtualized && !named) return {};
  return vendor.empty() ? host.read("sys/hypervisor/type").value_or("unnamed") : vendor;
}

std::optional<TurboSwitch> find_turbo(const Host& host) {
  // The first file is intel_pstate's. The AMD, Arm and ACPI drivers use the second.
  for (TurboSwitch turbo : {TurboSwitch{"sys/devices/system/cpu/intel_pstate/no_turbo", "1"},
                            TurboSwitch{"sys/devices/system/cpu/cpufreq/boost", "0"}}) {
    if (const auto value = host.read(turbo.file)) {
      turbo.on = *value != turbo.off;
      return turbo;
    }
  }
  return std::nullopt;
}

}  // namespace perfsheriff::runner
