#include "bot/analysis/bisect/planner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "bot/analysis/bisect/probe.h"

namespace perfsheriff::bisection {
namespace {

// Enough for a first idea of the noise, and for a check.
constexpr int kFirstRounds = 4;
constexpr int kFreshRounds = 3;
// An obvious change needs only this many for either.
constexpr int kObviousRounds = 2;
// A build's runs grow by this share a job, so jobs are few and overshoot little.
constexpr double kGrowth = 0.4;
constexpr int kMostRunsOfABuild = 500;
// A new build first gets this share of the runs that should tell its side; or one round, if far
// less than one run would.
constexpr double kFirstLook = 0.25;
constexpr double kOneGlance = 0.6;
// Runs are of no more use once their noise is this small a part of what blurs a gap. With a
// culprit at stake, the last drop is worth having.
constexpr double kLeastReducibleShare = 0.15;
constexpr double kLeastReducibleForProof = 0.04;
// Runs remove less doubt than variance, since a later build often settles the same question.
constexpr double kRunsWorth = 0.35;
// On a steady machine a build runs alone, unless its partner's runs are worth this share of its
// own.
constexpr double kWorthyPartner = 0.9;

// A check is given up after this many times the runs that should have settled it.
constexpr double kPatience = 6;
constexpr int kLeastPatientRounds = 16;
constexpr double kCheckGain = 0.2;  // In nats; about what a quarter of a halving is worth.

// The chance of an overlooked change that may remain. Missing the only one is the graver fault.
// Both are chances under a prior that expects a change, so real misses are far rarer.
constexpr double kOverlookedOnly = 0.04;
constexpr double kOverlookedFurther = 0.1;
// A gap with less than this part of the doubt that may remain is left alone.
constexpr double kTrivialShare = 0.2;
// A gap is worth a build at this guilt, if its track as a whole has this much.
constexpr double kWorthABuild = 0.1;
constexpr double kWorthASearch = 0.2;
// With this much, it is still split once nothing better is left, if its ends differ enough.
constexpr double kWorthASplit = 0.002;
constexpr double kSplitGain = 0.05;
// Neighbouring gaps whose guilts add up to one, give or take this, are rivals for one change.
constexpr double kRivalry = 0.12;
// Where no build is kept, a job splits its gap in four, since the ends are built again anyway.
constexpr int kProbesWithoutKeeping = 3;

// Witnesses are sought for a gap with this much guilt. Each is taken to remove this share of the
// doubt that offsets cause, and is run while its noise is this share of what blurs its level.
constexpr double kWorthWitnesses = 0.25;
constexpr double kWitnessShare = 0.3;
constexpr double kWitnessReducible = 0.2;
// The builds that a search may make beyond its halvings.
constexpr double kSpareBuilds = 10;

// A proven regression counts as the largest unless an open one seems this many times as large.
constexpr double kClearlyLarger = 1.1;
// Under Goal::Clear, a change is passed over if a proven one is this many times as large, and each
// build would need more than this many runs.
constexpr double kFarLarger = 3;
constexpr double kManyRuns = 5;
// On an unsteady machine that is hard to foresee. There, beside a large change, a smaller one is
// given up after so many runs in all, and so many more for each culprit. A mere suspicion of one
// gets half as many.
constexpr double kLargeChange = 0.15;
constexpr double kLarger = 1.5;
constexpr int kRunsForSmallerChanges = 50;
constexpr int kRunsForEachCulprit = 30;
// The cost that is left is estimated only where this many runs of each build are enough.
constexpr double kFewRuns = 1.5;

double entropy(double chance) {
  if (chance <= 0 || chance >= 1) return 0;
  return -chance * std::log(chance) - (1 - chance) * std::log1p(-chance);
}

class Proposer {
 public:
  Proposer(const Search& search, const Track& track, Auction& auction)
      : search_(search), track_(track), auction_(auction) {}

