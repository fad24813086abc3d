#include "bot/analysis/bisect/proposer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace perfsheriff::bisection {
namespace {

// Each job adds this fraction to a build's runs, so that jobs are few and overshoot little.
constexpr double kGrowth = 0.4;
constexpr int kMaxRunsOfABuild = 500;
// A new build first gets this fraction of the runs that should classify it. It gets a single round
// if fewer than `kSingleRoundLimit` runs should.
constexpr double kFirstRunsShare = 0.25;
constexpr double kSingleRoundLimit = 1.5;
// More runs are useless once their noise is this small a fraction of an interval's total variance.
// The limit is lower while a culprit is being proven.
constexpr double kMinReducibleShare = 0.25;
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

// An interval with less than this fraction of the tolerated probability is ignored.
constexpr double kTrivialShare = 0.4;
// An interval gets a new build only if the change probabilities of all the metric's open intervals
// add up to this.
constexpr double kWorthASearch = 0.2;
// With this change probability, an interval whose ends differ enough is still split once nothing
// better is left.
constexpr double kWorthASplit = 0.002;
constexpr double kSplitGain = 0.05;
// Two builds that are not shown to differ after this many runs each are compared no further.
constexpr int kRunsToCompare = 8;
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
// More are allowed for splitting an interval whose ends surely differ by this many thresholds.
constexpr double kFarApart = 2;
constexpr double kSpareBuildsIfFarApart = 30;

double entropy(double probability) {
  if (probability <= 0 || probability >= 1) return 0;
  return -probability * std::log(probability) - (1 - probability) * std::log1p(-probability);
}

class Proposer {
 public:
  Proposer(const Search& search, const MetricPosterior& posterior, JobSelector& selector)
      : search_(search), posterior_(posterior), selector_(selector) {}

  void propose(double overlooked) {
    // With many metrics each has a lower prior, which alone must not end its search.
    overlooked /= std::sqrt(static_cast<double>(search_.thresholds.size()));
    for (std::size_t interval = 0; interval < posterior_.intervals.size(); ++interval) {
      if (suspect(interval) && suspect(interval)->change_probability >= kWorthASplit) {
        propose_split(interval);
      }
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

  // A few culprits in a row look like a creep, until a build between them shows a flat stretch.
  void propose_split(std::size_t index) {
    const CommitInterval& interval = posterior_.intervals[index];
    const double spare = interval.min_distance > kFarApart ? kSpareBuildsIfFarApart : kSpareBuilds;
    if (interval.closed || interval.min_distance <= 1 || !has_builds_to_spare(spare)) return;
    offer_build(index, 0.5, kSplitGain * (1 - 1 / interval.min_distance),
                interval.runs_to_classify);
  }

  void propose_comparison(std::size_t index) {
    const auto [good, bad] = posterior_.intervals[index].range;
    if (std::min(posterior_.runs[index], posterior_.runs[index + 1]) >= kRunsToCompare) return;
    selector_.offer({{good, bad}, rounds_for(search_, kObviousRounds)}, kSplitGain);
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

  bool has_builds_to_spare(double spare = kSpareBuilds) const {
    const double halvings = std::log2(static_cast<double>(search_.last));
    const auto changes = std::ranges::count_if(
        posterior_.intervals,
        [](const CommitInterval& interval) { return interval.change_probability > kLikely; });
    return static_cast<double>(posterior_.intervals.size()) <
           halvings * static_cast<double>(std::max<std::ptrdiff_t>(changes, 1)) + spare;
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

}  // namespace

void propose_jobs(const Search& search, const MetricPosterior& posterior, double overlooked,
                  JobSelector& selector) {
  Proposer(search, posterior, selector).propose(overlooked);
}

void propose_closer_look(const Search& search, const MetricPosterior& posterior, std::size_t index,
                         JobSelector& selector) {
  Proposer proposer(search, posterior, selector);
  if (posterior.intervals[index].min_distance > 1) {
    proposer.propose_split(index);
  } else {
    proposer.propose_comparison(index);
  }
}

}  // namespace perfsheriff::bisection
