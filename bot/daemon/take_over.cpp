#include "bot/daemon/take_over.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/polling.h"
#include "bot/cases/review.h"
#include "bot/commands/listening.h"
#include "bot/store/backlog.h"
#include "bot/store/jobs.h"
#include "bot/store/lookups.h"
#include "bot/store/ownership.h"
#include "bot/store/spool.h"
#include "bot/store/tasks.h"

namespace perfsheriff {
namespace {

void end_what_cannot_go_on(const Step& step) {
  const auto is_configured = [&](const std::string& testbed) {
    return std::ranges::count(step.config.testbeds, testbed, &TestbedConfig::name) > 0;
  };
  for (Task& task : tasks::active(step.store)) {
    if (!is_configured(task.testbed)) {
      task.state = TaskState::Failed;
      task.failure = fmt::format("testbed {} is no longer in the configuration", task.testbed);
    }
    // That includes one that cannot be read.
    if (task.state == TaskState::Failed) tasks::end(step.store, task);
  }
  for (const jobs::Ticket& job : jobs::unfinished(step.store)) {
    if (!is_configured(job.testbed)) jobs::withdraw(step.store, job.id);
  }
}

}  // namespace

void take_over(const Step& step, const Scope& scope) {
  require_own_store(step.store, step.config);
  spool::drain(step.config.state_dir, step.store);
  Transaction transaction(step.store);
  backlog::hasten(step.store);
  end_what_cannot_go_on(step);
  // An answer that was left behind is out of date. But a daemon keeps to `nightly.at`.
  if (!scope.keep_polling || !step.config.nightly.at) {
    lookups::remove_owned_by(step.store, {Owner::Kind::Source});
    if (scope.poll_builds) start_poll(step);
  }
  lookups::remove_owned_by(step.store, {Owner::Kind::Threads});
  ask_for_news(step);
  request_review(step.store);
  transaction.commit();
}

}  // namespace perfsheriff
