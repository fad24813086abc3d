#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "core/git/history.h"

namespace perfsheriff {

// Chooses the companions' commits for builds. It fetches each companion once.
class CompanionPins {
 public:
  explicit CompanionPins(const Config& config);

  // A companion without a `ref` gets its last commit as of `date`, or its tip if there is no date.
  std::vector<Pin> at(std::optional<Time> date) const;

 private:
  struct Companion {
    Pin tip;
    std::optional<History> history;  // Set if the companion has no `ref`.
  };

  std::vector<Companion> companions_;
};

}  // namespace perfsheriff
