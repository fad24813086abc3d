// What is believed of each metric, gap by gap, in the terms that the planner and the verdict share.
// A metric has one track for its level, and another for its failures if it has any.
//
// Metrics are never independent witnesses: time and throughput of one benchmark tell the same story
// twice. So each suspect gap is led by one track, the clearest, and only that one can convict.
// Others that move there follow it, which adds nothing to the confidence.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "bot/analysis/bisect/bisect.h"

namespace perfsheriff::bisection {

// More likely than not.
constexpr double kLikely = 0.5;

// The commits between two neighbouring builds that have told something of this track.
struct Gap {
  enum class Role { Suspect, Convicted, Follower };

  Range range;
  Role role = Role::Suspect;
  bool closed = false;   // No commit inside it can be measured.
  double guilt = 0;      // The chance that it holds a change that passes the threshold.
  double certainty = 0;  // The chance that it holds one that passes half of it.
  double span = 0;  // In thresholds, how far its two ends surely differ, by a step or by a creep.
  std::optional<Change> change;  // If one that passes the threshold is likely.
  bool attributed = false;       // That change belongs to a culprit.
  bool hinted = false;           // Another metric had a part in those chances.
  double size = 0;               // Of its change, if it holds one, as a distance between levels.
  double harm = 0;          // The same for a likely change alone, and negative for an improvement.
  bool would_harm = false;  // Whether its change, if it holds one, is for the worse.

  int fresh_rounds = 0;    // In which its two ends were put to the test.
  bool confirmed = false;  // By those rounds alone.

  double noise_variance = 0;    // Of the difference across it; more runs shrink this,
  double lasting_variance = 0;  // but not this.
  double runs_to_tell = 0;      // On which side of its change a new build lies.

  // The likely culprit, with nothing left to narrow, but not proven yet.
  bool accused() const { return role == Role::Suspect && closed && change.has_value(); }
  // One run shows on which side of its change a build lies, even if the machine's speed shifts.
  bool is_obvious() const;
};

struct Track {
  std::size_t metric = 0;
  std::vector<Gap> gaps;
  std::vector<int> runs;     // At the ends of the gaps, so one more than those.
  std::set<Position> blind;  // Built, but the metric cannot be read there.
  double run_variance = 1;
  bool steady = true;  // Runs of different jobs can be compared.

  bool compares_ends = false;
  bool needs_ends = false;          // An end has failed so far, perhaps by chance.
  bool too_noisy = false;           // To rule out a change of the threshold's size.
  std::optional<Change> remainder;  // End to end less the culprits, if that is a real change.

  // What is left of that gap's harm once the later improvements are taken off.
  double standing_harm(std::size_t gap) const;
  // The expected number of changes that are neither proven nor another track's business.
  double open_guilt() const;
};

std::vector<Track> assess(const Search& search);

}  // namespace perfsheriff::bisection
