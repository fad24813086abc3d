#include "bot/nightly/polling.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/model/series.h"
#include "bot/nightly/recording.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/status.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/codec.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff::nightly {
namespace {

constexpr Owner kSource{Owner::Kind::Source};
// How many nightlies a poll checks. If a force-push removes more, later polls find the rest.
constexpr std::size_t kNightliesChecked = 50;

// Takes the nightlies that were force-pushed away or yanked off the branch. Returns whether there
// were any.
bool retire_orphaned_nightlies(const tasks::EventContext& context, const Poll& poll) {
  const bool published = is_published(poll.tip.revision);
  for (const std::string& name : poll.orphaned) {
    log::warning("nightly {} was {}; its data is kept",
                 git::is_full_sha(name) ? short_sha(name) : name,
                 published ? "yanked" : "force-pushed away");
    store::nightlies::set_on_branch(context.store, name, false);
  }
  // A published build is never compared with a compiled one.
  const bool switched = store::nightlies::retire(context.store, !published);
  if (switched) log::warning("nightly.source has changed, so each series starts anew");
  if (!switched && !poll.orphaned.empty()) store::ledger::rewind(context.store, poll.tip.position);
  return switched || !poll.orphaned.empty();
}

// On a busy branch, tips arrive faster than they can be measured. A nightly that is still waiting
// can be skipped: the newer one contains its changes, and a bisection will separate them.
void skip_waiting_nightly(const tasks::EventContext& context, const std::string& name) {
  std::optional<Nightly> nightly = store::nightlies::find(context.store, CommitId{name});
  if (!nightly) nightly = store::nightlies::find(context.store, VersionId{name});
  if (!nightly) return;
  for (const Task& task :
       store::tasks::active_of(context.store, {Owner::Kind::Nightly, nightly->id})) {
    // A testbed's first nightly is never skipped, because it is the baseline for all later ones.
    if (store::jobs::any_started(context.store, task.id) ||
        !store::nightlies::last_measured(context.store, task.testbed)) {
      continue;
    }
    store::tasks::cancel(context.store, task, "a newer nightly came while it waited");
    store::nightlies::save_night(context.store, {.nightly = nightly->id,
                                                 .testbed = task.testbed,
                                                 .state = store::Night::State::Skipped,
                                                 .updated_at = context.now});
  }
}

void fail_poll(const tasks::EventContext& context, const Failure& failure) {
  log::error("the poll failed: {}", failure.message);
  store::status_entries::set(context.store, store::StatusEntry::Name::Poll,
                             {context.now, failure.message});
  if (failure.kind == Error::Kind::BadInput)
    store::status_entries::set(context.store, store::StatusEntry::Name::BadPoll,
                               {context.now, failure.message});
  check_for_stall(context);
}

std::vector<std::string> lost_commits(store::Store& store) {
  const std::string listed =
      store::status_entries::get(store, store::StatusEntry::Name::LostRanges).text;
  std::vector<std::string> commits;
  for (const std::string_view commit : split(listed, ' ')) {
    if (!commit.empty()) commits.emplace_back(commit);
  }
  return commits;
}

constexpr Duration kStaleAfter = 72h;

bool may_stay_quiet(const Config& config) {
  return config.nightly.source == SourceKind::Git && !config.nightly.stale_after;
}

// Something that has never happened counts as having happened when it was first looked up.
Time last_time_of(const tasks::EventContext& context, store::StatusEntry::Name name) {
  if (const std::optional<store::StatusEntry> entry =
          store::status_entries::find(context.store, name))
    return entry->time;
  store::status_entries::set(context.store, name, {context.now});
  return context.now;
}

std::string latest_problem(store::Store& store) {
  const std::optional<store::StatusEntry> poll =
      store::status_entries::find(store, store::StatusEntry::Name::Poll);
  if (poll && !poll->text.empty()) return poll->text;
  for (const Nightly& nightly : store::nightlies::latest(store, 1)) {
    for (const store::Night& night : store::nightlies::nights_of(store, nightly.id)) {
      if (!night.problem.empty()) return night.problem;
    }
  }
  return {};
}

std::optional<Stall> detect_stall(const tasks::EventContext& context) {
  const Time seen = last_time_of(context, store::StatusEntry::Name::NewBuild);
  const Time measured = last_time_of(context, store::StatusEntry::Name::GoodNight);
  const Duration limit = context.config.nightly.stale_after.value_or(kStaleAfter);
  const Time quiet =
      store::status_entries::get(context.store, store::StatusEntry::Name::Quiet).time;
  const Time healthy = may_stay_quiet(context.config) ? std::max(measured, quiet) : measured;
  if (context.now - healthy <= limit) return std::nullopt;
  const bool no_builds = context.now - seen > limit && measured >= seen;
  return Stall{no_builds, no_builds ? seen : measured, latest_problem(context.store)};
}

}  // namespace

void measure_nightly(const tasks::EventContext& context, const PlacedRevision& placed,
                     std::string_view why) {
  const Nightly nightly = store::nightlies::ensure(context.store, placed, context.now);
  if (!nightly.on_branch)
    store::nightlies::set_on_branch(context.store, to_string(build_id(nightly.revision)), true);
  for (const TestbedConfig& testbed : context.config.testbeds) {
    const std::vector<SuiteCell> cells = tasks::nightly_cells_on(context.config, testbed.name);
    if (cells.empty()) continue;
    const std::string plan = store::plan_hash(cells);
    if (!needs_measuring(store::nightlies::night(context.store, nightly.id, testbed.name), plan))
      continue;
    log::info("nightly {}: measuring it on {}, since {}", label_of(nightly.revision), testbed.name,
              why);
    store::nightlies::save_night(
        context.store,
        {.nightly = nightly.id, .testbed = testbed.name, .plan = plan, .updated_at = context.now});
    store::tasks::start(context.store,
                        {.owner = {Owner::Kind::Nightly, nightly.id},
                         .priority = Priority::Nightly,
                         .testbed = testbed.name,
                         .cells = cells,
                         .request = measure_request(context, nightly, testbed.name)});
  }
}