  // `overlooked` is the guilt that may remain.
  void propose(double overlooked) {
    // With many metrics each is less suspect to begin with, and must not be cleared by that alone.
    overlooked /= std::sqrt(static_cast<double>(search_.thresholds.size()));
    for (std::size_t gap = 0; gap < track_.gaps.size(); ++gap) propose_split(gap);
    const bool accusing = std::ranges::any_of(track_.gaps, &Gap::accused);
    if (!accusing && track_.open_guilt() < overlooked) return;
    trivial_ = kTrivialShare * (accusing ? 1 - search_.confidence : overlooked);
    least_reducible_ = accusing ? kLeastReducibleForProof : kLeastReducibleShare;
    for (std::size_t gap = 0; gap < track_.gaps.size(); ++gap) {
      if (track_.gaps[gap].role != Gap::Role::Suspect) continue;
      propose_check(track_.gaps[gap]);
      propose_build(gap);
      propose_witnesses(gap);
    }
    for (std::size_t build = 0; build <= track_.gaps.size(); ++build) propose_runs(build);
  }

 private:
  // The gap at that index, if there is one and it is this track's to settle.
  const Gap* suspect(std::size_t gap) const {
    const bool open = gap < track_.gaps.size() && track_.gaps[gap].role == Gap::Role::Suspect;
    return open ? &track_.gaps[gap] : nullptr;
  }

  Position position_of(std::size_t build) const {
    return build == 0 ? track_.gaps.front().range.good : track_.gaps[build - 1].range.bad;
  }

  double doubt(const Gap& gap) const {
    if (gap.guilt < trivial_) return 0;
    return entropy(gap.accused() ? gap.certainty : gap.guilt);
  }

  bool lacks_proof(const Gap& gap) const {
    const bool too_small = gap.certainty > kLikely && !gap.change;
    return gap.closed && gap.guilt > kWorthWitnesses && !too_small &&
           gap.certainty < search_.confidence;
  }

  bool has_builds_to_spare() const {
    const double halvings = std::log2(static_cast<double>(search_.last));
    const auto changes =
        std::ranges::count_if(track_.gaps, [](const Gap& gap) { return gap.guilt > kLikely; });
    return static_cast<double>(track_.gaps.size()) <
           halvings * static_cast<double>(std::max<std::ptrdiff_t>(changes, 1)) + kSpareBuilds;
  }

  // An accused commit and its parent may differ only by the luck of their builds, which no run of
  // theirs averages away. Other builds show how large such luck is, and where the two levels lie.
  void propose_witnesses(std::size_t index) {
    const Gap& accused = track_.gaps[index];
    if (!lacks_proof(accused)) return;
    const double lasting_share =
        accused.lasting_variance / (accused.lasting_variance + accused.noise_variance);
    const double gain = kWitnessShare * entropy(accused.certainty) * lasting_share;
    for (std::size_t gap = 0; has_builds_to_spare() && gap < track_.gaps.size(); ++gap) {
      if (track_.gaps[gap].closed) continue;
      // The side with fewer builds needs it more, and there it may as well split a doubtful gap.
      const std::size_t on_its_side = gap < index ? index + 1 : track_.gaps.size() - index;
      const double need =
          1 - static_cast<double>(on_its_side) / static_cast<double>(track_.runs.size());
      const double share = gap + 1 == index ? 1 : gap == index + 1 ? 0 : 0.5;
      const double doubtful = suspect(gap) ? suspect(gap)->guilt : 0;
      offer_build(gap, share, gain * (need + doubtful), accused.runs_to_tell);
    }
    for (std::size_t build = 0; build < track_.runs.size(); ++build) {
      const double own = track_.run_variance / track_.runs[build];
      const double reducible = own / (own + accused.lasting_variance / 2);
      if (reducible < kWitnessReducible || track_.runs[build] >= kMostRunsOfABuild) continue;
      const std::size_t anchor = build == index ? index + 1 : index;
      offer_runs(build, anchor, rounds_for(search_, track_.runs[build]), gain * reducible / 2, 0);
    }
  }

