#include "bot/analysis/bisect/planner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "bot/analysis/bisect/job_selector.h"

namespace perfsheriff::bisection {
namespace {

// The rounds for a first estimate of the noise, and for testing a candidate against its parent.
constexpr int kFirstRounds = 4;
constexpr int kFreshRounds = 3;
// An obvious change needs only this many for either.
constexpr int kObviousRounds = 2;
// Each job adds this fraction to a build's runs, so that jobs are few and overshoot little.
constexpr double kGrowth = 0.4;
constexpr int kMaxRunsOfABuild = 500;
// A new build first gets this fraction of the runs that should classify it. It gets a single round
// if fewer than `kSingleRoundLimit` runs should.
constexpr double kFirstRunsShare = 0.25;
constexpr double kSingleRoundLimit = 0.6;
// More runs are useless once their noise is this small a fraction of an interval's total variance.
// The limit is lower while a culprit is being proven.
constexpr double kMinReducibleShare = 0.15;
constexpr double kMinReducibleForProof = 0.04;
// Discounts the gain from more runs, since a later build often settles the same question.
constexpr double kRunsWorth = 0.35;
// On a steady machine a build runs alone, unless its partner's runs would gain this fraction of its
// own gain.
constexpr double kWorthyPartner = 0.9;

// A test against the parent is abandoned after this many times the runs that should have settled
// it.
constexpr double kCheckRunsFactor = 6;
constexpr int kMinCheckRounds = 16;
constexpr double kCheckGain = 0.2;  // In nats: about a quarter of one bisection step.

// The search may stop with this probability of a missed change. Missing the only change is worse
// than missing a further one. Both are under a prior that expects a change, so real misses are far
// rarer.
constexpr double kOverlookedOnly = 0.04;
constexpr double kOverlookedFurther = 0.1;
// An interval with less than this fraction of the tolerated probability is ignored.
constexpr double kTrivialShare = 0.2;
// An interval gets a new build if its change probability passes `kWorthABuild`, and that of all the
// metric's open intervals together passes `kWorthASearch`.
constexpr double kWorthABuild = 0.1;
constexpr double kWorthASearch = 0.2;
// With this change probability, an interval whose ends differ enough is still split once nothing
// better is left.
constexpr double kWorthASplit = 0.002;
constexpr double kSplitGain = 0.05;
// Neighbouring intervals compete for one change if their probabilities add up to one, within this
// tolerance.
constexpr double kRivalTolerance = 0.12;
// If builds are not cached, a job splits its interval in four, since the ends are rebuilt anyway.
constexpr int kProbesWithoutKeeping = 3;

// Reference builds are requested for an interval whose change probability passes
// `kWorthReferences`. Each is assumed to remove `kReferenceShare` of the uncertainty that build
// offsets cause. Each is run again while noise makes up `kReferenceReducible` of its level's
// variance.
constexpr double kWorthReferences = 0.25;
constexpr double kReferenceShare = 0.3;
constexpr double kReferenceReducible = 0.2;
// The builds that a search may make beyond those of plain bisection.
constexpr double kSpareBuilds = 10;

// A proven regression counts as the largest unless an open one seems this many times as large.
constexpr double kClearlyLarger = 1.1;
// Under Goal::Clear, a change is skipped if a proven one is this many times as large, and each
// build would need more than this many runs.
constexpr double kFarLarger = 3;
constexpr double kManyRuns = 5;
// On an unsteady machine the number of runs is hard to predict. There, once a large change is
// proven, a smaller one is abandoned after a fixed number of runs, plus an allowance for each
// culprit. An interval whose ends are not yet known to differ gets half as many.
constexpr double kLargeChange = 0.15;
constexpr double kLarger = 1.5;
constexpr int kRunsForSmallerChanges = 50;
constexpr int kRunsForEachCulprit = 30;
// The cost that is left is estimated only where this many runs of each build are enough.
constexpr double kFewRuns = 1.5;

double entropy(double probability) {
  if (probability <= 0 || probability >= 1) return 0;
  return -probability * std::log(probability) - (1 - probability) * std::log1p(-probability);
}

// Offers the selector every job that would help one metric.
class Proposer {
 public:
  Proposer(const Search& search, const MetricPosterior& posterior, JobSelector& selector)
      : search_(search), posterior_(posterior), selector_(selector) {}

