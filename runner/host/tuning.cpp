#include "runner/host/tuning.h"

#include <algorithm>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/process/kernel_files.h"
#include "runner/host/settings.h"

namespace perfsheriff {
namespace {

using Kind = HostSetting::Kind;

constexpr const char* kUnlocked = "unlocked";

fs::path saved_settings_file(const Host& host) { return host.root / "run/perfsheriff-tuning.json"; }

SavedSettings read_saved_settings(const Host& host) {
  const fs::path path = saved_settings_file(host);
  return fs::exists(path) ? decode<SavedSettings>(read_file(path), path.string()) : SavedSettings();
}

void write_saved_settings(const Host& host, const SavedSettings& saved) {
  try {
    write_file(saved_settings_file(host), encode(saved));
  } catch (const Error& error) {
    throw give_up("{}. Changing the machine's settings needs root", error.what());
  }
}

bool is_saved(const SavedSettings& saved, Kind kind, const std::string& target) {
  return std::ranges::any_of(saved.before, [&](const HostSetting& one) {
    return one.kind == kind && one.target == target;
  });
}

HostSetting with_current_value(const Host& host, HostSetting setting) {
  switch (setting.kind) {
    case Kind::File:
      setting.value = selected_option(host.read(setting.target).value_or(""));
      break;
    case Kind::GpuPersistence:
      setting.value = "off";
      break;
    case Kind::GpuClock:
      setting.value = kUnlocked;
      break;
  }
  return setting;
}

void set_gpu(const std::vector<Gpu>& gpus, const HostSetting& setting) {
  const auto gpu = std::ranges::find(gpus, setting.target, &Gpu::uuid);
  if (gpu == gpus.end()) throw give_up("the driver no longer lists that GPU");
  if (setting.kind == Kind::GpuPersistence) return gpu->set_persistent(setting.value == "on");
  const auto megahertz = numbers_in(setting.value);
  gpu->lock_clock(megahertz.empty() ? std::nullopt
                                    : std::optional(static_cast<unsigned>(megahertz[0])));
}

TuningStep apply(const Host& host, const std::vector<Gpu>& gpus, const HostSetting& setting) {
  const auto& [kind, target, value] = setting;
  TuningStep step{kind == Kind::File ? fmt::format("/{} = {}", target, value)
                                     : fmt::format("{} of {} = {}", name_of(kind), target, value)};
  try {
    if (kind != Kind::File) {
      set_gpu(gpus, setting);
    } else if (!write_kernel_file(host.root / target, value)) {
      throw system_failure("write it");
    }
  } catch (const Error& error) {
    step.failure = error.what();
  }
  return step;
}

}  // namespace

std::vector<TuningStep> tune_host(const Host& host, const std::vector<Gpu>& gpus,
                                  const std::vector<HostFinding>& findings) {
  SavedSettings saved = read_saved_settings(host);
  std::vector<TuningStep> steps;
  for (const HostFinding& finding : findings) {
    for (const HostSetting& setting : finding.tuning) {
      // When tuning a second time, keep the value from before the first.
      const bool is_new = !is_saved(saved, setting.kind, setting.target);
      if (is_new) saved.before.push_back(with_current_value(host, setting));
      write_saved_settings(host, saved);
      steps.push_back(apply(host, gpus, setting));
      if (is_new && !steps.back().failure.empty()) {
        saved.before.pop_back();
        write_saved_settings(host, saved);
      }
    }
  }
  return steps;
}

// Restores in reverse order, so that CPUs are online again before interrupts are routed to them.
std::vector<TuningStep> restore_host(const Host& host, const std::vector<Gpu>& gpus) {
  const SavedSettings saved = read_saved_settings(host);
  if (saved.before.empty()) return {};
  write_saved_settings(host, saved);
  std::vector<TuningStep> steps;
  SavedSettings remaining;
  for (auto setting = saved.before.rbegin(); setting != saved.before.rend(); ++setting) {
    steps.push_back(apply(host, gpus, *setting));
    if (!steps.back().failure.empty()) remaining.before.insert(remaining.before.begin(), *setting);
  }
  write_saved_settings(host, remaining);
  return steps;
}

bool is_tuned(const Host& host, Kind kind, const std::string& target) {
  return is_saved(read_saved_settings(host), kind, target);
}

}  // namespace perfsheriff
