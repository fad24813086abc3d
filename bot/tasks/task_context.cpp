#include "bot/tasks/task_context.h"

#include <algorithm>

#include "bot/model/case.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::tasks {

const std::string* find_answer(std::span<const Lookup> asked, const Lookup& wanted) {
  const auto known = std::ranges::find_if(asked, [&](const Lookup& lookup) {
    return lookup.kind == wanted.kind && lookup.question == wanted.question;
  });
  if (known == asked.end()) return nullptr;
  if (!known->settled) throw Waiting{};
  if (!known->answer) throw known->failure.to_error();
  return &*known->answer;
}

std::vector<FactChange> inputs_that_differ(const BuildOutcome& before, const BuildOutcome& after) {
  std::vector<FactChange> changes = facts_that_differ(before.packages, after.packages);
  // A build made by an older release of perfsheriff has no record of its tools.
  if (!before.batch.empty()) add_changes(changes, facts_that_differ(before.tools, after.tools));
  return changes;
}

TaskContext::TaskContext(const Task& task, const Config& config, std::span<const FinishedJob> jobs,
                         std::vector<Lookup> lookups, Memo* memo)
    : task_(task),
      config_(config),
      jobs_(jobs),
      all_jobs_(jobs),
      lookups_(std::move(lookups)),
      memo_(memo) {
  const auto* bisect = std::get_if<BisectRequest>(&task.request);
  const Id origin = bisect != nullptr && bisect->continues != 0 ? bisect->continues : task.id;
  // The hash includes the request, since a restored store reuses task ids.
  batch_ = short_hash(fmt::format("{} {}", origin, label_of(task.request)));
}

TaskContext TaskContext::with_jobs(std::span<const FinishedJob> jobs) const {
  TaskContext shown(task_, config_, all_jobs_);
  shown.jobs_ = jobs;
  return shown;
}

Effort TaskContext::effort() const {
  Effort total;
  for (const FinishedJob& finished : all_jobs_) {
    for (const BuildOutcome& build : finished.result.builds) {
      total.builds += build.started;
      total.failed_builds += build.status == Status::Ok ? 0 : 1;
      total.time += build.duration;
    }
    for (const Run& run : finished.result.runs) {
      total.runs += run.started;
      total.time += run.duration * run.started;
    }
  }
  return total;
}

void TaskContext::run(std::string label, Job job) {
  job.seed = (static_cast<std::uint64_t>(task_.id) << 20U) + jobs_.size();
  job.batch = batch_;
  needs_.job = std::move(job);
  needs_.job_label = std::move(label);
  throw Waiting{};
}

const std::string& TaskContext::await_lookup(Lookup wanted) {
  if (const std::string* answer = find_answer(lookups_, wanted)) return *answer;
  lookups_.push_back(wanted);
  needs_.lookups.push_back(std::move(wanted));
  throw Waiting{};
}

}  // namespace perfsheriff::tasks
