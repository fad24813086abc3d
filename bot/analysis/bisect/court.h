// Decides which track leads each suspect gap, and which gaps are convicted. Tracks are heard one
// by one, the clearest first, and what earlier ones found sets the prior of later ones.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/bisect/track.h"

namespace perfsheriff::bisection {

class Court {
 public:
  explicit Court(const Search& search) : search_(search) {}

  // The prior odds that the next track has a change of its own.
  double suspicion() const;
  // The prior odds that it steps where an earlier one does.
  double hint(Range range) const;
  // Whether this gap shows a change so much more clearly than its leader that it should lead.
  bool outshines(const Gap& gap) const;

  void hear(Track& track);
  // Sets each gap's `role` and `attributed`. Takes all tracks, in the order of their hearing.
  void sentence(std::vector<Track>& tracks) const;

 private:
  struct Charge {
    Range range;
    std::size_t leader = 0;
    double guilt = 0;
    double runs_to_tell = 0;
    bool proven = false;
    double metrics = 1;  // How many are thought to move there.
  };

  const Search& search_;
  std::size_t heard_ = 0;
  std::vector<Charge> charges_;
};

}  // namespace perfsheriff::bisection
