#include "bot/actions/event_handlers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "bot/actions/job.h"
#include "bot/analysis/statistics.h"
#include "bot/cases/ledger.h"
#include "bot/commands/comment_poll.h"
#include "bot/commands/requests.h"
#include "bot/daemon/serve.h"
#include "bot/github/objects.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/job.h"

namespace perfsheriff::actions {
namespace {

// Time after the deadline for sending messages that are ready, so that they need not wait for the
// next night.
constexpr Duration kPostingGracePeriod = 1min;
// How many nightlies are searched for this job's results. A poll measures the tip, and after a
// force-push also the merge base. An earlier job may have left more unfinished.
constexpr std::size_t kRecentNightlies = 10;

// How far a case had progressed before this job.
struct CaseProgress {
  CaseState state = CaseState::Suspected;
  std::size_t timeline_size = 0;
};

// Queues the command in the event's comment, and returns its id if it is new. Polling is not
// enough: only the payload has the comment as it was first written, and a new store polls only for
// later comments.
std::optional<Id> queue_command(store::Store& store, const Config& config, const WorkflowJob& job) {
  std::optional<CommandRequest> command =
      commands::parse_command_request(job.event, job.payload.delivery, config);
  if (!command) return std::nullopt;
  store::Transaction transaction(store);
  const bool is_new = store::command_requests::add(store, *command);
  transaction.commit();
  if (!is_new) log::info("an earlier job has already handled this comment");
  return is_new ? std::optional(command->id) : std::nullopt;
}

// Makes the interrupted jobs of ephemeral testbeds start from the beginning. The state directory
// may come from another machine, whose runs must not be compared with this machine's.
void restart_interrupted_jobs(store::Store& store, const Config& config) {
  for (const store::jobs::QueueEntry& ticket : store::jobs::unfinished(store)) {
    const JobDirectory directory{config.state_dir / "jobs" / ticket.name};
    if (!tasks::is_ephemeral(config, ticket.testbed) || !fs::exists(directory.journal())) continue;
    if (const auto no_runner = FileLock::try_acquire(directory.lock()))
      fs::remove(directory.journal());
  }
}

// Comments are polled while the job works. Otherwise `/perf cancel` could not stop a bisection,
// because the comment's own job is queued behind this one.
void poll_comments_if_due(const tasks::EventContext& context) {
  if (!context.config.github || !commands::comment_poll_is_due(context)) return;
  store::Transaction transaction(context.store);
  transaction.lock();
  commands::start_comment_poll(context);
  transaction.commit();
}

std::vector<LatestValue> latest_values(store::Store& store, const Nightly& nightly,
                                       const std::string& testbed) {
  std::vector<LatestValue> values;
  for (const store::StoredSeries& stored : store::series::on_testbed(store, testbed)) {
    const std::vector<Point> last =
        store::series::points(store, stored.id, {.to = nightly.position, .count = 2});
    if (last.empty() || last.back().nightly != nightly.id || !last.back().value) continue;
    values.push_back(
        {stored.series, last.size() == 2 ? last.front().value : std::nullopt, *last.back().value});
  }
  std::ranges::stable_sort(values, std::greater(), [](const LatestValue& latest) {
    return std::abs(analysis::relative_move(latest.before.value_or(latest.value), latest.value));
  });
  return values;
}

std::vector<NightlyResult> nightly_results_since(store::Store& store, Time start) {
  std::vector<NightlyResult> nights;
  for (const Nightly& nightly : store::nightlies::latest(store, kRecentNightlies)) {
    for (const store::Night& night : store::nightlies::nights_of(store, nightly.id)) {
      const bool ran = night.state != store::Night::State::Measuring &&
                       night.state != store::Night::State::Skipped;
      if (night.updated_at < start || !ran) continue;
      nights.push_back({nightly.revision, night, latest_values(store, nightly, night.testbed)});
    }
  }
  return nights;
}

// Returns the cases that changed during this job or count as its regressions, with regressions
// first. `tip` is the latest nightly, or 0 if the job did not poll for one.
std::vector<CaseUpdate> case_updates(store::Store& store, const std::map<Id, CaseProgress>& before,
                                     Id tip) {
  std::vector<CaseUpdate> all;
  for (Case& c : store::cases::all(store)) {
    const CaseProgress was = before.contains(c.id) ? before.at(c.id) : CaseProgress();
    const bool confirmed = c.state >= CaseState::Bisecting && !is_closed(c);
    // A regression at the tip counts even if it was already known, so that rerunning a failed job
    // does not make it pass.
    const bool regression = confirmed && !cases::own_regressions(c).empty() &&
                            (was.state < CaseState::Open || c.affected.id == tip);
    if (regression || c.timeline.size() > was.timeline_size) {
      all.push_back({std::move(c), regression});
    }
  }
  std::ranges::stable_partition(all, &CaseUpdate::regression);
  return all;
}

void add_problems_and_unfinished_work(store::Store& store, Time start, JobOutcome& outcome) {
  const auto add_failure = [&](store::StatusEntry::Name name, const char* title) {
    const std::optional<store::StatusEntry> entry = store::status_entries::find(store, name);
    if (entry && entry->time >= start && !entry->text.empty()) {
      outcome.problems.push_back({Severity::Error, title, entry->text});
    }
  };
  add_failure(store::StatusEntry::Name::Poll, "The poll for a new build failed");
  add_failure(store::StatusEntry::Name::CommentPoll, "Comments could not be read");
  for (const store::backlog::PendingRetry& retry : store::backlog::pending_retries(store)) {
    outcome.problems.push_back(
        {Severity::Warning, "To be tried again: " + retry.what, retry.failure});
  }
  for (const Task& task : store::tasks::active(store)) {
    outcome.unfinished.push_back(label_of(task.request) +
                                 (task.progress.empty() ? "" : ": " + task.progress));
  }
  if (const std::size_t unsent = store::backlog::unsent_messages(store); unsent > 0) {
    outcome.unfinished.push_back(pluralize(unsent, "message") + " to post");
  }
}

}  // namespace

JobOutcome run_daemon_until(const Config& config, const WorkflowJob& job, Time deadline) {
  const bool nightly = classify_event(job.event) == EventType::Nightly;
  const Time start = system_clock().now();
  store::Store store(config.state_dir);
  std::map<Id, CaseProgress> before;
  for (const Case& c : store::cases::all(store)) before[c.id] = {c.state, c.timeline.size()};
  const std::optional<Id> command = queue_command(store, config, job);
  restart_interrupted_jobs(store, config);

  bool out_of_time = false;
  const auto keep_running = [&] {
    const Time now = system_clock().now();
    if (now < deadline) {
      poll_comments_if_due({store, config, now});
      return true;
    }
    out_of_time = true;
    return now < deadline + kPostingGracePeriod && store::outbox::next(store, now).has_value();
  };
  store::pause_nightlies(store, !nightly);
  daemon::serve(config, {.once = true, .poll_builds = nightly, .keep_running = keep_running});
  store::pause_nightlies(store, false);

  const std::vector<Nightly> tip = store::nightlies::latest(store, nightly ? 1 : 0);
  JobOutcome outcome{.nights = nightly_results_since(store, start),
                     .cases = case_updates(store, before, tip.empty() ? 0 : tip.front().id)};
  if (command) {
    outcome.command = store::command_requests::get(store, *command);
    for (PullCheck& check :
         store::pull_checks::of_pull_request(store, outcome.command->comment.thread)) {
      if (outcome.check || std::ranges::count(check.requests, *command) == 0) continue;
      outcome.check = std::move(check);
    }
  }
  add_problems_and_unfinished_work(store, start, outcome);
  if (out_of_time) {
    outcome.note = "The time limit was reached.";
  } else if (nightly && outcome.nights.empty() && outcome.problems.empty()) {
    outcome.note = "There is no new build to measure.";
  } else if (!nightly &&
             (!outcome.command || outcome.command->state == CommandRequest::State::Ignored)) {
    outcome.note = "The event holds no new command.";
  }
  return outcome;
}

}  // namespace perfsheriff::actions
