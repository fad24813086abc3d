#include "bot/pulls/watch.h"

#include <algorithm>

#include "bot/github/objects.h"
#include "bot/pulls/check.h"
#include "bot/sources/git/mirrors.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/store/status.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/program.h"

namespace perfsheriff::pulls {
namespace {

// When `check: all` is turned on, a project may have hundreds of open pull requests that nobody is
// working on. Those that had been idle for this long are checked only once they change.
constexpr Duration kIdleBeforeStart = 24h;
// After a gap of this length, more pull requests may have changed than one page holds.
constexpr Duration kLongPollGap = 10min;
constexpr int kPagesAfterGap = 10;
// Listing a large repository's branches costs megabytes.
constexpr Duration kQueuePollInterval = 2min;

// In GitHub Actions, the workflow on `pull_request` runs the checks.
bool watches_pulls(const Config& config) { return config.github && config.run_url.empty(); }

template <class Question>
void ask_once(const tasks::EventContext& context, const Question& question) {
  const Lookup wanted = make_lookup(kPullWatchOwner, question);
  for (const Lookup& asked : store::lookups::owned_by(context.store, kPullWatchOwner)) {
    if (asked.kind == wanted.kind && asked.question == wanted.question) return;
  }
  store::lookups::add(context.store, wanted, store::lookups::RetryPolicy::Short);
}

// Why this active check is no longer needed. Empty if it still is.
std::string_view why_outdated(const PullCheck& check, const PullState& pull, const Config& config) {
  if (check.pull_request != pull.number || check.scope == PullCheck::Scope::MergeGroup) return "";
  if (check.head != pull.head) return "the pull request has been pushed to";
  return check.requests.empty() ? why_not_checked(pull, config) : "";
}

bool needs_check(const tasks::EventContext& context, const PullState& pull) {
  if (!why_not_checked(pull, context.config).empty()) return false;
  const std::optional<PullCheck> last = store::pull_checks::latest(context.store, pull.number);
  return !last || last->head != pull.head || last->base_branch != pull.base_branch ||
         (last->state == PullCheck::State::Cancelled && !last->cancelled_by_hand);
}

void apply_pull_state(const tasks::EventContext& context, const PullState& pull) {
  for (PullCheck& check : store::pull_checks::active(context.store)) {
    const std::string_view reason = why_outdated(check, pull, context.config);
    if (!reason.empty()) cancel_check(context, check, std::string(reason));
  }
  if (!needs_check(context, pull)) return;
  start_check(context, {.pull_request = pull.number,
                        .head = pull.head,
                        .base_branch = pull.base_branch,
                        .foreign = pull.from_fork,
                        .state = pull.from_fork ? PullCheck::State::AwaitsMaintainer
                                                : PullCheck::State::Starting});
}

// When `pull_requests.check` got its current value.
Time note_check_mode(const tasks::EventContext& context) {
  const std::string mode(name_of(context.config.pull_requests.check));
  const auto known =
      store::status_entries::find(context.store, store::StatusEntry::Name::CheckMode);
  if (known && known->text == mode) return known->time;
  store::status_entries::set(context.store, store::StatusEntry::Name::CheckMode,
                             {context.now, mode});
  return context.now;
}

void apply_open_pulls(const tasks::EventContext& context, const std::vector<PullState>& open) {
  const Time idle_since = note_check_mode(context) - kIdleBeforeStart;
  const bool checks_all = context.config.pull_requests.check == CheckMode::All;
  // Oldest first, so that they are measured in the order in which they changed.
  for (auto pull = open.rbegin(); pull != open.rend(); ++pull) {
    if (checks_all && pull->updated_at < idle_since) continue;
    if (needs_check(context, *pull)) ask_once(context, PullStateQuestion{pull->number});
  }
  for (const PullCheck& check : store::pull_checks::active(context.store)) {
    if (check.scope == PullCheck::Scope::MergeGroup) continue;
    const auto pull = std::ranges::find(open, check.pull_request, &PullState::number);
    if (pull == open.end() || !why_outdated(check, *pull, context.config).empty()) {
      ask_once(context, PullStateQuestion{check.pull_request});
    }
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::PullPoll, {context.now, ""});
}

void apply_merge_queue(const tasks::EventContext& context, const std::vector<MergeGroup>& queue) {
  for (const MergeGroup& group : queue) on_merge_group(context, group);
  for (PullCheck& check : store::pull_checks::active(context.store)) {
    if (check.scope != PullCheck::Scope::MergeGroup) continue;
    const bool listed = std::ranges::count(queue, check.head, &MergeGroup::head) > 0;
    // A webhook may have announced the group after the queue was listed.
    if (!listed && check.polled) cancel_check(context, check, "it has left the merge queue");
    if (listed && !std::exchange(check.polled, true))
      store::pull_checks::save(context.store, check);
  }
}

Duration time_since(const tasks::EventContext& context, store::StatusEntry::Name name) {
  return context.now -
         store::status_entries::find(context.store, name).value_or(store::StatusEntry()).time;
}

}  // namespace

std::string_view why_not_checked(const PullState& pull, const Config& config) {
  const PullRequestsConfig& wanted = config.pull_requests;
  if (!pull.open) return "the pull request is closed";
  if (pull.base_branch != config.project.branch) return "its base is not the watched branch";
  if (wanted.check == CheckMode::Command) return "pull requests are checked only on request";
  if (wanted.check == CheckMode::All) return pull.draft ? "the pull request is a draft" : "";
  const bool labelled = std::ranges::count(pull.labels, to_lower(wanted.label), to_lower) > 0;
  return labelled ? "" : "the pull request lacks the label of `pull_requests.label`";
}

void start_pull_poll(const tasks::EventContext& context, bool at_start) {
  const Config& config = context.config;
  if (!watches_pulls(config)) return;
  if (at_start) store::lookups::remove_owned_by(context.store, kPullWatchOwner);
  note_check_mode(context);
  if (config.pull_requests.check == CheckMode::Command) {
    for (const PullCheck& check : store::pull_checks::active(context.store)) {
      if (check.pull_request != 0) ask_once(context, PullStateQuestion{check.pull_request});
    }
    return;
  }
  const bool after_gap =
      at_start || time_since(context, store::StatusEntry::Name::PullPoll) > kLongPollGap;
  ask_once(context, OpenPullsQuestion{after_gap ? kPagesAfterGap : 1});
  if (at_start || std::chrono::abs(time_since(context, store::StatusEntry::Name::QueuePoll)) >=
                      std::min(config.nightly.poll, kQueuePollInterval)) {
    store::status_entries::set(context.store, store::StatusEntry::Name::QueuePoll,
                               {context.now, ""});
    ask_once(context, MergeQueueQuestion{config.project.branch});
  }
}

void on_pull_moved(const tasks::EventContext& context, std::int64_t number) {
  if (!watches_pulls(context.config)) return;
  if (context.config.pull_requests.check == CheckMode::Command &&
      std::ranges::count(store::pull_checks::active(context.store), number,
                         &PullCheck::pull_request) == 0) {
    return;
  }
  // An earlier lookup may have been answered before this change, so it does not replace this one.
  store::lookups::add(context.store, make_lookup(kPullWatchOwner, PullStateQuestion{number}),
                      store::lookups::RetryPolicy::Short);
}

// Only somebody with write permission can queue a pull request, and the group is a branch of the
// project's own. So a fork's code in it no longer counts as foreign.
void on_merge_group(const tasks::EventContext& context, const MergeGroup& group) {
  const Config& config = context.config;
  if (!watches_pulls(config) || group.base_branch != config.project.branch) return;
  std::optional<PullCheck> known =
      store::pull_checks::of_commit(context.store, group.head, PullCheck::Scope::MergeGroup);
  if (known && group.ended) cancel_check(context, *known, "it has left the merge queue");
  if (known || group.ended) return;
  if (config.pull_requests.check != CheckMode::All &&
      !store::pull_checks::latest(context.store, group.pull_request)) {
    return;
  }
  start_check(context, {.pull_request = group.pull_request,
                        .scope = PullCheck::Scope::MergeGroup,
                        .head = group.head,
                        .base_branch = group.base_branch,
                        .base = group.base});
}

void on_watch_lookup_settled(const tasks::EventContext& context, const Lookup& lookup) {
  if (!lookup.answer) {
    log::warning("pull requests cannot be read, so the next poll tries again: {}",
                 lookup.failure.message);
  } else if (lookup.kind == PullStateQuestion::kKind) {
    apply_pull_state(context, decode<PullState>(*lookup.answer));
  } else if (lookup.kind == OpenPullsQuestion::kKind) {
    apply_open_pulls(context, decode<OpenPullsQuestion::Answer>(*lookup.answer));
  } else {
    apply_merge_queue(context, decode<MergeQueueQuestion::Answer>(*lookup.answer));
  }
}

void add_merge_queue_answerer(Answerers& answerers, const Config& config) {
  add_answerer<MergeQueueQuestion>(answerers, [&config](const MergeQueueQuestion& question) {
    std::vector<MergeGroup> queue;
    if (config.project.repo.empty()) return queue;
    for (const git::RemoteRef& ref :
         git::list_refs(sources::remote_at(config, config.project.repo))) {
      MergeGroup group = github::merge_group_at(ref.name, ref.commit);
      if (group.base_branch == question.branch) queue.push_back(std::move(group));
    }
    return queue;
  });
}

}  // namespace perfsheriff::pulls