  // `overlooked` is the change probability that may remain unresolved.
  void propose(double overlooked) {
    // With many metrics each has a lower prior, which alone must not end its search.
    overlooked /= std::sqrt(static_cast<double>(search_.thresholds.size()));
    for (std::size_t interval = 0; interval < posterior_.intervals.size(); ++interval) {
      propose_split(interval);
    }
    const bool proving = std::ranges::any_of(posterior_.intervals, &CommitInterval::awaits_proof);
    if (!proving && posterior_.expected_open_changes() < overlooked) return;
    trivial_ = kTrivialShare * (proving ? 1 - search_.confidence : overlooked);
    least_reducible_ = proving ? kMinReducibleForProof : kMinReducibleShare;
    for (std::size_t interval = 0; interval < posterior_.intervals.size(); ++interval) {
      if (posterior_.intervals[interval].role != CommitInterval::Role::Suspect) continue;
      propose_check(posterior_.intervals[interval]);
      propose_build(interval);
      propose_references(interval);
    }
    for (std::size_t build = 0; build <= posterior_.intervals.size(); ++build) propose_runs(build);
  }

 private:
  // The interval at that index, if it exists and this metric has yet to resolve it.
  const CommitInterval* suspect(std::size_t interval) const {
    const bool open = interval < posterior_.intervals.size() &&
                      posterior_.intervals[interval].role == CommitInterval::Role::Suspect;
    return open ? &posterior_.intervals[interval] : nullptr;
  }

  Position position_of(std::size_t build) const {
    return build == 0 ? posterior_.intervals.front().range.good
                      : posterior_.intervals[build - 1].range.bad;
  }

  double uncertainty(const CommitInterval& interval) const {
    if (interval.change_probability < trivial_) return 0;
    return entropy(interval.awaits_proof() ? interval.confidence : interval.change_probability);
  }

  bool lacks_proof(const CommitInterval& interval) const {
    const bool too_small = interval.confidence > kLikely && !interval.change;
    return interval.closed && interval.change_probability > kWorthReferences && !too_small &&
           interval.confidence < search_.confidence;
  }

  bool has_builds_to_spare() const {
    const double halvings = std::log2(static_cast<double>(search_.last));
    const auto changes = std::ranges::count_if(
        posterior_.intervals,
        [](const CommitInterval& interval) { return interval.change_probability > kLikely; });
    return static_cast<double>(posterior_.intervals.size()) <
           halvings * static_cast<double>(std::max<std::ptrdiff_t>(changes, 1)) + kSpareBuilds;
  }

  // A candidate and its parent may differ merely because of their builds' offsets, which more runs
  // do not average out. Other builds serve as references: they show how large offsets are, and
  // where the two levels lie.
  void propose_references(std::size_t index) {
    const CommitInterval& candidate = posterior_.intervals[index];
    if (!lacks_proof(candidate)) return;
    const double background_share =
        candidate.background_variance / (candidate.background_variance + candidate.noise_variance);
    const double gain = kReferenceShare * entropy(candidate.confidence) * background_share;
    for (std::size_t interval = 0; has_builds_to_spare() && interval < posterior_.intervals.size();
         ++interval) {
      if (posterior_.intervals[interval].closed) continue;
      // Prefer the side with fewer builds, and an interval that may itself hold a change.
      const std::size_t on_its_side =
          interval < index ? index + 1 : posterior_.intervals.size() - index;
      const double need =
          1 - static_cast<double>(on_its_side) / static_cast<double>(posterior_.runs.size());
      const double share = interval + 1 == index ? 1 : interval == index + 1 ? 0 : 0.5;
      const double own_probability = suspect(interval) ? suspect(interval)->change_probability : 0;
      offer_build(interval, share, gain * (need + own_probability), candidate.runs_to_classify);
    }
    for (std::size_t build = 0; build < posterior_.runs.size(); ++build) {
      const double own = posterior_.run_variance / posterior_.runs[build];
      const double reducible = own / (own + candidate.background_variance / 2);
      if (reducible < kReferenceReducible || posterior_.runs[build] >= kMaxRunsOfABuild) continue;
      const std::size_t anchor = build == index ? index + 1 : index;
      offer_runs(build, anchor, rounds_for(search_, posterior_.runs[build]), gain * reducible / 2,
                 0);
    }
  }

