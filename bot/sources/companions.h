#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/git/history.h"

namespace perfsheriff {

// Chooses the companions' commits for builds, from one fetch of each.
class CompanionPins {
 public:
  explicit CompanionPins(const Config& config);

  // With no date, those that go by date are at their tips.
  std::vector<Pin> at(std::optional<Time> date) const;

 private:
  struct Companion {
    Pin tip;
    std::optional<History> history;  // If it goes by date.
  };

  std::vector<Companion> companions_;
};

}  // namespace perfsheriff