  void propose_check(const Gap& gap) {
    const double patience =
        std::clamp<double>(kPatience * gap.runs_to_tell, kLeastPatientRounds, kMostRunsOfABuild);
    if (!gap.accused() || gap.confirmed || gap.fresh_rounds >= patience) return;
    const int least = gap.is_obvious() ? kObviousRounds : kFreshRounds;
    const double wanted = std::max<double>(least - gap.fresh_rounds, kGrowth * gap.fresh_rounds);
    auction_.offer({{gap.range.good, gap.range.bad}, rounds_for(search_, wanted), true},
                   gap.certainty * kCheckGain);
  }

  // A few culprits in a row look like a creep, until a build between them shows a flat stretch.
  void propose_split(std::size_t index) {
    const Gap* gap = suspect(index);
    if (gap == nullptr || gap->closed || gap->span <= 1 || gap->guilt < kWorthASplit) return;
    if (!has_builds_to_spare()) return;
    offer_build(index, 0.5, kSplitGain * (1 - 1 / gap->span), gap->runs_to_tell);
  }

  void propose_build(std::size_t index) {
    const Gap& gap = track_.gaps[index];
    if (gap.closed || gap.guilt < trivial_) return;
    double share = 0.5;
    bool blocks_proof = false;
    for (const bool later : {false, true}) {
      const Gap* rival = suspect(later ? index + 1 : index - 1);
      if (rival == nullptr || std::abs(rival->guilt + gap.guilt - 1) > kRivalry) continue;
      share += (later ? 1 : -1) * rival->guilt / (2 * gap.guilt);  // To the median of both.
      blocks_proof |= lacks_proof(*rival) && gap.guilt > (1 - search_.confidence) / 2;
    }
    if (blocks_proof) {
      // The build beside the accused clears all of this gap but one commit.
      const double cleared = 1 - 1 / static_cast<double>(gap.range.candidates());
      offer_build(index, share, entropy(gap.guilt) * cleared, gap.runs_to_tell);
    } else if (gap.guilt > kWorthABuild && track_.open_guilt() > kWorthASearch) {
      offer_build(index, share, gap.guilt * std::numbers::ln2, gap.runs_to_tell);
    }
  }

  // A new build runs beside an old one, so that a change in the machine shows as such. Only where
  // the change is obvious does it run alone.
  void offer_build(std::size_t index, double share, double gain, double runs_to_tell) {
    const Gap& gap = track_.gaps[index];
    const Duration telling = run_cost(search_) * std::min<double>(runs_to_tell, kMostRunsOfABuild);
    const bool glance = search_.jobs_share_a_machine() && runs_to_tell < kOneGlance;
    NextJob job{.rounds = glance ? 1 : rounds_for(search_, runs_to_tell * kFirstLook)};
    const Duration runs = run_cost(search_) * job.rounds * 2 + telling;
    if (glance && gap.is_obvious()) {
      job.positions = {choose_probe(search_, track_.blind, gap.range, share, runs)};
    } else if (search_.keeps_builds) {
      const auto price = [&](std::size_t build) {
        return std::pair(!search_.built.contains(position_of(build)), track_.runs[build]);
      };
      job.positions = {position_of(price(index) <= price(index + 1) ? index : index + 1),
                       choose_probe(search_, track_.blind, gap.range, share, runs)};
    } else {
      std::set<Position> positions{gap.range.good, gap.range.bad};
      for (int probe = 1; probe <= kProbesWithoutKeeping; ++probe) {
        const double part = probe / (kProbesWithoutKeeping + 1.0);
        positions.insert(choose_probe(search_, track_.blind, gap.range, part, runs));
      }
      job.positions.assign(positions.begin(), positions.end());
      gain *= std::log2(static_cast<double>(positions.size() - 1));
    }
    auction_.offer(std::move(job), gain, telling);
  }