  void propose_check(const CommitInterval& interval) {
    const double max_rounds = std::clamp<double>(kCheckRunsFactor * interval.runs_to_classify,
                                                 kMinCheckRounds, kMaxRunsOfABuild);
    if (!interval.awaits_proof() || interval.confirmed || interval.fresh_rounds >= max_rounds) {
      return;
    }
    const int least = interval.is_obvious() ? kObviousRounds : kFreshRounds;
    const double wanted =
        std::max<double>(least - interval.fresh_rounds, kGrowth * interval.fresh_rounds);
    selector_.offer({{interval.range.good, interval.range.bad}, rounds_for(search_, wanted), true},
                    interval.confidence * kCheckGain);
  }

  // A few culprits in a row look like a creep, until a build between them shows a flat stretch.
  void propose_split(std::size_t index) {
    const CommitInterval* interval = suspect(index);
    if (interval == nullptr || interval->closed || interval->min_distance <= 1 ||
        interval->change_probability < kWorthASplit) {
      return;
    }
    if (!has_builds_to_spare()) return;
    offer_build(index, 0.5, kSplitGain * (1 - 1 / interval->min_distance),
                interval->runs_to_classify);
  }

  void propose_build(std::size_t index) {
    const CommitInterval& interval = posterior_.intervals[index];
    if (interval.closed || interval.change_probability < trivial_) return;
    double share = 0.5;
    bool blocks_proof = false;
    for (const bool later : {false, true}) {
      const CommitInterval* rival = suspect(later ? index + 1 : index - 1);
      if (rival == nullptr ||
          std::abs(rival->change_probability + interval.change_probability - 1) > kRivalTolerance) {
        continue;
      }
      // Aim at the median of both.
      share += (later ? 1 : -1) * rival->change_probability / (2 * interval.change_probability);
      blocks_proof |=
          lacks_proof(*rival) && interval.change_probability > (1 - search_.confidence) / 2;
    }
    if (blocks_proof) {
      // The build next to the candidate rules out all commits of this interval but one.
      const double cleared = 1 - 1 / static_cast<double>(interval.range.candidates());
      offer_build(index, share, entropy(interval.change_probability) * cleared,
                  interval.runs_to_classify);
    } else if (interval.change_probability > kWorthABuild &&
               posterior_.expected_open_changes() > kWorthASearch) {
      offer_build(index, share, interval.change_probability * std::numbers::ln2,
                  interval.runs_to_classify);
    }
  }

  // A new build runs beside an old one, so that a change in the machine is recognised. It runs
  // alone only if the change is obvious.
  void offer_build(std::size_t index, double share, double gain, double runs_to_classify) {
    const CommitInterval& interval = posterior_.intervals[index];
    const Duration classifying_cost =
        run_cost(search_) * std::min<double>(runs_to_classify, kMaxRunsOfABuild);
    const bool single_round =
        search_.jobs_share_a_machine() && runs_to_classify < kSingleRoundLimit;
    NextJob job{.rounds =
                    single_round ? 1 : rounds_for(search_, runs_to_classify * kFirstRunsShare)};
    const Duration runs = run_cost(search_) * job.rounds * 2 + classifying_cost;
    if (single_round && interval.is_obvious()) {
      job.positions = {choose_probe(search_, posterior_.unmeasurable, interval.range, share, runs)};
    } else if (search_.keeps_builds) {
      const auto price = [&](std::size_t build) {
        return std::pair(!search_.built.contains(position_of(build)), posterior_.runs[build]);
      };
      job.positions = {position_of(price(index) <= price(index + 1) ? index : index + 1),
                       choose_probe(search_, posterior_.unmeasurable, interval.range, share, runs)};
    } else {
      std::set<Position> positions{interval.range.good, interval.range.bad};
      for (int probe = 1; probe <= kProbesWithoutKeeping; ++probe) {
        const double part = probe / (kProbesWithoutKeeping + 1.0);
        positions.insert(
            choose_probe(search_, posterior_.unmeasurable, interval.range, part, runs));
      }
      job.positions.assign(positions.begin(), positions.end());
      gain *= std::log2(static_cast<double>(positions.size() - 1));
    }
    selector_.offer(std::move(job), gain, classifying_cost);
  }

