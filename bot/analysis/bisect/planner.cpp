#include "bot/analysis/bisect/planner.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bot/analysis/bisect/probe.h"

namespace perfsheriff::bisection {
namespace {

// Enough for a first idea of the noise.
constexpr int kFirstRounds = 4;
// With two runs, a build can at least disagree with itself.
constexpr int kLeastRounds = 2;
constexpr int kFreshRounds = 3;
constexpr int kMostRounds = 40;
// A build's runs grow by this share a job, so jobs are few and overshoot little.
constexpr double kGrowth = 0.5;
constexpr int kMostRunsOfABuild = 500;
// Runs are of no more use once their noise is this small a part of what blurs a gap.
constexpr double kLeastReducibleShare = 0.08;
// Runs remove less doubt than variance, since a later build often settles the same question.
constexpr double kRunsWorth = 0.8;
// A check is given up after this many times the runs that should have settled it.
constexpr double kPatience = 6;
constexpr int kLeastPatientRounds = 16;
constexpr double kCheckGain = 0.2;  // In nats; about what a quarter of a halving is worth.

// The chance of an overlooked change that may remain. Missing the only one is the graver fault.
constexpr double kOverlookedOnly = 0.03;
constexpr double kOverlookedFurther = 0.06;
// A gap with less than this part of the doubt that may remain is left alone.
constexpr double kTrivialShare = 0.1;
// A gap is worth a build at this guilt, if its track as a whole probably hides a change.
constexpr double kWorthABuild = 0.06;
constexpr double kWorthASearch = 0.15;
// A witness is taken to remove this share of the doubt that offsets cause. So many are built on
// each side of the accused, and each is run while its noise is this share of what blurs its level.
constexpr double kWitnessShare = 0.3;
constexpr std::size_t kWitnessesASide = 3;
constexpr double kWitnessReducible = 0.3;
// A new build first gets this share of the runs that should tell its side.
constexpr double kFirstLook = 0.4;
// Neighbouring gaps whose guilts add up to one, give or take this, are rivals for one change.
constexpr double kRivalry = 0.12;
// A partner whose runs promise this share of the subject's gain is worth running beside it.
constexpr double kWorthyPartner = 0.6;
// Where no build is kept, a job splits its gap in four, since the ends are built again anyway.
constexpr int kProbesWithoutKeeping = 3;
// The cost of a run before any has been timed.
constexpr Duration kLeastRunCost{1e-3};

double entropy(double chance) {
  if (chance <= 0 || chance >= 1) return 0;
  return -chance * std::log(chance) - (1 - chance) * std::log1p(-chance);
}

Duration run_cost(const Search& search) { return std::max(search.run_cost, kLeastRunCost); }

Duration builds_cost(const Search& search, const std::vector<Position>& positions) {
  return search.build_cost * std::ranges::count_if(positions, [&](Position position) {
           return !search.keeps_builds || !search.built.contains(position);
         });
}

Duration cost_of(const Search& search, const NextJob& job) {
  return builds_cost(search, job.positions) + run_cost(search) * job.positions.size() * job.rounds;
}

// Where builds are lost after the job, runs that may be wanted later are cheaper now.
int rounds_for(const Search& search, double wanted) {
  if (!search.keeps_builds) {
    wanted = std::max(2 * wanted, search.build_cost / run_cost(search) / 2);
  }
  return static_cast<int>(std::clamp<double>(std::round(wanted), kLeastRounds, kMostRounds));
}

// Keeps the best of the proposals that the budget allows.
class Auction {
 public:
  explicit Auction(const Search& search) : search_(search) {}

  // `later` is what it will take, after this job, to collect all of `gain`.
  void offer(NextJob job, double gain, Duration later = {}) {
    // A build that once ran may have been evicted since, and then failed to build again.
    const auto lost = [&](Position position) { return search_.unbuildable.contains(position); };
    if (std::ranges::any_of(job.positions, lost)) return;
    std::ranges::sort(job.positions);
    const double rate = gain / (cost_of(search_, job) + later).count();
    if (search_.budget_left) {
      const Duration for_runs = *search_.budget_left - builds_cost(search_, job.positions);
      const double affordable = for_runs / (run_cost(search_) * job.positions.size());
      if (affordable < kLeastRounds) {
        refused_ = true;
        return;
      }
      job.rounds = static_cast<int>(std::min<double>(job.rounds, affordable));
    }
    if (best_ && rate <= best_rate_) return;
    best_ = std::move(job);
    best_rate_ = rate;
  }

  Plan result() const { return {best_, refused_ && !best_}; }

 private:
  const Search& search_;
  std::optional<NextJob> best_;
  double best_rate_ = 0;
  bool refused_ = false;
};

class Proposer {
 public:
  Proposer(const Search& search, const Track& track, Auction& auction)
      : search_(search), track_(track), auction_(auction) {}

