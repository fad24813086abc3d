#include "bot/analysis/bisect/attribution.h"

#include <algorithm>

#include "bot/analysis/bisect/job_selector.h"
#include "bot/analysis/bisect/metric_models.h"

namespace perfsheriff::bisection {
namespace {

// A machine's speed seldom shifts by this much between two jobs.
constexpr double kObviousSize = 0.25;
constexpr double kObviousRunsToClassify = 0.4;
// The next disturbance may be this many times as large as any so far.
constexpr double kBeyondDisturbances = 1.3;

std::optional<EstimatedChange> unattributed(const MetricPosterior& posterior) {
  const auto interval = std::ranges::find_if(
      posterior.intervals, [](const CommitInterval& one) { return one.change && !one.attributed; });
  return interval == posterior.intervals.end() ? std::nullopt : interval->change;
}

// The prior odds of a first change and of a further one. A search starts because a change was seen,
// so the first is likely. Nothing suggests a second.
constexpr double kFirstChangeOdds = 14;
constexpr double kFurtherChangeOdds = 0.4;
// Another metric takes the lead only if it needs at most this fraction of the runs. If any margin
// were enough, the luckiest of many equal metrics would lead, and its confidence would be too high
// (selection bias).
constexpr double kMuchClearer = 0.5;
// Listing one more metric under a proven culprit blames nobody new, so it needs less confidence.
constexpr double kFollowerConfidence = 0.9;
// The odds of a change are divided by this if it shares a build with a larger one.
constexpr double kDoubtBesideALargerChange = 20;

}  // namespace

double CommitInterval::largest_size() const {
  return std::max(size, min_distance > 1 ? std::abs(measured_harm) : 0);
}

bool CommitInterval::resembles_a_disturbance() const {
  return largest_size() < kBeyondDisturbances * largest_disturbance;
}

bool CommitInterval::is_obvious() const {
  return change && size > kObviousSize && runs_to_classify < kObviousRunsToClassify &&
         !resembles_a_disturbance();
}

double MetricPosterior::standing_harm(std::size_t interval) const {
  double sum = intervals[interval].harm;
  double least = sum;
  for (std::size_t later = interval + 1; later < intervals.size(); ++later) {
    sum += intervals[later].harm;
    least = std::min(least, sum);
  }
  return std::max(least, 0.0);
}

bool MetricPosterior::stands(std::size_t interval) const {
  const CommitInterval& own = intervals[interval];
  if (own.harm > 0) return standing_harm(interval) > own.harm / 2;
  return std::none_of(intervals.data(), &own,
                      [&](const CommitInterval& earlier) { return earlier.harm > own.size / 2; });
}

double MetricPosterior::expected_open_changes() const {
  double sum = 0;
  for (const CommitInterval& interval : intervals) {
    sum += interval.role == CommitInterval::Role::Suspect ? interval.change_probability : 0;
  }
  return sum;
}

std::vector<MetricPosterior> compute_posteriors(const Search& search) {
  const Timeline timeline = make_timeline(search);
  Attribution attribution(search);
  std::vector<MetricPosterior> posteriors;
  std::vector<LevelModel> levels;
  levels.reserve(search.thresholds.size());
  for (std::size_t metric = 0; metric < search.thresholds.size(); ++metric) {
    const FailureModel failures(timeline, metric);
    if (failures.any()) attribution.add(posteriors.emplace_back(failures.posterior(attribution)));
    levels.emplace_back(search, timeline, metric, failures.unmeasurable());
  }
  const std::size_t failing = posteriors.size();
  std::ranges::stable_sort(levels, std::greater{}, &LevelModel::clarity);
  for (LevelModel& level : levels) {
    attribution.add(posteriors.emplace_back(level.posterior(attribution)));
  }
  attribution.resolve(posteriors);
  for (std::size_t index = 0; index < posteriors.size(); ++index) {
    MetricPosterior& posterior = posteriors[index];
    posterior.remainder =
        index < failing ? unattributed(posterior) : levels[index - failing].remainder(posterior);
  }
  return posteriors;
}

// The odds are divided among the metrics, so that a thousand unchanged metrics raise no more false
// alarms than one.
double Attribution::prior_odds() const {
  return (suspects_.empty() ? kFirstChangeOdds : kFurtherChangeOdds) /
         static_cast<double>(search_.thresholds.size());
}

// The fraction of all metrics that are known to change there, as in Laplace's rule of succession.
double Attribution::shared_odds(Range range) const {
  const auto suspect = std::ranges::find(suspects_, range, &SuspectInterval::range);
  if (suspect == suspects_.end()) return 0;
  return suspect->change_probability * suspect->metrics /
         static_cast<double>(search_.thresholds.size() + 1);
}

bool Attribution::should_lead(const CommitInterval& interval) const {
  const auto suspect = std::ranges::find(suspects_, interval.range, &SuspectInterval::range);
  return suspect != suspects_.end() && !suspect->proven && interval.change &&
         interval.runs_to_classify < kMuchClearer * suspect->runs_to_classify;
}

void Attribution::add(MetricPosterior& posterior) {
  for (CommitInterval& interval : posterior.intervals) {
    interval.closed = !can_probe(search_, posterior.unmeasurable, interval.range);
    const bool proven =
        interval.closed && interval.confirmed && interval.confidence >= search_.confidence;
    const SuspectInterval own{
        interval.range, added_, interval.change_probability, interval.runs_to_classify,
        interval.size,  proven};
    const auto suspect = std::ranges::find(suspects_, interval.range, &SuspectInterval::range);
    if (suspect == suspects_.end()) {
      if (interval.change) suspects_.push_back(own);
    } else if (!interval.uses_shared_odds && should_lead(interval)) {
      *suspect = own;
    } else {
      suspect->metrics += interval.change_probability;
    }
  }
  ++added_;
}

// If a culprit's parent is a little slow by chance, it looks like a second, smaller culprit. No
// other build lies between the two steps to contradict that, so the smaller one needs more
// evidence.
void Attribution::doubt_neighbours_of_larger_changes(std::vector<MetricPosterior>& posteriors) {
  for (SuspectInterval& suspect : suspects_) {
    const auto is_larger_neighbour = [&](const SuspectInterval& other) {
      return other.range.adjoins(suspect.range) && other.size > suspect.size;
    };
    if (!suspect.proven || std::ranges::none_of(suspects_, is_larger_neighbour)) continue;
    double& confidence = std::ranges::find(posteriors[suspect.leader].intervals, suspect.range,
                                           &CommitInterval::range)
                             ->confidence;
    confidence /= confidence + kDoubtBesideALargerChange * (1 - confidence);
    suspect.proven = confidence >= search_.confidence;
  }
}

void Attribution::resolve(std::vector<MetricPosterior>& posteriors) {
  doubt_neighbours_of_larger_changes(posteriors);
  for (std::size_t index = 0; index < posteriors.size(); ++index) {
    for (CommitInterval& interval : posteriors[index].intervals) {
      const auto suspect = std::ranges::find(suspects_, interval.range, &SuspectInterval::range);
      if (suspect == suspects_.end()) continue;
      if (suspect->leader != index) {
        interval.role = CommitInterval::Role::Follower;
        interval.attributed =
            suspect->proven && interval.change && interval.confidence >= kFollowerConfidence;
      } else if (suspect->proven) {
        interval.role = CommitInterval::Role::Proven;
        interval.attributed = true;
      }
    }
  }
}

}  // namespace perfsheriff::bisection
