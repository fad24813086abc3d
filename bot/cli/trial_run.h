// `check --run`: builds the tip and runs each suite once. No history is recorded.
#pragma once

#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/domain/task.h"
#include "core/base/json.h"

namespace perfsheriff {

// Machine time on one testbed.
struct CostEstimate {
  Duration builds{0};  // Of one commit, for all suites.
  Duration night{0};
  Duration confirmation{0};  // This and the next are for the costliest suite, with no filter.
  Duration bisection{0};
  Duration backfill{0};
};

struct TrialRun {
  std::string testbed;
  Revision revision;
  MeasureAnswer answer;
  CostEstimate cost;
};

// Throws if the machine, or the source of builds, is at fault.
TrialRun run_suites_once(const Config& config, const std::string& testbed);

std::string trial_run_text(const TrialRun& trial);
Json trial_run_json(const TrialRun& trial);

}  // namespace perfsheriff
