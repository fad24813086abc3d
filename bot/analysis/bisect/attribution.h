// Combines the evidence of all metrics, and attributes each change to an interval of commits. The
// result is a list of `MetricPosterior`, which the planner and the verdict read. A metric has one
// for its level, and a second for its failures if it has any.
//
// Metrics are not independent: the time and the throughput of one benchmark are the same evidence
// twice. So each suspect interval is led by the one metric that shows it most clearly, and only
// that metric can prove the change. Other metrics that change there are followers, and add nothing
// to the confidence.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// More likely than not.
constexpr double kLikely = 0.5;

// The commits between two neighbouring builds that have results for this metric.
struct CommitInterval {
  // `Suspect` is any interval that this metric has yet to resolve. A `Follower` is left to another
  // metric, or skipped as too small.
  enum class Role { Suspect, Proven, Follower };

  Range range;
  Role role = Role::Suspect;
  bool closed = false;            // No commit inside it can be measured.
  double change_probability = 0;  // The probability of a change that passes the threshold.
  double confidence = 0;          // The probability of a change that passes half the threshold.
  // The lower 95% bound, in thresholds, of the difference between its ends, whether by a step or by
  // a creep.
  double min_distance = 0;
  // That difference as measured: a log ratio, which is negative for an improvement.
  double measured_harm = 0;
  std::optional<EstimatedChange> change;  // Set if a change that passes the threshold is likely.
  bool attributed = false;                // Whether `change` belongs to a culprit.
  bool uses_shared_odds = false;          // Whether another metric contributed to the prior.
  double size = 0;                        // The absolute log ratio of its change, if it holds one.
  // The same, but zero unless the change is likely, and negative for an improvement.
  double harm = 0;
  bool would_harm = false;  // Whether its change, if it holds one, is a regression.

  int fresh_rounds = 0;    // The rounds that were a fresh test of its two ends.
  bool confirmed = false;  // Whether those rounds alone confirm the change.

  double noise_variance = 0;       // The variance of the difference that more runs reduce.
  double background_variance = 0;  // The variance that more runs do not reduce.
  double runs_to_classify = 0;  // The runs needed to tell on which side of the change a build lies.
  // The largest difference between two runs of one build, as a log ratio.
  double largest_disturbance = 0;

  // Whether this is a likely culprit that cannot be narrowed further, but is not proven yet.
  bool awaits_proof() const { return role == Role::Suspect && closed && change.has_value(); }
  // `size`, or the whole difference between its ends if they surely differ by more.
  double largest_size() const;
  // Whether the machine has been seen to disturb runs by about the size of this change.
  bool resembles_a_disturbance() const;
  // Whether one run shows on which side of the change a build lies, even if the machine's speed
  // shifts.
  bool is_obvious() const;
};

// What is inferred about one metric, interval by interval.
struct MetricPosterior {
  std::size_t metric = 0;
  std::vector<CommitInterval> intervals;
  std::vector<int> runs;  // The runs of each build. There is one build more than intervals.
  std::set<Position> unmeasurable;  // The positions that build, but give no value.
  double run_variance = 1;
  bool steady = true;  // Runs of different jobs can be compared.

  // Both ends have a value.
  bool compares_ends = false;
  bool ends_differ = false;  // Whether those values surely differ, by more than the threshold.
  bool needs_ends = false;   // An end has only failed so far, perhaps by chance.
  bool too_noisy = false;    // Too noisy to rule out a change of the threshold's size.
  // The end-to-end change that the culprits do not explain, if significant.
  std::optional<EstimatedChange> remainder;

  // What remains of that interval's `harm` after the later improvements.
  double standing_harm(std::size_t interval) const;
  // False if later changes seem to undo that interval's, or it seems to undo an earlier one.
  bool stands(std::size_t interval) const;
  // The expected number of changes that are neither proven nor led by another metric.
  double expected_open_changes() const;
};

// Runs the models on every metric, and resolves their attribution. Requires runs of both ends.
std::vector<MetricPosterior> compute_posteriors(const Search& search);

// Decides which metric leads each suspect interval, and which intervals are proven. Posteriors are
// added one at a time, the clearest first, and what earlier ones found sets the prior of later
// ones.
class Attribution {
 public:
  explicit Attribution(const Search& search) : search_(search) {}

  // The prior odds that the next metric has a change of its own.
  double prior_odds() const;
  // The prior odds that the next metric steps in this range because an earlier metric does.
  double shared_odds(Range range) const;
  // Whether this interval shows the change so much more clearly than the current leader that its
  // metric should take the lead.
  bool should_lead(const CommitInterval& interval) const;

  void add(MetricPosterior& posterior);
  // Sets each interval's `role` and `attributed`. Takes all posteriors, in the order in which they
  // were added.
  void resolve(std::vector<MetricPosterior>& posteriors);

 private:
  struct SuspectInterval {
    Range range;
    std::size_t leader = 0;
    double change_probability = 0;
    double runs_to_classify = 0;
    double size = 0;
    bool proven = false;
    double metrics = 1;  // The expected number of metrics that change there.
  };

  void doubt_neighbours_of_larger_changes(std::vector<MetricPosterior>& posteriors);

  const Search& search_;
  std::size_t added_ = 0;
  std::vector<SuspectInterval> suspects_;
};

}  // namespace perfsheriff::bisection
