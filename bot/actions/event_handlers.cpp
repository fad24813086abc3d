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
#include "bot/config/secrets.h"
#include "bot/daemon/foreground.h"
#include "bot/daemon/serve.h"
#include "bot/github/client.h"
#include "bot/github/objects.h"
#include "bot/sources/git/git_source.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/jobs.h"
#include "bot/store/outbox.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"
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
std::optional<Id> queue_command(Store& store, const Config& config, const WorkflowJob& job) {
  std::optional<CommandRequest> command =
      parse_command_request(job.event, job.payload.delivery, config);
  if (!command) return std::nullopt;
  Transaction transaction(store);
  const bool is_new = command_requests::add(store, *command);
  transaction.commit();
  if (!is_new) log::info("an earlier job has already handled this comment");
  return is_new ? std::optional(command->id) : std::nullopt;
}

// Makes the interrupted jobs of ephemeral testbeds start from the beginning. The state directory
// may come from another machine, whose runs must not be compared with this machine's.
void restart_interrupted_jobs(Store& store, const Config& config) {
  for (const jobs::QueueEntry& ticket : jobs::unfinished(store)) {
    const JobDirectory directory{config.state_dir / "jobs" / ticket.name};
    if (!is_ephemeral(config, ticket.testbed) || !fs::exists(directory.journal())) continue;
    if (const auto no_runner = FileLock::try_acquire(directory.lock()))
      fs::remove(directory.journal());
  }
}

// Comments are polled while the job works. Otherwise `/perf cancel` could not stop a bisection,
// because the comment's own job is queued behind this one.
void poll_comments_if_due(const EventContext& context) {
  if (!context.config.github || !comment_poll_is_due(context)) return;
  Transaction transaction(context.store);
  transaction.lock();
  start_comment_poll(context);
  transaction.commit();
}

std::vector<LatestValue> latest_values(Store& store, const Nightly& nightly,
                                       const std::string& testbed) {
  std::vector<LatestValue> values;
  for (const StoredSeries& stored : series::on_testbed(store, testbed)) {
    const std::vector<Point> last =
        series::points(store, stored.id, {.to = nightly.position, .count = 2});
    if (last.empty() || last.back().nightly != nightly.id || !last.back().value) continue;
    values.push_back(
        {stored.series, last.size() == 2 ? last.front().value : std::nullopt, *last.back().value});
  }
  std::ranges::stable_sort(values, std::greater(), [](const LatestValue& latest) {
    return std::abs(relative_move(latest.before.value_or(latest.value), latest.value));
  });
  return values;
}

std::vector<NightlyResult> nightly_results_since(Store& store, Time start) {
  std::vector<NightlyResult> nights;
  for (const Nightly& nightly : nightlies::latest(store, kRecentNightlies)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      const bool ran =
          night.state != Night::State::Measuring && night.state != Night::State::Skipped;
      if (night.updated_at < start || !ran) continue;
      nights.push_back({nightly.revision, night, latest_values(store, nightly, night.testbed)});
    }
  }
  return nights;
}

// Returns the cases that changed during this job or count as its regressions, with regressions
// first. `tip` is the latest nightly, or 0 if the job did not poll for one.
std::vector<CaseUpdate> case_updates(Store& store, const std::map<Id, CaseProgress>& before,
                                     Id tip) {
  std::vector<CaseUpdate> all;
  for (Case& c : cases::all(store)) {
    const CaseProgress was = before.contains(c.id) ? before.at(c.id) : CaseProgress();
    const bool confirmed = c.state >= CaseState::Bisecting && !is_closed(c);
    // A regression at the tip counts even if it was already known, so that rerunning a failed job
    // does not make it pass.
    const bool regression = confirmed && !own_regressions(c).empty() &&
                            (was.state < CaseState::Open || c.affected.id == tip);
    if (regression || c.timeline.size() > was.timeline_size) {
      all.push_back({std::move(c), regression});
    }
  }
  std::ranges::stable_partition(all, &CaseUpdate::regression);
  return all;
}

void add_problems_and_unfinished_work(Store& store, Time start, JobOutcome& outcome) {
  const auto add_failure = [&](StatusEntry::Name name, const char* title) {
    const std::optional<StatusEntry> entry = status_entries::find(store, name);
    if (entry && entry->time >= start && !entry->text.empty()) {
      outcome.problems.push_back({Severity::Error, title, entry->text});
    }
  };
  add_failure(StatusEntry::Name::Poll, "The poll for a new build failed");
  add_failure(StatusEntry::Name::CommentPoll, "Comments could not be read");
  for (const backlog::PendingRetry& retry : backlog::pending_retries(store)) {
    outcome.problems.push_back(
        {Severity::Warning, "To be tried again: " + retry.what, retry.failure});
  }
  for (const Task& task : tasks::active(store)) {
    outcome.unfinished.push_back(label_of(task.request) +
                                 (task.progress.empty() ? "" : ": " + task.progress));
  }
  if (const std::size_t unsent = backlog::unsent_messages(store); unsent > 0) {
    outcome.unfinished.push_back(pluralize(unsent, "message") + " to post");
  }
}

}  // namespace

