#include "bot/actions/shift.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/cases/booking.h"
#include "bot/commands/listening.h"
#include "bot/commands/orders.h"
#include "bot/daemon/serve.h"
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
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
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

}  // namespace perfsheriff::actions
