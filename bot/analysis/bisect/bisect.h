// The bisection engine: evidence in; the next job or a verdict out. It keeps no state and draws no
// random numbers, so a search resumes by reading its runs again. docs/bisection.md has the method.
//
// Candidates are positions in a line: 0 is the good end and `Search::last` the bad end. To blame
// position p is to say that p differs from p - 1.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/base/clock.h"
#include "core/base/names.h"
#include "core/model/measurement.h"

namespace perfsheriff::bisection {

using Position = std::size_t;

// What one run says of one metric.
struct Reading {
  enum class Kind {
    Absent,   // Neither good nor bad: the benchmark does not exist there, or was skipped.
    Value,    // Any finite number.
    Failed,   // A crash. The engine learns whether it is the commit's doing or chance.
    Timeout,  // `value`, if known, is the least that the metric would have read.
  };
  Kind kind = Kind::Absent;
  std::optional<double> value;
};

struct Run {
  Position position = 0;
  std::vector<Reading> readings;  // One for each metric. Those left off the end are absent.
  int age = 0;                    // How often this checkout had been run before.
  int starts = 1;                 // What this run added to that, with its repeats.
};

// One run of each of a job's positions, in the order in which they ran. It may be incomplete.
using Round = std::vector<Run>;

// A finished job, even one in which nothing built or ran.
struct JobEvidence {
  std::vector<Round> rounds;
};

struct Search {
  Position last = 1;
  std::vector<double> thresholds;    // One for each metric; 0.05 is 5%.
  double confidence = 0.99;          // Wanted for each culprit.
  std::string candidate = "commit";  // What a position is, in a verdict's reason.
  // These two are empty, or have an item for each metric.
  std::vector<Better> better;       // If empty, lower is better.
  std::vector<double> least_noise;  // A deviation that runs are known to have, as a fraction.

  enum class Goal {
    Largest,  // Stop at the largest regression that still stands at the bad end.
    Clear,    // Go on, but pass over changes that are far smaller and would take many runs.
    All,      // Every change that passes the threshold.
  };
  Goal goal = Goal::All;
  // What earlier searches of the same benchmarks have found.
  int known_warm_up = 0;    // As NextJob::warm_up.
  double known_change = 0;  // The largest, as a distance between logarithms.
  bool may_cut = false;     // Whether a verdict may ask for the line to be searched in parts.

  Duration build_cost{};                // Of one position.
  Duration run_cost{};                  // Of one run of one position, all metrics together.
  std::optional<Duration> budget_left;  // No job is asked for that would cost more.
  bool keeps_builds = true;             // If not, each job builds anew, so jobs are few and large.
  bool one_machine = true;              // If not, only runs of one job are compared.

  bool jobs_share_a_machine() const { return one_machine && keeps_builds; }

  std::set<Position> built;        // Those that would run now without a build.
  std::set<Position> unbuildable;  // Never asked for again.
  std::vector<JobEvidence> jobs;   // Oldest first.
};

// The change came after `good`, and is there at `bad`: the candidates are good + 1 to bad.
struct Range {
  Position good = 0;
  Position bad = 0;

  std::size_t candidates() const { return bad - good; }
  bool operator==(const Range&) const = default;
};

// How one metric moved. Fractions are (after - before) / |before|.
struct Change {
  enum class Kind { Level, StartsFailing, StartsTimingOut, StopsFailing };

  std::size_t metric = 0;
  Kind kind = Kind::Level;
  std::optional<double> before;  // Each is missing where that side has no value.
  std::optional<double> after;
  // Missing for a failure, or where `before` is zero. For a timeout, the least that it proves.
  std::optional<double> fraction;
  std::optional<double> low;  // The 99% interval of `fraction`. A timeout has no `high`.
  std::optional<double> high;
};
constexpr auto names_of(Change::Kind) {
  return names("level", "starts_failing", "starts_timing_out", "stops_failing");
}

struct Culprit {
  // One candidate; several only where those between cannot be built or lack the benchmark.
  Range range;
  std::vector<Change> changes;  // Never empty. Failures first, then the largest.
  double confidence = 0;

  Change clearest;          // The change that proved it.
  double runs_to_tell = 0;  // How many runs show on which side of that change a build lies.
  // The measured builds at the old level and at the new one, the range's own ends included.
  std::vector<Position> at_old_level;
  std::vector<Position> at_new_level;
  bool stands = true;  // False if a later change seems to undo it, or it to undo an earlier one.
};

// Build those of `positions` that are missing, then run each once a round, in shuffled order.
struct NextJob {
  std::vector<Position> positions;  // Ascending.
  int rounds = 1;
  bool is_check = false;   // It tests a suspect against its parent.
  bool only_ages = false;  // Its checkouts need exactly this many runs before they can be compared.

  std::vector<Range> narrowed;  // Where changes are thought to lie so far. Never empty.
  std::vector<Culprit> proven;  // So far, in order of position.
  // Until the change that is being followed is proven, this job included. Unset while too little
  // is known to say.
  std::optional<Duration> cost_left;
  int warm_up = 0;  // How many of a checkout's first runs are left out.
};

struct Verdict {
  enum class Kind { Found, NoChange, Gradual, Inconclusive };

  Kind kind = Kind::Inconclusive;
  std::string reason;             // A sentence in plain words, which names no position.
  std::vector<Culprit> culprits;  // In order of position. Not empty exactly when `Found`.
  // What is left of the change between the ends once the culprits' are taken out, for each metric
  // where that passes the threshold. For `Gradual`, this is the creep.
  std::vector<Change> unexplained;
  std::vector<Range> narrowed;        // Where changes lie that were not pinned on a culprit.
  std::vector<std::size_t> agreeing;  // The metrics in which the ends were shown to agree.
  bool out_of_budget = false;
  bool stopped_early = false;  // At the largest regression, with more left to search.

  int warm_up = 0;  // As NextJob::warm_up.
  // These two ask for another search, and then the rest of the verdict says nothing.
  bool never_warm = false;     // Each run changes the next, so each needs a checkout of its own.
  std::vector<Position> cuts;  // The line holds many changes: search the parts between these.
};
constexpr auto names_of(Verdict::Kind) {
  return names("found", "no_change", "gradual", "inconclusive");
}

using Decision = std::variant<NextJob, Verdict>;

// Reaches a verdict after a bounded number of jobs, whatever they show, provided that each job
// asked for is added to `jobs`. Throws bad input for a search that contradicts itself.
Decision decide(const Search& search);

}  // namespace perfsheriff::bisection