  // Assumes that more runs of a build reduce each adjacent interval's entropy by the same fraction
  // as its variance.
  double gain_of_runs(std::size_t build, int rounds) const {
    if (posterior_.runs[build] >= kMaxRunsOfABuild) return 0;
    double gain = 0;
    for (const std::size_t other : {build - 1, build + 1}) {
      const CommitInterval* interval =
          other < posterior_.runs.size() ? suspect(std::min(build, other)) : nullptr;
      if (interval == nullptr) continue;
      const double own = interval->noise_variance * posterior_.runs[other] /
                         (posterior_.runs[build] + posterior_.runs[other]);
      const double reducible = own / (interval->noise_variance + interval->background_variance);
      if (reducible < least_reducible_) continue;
      gain += kRunsWorth * uncertainty(*interval) * reducible * own /
              (own + posterior_.run_variance / rounds);
    }
    return gain;
  }

  void propose_runs(std::size_t build) {
    if (posterior_.intervals.empty()) return;
    const int rounds = rounds_for(search_, kGrowth * posterior_.runs[build]);
    const double gain = gain_of_runs(build, rounds);
    if (gain <= 0) return;
    const auto change_probability = [&](std::size_t interval) {
      return suspect(interval) ? suspect(interval)->change_probability : -1;
    };
    const std::size_t partner =
        change_probability(build - 1) > change_probability(build) ? build - 1 : build + 1;
    offer_runs(build, partner, rounds, gain, gain_of_runs(partner, rounds));
  }

  void offer_runs(std::size_t build, std::size_t partner, int rounds, double gain,
                  double partner_gain) {
    if (posterior_.steady && search_.jobs_share_a_machine() &&
        partner_gain < kWorthyPartner * gain) {
      selector_.offer({{position_of(build)}, rounds}, gain);
    } else {
      selector_.offer({{position_of(build), position_of(partner)}, rounds}, gain + partner_gain);
    }
  }

  const Search& search_;
  const MetricPosterior& posterior_;
  JobSelector& selector_;
  double trivial_ = 0;
  double least_reducible_ = 0;
};

struct Regression {
  const CommitInterval* interval = nullptr;
  double harm = 0;  // The part that later improvements have not undone.
};

bool is_proven(const std::vector<MetricPosterior>& posteriors, Range range) {
  return std::ranges::any_of(posteriors, [&](const MetricPosterior& posterior) {
    const auto interval = std::ranges::find(posterior.intervals, range, &CommitInterval::range);
    return interval != posterior.intervals.end() && interval->role == CommitInterval::Role::Proven;
  });
}

// The largest proven regression, or with `proven` false, the largest unproven one.
Regression largest_regression(const std::vector<MetricPosterior>& posteriors, bool proven) {
  Regression largest;
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const CommitInterval& interval = posterior.intervals[index];
      // A change whose location is uncertain is not likely in any single interval.
      const bool possible =
          !interval.change && interval.would_harm && interval.change_probability > kWorthABuild;
      if (!possible && interval.harm <= largest.harm) continue;
      const double harm = possible ? interval.size : posterior.standing_harm(index);
      if (harm > largest.harm && is_proven(posteriors, interval.range) == proven) {
        largest = {&interval, harm};
      }
    }
  }
  return largest;
}

// Plans for one range. Other intervals matter only as far as this range's change may really lie in
// them.
JobPlan plan_for_range(const Search& search, const std::vector<MetricPosterior>& posteriors,
                       Range range) {
  JobSelector selector(search);
  for (const MetricPosterior& whole : posteriors) {
    const auto own = std::ranges::find(whole.intervals, range, &CommitInterval::range);
    if (own == whole.intervals.end() || own->role != CommitInterval::Role::Suspect) continue;
    MetricPosterior posterior = whole;
    for (CommitInterval& interval : posterior.intervals) {
      if (interval.range == range) continue;
      interval.change_probability = std::min(interval.change_probability, 1 - own->confidence);
      interval.change.reset();
      interval.min_distance = 0;
    }
    Proposer(search, posterior, selector).propose(kOverlookedFurther);
  }
  return selector.result();
}

