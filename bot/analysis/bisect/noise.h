// Learns a metric's noise from the spread among runs of the same build, and sums the runs up as one
// level for each build, with their covariance. It assumes nothing of where levels change.
//
// The accounts that compete are a few rates of drift, each with plain (normal) noise and with
// noise in which some runs are disturbed: spikes, a second mode, a neighbour's bursts.
#pragma once

#include <cstddef>
#include <vector>

#include "bot/analysis/bisect/drift.h"

namespace perfsheriff::bisection {

// The chance that every run of a build was disturbed alike, so that its level is read wrongly.
struct Fluke {
  std::size_t build = 0;
  double log_odds = 0;
  double shift = 0;  // The level as read, less the true one.
  double variance = 0;
};

struct NoiseFit {
  double log_evidence = 0;
  bool steady = true;  // Neither drift nor bursts, so runs of different jobs can be compared.
  bool disturbed_upwards = false;
  double variance = 0;  // Of an undisturbed run, widened for what is not yet known of it.
  std::vector<double> levels;
  Matrix covariance;
  std::vector<Fluke> flukes;
  std::vector<Weighted> runs;  // With their disturbances taken out, or weighed down.
};

// The accounts that the runs leave plausible, the best first. Needs at least one run.
std::vector<NoiseFit> fit_noise(const Samples& samples);

}  // namespace perfsheriff::bisection