  // More runs of a build are taken to remove the same share of each neighbouring gap's doubt as of
  // the variance that blurs it.
  double gain_of_runs(std::size_t build, int rounds) const {
    if (track_.runs[build] >= kMostRunsOfABuild) return 0;
    double gain = 0;
    for (const std::size_t other : {build - 1, build + 1}) {
      const Gap* gap = other < track_.runs.size() ? suspect(std::min(build, other)) : nullptr;
      if (gap == nullptr) continue;
      const double own =
          gap->noise_variance * track_.runs[other] / (track_.runs[build] + track_.runs[other]);
      const double reducible = own / (gap->noise_variance + gap->lasting_variance);
      if (reducible < least_reducible_) continue;
      gain += kRunsWorth * doubt(*gap) * reducible * own / (own + track_.run_variance / rounds);
    }
    return gain;
  }

  void propose_runs(std::size_t build) {
    if (track_.gaps.empty()) return;
    const int rounds = rounds_for(search_, kGrowth * track_.runs[build]);
    const double gain = gain_of_runs(build, rounds);
    if (gain <= 0) return;
    const auto guilt = [&](std::size_t gap) { return suspect(gap) ? suspect(gap)->guilt : -1; };
    const std::size_t partner = guilt(build - 1) > guilt(build) ? build - 1 : build + 1;
    offer_runs(build, partner, rounds, gain, gain_of_runs(partner, rounds));
  }

  void offer_runs(std::size_t build, std::size_t partner, int rounds, double gain,
                  double partner_gain) {
    if (track_.steady && search_.jobs_share_a_machine() && partner_gain < kWorthyPartner * gain) {
      auction_.offer({{position_of(build)}, rounds}, gain);
    } else {
      auction_.offer({{position_of(build), position_of(partner)}, rounds}, gain + partner_gain);
    }
  }