JobOutcome run_daemon_until(const Config& config, const WorkflowJob& job, Time deadline) {
  const bool nightly = classify_event(job.event) == EventType::Nightly;
  const Time start = system_clock().now();
  Store store(config.state_dir);
  std::map<Id, CaseProgress> before;
  for (const Case& c : cases::all(store)) before[c.id] = {c.state, c.timeline.size()};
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
    return now < deadline + kPostingGracePeriod && outbox::next(store, now).has_value();
  };
  pause_nightlies(store, !nightly);
  serve(config, {.once = true, .poll_builds = nightly, .keep_running = keep_running});
  pause_nightlies(store, false);

  const std::vector<Nightly> tip = nightlies::latest(store, nightly ? 1 : 0);
  JobOutcome outcome{.nights = nightly_results_since(store, start),
                     .cases = case_updates(store, before, tip.empty() ? 0 : tip.front().id)};
  if (command) outcome.command = command_requests::get(store, *command);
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

namespace {

// Returns why the job must be assumed to have write access, or nothing if it has none.
//
// GitHub does not report what a job's own token may do. It guarantees a read-only token and no
// secrets only for a fork's `pull_request` event in a public repository. Any other job is assumed
// to be able to write.
std::optional<std::string> why_it_may_write(const Config& config, const WorkflowJob& job) {
  if (config.github && config.github->app && fs::exists(config.github->app->private_key_file)) {
    return "the job has the App's key";
  }
  // This holds even if perfsheriff was not given the token: the Actions runner has it, and a
  // checkout may have left it on disk.
  if (job.event != "pull_request") return fmt::format("the token of a {} job can write", job.event);
  if (!read_secret("GITHUB_TOKEN")) return std::nullopt;
  if (job.payload.is_private) return "a private repository may hand write tokens to forks";
  try {
    github::Client client({.repo = job.repository, .api_url = job.api_url}, system_clock());
    const Json repository =
        github::parse_response(client.request("GET", "/repos/" + job.repository));
    if (github::at(repository, "/permissions/push") == true) return "the token has push access";
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("the token cannot be checked ({})", error.what());
  }
}

bool is_from_fork(const github::PullRequest& pull, const WorkflowJob& job) {
  const std::string head = to_lower(pull.head_repo);
  return head.empty() || (head != to_lower(pull.base_repo) && head != to_lower(job.repository));
}

void refuse_unless_safe(const Config& config, const WorkflowJob& job) {
  const std::optional<std::string> reason = why_it_may_write(config, job);
  if (!reason) return;
  throw bad_input(
      "refusing to run a fork's code beside a write token: {}. Compare it in a `pull_request` job "
      "with no GITHUB_TOKEN (`token: \"\"`), after a checkout with `fetch-depth: 0`",
      *reason);
}

CompareAnswer run_comparison(const Config& config, const Task& task) {
  Task ended = run_and_wait(config, task, [](const Task& now) { log::info("{}", now.progress); });
  if (ended.answer) return std::get<CompareAnswer>(*std::move(ended.answer));
  throw ended.failure.to_error();
}

const TestbedConfig& first_testbed_with_suites(const Config& config) {
  const auto found = std::ranges::find_if(config.testbeds, [&](const TestbedConfig& testbed) {
    return !nightly_cells_on(config, testbed.name).empty();
  });
  if (found == config.testbeds.end()) throw bad_input("no testbed has a suite to run");
  return *found;
}

}  // namespace

JobOutcome compare_pull_request(const Config& config, const WorkflowJob& job, Time deadline) {
  const std::optional<github::PullRequest>& pull = job.payload.pull_request;
  if (!pull || !is_full_sha(pull->head) || pull->base_branch.empty()) {
    throw bad_input("the payload of this {} event names no head and base. Check GITHUB_EVENT_PATH",
                    job.event);
  }
  if (job.payload.delivery.action == "closed") return {.note = "The pull request is closed."};
  const bool from_fork = is_from_fork(*pull, job);
  if (from_fork) refuse_unless_safe(config, job);

  require_full_history(config);
  NamedRevision head =
      find_named_revision(config, {pull->head, pull->base_branch, "", pull->number});
  if (!head.merge_base) throw bad_input("the pull request shares no history with its base");
  if (head.on_branch) return {.note = "Its base holds all of the pull request already."};
  // Companions are chosen by commit date. Both sides get the same ones, so that only the pull
  // request differs.
  head.revision.companions = head.merge_base->companions;

  const CompareRequest request{*head.merge_base, head.revision};
  const std::string& testbed = first_testbed_with_suites(config).name;
  const CompareAnswer answer = run_comparison(
      config, {.priority = Priority::Person,
               .testbed = testbed,
               .budget = std::min(config.bisect.budget, deadline - system_clock().now()),
               .cells = nightly_cells_on(config, testbed),
               .request = request,
               .foreign = from_fork});
  JobOutcome outcome{.comparison = make_comparison_report(request, answer, config),
                     .broken_build = std::ranges::any_of(answer.failures, &CellFailure::at_build)};
  for (const std::string& warning : outcome.comparison->warnings) {
    outcome.problems.push_back({Severity::Warning, "The comparison", warning});
  }
  // An empty table must not pass a check.
  if (answer.rows.empty() && !outcome.broken_build) {
    throw give_up("nothing could be compared{}",
                  answer.failures.empty() ? "" : ": " + answer.failures.front().reason);
  }
  return outcome;
}

}  // namespace perfsheriff::actions
