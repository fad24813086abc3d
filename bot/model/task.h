#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bot/model/bisection.h"
#include "bot/model/comparison.h"
#include "bot/model/series.h"
#include "core/model/job.h"

namespace perfsheriff {

// Who waits for the answer to a task or a lookup.
struct Owner {
  enum class Kind { Source, Nightly, Case, Task, Terminal, CommandRequest, Threads };

  Kind kind = Kind::Terminal;
  Id id = 0;

  bool operator==(const Owner&) const = default;
};

constexpr auto names_of(Owner::Kind) {
  return names("source", "nightly", "case", "task", "terminal", "order", "threads");
}

// One cell of one suite, and how to build for it. A job's benches all have one recipe.
struct SuiteCell {
  Recipe recipe;
  Workload workload;
  std::vector<std::string> sources;
  int runs = 3;  // Of a nightly.
};

struct SeriesThreshold {
  Series series;
  double threshold = 0;
};

// Which series a task is about.
struct SeriesFilter {
  std::vector<SeriesThreshold> targets;  // Clearest first. If empty, all series that match:
  std::string tests = "*";               // a glob on their names,
  std::optional<double> threshold;       // with this threshold, or else the configuration's.
};

struct MeasureRequest {
  Revision revision;
  // On an ephemeral testbed: the previous build, which runs in the same job.
  std::optional<Revision> anchor;
  bool trial = false;  // For `check --run`: no canaries, and no repeat of a disturbed run.
};

struct CompareRequest {
  Revision before;
  Revision after;
  SeriesFilter focus;
  // For an explanation. The benches are taken in their order for as long as the budget lasts, and
  // controls are measured even where a rule ignores them.
  bool explains = false;
  // Set to test a nightly's alarm: for each target, the value that the old build once had. Kept
  // builds then serve as they are, since the bisection that follows finds out why they differ.
  std::vector<std::optional<double>> nightly_levels;
};

struct BisectRequest {
  Revision good;
  Revision bad;
  SeriesFilter focus;
  double confidence = 0.99;
  // In place of the measured costs.
  std::optional<Duration> build_cost;
  std::optional<Duration> run_cost;
  // The targets are known to have worked once, so a commit with which they start to work is a fix,
  // and not the one that adds them.
  bool seeks_repair = false;
  bool first = false;                   // Stop at the largest regression that still stands.
  Id continues = 0;                     // A task that stopped so, and whose runs this one takes on.
  std::optional<BuildHistory> history;  // Set if a nightly raised the alarm.
  std::string settings;                 // A hash of the thresholds and rules in force.
};

struct ProfileRequest {
  Revision before;
  Revision after;
  SeriesFilter focus;
};

// One series at one build, over all its runs.
struct Reading {
  Series series;
  Status status = Status::Ok;
  std::optional<double> value;   // As Point::value.
  std::optional<double> spread;  // As Point::spread.
  std::string reason;
  std::optional<double> anchor;  // The value of the request's anchor.
};

// A bench that did not build, of which no run ended well, or which gave no value. The last of
// these has the status Skipped.
struct CellFailure {
  std::string suite;
  Cell cell;
  bool at_build = false;
  Status status = Status::Failed;
  std::string reason;
  std::string log;         // Its path on the machine that ran it.
  bool discarded = false;  // It gave values, but the machine spoilt them in every run.
};

// "suite ops failed: …", with the lines of output that matter and the log's path.
std::string describe(const CellFailure& failure);

// How long a bench's build took when it was made, and how long one of its runs takes.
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
  std::vector<FactChange> versions;   // What the two builds say of themselves, where it differs.
  std::vector<std::string> warnings;  // Plain text.
  bool same_code = false;             // Both builds run whichever code was built last.
};

struct ProfileAnswer {
  std::vector<ProfileDifference> differences;
};

using Request = std::variant<MeasureRequest, CompareRequest, BisectRequest, ProfileRequest>;
using Answer = std::variant<MeasureAnswer, CompareAnswer, Bisection, ProfileAnswer>;

// Between jobs, the first of these goes ahead.
enum class Priority { Person, Nightly, Case, Background };
constexpr auto names_of(Priority) { return names("person", "nightly", "case", "background"); }

enum class TaskState { Active, Done, Failed, Cancelled };
constexpr auto names_of(TaskState) { return names("active", "done", "failed", "cancelled"); }

struct Task {
  Id id = 0;
  Owner owner;
  Priority priority = Priority::Case;
  std::string testbed;
  Duration budget = 12h;  // Of machine time.
  std::vector<SuiteCell> cells;
  Request request;
  bool foreign = false;  // Its code is a fork's: nothing that its jobs make is kept or shared.

  TaskState state = TaskState::Active;
  std::string progress;          // One line for people.
  std::optional<Answer> answer;  // If it is done.
  std::vector<Culprit> found;    // While a bisection is active: those confirmed so far.
  std::string failure;           // If it failed: the fault of a machine, or of its input.
  bool bad_input = false;
};

// "compare 0f9e8d7 with 1a2b3c4"
std::string label_of(const Request& request);

}  // namespace perfsheriff
