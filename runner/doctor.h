// `perfsheriff doctor`: reports how fit this machine is for measuring, and how to fix each fault.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/host/health.h"

namespace perfsheriff::runner {

struct DoctorRequest {
  enum class Action { Check, Tune, Restore };

  Action action = Action::Check;
  Machine machine;
  std::vector<HostFinding> findings;  // Results of checks that only the bot can make.
};

// The variation in time of a fixed workload, repeated on one of the measured cores.
struct MeasuredNoise {
  int samples = 0;
  double typical_pct = 0;  // The median deviation from the median time.
  double worst_pct = 0;    // How far the slowest time exceeds the median.
};

struct DoctorReport {
  std::string machine;  // As classify_machine() describes it.
  bool fit = false;     // No host check found a fault.
  std::string cpus;     // The CPUs that a job would measure on.
  Facts fingerprint;
  std::vector<TuningStep> changes;  // The settings that --tune or --restore changed.
  std::vector<HostFinding> checks;
  MeasuredNoise noise;
};

DoctorReport run_doctor(const DoctorRequest& request);

// Formats the report for a terminal.
std::string describe(const DoctorReport& report, DoctorRequest::Action action);

}  // namespace perfsheriff::runner