  const Search& search_;
  const Track& track_;
  Auction& auction_;
  double trivial_ = 0;
  double least_reducible_ = 0;
};

struct Regression {
  const Gap* gap = nullptr;
  double harm = 0;  // What stands of it.
};

bool is_proven(const std::vector<Track>& tracks, Range range) {
  return std::ranges::any_of(tracks, [&](const Track& track) {
    const auto gap = std::ranges::find(track.gaps, range, &Gap::range);
    return gap != track.gaps.end() && gap->role == Gap::Role::Convicted;
  });
}

// The largest of those that are proven, or else of those that are not.
Regression largest_regression(const std::vector<Track>& tracks, bool proven) {
  Regression largest;
  for (const Track& track : tracks) {
    for (std::size_t index = 0; index < track.gaps.size(); ++index) {
      const Gap& gap = track.gaps[index];
      // A change whose place is in doubt is likely in none of the gaps that may hold it.
      const bool possible = !gap.change && gap.would_harm && gap.guilt > kWorthABuild;
      if (!possible && gap.harm <= largest.harm) continue;
      const double harm = possible ? gap.size : track.standing_harm(index);
      if (harm > largest.harm && is_proven(tracks, gap.range) == proven) largest = {&gap, harm};
    }
  }
  return largest;
}

// Other gaps matter only as far as this range's change may really lie in them.
Plan plan_for_range(const Search& search, const std::vector<Track>& tracks, Range range) {
  Auction auction(search);
  for (const Track& whole : tracks) {
    const auto own = std::ranges::find(whole.gaps, range, &Gap::range);
    if (own == whole.gaps.end() || own->role != Gap::Role::Suspect) continue;
    Track track = whole;
    for (Gap& gap : track.gaps) {
      if (gap.range == range) continue;
      gap.guilt = std::min(gap.guilt, 1 - own->certainty);
      gap.change.reset();
      gap.span = 0;
    }
    Proposer(search, track, auction).propose(kOverlookedFurther);
  }
  return auction.result();
}

Plan plan_for_all(const Search& search, const std::vector<Track>& tracks) {
  bool found = false;
  double largest_proven = search.known_change;
  int runs_allowed = kRunsForSmallerChanges;
  for (const Track& track : tracks) {
    found |= track.remainder.has_value();
    for (const Gap& gap : track.gaps) {
      found |= gap.change.has_value();
      if (gap.role != Gap::Role::Convicted) continue;
      largest_proven = std::max(largest_proven, gap.size);
      runs_allowed += kRunsForEachCulprit;
    }
  }
  Auction auction(search);
  for (Track track : tracks) {
    const bool may_give_up = !track.steady && largest_proven > kLargeChange;
    const int runs = !may_give_up ? 0 : std::reduce(track.runs.begin(), track.runs.end());
    for (Gap& gap : track.gaps) {
      const bool has_run_enough = (gap.span > 1 ? runs : 2 * runs) > runs_allowed;
      const bool is_minor =
          (kFarLarger * gap.size < largest_proven && gap.runs_to_tell > kManyRuns) ||
          (kLarger * gap.size < largest_proven && has_run_enough);
      if (is_minor && search.goal == Search::Goal::Clear) gap.role = Gap::Role::Follower;
    }
    Proposer(search, track, auction).propose(found ? kOverlookedFurther : kOverlookedOnly);
  }
  return auction.result();
}

}  // namespace

Plan plan_ends(const Search& search) {
  const int rounds = search.jobs_share_a_machine() ? kObviousRounds : kFirstRounds;
  Auction auction(search);
  auction.offer({{0, search.last}, rounds_for(search, rounds)}, 1);
  return auction.result();
}

bool needs_more_of_the_ends(const Search& search, const std::vector<Track>& tracks) {
  if (std::ranges::any_of(tracks, &Track::needs_ends)) return true;
  int rounds = 0;
  for (const JobEvidence& job : search.jobs) {
    rounds += static_cast<int>(std::ranges::count_if(job.rounds, std::not_fn(&Round::empty)));
  }
  const bool obvious = std::ranges::any_of(
      tracks, [](const Track& track) { return std::ranges::any_of(track.gaps, &Gap::is_obvious); });
  return rounds < (obvious ? kObviousRounds : kFirstRounds);
}

Plan plan_next(const Search& search, const std::vector<Track>& tracks) {
  const Regression proven = largest_regression(tracks, true);
  const Regression open = largest_regression(tracks, false);
  // If most of it seems undone later, what stands may be another commit's doing.
  const bool has_enough = search.goal == Search::Goal::Largest && proven.gap != nullptr &&
                          proven.harm > proven.gap->harm / 2;
  if (open.harm > kClearlyLarger * std::max(proven.harm, search.known_change)) {
    Plan plan = plan_for_range(search, tracks, open.gap->range);
    if (plan.job) return plan;
  }
  Plan plan = plan_for_all(search, tracks);
  return has_enough && plan.job ? Plan{.stopped_early = true} : plan;
}

std::optional<Duration> cost_left(const Search& search, const std::vector<Track>& tracks,
                                  const NextJob& job) {
  const Gap* gap = largest_regression(tracks, false).gap;
  if (gap == nullptr || !gap->change || gap->runs_to_tell > kFewRuns || !search.keeps_builds)
    return std::nullopt;
  const double halvings = gap->closed ? 0 : std::log2(static_cast<double>(gap->range.candidates()));
  const double runs_of_a_build = gap->is_obvious() ? 1 : 2 + 2 * gap->runs_to_tell;
  const double runs_of_the_check = 2 * (gap->is_obvious() ? kObviousRounds : kFreshRounds);
  const Duration rest = halvings * (search.build_cost + run_cost(search) * runs_of_a_build) +
                        run_cost(search) * runs_of_the_check;
  return std::max(rest, cost_of(search, job));
}

}  // namespace perfsheriff::bisection
