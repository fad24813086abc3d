// What the nightlies before and after a change show. All of it is Markdown, and empty where there
// is nothing to say.
#pragma once

#include <string>

#include "bot/config/config.h"
#include "bot/domain/case.h"

namespace perfsheriff {

// "The newest nightly, `2.4.0.dev20240427`, still has it."
std::string latest_summary(const Case& c, const Config& config);

struct Multiple {
  std::string name;
  double scale = 1;
};

// The multiple of the unit in which tables show that value, for the axis of a chart.
Multiple multiple_for(double value, const std::string& unit);

// A Mermaid block. It keeps to the oldest syntax, since GitHub does not say which version it runs.
std::string chart_of(const Chart& chart);

// Links to the dashboard, if `server.url` says where that is, and to the run that raised the case.
std::string links_of(const Case& c, const Config& config);

}  // namespace perfsheriff
