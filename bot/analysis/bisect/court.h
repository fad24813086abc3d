// Hears the tracks one by one, the clearest first, and decides which gaps each leads and convicts.
#pragma once

#include <vector>

#include "bot/analysis/bisect/track.h"

namespace perfsheriff::bisection {

class Court {
 public:
  explicit Court(const Search& search) : search_(search) {}

  // The prior odds that the next track has a change of its own.
  double suspicion() const;
  // The prior odds that one more metric steps where an earlier one does.
  double hint(Range range) const;
  // Whether `range` is down to what cannot be measured.
  bool is_closed(Range range, const Track& track) const;
  // Sets each gap's `role` and `attributed`.
  void hear(Track& track);

 private:
  struct Charge {
    Range range;
    double guilt = 0;
    bool convicted = false;
    double metrics = 1;
  };

  const Search& search_;
  std::vector<Charge> charges_;
};

}  // namespace perfsheriff::bisection
