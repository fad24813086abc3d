// Says how fit this machine is for measuring, and how to mend each fault.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.h"
#include "core/model/measurement.h"
#include "runner/host/tuning.h"

namespace perfsheriff {

struct DoctorRequest {
  enum class Action { Look, Tune, Restore };

  Action action = Action::Look;
  Machine machine;
  std::vector<Finding> findings;  // What the caller knows and we cannot see.
};

// Of one fixed piece of work, timed again and again on a measured core.
struct MeasuredNoise {
  int samples = 0;
  double typical_pct = 0;  // The median distance from the median time.
  double worst_pct = 0;    // How much longer than that the slowest took.
};

struct DoctorReport {
  std::string machine;
  bool fit = false;
  std::string cpus;
  Facts fingerprint;
  std::vector<TuningStep> changes;
  std::vector<Finding> checks;
  MeasuredNoise noise;
};

DoctorReport consult_doctor(const DoctorRequest& request);
std::string describe(const DoctorReport& report, DoctorRequest::Action action);

}  // namespace perfsheriff
