// What an Actions job has done, and how it reports that: as annotations, step outputs and a step
// summary.
//
// The Actions runner treats a line of standard output or standard error as a workflow command if it
// starts with "::" or contains "##[". `stop-commands` does not prevent that, because the runner
// reads the two streams in no fixed order. So untrusted text is never printed in either form.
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
#include "bot/model/case.h"
#include "bot/model/command.h"
#include "bot/model/pull_check.h"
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
  bool is_regression = false;  // If true, `--check` raises the severity to an error.
};

// Returns the annotation as a one-line workflow command, with secrets masked.
std::string format_annotation(const Annotation& annotation);
// Makes untrusted text safe to print within a line: it masks secrets, and leaves nothing that the
// runner would take for a workflow command.
std::string neutralize_commands(std::string_view text);

// Writes a step's annotations, outputs and summary.
class Console {
 public:
  // Annotations go to `stream`. Outputs and summaries are dropped if the job has no file for them.
  Console(const WorkflowJob& job, std::FILE* stream) : job_(job), stream_(stream) {}

  void annotate(const Annotation& annotation) const;
  void set_output(std::string_view name, std::string_view value) const;
  void add_summary(std::string_view markdown) const;

 private:
  const WorkflowJob& job_;
  std::FILE* stream_;
};

// A series' value at a nightly, and its previous value.
struct LatestValue {
  Series series;
  std::optional<double> before;
  double value = 0;
};

struct NightlyResult {
  Revision revision;
  store::Night night;
  std::vector<LatestValue> values;  // The largest changes come first.
};

struct CaseUpdate {
  Case subject;
  // Whether the case is a regression that this job has confirmed or worked on, or that the tip
  // introduced.
  bool regression = false;
};

struct JobOutcome {
  std::string note;  // Why the job did little or nothing, in plain text.
  std::vector<NightlyResult> nights;
  std::vector<CaseUpdate> cases;
  std::optional<CommandRequest> command;  // The command in the comment that triggered the job.
  std::optional<PullCheck> check;         // The one that the job or its command ran.
  std::optional<report::ComparisonReport> comparison;  // What the job's own check measured.
  std::vector<Annotation> problems;
  std::vector<std::string> unfinished;  // What is left for the next job, in plain text.
};

std::size_t count_regressions(const JobOutcome& outcome);

// Returns Markdown that fits GitHub's size limit.
std::string step_summary(const JobOutcome& outcome, const Config& config);
std::vector<Annotation> step_annotations(const JobOutcome& outcome, const Config& config);
// docs/actions.md lists the outputs.
std::map<std::string, std::string> step_outputs(const JobOutcome& outcome);

}  // namespace perfsheriff::actions
