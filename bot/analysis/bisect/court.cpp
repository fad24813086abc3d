#include "bot/analysis/bisect/court.h"

#include <algorithm>

#include "bot/analysis/bisect/probe.h"

namespace perfsheriff::bisection {
namespace {

// A search is begun because a change was seen, so these are the odds that there is one. Once one is
// found, nothing speaks for another.
constexpr double kFirstChange = 14;
constexpr double kFurtherChange = 0.4;
// The lead passes only to a track that needs this share of the runs. Were it enough to be slightly
// ahead, the luckiest of many equal metrics would lead, and its confidence would flatter.
constexpr double kMuchClearer = 0.5;
// Listing one more metric under a proven culprit blames nobody new, so it needs less proof.
constexpr double kFollowerCertainty = 0.9;

}  // namespace

// The odds are shared out, so that a thousand innocent metrics raise no more alarms than one.
double Court::suspicion() const {
  return (charges_.empty() ? kFirstChange : kFurtherChange) /
         static_cast<double>(search_.thresholds.size());
}

// The share of all metrics that are known to move there, as in Laplace's rule of succession.
double Court::hint(Range range) const {
  const auto charge = std::ranges::find(charges_, range, &Charge::range);
  if (charge == charges_.end()) return 0;
  return charge->guilt * charge->metrics / static_cast<double>(search_.thresholds.size() + 1);
}

bool Court::outshines(const Gap& gap) const {
  const auto charge = std::ranges::find(charges_, gap.range, &Charge::range);
  return charge != charges_.end() && !charge->proven && gap.change &&
         gap.runs_to_tell < kMuchClearer * charge->runs_to_tell;
}

void Court::hear(Track& track) {
  for (Gap& gap : track.gaps) {
    gap.closed = !can_probe(search_, track.blind, gap.range);
    const bool proven = gap.closed && gap.confirmed && gap.certainty >= search_.confidence;
    const Charge own{gap.range, heard_, gap.guilt, gap.runs_to_tell, proven};
    const auto charge = std::ranges::find(charges_, gap.range, &Charge::range);
    if (charge == charges_.end()) {
      if (gap.change) charges_.push_back(own);
    } else if (!gap.hinted && outshines(gap)) {
      *charge = own;
    } else {
      charge->metrics += gap.guilt;
    }
  }
  ++heard_;
}

void Court::sentence(std::vector<Track>& tracks) const {
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    for (Gap& gap : tracks[index].gaps) {
      const auto charge = std::ranges::find(charges_, gap.range, &Charge::range);
      if (charge == charges_.end()) continue;
      if (charge->leader != index) {
        gap.role = Gap::Role::Follower;
        gap.attributed = charge->proven && gap.change && gap.certainty >= kFollowerCertainty;
      } else if (charge->proven) {
        gap.role = Gap::Role::Convicted;
        gap.attributed = true;
      }
    }
  }
}

}  // namespace perfsheriff::bisection
