#include "runner/host/tuning.h"

#include <algorithm>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/process/kernel_files.h"
#include "runner/host/settings.h"

namespace perfsheriff {
namespace {

using Kind = Setting::Kind;

constexpr const char* kUnlocked = "unlocked";

fs::path note_path(const Host& host) { return host.root / "run/perfsheriff-tuning.json"; }

TuningNote read_note(const Host& host) {
  const fs::path path = note_path(host);
  return fs::exists(path) ? decode<TuningNote>(read_file(path), path.string()) : TuningNote();
}

void write_note(const Host& host, const TuningNote& note) {
  try {
    write_file(note_path(host), encode(note));
  } catch (const Error& error) {
    throw give_up("{}. Changing the machine's settings needs root", error.what());
  }
}

bool holds(const TuningNote& note, Kind kind, const std::string& target) {
  return std::ranges::any_of(
      note.before, [&](const Setting& one) { return one.kind == kind && one.target == target; });
}

Setting as_it_is(const Host& host, Setting setting) {
  switch (setting.kind) {
    case Kind::File:
      setting.value = chosen_word(host.read(setting.target).value_or(""));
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

void set_gpu(const std::vector<Gpu>& gpus, const Setting& setting) {
  const auto gpu = std::ranges::find(gpus, setting.target, &Gpu::uuid);
  if (gpu == gpus.end()) throw give_up("the driver no longer lists that GPU");
  if (setting.kind == Kind::GpuPersistence) return gpu->set_persistent(setting.value == "on");
  const auto megahertz = numbers_in(setting.value);
  gpu->lock_clock(megahertz.empty() ? std::nullopt
                                    : std::optional(static_cast<unsigned>(megahertz[0])));
}

TuningStep apply(const Host& host, const std::vector<Gpu>& gpus, const Setting& setting) {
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

std::vector<TuningStep> tune(const Host& host, const std::vector<Gpu>& gpus,
                             const std::vector<Finding>& findings) {
  TuningNote note = read_note(host);
  std::vector<TuningStep> steps;
  for (const Finding& finding : findings) {
    for (const Setting& setting : finding.tuning) {
      // When tuning a second time, keep the value from before the first.
      const bool is_new = !holds(note, setting.kind, setting.target);
      if (is_new) note.before.push_back(as_it_is(host, setting));
      write_note(host, note);
      steps.push_back(apply(host, gpus, setting));
      if (is_new && !steps.back().failure.empty()) {
        note.before.pop_back();
        write_note(host, note);
      }
    }
  }
  return steps;
}

// Restores in reverse order, so that CPUs are online again before interrupts are routed to them.
std::vector<TuningStep> restore(const Host& host, const std::vector<Gpu>& gpus) {
  const TuningNote note = read_note(host);
  if (note.before.empty()) return {};
  write_note(host, note);
  std::vector<TuningStep> steps;
  TuningNote left;
  for (auto setting = note.before.rbegin(); setting != note.before.rend(); ++setting) {
    steps.push_back(apply(host, gpus, *setting));
    if (!steps.back().failure.empty()) left.before.insert(left.before.begin(), *setting);
  }
  write_note(host, left);
  return steps;
}

bool is_tuned(const Host& host, Kind kind, const std::string& target) {
  return holds(read_note(host), kind, target);
}

}  // namespace perfsheriff