  // `overlooked` is the guilt that may remain.
  void propose(double overlooked) {
    // With many metrics each is less suspect to begin with, and must not be cleared by that alone.
    overlooked /= std::sqrt(static_cast<double>(search_.thresholds.size()));
    const bool accusing = std::ranges::any_of(track_.gaps, &Gap::accused);
    if (!accusing && track_.open_guilt() < overlooked) return;
    trivial_ = kTrivialShare * (accusing ? 1 - search_.confidence : overlooked);
    for (std::size_t gap = 0; gap < track_.gaps.size(); ++gap) {
      if (track_.gaps[gap].role != Gap::Role::Suspect) continue;
      propose_check(track_.gaps[gap]);
      propose_build(gap);
      if (lacks_proof(track_.gaps[gap])) propose_witnesses(gap);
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
    return gap.accused() && gap.certainty < search_.confidence;
  }

  // An accused commit and its parent may differ only by the luck of their builds, which no run of
  // theirs averages away. Other builds show how large such luck is, and where the two levels lie.
  void propose_witnesses(std::size_t index) {
    const Gap& accused = track_.gaps[index];
    const double lasting_share =
        accused.lasting_variance / (accused.lasting_variance + accused.noise_variance);
    const double gain = kWitnessShare * doubt(accused) * lasting_share;
    for (std::size_t gap = 0; gap < track_.gaps.size(); ++gap) {
      const Gap& other = track_.gaps[gap];
      const std::size_t distance = std::max(gap, index) - std::min(gap, index);
      if (gap != index && !other.closed && distance <= kWitnessesASide) {
        offer_build(gap, gap < index ? 1 : 0, gain, accused.runs_to_tell);
      }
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
    const double wanted =
        std::max<double>(kFreshRounds - gap.fresh_rounds, kGrowth * gap.fresh_rounds);
    auction_.offer({{gap.range.good, gap.range.bad}, rounds_for(search_, wanted)},
                   gap.certainty * kCheckGain);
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

  // A new build always runs beside an old one, so that a change in the machine shows as such.
  void offer_build(std::size_t index, double share, double gain, double runs_to_tell) {
    const Gap& gap = track_.gaps[index];
    const Duration telling = run_cost(search_) * std::min<double>(runs_to_tell, kMostRunsOfABuild);
    NextJob job{.rounds = rounds_for(search_, runs_to_tell * kFirstLook)};
    const Duration runs = run_cost(search_) * job.rounds * 2 + telling;
    if (search_.keeps_builds) {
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
      if (reducible < kLeastReducibleShare) continue;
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
    if (track_.steady && search_.keeps_builds && partner_gain < kWorthyPartner * gain) {
      auction_.offer({{position_of(build)}, rounds}, gain);
    } else {
      auction_.offer({{position_of(build), position_of(partner)}, rounds}, gain + partner_gain);
    }
  }

  const Search& search_;
  const Track& track_;
  Auction& auction_;
  double trivial_ = 0;
};

}  // namespace

Plan plan_ends(const Search& search) {
  Auction auction(search);
  auction.offer({{0, search.last}, rounds_for(search, kFirstRounds)}, 1);
  return auction.result();
}

Plan plan_next(const Search& search, const std::vector<Track>& tracks) {
  const bool found = std::ranges::any_of(tracks, [](const Track& track) {
    return track.remainder ||
           std::ranges::any_of(track.gaps, [](const Gap& gap) { return gap.change.has_value(); });
  });
  Auction auction(search);
  for (const Track& track : tracks) {
    Proposer(search, track, auction).propose(found ? kOverlookedFurther : kOverlookedOnly);
  }
  return auction.result();
}

Duration cost_left(const Search& search, const std::vector<Track>& tracks, const NextJob& job) {
  const auto cost_of_narrowing = [&](Range range, double runs_to_tell) {
    const double runs = std::clamp<double>(2 * runs_to_tell, 2 * kFreshRounds, kMostRunsOfABuild);
    const Duration step =
        search.build_cost * (search.keeps_builds ? 1 : 2.5) + run_cost(search) * runs;
    return step * std::log2(static_cast<double>(range.candidates())) + run_cost(search) * runs;
  };
  if (tracks.empty()) return cost_of(search, job) + cost_of_narrowing({0, search.last}, 0);
  Duration rest{};
  for (const Track& track : tracks) {
    for (const Gap& gap : track.gaps) {
      if (gap.role != Gap::Role::Suspect) continue;
      rest += gap.guilt * cost_of_narrowing(gap.closed ? Range{0, 1} : gap.range, gap.runs_to_tell);
    }
  }
  return std::max(rest, cost_of(search, job));
}

}  // namespace perfsheriff::bisection
