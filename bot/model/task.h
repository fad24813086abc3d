// A task is a request to measure, compare, bisect or profile, which bot/tasks answers by running a
// sequence of jobs. It carries a copy of the commands that it runs, so that a change to the
// configuration cannot mix two kinds of evidence in one answer.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/model/code_finding.h"
#include "bot/model/comparison.h"
#include "bot/model/series.h"
#include "core/base/error.h"
#include "core/model/job.h"

namespace perfsheriff {

// Who receives the answer to a task or a lookup. `Source` is the poll for new builds, and `Threads`
// is the poll for comments.
struct Owner {
  enum class Kind { Source, Nightly, Case, Task, Terminal, CommandRequest, Threads, PullCheck };

  Kind kind = Kind::Terminal;
  Id id = 0;

  bool operator==(const Owner&) const = default;
};

constexpr auto names_of(Owner::Kind) {
  return names("source", "nightly", "case", "task", "terminal", "order", "threads", "pull_check");
}

// "case 3", "command 7" or "a terminal"
std::string label_of(const Owner& owner);

// One cell of one suite, and the recipe that builds for it. All cells of a job share one recipe.
struct SuiteCell {
  Recipe recipe;
  Workload workload;
  // The suite's `sources`: the files that hold the benchmarks' own code.
  std::vector<std::string> sources;
  int runs = 3;  // How many runs a nightly gets.
};

// A series, and the smallest change in it that matters.
struct SeriesThreshold {
  Series series;
  double threshold = 0;
};

// Selects the series that a task is about: `targets`, or if that is empty all that match `tests`.
struct SeriesFilter {
  std::vector<SeriesThreshold> targets;     // Clearest change first.
  std::string tests = "*";                  // A glob on benchmark names.
  std::optional<double> threshold;          // For `tests`. If unset, the configuration decides.
  std::optional<double> geomean_threshold;  // The same for geometric means. 0 turns them off.
};

struct MeasureRequest {
  Revision revision;
  // On an ephemeral testbed: another nightly to run in the same job (bot/nightly/recording.h).
  std::optional<Revision> anchor;
  bool trial = false;  // For `check --run`: no canaries, and no repeat of a disturbed run.
};

struct CompareRequest {
  Revision before;
  Revision after;
  SeriesFilter filter;
  // Set when explaining a case. The cells are then measured in order until the budget runs out, and
  // controls are measured even if a rule ignores them.
  bool explains = false;
  // Set when confirming a nightly's signals: the old build's value in the history, for each target.
  // Cached builds are then used as they are, because the bisection that follows finds out why they
  // differ. The answer's rows end with any other series that the runs happened to report.
  std::vector<std::optional<double>> nightly_levels;
  // Cached builds are used as they are, unless they show a change. So harmless pull requests share
  // one build of their base.
  bool shares_builds = false;
};

struct BisectRequest {
  Revision good;
  Revision bad;
  SeriesFilter filter;
  double confidence = 0.99;
  // These override the measured costs.
  std::optional<Duration> build_cost;
  std::optional<Duration> run_cost;
  // The targets are known to have worked earlier. A commit at which they start to work is then a
  // fix, and not the commit that adds them.
  bool expects_fix = false;
  bool first = false;                   // Stop at the largest regression that is not undone.
  Id continues = 0;                     // A task that stopped at `first`. This one reuses its runs.
  std::optional<BuildHistory> history;  // Set if the change was detected in a nightly.
  std::string settings;                 // A hash of the thresholds and rules in force.
};

struct ProfileRequest {
  Revision before;
  Revision after;
  SeriesFilter filter;
};

// One series at one build, over all its runs.
struct Reading {
  Series series;
  Status status = Status::Ok;
  std::optional<double> value;   // As Point::value.
  std::optional<double> spread;  // As Point::spread.
  std::string reason;
  std::optional<double> anchor;  // The value at MeasureRequest::anchor.
};

// A cell that did not build, had no successful run, or gave no value. In the last case the status
// is Skipped.
struct CellFailure {
  std::string suite;
  Cell cell;
  bool at_build = false;
  Status status = Status::Failed;
  std::string reason;
  std::string log;         // The log's path on the machine that ran the job.
  bool discarded = false;  // It gave values, but interference spoilt every run.
};

// "suite ops failed: …", with the lines of output that matter and the log's path.
std::string describe(const CellFailure& failure);

// How long a cell's build took when it was made, and how long one run takes.
struct CellCost {
  std::string suite;
  Cell cell;
  Duration build{0};
  Duration run{0};
  std::string disturbance;  // As Run::disturbance.
};

struct MeasureAnswer {
  std::vector<Reading> readings;
  std::vector<CellFailure> failures;
  Facts fingerprint;
  std::vector<Measurement> canaries;
  std::string commit;  // As BuildOutcome::commit.
  std::vector<CellCost> costs;
};

struct CompareAnswer {
  std::vector<Comparison> rows;
  std::vector<CellFailure> failures;  // Of either build.
  Facts fingerprint;
  Effort effort;
  std::vector<FactChange> versions;   // The reported versions that differ between the two builds.
  std::vector<std::string> warnings;  // Plain text.
  bool same_code = false;  // The builds share an install location, so both ran the last one built.
};

struct ProfileAnswer {
  std::vector<ProfileDifference> differences;
};

using Request =
    std::variant<MeasureRequest, CompareRequest, BisectRequest, ProfileRequest, CodeRequest>;
using Answer = std::variant<MeasureAnswer, CompareAnswer, Bisection, ProfileAnswer, CodeFinding>;

// Highest first. A task yields to one of higher priority between two jobs.
enum class Priority { Person, Nightly, Case, Background };
constexpr auto names_of(Priority) { return names("person", "nightly", "case", "background"); }

enum class TaskState { Active, Done, Failed, Cancelled };
constexpr auto names_of(TaskState) { return names("active", "done", "failed", "cancelled"); }

struct Task {
  Id id = 0;
  Owner owner;
  Priority priority = Priority::Case;
  std::string testbed;
  Duration budget = 12h;  // Machine time.
  std::vector<SuiteCell> cells;
  Request request;
  // The code is from a fork, so nothing that its jobs make is cached or shared.
  bool foreign = false;

  TaskState state = TaskState::Active;
  std::string progress;              // One line for people.
  bool waits_for_scheduler = false;  // Its job is submitted, and has not been started.
  std::optional<Answer> answer;      // Set in the state Done.
  std::vector<Culprit> found;        // The culprits that an active bisection has confirmed so far.
  Failure failure;                   // Why it failed or was cancelled.
};

// "compare 0f9e8d7 with 1a2b3c4"
std::string label_of(const Request& request);

}  // namespace perfsheriff
