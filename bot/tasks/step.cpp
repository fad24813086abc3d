#include "bot/tasks/step.h"

#include <algorithm>

#include "bot/store/jobs.h"
#include "bot/store/lookups.h"
#include "bot/store/tasks.h"
#include "bot/tasks/renames.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

std::vector<FinishedJob> evidence_of(const Step& step, const Task& task) {
  std::vector<FinishedJob> evidence;
  for (auto& [label, job, result] : jobs::finished_for(step.store, task.id)) {
    evidence.push_back({std::move(label), std::move(job), std::move(result)});
  }
  unify_names(step.store, step.config, task, evidence);
  return evidence;
}

std::optional<Answer> advance(Desk& desk) {
  return std::visit(
      [&](const auto& request) -> std::optional<Answer> { return advance_task(desk, request); },
      desk.task().request);
}

void store_needs(const Step& step, const Task& task, const Desk::Needs& needs) {
  // Nobody at a terminal wants to wait for hours until a remote is back.
  const auto patience =
      task.owner.kind == Owner::Kind::Terminal ? lookups::Patience::Brief : lookups::Patience::Long;
  for (const Lookup& lookup : needs.lookups) lookups::add(step.store, lookup, patience);
  if (needs.job) jobs::add(step.store, task.id, needs.job_label, *needs.job);
  if (needs.progress.empty() || needs.progress == task.progress) return;
  tasks::set_progress(step.store, task.id, needs.progress);
  if (task.owner.kind != Owner::Kind::Terminal) {
    log::info("{}: {}", label_of(task.request), needs.progress);
  }
}

void take_step(const Step& step, Task task) {
  if (task.state != TaskState::Active || jobs::any_unfinished(step.store, task.id)) return;
  std::vector<Lookup> asked = lookups::owned_by(step.store, {Owner::Kind::Task, task.id});
  if (!std::ranges::all_of(asked, &Lookup::settled)) return;

  Desk desk(task, step.config, evidence_of(step, task), std::move(asked));
  try {
    task.answer = advance(desk);
    if (task.answer) {
      task.state = TaskState::Done;
    } else if (!desk.needs().job && desk.needs().lookups.empty()) {
      throw give_up("the task neither answered nor asked for anything");
    }
  } catch (const std::exception& failure) {
    // It is a pure function of its evidence, so it would fail again.
    task.state = TaskState::Failed;
    task.failure = redact(failure.what());
    task.bad_input = kind_of(failure) == Error::Kind::BadInput;
  }
  if (task.state == TaskState::Active) {
    store_needs(step, task, desk.needs());
  } else {
    tasks::end(step.store, task);
  }
}

}  // namespace

void step_task(const Step& step, Id task) { take_step(step, tasks::get(step.store, task)); }

}  // namespace perfsheriff
