// What a job has done, and the three ways in which it says so.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bot/actions/console.h"
#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/order.h"
#include "bot/report/comparison.h"
#include "bot/store/nightlies.h"

namespace perfsheriff::actions {

// A series' latest point.
struct Level {
  Series series;
  std::optional<double> before;
  double value = 0;
};

struct MeasuredNight {
  Revision revision;
  Night night;
  std::vector<Level> levels;  // Those that moved most come first.
};

struct CaseNews {
  Case about;
  bool regression =
      false;  // One that this job has confirmed or worked on, or that the tip brought.
};

struct Outcome {
  std::string remark;  // Why there is little else, in plain text.
  std::vector<MeasuredNight> nights;
  std::vector<CaseNews> cases;
  std::optional<Order> order;  // The event's own.
  std::optional<ComparisonReport> comparison;
  bool broken_build = false;  // Of the comparison.
  std::vector<Annotation> troubles;
  std::vector<std::string> unfinished;  // What is left for the next job, in plain text.
};

std::size_t count_regressions(const Outcome& outcome);

// Markdown, within GitHub's limit.
std::string step_summary(const Outcome& outcome, const Config& config);
std::vector<Annotation> annotations_of(const Outcome& outcome, const Config& config);
// docs/actions.md lists them.
std::map<std::string, std::string> outputs_of(const Outcome& outcome);

}  // namespace perfsheriff::actions
