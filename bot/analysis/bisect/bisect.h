// The bisection engine: noisy bisection, treated as Bayesian change-point detection. It takes all
// runs so far, and returns either the next job or a verdict.
//
// Plain bisection trusts each good-or-bad answer, so one noisy run sends it to the wrong commit.
// This engine keeps a posterior probability for every interval between measured builds instead. A
// misleading run then only costs further runs.
//
// The model, for each metric:
// 1. Noise (noise.h). It is estimated on a log scale from repeated runs of the same build. It is
//    either Gaussian or a mixture with disturbed runs (a hidden Markov chain), on a machine whose
//    speed is either constant or a random walk (a Kalman smoother).
// 2. Posterior (posterior.h). A step competes with other reasons why builds differ: each build's
//    own offset, many small steps, a creep, and a build whose runs were all disturbed. The engine
//    averages over the sets of steps and the noise models, weighted by marginal likelihood
//    (Bayesian model averaging). That gives each interval its probability of holding a change
//    point.
// 3. Attribution (attribution.h). Metrics are correlated, so only one of them can prove a change in
//    an interval.
// 4. Planner (planner.h). The next job is the one with the highest expected information gain per
//    second. Commits that are likelier culprits are built first (search_order.h).
// 5. Verdict (verdict.h). A commit is blamed if its estimated change passes the threshold, the
//    probability that the change exceeds half the threshold reaches `Search::confidence`, and fresh
//    runs against its parent agree. A range with many changes is split and searched in
//    parts.
//
// The engine keeps no state and draws no random numbers, so a search resumes by reading its runs
// again. It knows commits only as positions in a sequence: 0 is the good end and `Search::last` is
// the bad end. To blame position p is to say that p differs from p - 1.
#pragma once

#include <cstddef>
#include <cstdint>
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

// The result of one run for one metric.
struct Observation {
  enum class Kind {
    Absent,   // Neither good nor bad: the benchmark does not exist there, or was skipped.
    Value,    // Any finite number.
    Failed,   // A crash. The engine infers whether the commit or chance caused it.
    Timeout,  // `value`, if known, is a lower bound for the metric.
  };
  Kind kind = Kind::Absent;
  std::optional<double> value;
};

// One run of the build at a position.
struct ObservedRun {
  Position position = 0;
  // One for each metric. Missing trailing items are `Absent`.
  std::vector<Observation> observations;
  int age = 0;     // How often this checkout had been run before.
  int starts = 1;  // What this run added to the age, including its repeats.
  std::optional<std::uint64_t> files_read;  // A hash of what it read from its build, if known.
};

// One run of each of a job's positions, in the order in which they ran. It may be incomplete.
using ObservedRound = std::vector<ObservedRun>;

// A finished job, even one in which nothing built or ran.
struct JobEvidence {
  std::vector<ObservedRound> rounds;
};

// The engine's whole input: the question, the costs and the evidence so far.
struct Search {
  Position last = 1;
  std::vector<double> thresholds;    // One for each metric; 0.05 is 5%.
  double confidence = 0.99;          // Required for each culprit.
  std::string candidate = "commit";  // The word for a position in a verdict's reason.
  // These two are either empty, or have an item for each metric.
  std::vector<Better> better;       // If empty, lower is better.
  std::vector<double> least_noise;  // A lower bound on the standard deviation, as a fraction.

  enum class Goal {
    Largest,  // Stop at the largest regression that is still present at the bad end.
    Clear,    // Continue, but skip changes that are far smaller and would take many runs.
    All,      // Find every change that passes the threshold.
  };
  Goal goal = Goal::All;
  // What earlier searches of the same benchmarks have found.
  int known_warm_up = 0;    // As NextJob::warm_up.
  double known_change = 0;  // The size of the largest slowdown, as a log ratio.
  // Set if an outer search found an obvious change here: the standard deviation of its runs' logs.
  std::optional<double> known_noise;
  bool may_cut = false;  // Whether a verdict may ask for the range to be searched in parts.
  // Empty, or how likely each commit is to be the culprit, from position 1 on (search_order.h).
  std::vector<double> weights;

  Duration build_cost{};                // Of one position.
  Duration run_cost{};                  // Of one run of one position, all metrics together.
  std::optional<Duration> budget_left;  // No job that costs more is requested.
  bool keeps_builds = true;             // If not, each job builds anew, so jobs are few and large.
  bool one_machine = true;              // If not, only runs of one job are compared.

