#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/series.h"

namespace perfsheriff {

// What the configuration says of one series. Later rules win, key by key.
struct Policy {
  double threshold = 0;
  bool ignore = false;
  std::optional<Better> better;
  std::optional<std::string> renamed_from;
  std::optional<std::string> control;
  std::vector<std::string> cc;
  std::vector<std::string> labels;
};

Policy policy_for(const Config& config, const SeriesKey& series);

}  // namespace perfsheriff
