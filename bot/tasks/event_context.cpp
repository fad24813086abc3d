#include "bot/tasks/event_context.h"

#include <algorithm>

#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "bot/tasks/build_checks.h"
#include "bot/tasks/derive.h"
#include "bot/tasks/renames.h"
#include "bot/tasks/tasks.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff::tasks {
namespace {

// Nobody at a terminal wants to wait longer for an outage to end.
constexpr Duration kLongestWaitAtATerminal = 1min;

bool is_long(const Task& task) { return std::holds_alternative<BisectRequest>(task.request); }

void read_evidence(const EventContext& context, const Task& task, ReplayCache& cache) {
  const auto add_jobs = [&](Id of_task, std::size_t known) {
    for (auto& [label, job, result] : store::jobs::finished_for(context.store, of_task, known)) {
      cache.jobs.push_back({std::move(label), std::move(job), std::move(result)});
      if (!is_long(task)) continue;
      for (const Run& run : cache.jobs.back().result.runs) {
        cache.as_reported.push_back(run.results.measurements);
      }
    }
  };
  if (cache.task != task.id) {
    cache = {};
    const auto* bisect = std::get_if<BisectRequest>(&task.request);
    if (bisect != nullptr && bisect->continues != 0) add_jobs(bisect->continues, 0);
    cache.task = task.id;
    cache.inherited = cache.jobs.size();
  }
  auto reported = cache.as_reported.begin();
  for (FinishedJob& finished : cache.jobs) {
    for (Run& run : finished.result.runs) run.results.measurements = *reported++;
  }
  add_jobs(task.id, cache.jobs.size() - cache.inherited);
  unify_names(context.store, context.config, task, cache.jobs);
  add_derived_series(context.store, context.config, task, cache.jobs);
}

void note_same_code(const EventContext& context, const Task& task) {
  const auto* bisection = std::get_if<Bisection>(&*task.answer);
  const auto* comparison = std::get_if<CompareAnswer>(&*task.answer);
  if (bisection != nullptr ? !bisection->same_code
                           : comparison == nullptr || !comparison->same_code) {
    return;
  }
  store::alerts::record(context.store,
                        {store::Alert::Kind::Configuration, context.now,
                         fmt::format("{}: {}", label_of(task.request),
                                     bisection != nullptr ? kSameFilesRead : kSharedInstallation)});
}

std::optional<Answer> advance(TaskContext& task_context) {
  try {
    return std::visit(
        [&](const auto& request) -> Answer { return advance_task(task_context, request); },
        task_context.task().request);
  } catch (const Waiting&) {
    return std::nullopt;
  }
}

void store_needs(const EventContext& context, const Task& task, const TaskContext::Needs& needs) {
  // Nobody at a terminal wants to wait for hours until a remote is back.
  const auto retry_policy = task.owner.kind == Owner::Kind::Terminal
                                ? store::lookups::RetryPolicy::Short
                                : store::lookups::RetryPolicy::Long;
  for (const Lookup& lookup : needs.lookups)
    store::lookups::add(context.store, lookup, retry_policy);
  const auto& [wait, reason] = needs.job_delay;
  if (needs.job) {
    store::jobs::add(context.store, task.id, needs.job_label, *needs.job,
                     {.not_before = wait > 0s ? context.now + wait : Time(), .failure = reason});
  }
  if (task.owner.kind == Owner::Kind::Terminal && wait > kLongestWaitAtATerminal) {
    store::tasks::pause(context.store, task.id);
  }
  if (needs.found.size() > task.found.size())
    store::tasks::set_found(context.store, task.id, needs.found);
  if (needs.progress.empty() || needs.progress == task.progress) return;
  store::tasks::set_progress(context.store, task.id, needs.progress);
  if (task.owner.kind != Owner::Kind::Terminal) {
    log::info("{}: {}", label_of(task.request), needs.progress);
  }
}

void replay_and_store(const EventContext& context, Task task, ReplayCache& cache) {
  if (task.state != TaskState::Active || store::jobs::any_unfinished(context.store, task.id))
    return;
  std::vector<Lookup> asked = store::lookups::owned_by(context.store, {Owner::Kind::Task, task.id});
  if (!std::ranges::all_of(asked, &Lookup::settled)) return;

  read_evidence(context, task, cache);
  TaskContext task_context(task, context.config, cache.jobs, std::move(asked), &cache.memo);
  try {
    task.answer = advance(task_context);
    if (task.answer) {
      task.state = TaskState::Done;
    } else if (!task_context.needs().job && task_context.needs().lookups.empty()) {
      throw give_up("the task neither answered nor asked for anything");
    }
  } catch (const std::exception& failure) {
    // A task is a pure function of its evidence, so a retry would fail again.
    task.state = TaskState::Failed;
    task.failure = to_failure(failure);
  }
  if (task.state == TaskState::Active) {
    store_needs(context, task, task_context.needs());
  } else {
    if (task.answer) note_same_code(context, task);
    store::tasks::end(context.store, task);
    cache = {};
  }
}

}  // namespace

std::string await_lookup(store::Store& store, const Lookup& wanted,
                         store::lookups::RetryPolicy policy) {
  const std::vector<Lookup> asked = store::lookups::owned_by(store, wanted.owner);
  if (const std::string* answer = find_answer(asked, wanted)) return *answer;
  store::lookups::add(store, wanted, policy);
  throw Waiting{};
}

void replay_task(const EventContext& context, Id id, ReplayCache& cache) {
  Task task = store::tasks::get(context.store, id);
  ReplayCache for_one_replay;
  ReplayCache& own = is_long(task) ? cache : for_one_replay;
  replay_and_store(context, std::move(task), own);
}

}  // namespace perfsheriff::tasks