  bool jobs_share_a_machine() const { return one_machine && keeps_builds; }

  std::set<Position> built;        // The positions whose builds are cached.
  std::set<Position> unbuildable;  // These are never requested again.
  std::vector<JobEvidence> jobs;   // Oldest first.
};

// A range of commits that holds a change. The change is absent at `good` and present at `bad`, so
// the candidates are good + 1 to bad.
struct Range {
  Position good = 0;
  Position bad = 0;

  std::size_t candidates() const { return bad - good; }
  bool adjoins(Range other) const { return good == other.bad || bad == other.good; }
  bool operator==(const Range&) const = default;
};

// How one metric moved. Fractions are (after - before) / |before|.
struct EstimatedChange {
  enum class Kind { Level, StartsFailing, StartsTimingOut, StopsFailing };

  std::size_t metric = 0;
  Kind kind = Kind::Level;
  std::optional<double> before;  // Each is missing where that side has no value.
  std::optional<double> after;
  // Missing for a failure, or where `before` is zero. For a timeout, it is a lower bound.
  std::optional<double> fraction;
  std::optional<double> low;  // The 99% interval of `fraction`. A timeout has no `high`.
  std::optional<double> high;
};
constexpr auto names_of(EstimatedChange::Kind) {
  return names("level", "starts_failing", "starts_timing_out", "stops_failing");
}

struct ProvenCulprit {
  // Usually one candidate. It has several only if those in between cannot be built or lack the
  // benchmark.
  Range range;
  std::vector<EstimatedChange> changes;  // Never empty. Failures first, then the largest.
  double confidence = 0;

  EstimatedChange clearest;     // The change that proved the culprit.
  double runs_to_classify = 0;  // The runs needed to tell on which side of `clearest` a build lies.
  std::optional<double> known_noise;  // As in Search, for a search inside this commit.
  // The measured builds at the old level and at the new one, including the ends of `range`.
  std::vector<Position> at_old_level;
  std::vector<Position> at_new_level;
  // False if a later change seems to undo this one, or this one seems to undo an earlier one.
  bool stands = true;
};

// Build those of `positions` that are missing, then run each once a round, in shuffled order.
struct NextJob {
  std::vector<Position> positions;  // Ascending.
  int rounds = 1;
  bool is_check = false;  // Whether the job tests a candidate against its parent.
  // Whether the job only evens out the checkouts' ages, so that it must run exactly `rounds` times.
  bool only_ages = false;

  std::vector<Range> narrowed;        // Where changes are thought to lie so far. Never empty.
  std::vector<ProvenCulprit> proven;  // So far, in order of position.
  // The estimated time until the change being traced is proven, including this job. Unset while too
  // little is known.
  std::optional<Duration> cost_left;
  int warm_up = 0;  // How many of a checkout's first runs are left out.
};

struct SearchVerdict {
  enum class Kind { Found, NoChange, Gradual, Inconclusive };

  Kind kind = Kind::Inconclusive;
  std::string reason;                   // A sentence for users. It names no position.
  std::vector<ProvenCulprit> culprits;  // In order of position. Non-empty exactly when `Found`.
  // The change between the ends that the culprits do not explain, for each metric where that passes
  // the threshold. For `Gradual`, this is the creep.
  std::vector<EstimatedChange> unexplained;
  std::vector<Range> narrowed;        // The ranges that hold changes without a proven culprit.
  std::vector<std::size_t> agreeing;  // The metrics in which the ends were shown to agree.
  bool ends_differ = false;           // Whether they were shown to differ in any metric.
  bool out_of_budget = false;
  bool stopped_early = false;  // It stopped at the largest regression, with more left to search.

  int warm_up = 0;  // As NextJob::warm_up.
  // Each of these two asks for a different search. The rest of the verdict is then meaningless.
  bool never_warm = false;     // Each run affects the next, so each needs a checkout of its own.
  std::vector<Position> cuts;  // There are many changes: search the parts between these positions.
  double largest_change = 0;   // With `cuts`: the parts' Search::known_change.
};
constexpr auto names_of(SearchVerdict::Kind) {
  return names("found", "no_change", "gradual", "inconclusive");
}

using Decision = std::variant<NextJob, SearchVerdict>;

// Returns the next job or the verdict. It reaches a verdict after a bounded number of jobs,
// whatever they show, provided that each requested job is added to `Search::jobs`. Throws bad input
// for an inconsistent search.
Decision decide(const Search& search);

}  // namespace perfsheriff::bisection