JobPlan plan_for_all(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  bool found = false;
  double largest_proven = search.known_change;
  int runs_allowed = kRunsForSmallerChanges;
  for (const MetricPosterior& posterior : posteriors) {
    found |= posterior.remainder.has_value();
    for (const CommitInterval& interval : posterior.intervals) {
      found |= interval.change.has_value();
      if (interval.role != CommitInterval::Role::Proven) continue;
      largest_proven = std::max(largest_proven, interval.size);
      runs_allowed += kRunsForEachCulprit;
    }
  }
  JobSelector selector(search);
  for (MetricPosterior posterior : posteriors) {
    const bool may_give_up = !posterior.steady && largest_proven > kLargeChange;
    const int runs = !may_give_up ? 0 : std::reduce(posterior.runs.begin(), posterior.runs.end());
    for (CommitInterval& interval : posterior.intervals) {
      const bool has_run_enough = (interval.min_distance > 1 ? runs : 2 * runs) > runs_allowed;
      const bool is_minor =
          (kFarLarger * interval.size < largest_proven && interval.runs_to_classify > kManyRuns) ||
          (kLarger * interval.size < largest_proven && has_run_enough);
      if (is_minor && search.goal == Search::Goal::Clear) {
        interval.role = CommitInterval::Role::Follower;
      }
    }
    Proposer(search, posterior, selector).propose(found ? kOverlookedFurther : kOverlookedOnly);
  }
  return selector.result();
}

}  // namespace

JobPlan plan_ends(const Search& search) {
  const int rounds = search.jobs_share_a_machine() ? kObviousRounds : kFirstRounds;
  JobSelector selector(search);
  selector.offer({{0, search.last}, rounds_for(search, rounds)}, 1);
  return selector.result();
}

bool needs_more_of_the_ends(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  if (std::ranges::any_of(posteriors, &MetricPosterior::needs_ends)) return true;
  int rounds = 0;
  for (const JobEvidence& job : search.jobs) {
    rounds +=
        static_cast<int>(std::ranges::count_if(job.rounds, std::not_fn(&ObservedRound::empty)));
  }
  const bool obvious = std::ranges::any_of(posteriors, [](const MetricPosterior& posterior) {
    return std::ranges::any_of(posterior.intervals, &CommitInterval::is_obvious);
  });
  return rounds < (obvious ? kObviousRounds : kFirstRounds);
}

JobPlan plan_next(const Search& search, const std::vector<MetricPosterior>& posteriors) {
  const Regression proven = largest_regression(posteriors, true);
  const Regression open = largest_regression(posteriors, false);
  // If most of it seems undone later, another commit may have caused what remains.
  const bool has_enough = search.goal == Search::Goal::Largest && proven.interval != nullptr &&
                          proven.harm > proven.interval->harm / 2;
  if (open.harm > kClearlyLarger * std::max(proven.harm, search.known_change)) {
    JobPlan plan = plan_for_range(search, posteriors, open.interval->range);
    if (plan.job) return plan;
  }
  JobPlan plan = plan_for_all(search, posteriors);
  return has_enough && plan.job ? JobPlan{.stopped_early = true} : plan;
}

std::optional<Duration> cost_left(const Search& search,
                                  const std::vector<MetricPosterior>& posteriors,
                                  const NextJob& job) {
  const CommitInterval* interval = largest_regression(posteriors, false).interval;
  if (interval == nullptr || !interval->change || interval->runs_to_classify > kFewRuns ||
      !search.keeps_builds) {
    return std::nullopt;
  }
  const double halvings =
      interval->closed ? 0 : std::log2(static_cast<double>(interval->range.candidates()));
  const double runs_of_a_build = interval->is_obvious() ? 1 : 2 + 2 * interval->runs_to_classify;
  const double runs_of_the_check = 2 * (interval->is_obvious() ? kObviousRounds : kFreshRounds);
  const Duration rest = halvings * (search.build_cost + run_cost(search) * runs_of_a_build) +
                        run_cost(search) * runs_of_the_check;
  return std::max(rest, job_cost(search, job));
}

}  // namespace perfsheriff::bisection
