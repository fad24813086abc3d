#include "bot/analysis/bisect/court.h"

#include <algorithm>

#include "bot/analysis/bisect/probe.h"

namespace perfsheriff::bisection {
namespace {

// Listing one more metric under a proven culprit blames nobody new, so it needs less proof.
constexpr double kFollowerCertainty = 0.9;
// A search is begun because a change was seen, so these are the odds that there is one. Once one is
// found, nothing speaks for another.
constexpr double kFirstChange = 8;
constexpr double kFurtherChange = 0.4;

}  // namespace

// The odds are shared out, so that a thousand innocent metrics raise no more alarms than one.
double Court::suspicion() const {
  return (charges_.empty() ? kFirstChange : kFurtherChange) / static_cast<double>(search_.thresholds.size());
}

// The share of all metrics that are known to move there, as in Laplace's rule of succession.
double Court::hint(Range range) const {
  const auto charge = std::ranges::find(charges_, range, &Charge::range);
  if (charge == charges_.end()) return 0;
  return charge->guilt * charge->metrics / static_cast<double>(search_.thresholds.size() + 1);
}

bool Court::is_closed(Range range, const Track& track) const {
  return !can_probe(search_, track.blind, range);
}

void Court::hear(Track& track) {
  for (Gap& gap : track.gaps) {
    const auto charge = std::ranges::find(charges_, gap.range, &Charge::range);
    if (charge != charges_.end()) {
      gap.role = Gap::Role::Follower;
      gap.attributed = charge->convicted && gap.change && gap.certainty >= kFollowerCertainty;
      charge->metrics += gap.guilt;
    } else if (gap.change) {
      gap.attributed = gap.closed && gap.confirmed && gap.certainty >= search_.confidence;
      if (gap.attributed) gap.role = Gap::Role::Convicted;
      charges_.push_back({gap.range, gap.guilt, gap.attributed});
    }
  }
}

}  // namespace perfsheriff::bisection