bool poll_is_due(const tasks::EventContext& context) {
  const NightlyConfig& nightly = context.config.nightly;
  const std::optional<store::StatusEntry> last =
      store::status_entries::find(context.store, store::StatusEntry::Name::Poll);
  // A last poll in the future means that the clock was set back.
  if (!last || last->time > context.now) return true;
  const bool waited = context.now - last->time >= nightly.poll;
  if (!nightly.at) return waited;
  const Time latest_hour =
      std::chrono::floor<std::chrono::days>(context.now - *nightly.at) + *nightly.at;
  const bool failed = !last->text.empty();
  return last->time < latest_hour || (failed && waited);
}

bool start_poll(const tasks::EventContext& context) {
  if (!store::lookups::owned_by(context.store, kSource).empty()) return false;
  PollQuestion question;
  for (const Nightly& nightly : store::nightlies::latest(context.store, kNightliesChecked)) {
    question.known.push_back(to_string(build_id(nightly.revision)));
  }
  for (const std::string& commit : lost_commits(context.store)) {
    if (!store::nightlies::find(context.store, CommitId{commit})) question.wanted.push_back(commit);
  }
  store::lookups::add(context.store, make_lookup(kSource, question),
                      store::lookups::RetryPolicy::Short);
  return true;
}

void measure_lost_range(const tasks::EventContext& context, std::span<const std::string> commits) {
  std::vector<std::string> lost = lost_commits(context.store);
  const std::size_t known = lost.size();
  for (const std::string& commit : commits) {
    if (std::ranges::count(lost, commit) == 0 &&
        !store::nightlies::find(context.store, CommitId{commit})) {
      lost.push_back(commit);
    }
  }
  if (lost.size() == known) return;
  store::status_entries::set(context.store, store::StatusEntry::Name::LostRanges,
                             {context.now, join(lost, " ")});
  if (!context.config.nightly.at) store::inbox::add_once(context.store, store::event::PollWanted{});
}

void on_poll_answered(const tasks::EventContext& context, const Lookup& lookup) {
  if (!lookup.answer) return fail_poll(context, lookup.failure);
  const auto poll = decode<Poll>(*lookup.answer);
  if (store::is_renamed(context.store, context.config)) {
    if (!poll.orphaned.empty()) {
      return fail_poll(
          context, {store::renaming_refusal(context.store, context.config), Error::Kind::BadInput});
    }
    store::accept_renaming(context.store, context.config);
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::Poll, {context.now});
  note_quiet_branch(context);
  const Revision& tip = poll.tip.revision;
  const std::string last_tip =
      store::status_entries::get(context.store, store::StatusEntry::Name::GoodPoll).text;
  if (last_tip != to_string(build_id(tip))) {
    store::status_entries::set(context.store, store::StatusEntry::Name::NewBuild, {context.now});
    skip_waiting_nightly(context, last_tip);
  }
  store::status_entries::set(context.store, store::StatusEntry::Name::GoodPoll,
                             {context.now, to_string(build_id(tip))});
  const std::string newest =
      is_published(tip) ? "the newest version" : "the tip of " + context.config.project.branch;
  log::debug("polled: {} is {}", newest, label_of(tip));
  const bool lost_any = retire_orphaned_nightlies(context, poll);
  if (lost_any) {
    const std::vector<Nightly> kept = store::nightlies::latest(context.store, 1);
    const std::int64_t last_kept = kept.empty() ? 0 : kept[0].position;
    store::series::rewind(context.store, poll.merge_base ? poll.merge_base->position : last_kept);
  }
  if (poll.merge_base)
    measure_nightly(context, *poll.merge_base, "the new history parts from the old there");
  for (const PlacedRevision& lost : poll.wanted) {
    measure_nightly(context, lost, "an open issue that the store has lost names it");
  }
  measure_nightly(context, poll.tip, "it is " + newest);
  // Review now, since the branch may have been reset to a nightly that is already measured.
  if (lost_any || !store::cases::claimed(context.store).empty())
    cases::request_review(context.store);
  check_for_stall(context);
}

void note_quiet_branch(const tasks::EventContext& context) {
  if (!may_stay_quiet(context.config)) return;
  for (const Nightly& tip : store::nightlies::latest(context.store, 1)) {
    const std::vector<store::Night> nights = store::nightlies::nights_of(context.store, tip.id);
    if (std::ranges::count(nights, store::Night::State::Measured, &store::Night::state) > 0) {
      store::status_entries::set(context.store, store::StatusEntry::Name::Quiet, {context.now});
    }
  }
}

void check_for_stall(const tasks::EventContext& context) {
  const auto is_nightly = [](const Task& task) { return task.owner.kind == Owner::Kind::Nightly; };
  if (std::ranges::any_of(store::tasks::active(context.store), is_nightly)) return;

  const std::optional<Stall> stall = detect_stall(context);
  std::vector<Case> known = store::cases::lasting_stalls(context.store);
  if (!stall) {
    for (Case& c : known)
      cases::move_to(context, c, CaseState::Fixed, "a new nightly has been measured");
  } else if (known.empty()) {
    Case c{.stall = stall, .filed = true};
    cases::add_case(context, c, "stalled since " + iso_time(stall->since));
    cases::move_to(
        context, c, CaseState::Open,
        fmt::format("no nightly has been {} for {}", stall->no_builds ? "seen" : "measured",
                    format_duration(context.now - stall->since)));
  }
}

}  // namespace perfsheriff::nightly
