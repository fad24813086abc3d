#include "bot/cases/polling.h"

#include <algorithm>

#include "bot/cases/chain.h"
#include "bot/cases/night.h"
#include "bot/cases/review.h"
#include "bot/cases/silence.h"
#include "bot/domain/identity.h"
#include "bot/store/case_search.h"
#include "bot/store/inbox.h"
#include "bot/store/jobs.h"
#include "bot/store/ledger.h"
#include "bot/store/lookups.h"
#include "bot/store/marks.h"
#include "bot/store/nightlies.h"
#include "bot/store/ownership.h"
#include "bot/store/series.h"
#include "bot/store/tasks.h"
#include "bot/tasks/benches.h"
#include "core/base/codec.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/git/history.h"

namespace perfsheriff {
namespace {

constexpr Owner kSource{Owner::Kind::Source};
// A force-push that takes away more nightlies than this is cleared up by the polls that follow.
constexpr std::size_t kNightliesChecked = 50;

// False if the branch has lost no nightly.
bool take_off_the_branch(const Step& step, const Poll& poll) {
  const bool published = is_published(poll.tip.revision);
  for (const std::string& identity : poll.orphaned) {
    log::warning("nightly {} was {}; its data is kept",
                 is_full_sha(identity) ? short_sha(identity) : identity,
                 published ? "yanked" : "force-pushed away");
    nightlies::set_on_branch(step.store, identity, false);
  }
  // A published build is never compared with a compiled one.
  const bool switched = nightlies::retire(step.store, !published);
  if (switched) log::warning("nightly.source has changed, so each series starts anew");
  if (!switched && !poll.orphaned.empty()) ledger::rewind(step.store, poll.tip.position);
  return switched || !poll.orphaned.empty();
}

// On a busy branch tips come faster than they can be measured. The newer one has all the changes
// of one that is still waiting, and a bisection will tell them apart.
void skip_waiting_nightly(const Step& step, const std::string& identity) {
  std::optional<Nightly> nightly = nightlies::of_commit(step.store, identity);
  if (!nightly) nightly = nightlies::of_version(step.store, identity);
  if (!nightly) return;
  for (Task& task : tasks::active_of(step.store, {Owner::Kind::Nightly, nightly->id})) {
    // The first nightly is the base of all that follows.
    if (jobs::any_started(step.store, task.id) ||
        !nightlies::last_measured(step.store, task.testbed)) {
      continue;
    }
    task.state = TaskState::Cancelled;
    task.failure = "a newer nightly came while it waited";
    tasks::end(step.store, task);
    nightlies::save_night(step.store, {.nightly = nightly->id,
                                       .testbed = task.testbed,
                                       .state = Night::State::Skipped,
                                       .updated_at = step.now});
  }
}

void fail_poll(const Step& step, const std::string& failure, bool bad_input) {
  log::error("the poll failed: {}", failure);
  marks::set(step.store, Mark::Name::Poll, {step.now, failure});
  if (bad_input) marks::set(step.store, Mark::Name::BadPoll, {step.now, failure});
  watch_for_silence(step);
}

std::vector<std::string> lost_commits(Store& store) {
  const std::string listed = marks::find(store, Mark::Name::LostRanges).value_or(Mark()).text;
  std::vector<std::string> commits;
  for (const std::string_view commit : split(listed, ' ')) {
    if (!commit.empty()) commits.emplace_back(commit);
  }
  return commits;
}

}  // namespace

void measure_nightly(const Step& step, const PlacedRevision& placed, std::string_view why) {
  const Nightly nightly = nightlies::ensure(step.store, placed, step.now);
  if (!nightly.on_branch) nightlies::set_on_branch(step.store, identity_of(nightly.revision), true);
  for (const TestbedConfig& testbed : step.config.testbeds) {
    const std::vector<Bench> benches = benches_on(step.config, testbed.name);
    if (benches.empty()) continue;
    const std::string plan = plan_of(benches);
    if (!needs_measuring(nightlies::night(step.store, nightly.id, testbed.name), plan)) continue;
    log::info("nightly {}: measuring it on {}, since {}", label_of(nightly.revision), testbed.name,
              why);
    nightlies::save_night(
        step.store,
        {.nightly = nightly.id, .testbed = testbed.name, .plan = plan, .updated_at = step.now});
    tasks::start(step.store, {.owner = {Owner::Kind::Nightly, nightly.id},
                              .priority = Priority::Nightly,
                              .testbed = testbed.name,
                              .benches = benches,
                              .request = measure_request(step, nightly, testbed.name)});
  }
}

bool poll_is_due(const Step& step) {
  const NightlyConfig& nightly = step.config.nightly;
  const std::optional<Mark> last = marks::find(step.store, Mark::Name::Poll);
  // A poll that lies in the future means that the clock was put back.
  if (!last || last->time > step.now) return true;
  const bool waited = step.now - last->time >= nightly.poll;
  if (!nightly.at) return waited;
  const Time latest_hour =
      std::chrono::floor<std::chrono::days>(step.now - *nightly.at) + *nightly.at;
  const bool failed = !last->text.empty();
  return last->time < latest_hour || (failed && waited);
}

bool start_poll(const Step& step) {
  if (!lookups::owned_by(step.store, kSource).empty()) return false;
  PollQuestion question;
  for (const Nightly& nightly : nightlies::latest(step.store, kNightliesChecked)) {
    question.known.push_back(identity_of(nightly.revision));
  }
  for (const std::string& commit : lost_commits(step.store)) {
    if (!nightlies::of_commit(step.store, commit)) question.wanted.push_back(commit);
  }
  lookups::add(step.store, lookup_of(kSource, question), lookups::Patience::Brief);
  return true;
}

void measure_lost_range(const Step& step, std::span<const std::string> commits) {
  std::vector<std::string> lost = lost_commits(step.store);
  const std::size_t known = lost.size();
  for (const std::string& commit : commits) {
    if (std::ranges::count(lost, commit) == 0 && !nightlies::of_commit(step.store, commit)) {
      lost.push_back(commit);
    }
  }
  if (lost.size() == known) return;
  marks::set(step.store, Mark::Name::LostRanges, {step.now, join(lost, " ")});
  if (!step.config.nightly.at) inbox::add_once(step.store, {.kind = Event::Kind::PollWanted});
}

void on_poll_settled(const Step& step, const Lookup& lookup) {
  if (!lookup.answer) return fail_poll(step, lookup.failure, lookup.bad_input);
  const auto poll = decode<Poll>(*lookup.answer);
  if (is_renamed(step.store, step.config)) {
    if (!poll.orphaned.empty()) {
      return fail_poll(step, renaming_refusal(step.store, step.config), true);
    }
    accept_renaming(step.store, step.config);
  }
  marks::set(step.store, Mark::Name::Poll, {step.now});
  note_quiet_branch(step);
  const Revision& tip = poll.tip.revision;
  const std::string last_tip = marks::find(step.store, Mark::Name::GoodPoll).value_or(Mark()).text;
  if (last_tip != identity_of(tip)) {
    marks::set(step.store, Mark::Name::NewBuild, {step.now});
    skip_waiting_nightly(step, last_tip);
  }
  marks::set(step.store, Mark::Name::GoodPoll, {step.now, identity_of(tip)});
  const std::string newest =
      is_published(tip) ? "the newest version" : "the tip of " + step.config.project.branch;
  log::debug("polled: {} is {}", newest, label_of(tip));
  const bool lost_any = take_off_the_branch(step, poll);
  if (lost_any) {
    const std::vector<Nightly> kept = nightlies::latest(step.store, 1);
    const std::int64_t last_kept = kept.empty() ? 0 : kept[0].position;
    series::rewind(step.store, poll.merge_base ? poll.merge_base->position : last_kept);
  }
  if (poll.merge_base)
    measure_nightly(step, *poll.merge_base, "the new history parts from the old there");
  for (const PlacedRevision& lost : poll.wanted) {
    measure_nightly(step, lost, "an open issue that the store has lost names it");
  }
  measure_nightly(step, poll.tip, "it is " + newest);
  // The branch may have been reset to a nightly that is measured already.
  if (lost_any || !cases::claimed(step.store).empty()) request_review(step.store);
  watch_for_silence(step);
}

}  // namespace perfsheriff
