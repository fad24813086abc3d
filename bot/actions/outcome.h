#pragma once

#include <cstddef>
#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/actions/job.h"
#include "bot/config/config.h"
#include "bot/domain/case.h"
#include "bot/domain/order.h"
#include "bot/report/comparison.h"
#include "bot/store/nightlies.h"
#include "core/base/names.h"

namespace perfsheriff::actions {

enum class Severity { Notice, Warning, Error };
constexpr auto names_of(Severity) { return names("notice", "warning", "error"); }

struct Annotation {
  Severity severity = Severity::Notice;
  std::string title;
  std::string text;
  bool is_regression = false;  // An error, if the job checks for those.
};

// As one line, without secrets.
std::string command_of(const Annotation& annotation);
// Any text as a part of a line that the runner only shows.
std::string harmless(std::string_view text);

class Console {
 public:
  // Annotations go to `stream`. Outputs and summaries are dropped if the job has no file for them.
  Console(const Job& job, std::FILE* stream) : job_(job), stream_(stream) {}

  void annotate(const Annotation& annotation) const;
  void set_output(std::string_view name, std::string_view value) const;
  void add_summary(std::string_view markdown) const;

 private:
  const Job& job_;
  std::FILE* stream_;
};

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
