#include "bot/tasks/desk.h"

#include <algorithm>

#include "core/base/error.h"

namespace perfsheriff {

Effort Desk::effort() const {
  Effort total;
  for (const FinishedJob& finished : jobs_) {
    for (const BuildOutcome& build : finished.result.builds) {
      total.builds += build.started;
      total.time += build.duration;
    }
    for (const Run& run : finished.result.runs) {
      total.runs += run.started;
      total.time += run.duration * run.started;
    }
  }
  return total;
}

void Desk::run(std::string label, Job job) {
  job.seed = (static_cast<std::uint64_t>(task_.id) << 20U) + jobs_.size();
  needs_.job = std::move(job);
  needs_.job_label = std::move(label);
}

std::optional<std::string> Desk::answer_to(Lookup wanted) {
  const auto known = std::ranges::find_if(lookups_, [&](const Lookup& lookup) {
    return lookup.kind == wanted.kind && lookup.question == wanted.question;
  });
  if (known == lookups_.end()) {
    lookups_.push_back(wanted);
    needs_.lookups.push_back(std::move(wanted));
    return std::nullopt;
  }
  if (known->settled && !known->answer) {
    throw Error(known->bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, known->failure);
  }
  return known->answer;
}

}  // namespace perfsheriff
