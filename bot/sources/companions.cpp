#include "bot/sources/companions.h"

#include "bot/sources/mirrors.h"

namespace perfsheriff {

CompanionPins::CompanionPins(const Config& config) {
  for (const CompanionConfig& companion : config.project.companions) {
    const Mirror mirror = companion_mirror(config, companion.name);
    companions_.push_back({{companion.name, mirror.resolve(companion.ref.value_or("HEAD"))}});
    if (!companion.ref) companions_.back().history = mirror.history();
  }
}

std::vector<Pin> CompanionPins::at(std::optional<Time> date) const {
  std::vector<Pin> pins;
  pins.reserve(companions_.size());
  for (const auto& [tip, history] : companions_) {
    pins.push_back({tip.name, history && date ? history->as_of(tip.commit, *date) : tip.commit});
  }
  return pins;
}

}  // namespace perfsheriff
