#include "bot/actions/event_handlers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "bot/actions/job.h"
#include "bot/analysis/statistics.h"
#include "bot/cases/booking.h"
#include "bot/commands/listening.h"
#include "bot/commands/orders.h"
#include "bot/config/secrets.h"
#include "bot/daemon/foreground.h"
#include "bot/daemon/serve.h"
#include "bot/github/client.h"
#include "bot/github/fields.h"
#include "bot/sources/named_revision.h"
#include "bot/store/backlog.h"
#include "bot/store/cases.h"
#include "bot/store/held_nightlies.h"
#include "bot/store/jobs.h"
#include "bot/store/marks.h"
#include "bot/store/orders.h"
#include "bot/store/outbox.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"
#include "core/model/job_folder.h"

namespace perfsheriff::actions {
namespace {

// What is ready to be posted at the deadline should not wait for the next night.
constexpr Duration kLastPost = 1min;
// A poll measures the tip, and after a force-push the merge base; an earlier job may have left
// more.
constexpr std::size_t kNightliesSought = 10;

// How far a case had come before the job.
struct Standing {
  CaseState state = CaseState::Suspected;
  std::size_t happenings = 0;
};

// The payload has the comment as it was written, and a new store's poll starts only from now.
std::optional<Id> take_order(Store& store, const Config& config, const Job& job) {
  std::optional<Order> order = order_in(job.event, job.payload.delivery, config);
  if (!order) return std::nullopt;
  Transaction transaction(store);
  const bool is_new = orders::add(store, *order);
  transaction.commit();
  if (!is_new) log::info("an earlier job has taken up this comment");
  return is_new ? std::optional(order->id) : std::nullopt;
}

// A state folder may come from another machine, whose runs must not be set against this one's.
void start_cut_jobs_over(Store& store, const Config& config) {
  for (const jobs::Ticket& ticket : jobs::unfinished(store)) {
    const JobFolder folder{config.state_dir / "jobs" / ticket.name};
    if (!is_ephemeral(config, ticket.testbed) || !fs::exists(folder.journal())) continue;
    if (const auto no_runner = FileLock::try_acquire(folder.lock())) fs::remove(folder.journal());
  }
}

// So that `/perf cancel` reaches the bisection that its own job is queued behind.
void listen(const Step& step) {
  if (!step.config.github || !news_is_due(step)) return;
  Transaction transaction(step.store);
  transaction.lock();
  ask_for_news(step);
  transaction.commit();
}

std::vector<Level> levels_at(Store& store, const Nightly& nightly, const std::string& testbed) {
  std::vector<Level> levels;
  for (const StoredSeries& stored : series::on_testbed(store, testbed)) {
    const std::vector<Point> last =
        series::points(store, stored.id, {.to = nightly.position, .count = 2});
    if (last.empty() || last.back().nightly != nightly.id || !last.back().value) continue;
    levels.push_back(
        {stored.series, last.size() == 2 ? last.front().value : std::nullopt, *last.back().value});
  }
  std::ranges::stable_sort(levels, std::greater(), [](const Level& level) {
    return std::abs(relative_move(level.before.value_or(level.value), level.value));
  });
  return levels;
}

std::vector<MeasuredNight> nights_since(Store& store, Time start) {
  std::vector<MeasuredNight> nights;
  for (const Nightly& nightly : nightlies::latest(store, kNightliesSought)) {
    for (const Night& night : nightlies::nights_of(store, nightly.id)) {
      const bool ran =
          night.state != Night::State::Measuring && night.state != Night::State::Skipped;
      if (night.updated_at < start || !ran) continue;
      nights.push_back({nightly.revision, night, levels_at(store, nightly, night.testbed)});
    }
  }
  return nights;
}

// `tip` is 0 if the job did not ask for it. Regressions come first.
std::vector<CaseNews> news_of_cases(Store& store, const std::map<Id, Standing>& before, Id tip) {
  std::vector<CaseNews> all;
  for (Case& c : cases::all(store)) {
    const Standing was = before.contains(c.id) ? before.at(c.id) : Standing();
    const bool confirmed = c.state >= CaseState::Bisecting && !is_closed(c);
    // A job that is run again must not pass where it failed.
    const bool regression = confirmed && !own_regressions(c).empty() &&
                            (was.state < CaseState::Open || c.affected.id == tip);
    if (regression || c.timeline.size() > was.happenings) all.push_back({std::move(c), regression});
  }
  std::ranges::stable_partition(all, &CaseNews::regression);
  return all;
}

void add_loose_ends(Store& store, Time start, Outcome& outcome) {
  const auto add_failure = [&](Mark::Name name, const char* title) {
    const std::optional<Mark> mark = marks::find(store, name);
    if (mark && mark->time >= start && !mark->text.empty()) {
      outcome.troubles.push_back({Severity::Error, title, mark->text});
    }
  };
  add_failure(Mark::Name::Poll, "The poll for a new build failed");
  add_failure(Mark::Name::CommentPoll, "Comments could not be read");
  for (const backlog::Setback& setback : backlog::setbacks(store)) {
    outcome.troubles.push_back(
        {Severity::Warning, "To be tried again: " + setback.what, setback.failure});
  }
  for (const Task& task : tasks::active(store)) {
    outcome.unfinished.push_back(label_of(task.request) +
                                 (task.progress.empty() ? "" : ": " + task.progress));
  }
  if (const std::size_t unsent = backlog::unsent_messages(store); unsent > 0) {
    outcome.unfinished.push_back(count_of(unsent, "message") + " to post");
  }
}

}  // namespace

Outcome work_a_shift(const Config& config, const Job& job, Time deadline) {
  const bool nightly = occasion_of(job.event) == Occasion::Nightly;
  const Time start = system_clock().now();
  Store store(config.state_dir);
  std::map<Id, Standing> before;
  for (const Case& c : cases::all(store)) before[c.id] = {c.state, c.timeline.size()};
  const std::optional<Id> order = take_order(store, config, job);
  start_cut_jobs_over(store, config);

  bool out_of_time = false;
  const auto go_on = [&] {
    const Time now = system_clock().now();
    if (now < deadline) {
      listen({store, config, now});
      return true;
    }
    out_of_time = true;
    return now < deadline + kLastPost && outbox::next(store, now).has_value();
  };
  hold_nightlies(store, !nightly);
  serve(config, {.once = true, .poll_builds = nightly, .go_on = go_on});
  hold_nightlies(store, false);

  const std::vector<Nightly> tip = nightlies::latest(store, nightly ? 1 : 0);
  Outcome outcome{.nights = nights_since(store, start),
                  .cases = news_of_cases(store, before, tip.empty() ? 0 : tip.front().id)};
  if (order) outcome.order = orders::get(store, *order);
  add_loose_ends(store, start, outcome);
  if (out_of_time) {
    outcome.remark = "The time limit was reached.";
  } else if (nightly && outcome.nights.empty() && outcome.troubles.empty()) {
    outcome.remark = "There is no new build to measure.";
  } else if (!nightly && (!outcome.order || outcome.order->state == Order::State::Ignored)) {
    outcome.remark = "The event holds no new command.";
  }
  return outcome;
}

namespace {

// GitHub does not tell what a job's own token may do. It promises a read-only one, and no secrets,
// only to a fork's `pull_request` in a public repository. Anything else counts as able to write.
std::optional<std::string> why_it_may_write(const Config& config, const Job& job) {
  if (config.github && config.github->app && fs::exists(config.github->app->private_key_file)) {
    return "the job has the App's key";
  }
  // Also if we were not given it: the runner has it, and a checkout may have left it on the disk.
  if (job.event != "pull_request") return fmt::format("the token of a {} job can write", job.event);
  if (!read_secret("GITHUB_TOKEN")) return std::nullopt;
  if (job.payload.is_private) return "a private repository may hand write tokens to forks";
  try {
    github::Client client({.repo = job.repository, .api_url = job.api_url}, system_clock());
    const Json repository = github::read_answer(client.request("GET", "/repos/" + job.repository));
    if (github::at(repository, "/permissions/push") == true) return "the token has push access";
    return std::nullopt;
  } catch (const Error& error) {
    return fmt::format("the token cannot be checked ({})", error.what());
  }
}

bool is_from_fork(const github::PullRequest& pull, const Job& job) {
  const std::string head = to_lower(pull.head_repo);
  return head.empty() || (head != to_lower(pull.base_repo) && head != to_lower(job.repository));
}

void refuse_unless_safe(const Config& config, const Job& job) {
  const std::optional<std::string> reason = why_it_may_write(config, job);
  if (!reason) return;
  throw bad_input(
      "refusing to run a fork's code beside a write token: {}. Compare it in a `pull_request` job "
      "with no GITHUB_TOKEN (`token: \"\"`), after a checkout with `fetch-depth: 0`",
      *reason);
}

CompareAnswer run(const Config& config, const Task& task) {
  Task ended = see_through(config, task, [](const Task& now) { log::info("{}", now.progress); });
  if (ended.answer) return std::get<CompareAnswer>(*std::move(ended.answer));
  throw Error(ended.bad_input ? Error::Kind::BadInput : Error::Kind::GiveUp, ended.failure);
}

const TestbedConfig& testbed_of(const Config& config) {
  const auto found = std::ranges::find_if(config.testbeds, [&](const TestbedConfig& testbed) {
    return !benches_on(config, testbed.name).empty();
  });
  if (found == config.testbeds.end()) throw bad_input("no testbed has a suite to run");
  return *found;
}

}  // namespace

Outcome compare_pull_request(const Config& config, const Job& job, Time deadline) {
  const std::optional<github::PullRequest>& pull = job.payload.pull_request;
  if (!pull || !is_full_sha(pull->head) || pull->base_branch.empty()) {
    throw bad_input("the payload of this {} event names no head and base. Check GITHUB_EVENT_PATH",
                    job.event);
  }
  if (job.payload.delivery.action == "closed") return {.remark = "The pull request is closed."};
  const bool from_fork = is_from_fork(*pull, job);
  if (from_fork) refuse_unless_safe(config, job);

  require_whole_history(config);
  NamedRevision head =
      find_named_revision(config, {pull->head, pull->base_branch, "", pull->number});
  if (!head.merge_base) throw bad_input("the pull request shares no history with its base");
  if (head.on_branch) return {.remark = "Its base holds all of the pull request already."};
  // Companions go by date, and must not be what differs.
  head.revision.companions = head.merge_base->companions;

  const CompareRequest request{*head.merge_base, head.revision};
  const std::string& testbed = testbed_of(config).name;
  const CompareAnswer answer =
      run(config, {.priority = Priority::Person,
                   .testbed = testbed,
                   .budget = std::min(config.bisect.budget, deadline - system_clock().now()),
                   .benches = benches_on(config, testbed),
                   .request = request,
                   .foreign = from_fork});
  Outcome outcome{.comparison = report_of(request, answer, config),
                  .broken_build = std::ranges::any_of(answer.failures, &BenchFailure::at_build)};
  for (const std::string& warning : outcome.comparison->warnings) {
    outcome.troubles.push_back({Severity::Warning, "The comparison", warning});
  }
  // An empty table must not pass a check.
  if (answer.rows.empty() && !outcome.broken_build) {
    throw give_up("nothing could be compared{}",
                  answer.failures.empty() ? "" : ": " + answer.failures.front().reason);
  }
  return outcome;
}

}  // namespace perfsheriff::actions
