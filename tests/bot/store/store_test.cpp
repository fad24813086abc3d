#include "bot/store/store.h"

#include "bot/store/cases.h"
#include "bot/store/queues.h"
#include "bot/store/tasks.h"
#include "core/base/codec.h"
#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff::store {
namespace {

constexpr Time kNow{1000h};

class Stored : public ::testing::Test {
 protected:
  Id add_case(const std::string& reason = {}) {
    Case c{.reason = reason};
    cases::add(store, c);
    return c.id;
  }

  Scratch scratch;
  Store store{scratch.path()};
};

TEST_F(Stored, ANewStoreIsInWalModeAtTheNewestVersion) {
  EXPECT_EQ(store.one("PRAGMA journal_mode", {}, &Row::text), "wal");
  EXPECT_EQ(store.one("PRAGMA user_version", {}, &Row::count), store_format_version());
}

TEST_F(Stored, ATaskWaitsForASchedulerOnlyWhileThatIsRecorded) {
  const Id id = tasks::start(store, {});
  tasks::set_progress(store, id, "x; waiting for the scheduler: y");
  EXPECT_FALSE(tasks::get(store, id).waits_for_scheduler);

  tasks::set_progress(store, id, "building");
  tasks::set_wait(store, id, "Resources", kNow);
  EXPECT_TRUE(tasks::active(store).at(0).waits_for_scheduler);
  EXPECT_EQ(tasks::get(store, id).progress, "building; waiting for the scheduler: Resources");
  tasks::set_wait(store, id, "", kNow);
  EXPECT_EQ(tasks::get(store, id).progress, "building");

  tasks::set_wait(store, id, "Priority", kNow);
  tasks::cancel(store, tasks::get(store, id), "it was cancelled");
  EXPECT_FALSE(tasks::get(store, id).waits_for_scheduler);
}

TEST(PlainKind, ReplacesOnlyAnOlderName) {
  EXPECT_EQ(plain_kind(describe(event::CommandReceived{3})), "command_received 3");
  EXPECT_EQ(plain_kind(PermissionQuestion::kKind), "permission");
  EXPECT_EQ(plain_kind("sync of case 3"), "sync of case 3");
}

TEST(StoreFile, ANewerOneIsRefusedUntouched) {
  const Scratch scratch;
  Store(scratch.path()).run_script("PRAGMA user_version = 999");
  const std::string before = read_file(scratch / "store.sqlite");
  EXPECT_THAT(error_of([&] { const Store newer(scratch.path()); }),
              HasSubstr("format version 999"));
  EXPECT_EQ(read_file(scratch / "store.sqlite"), before);
}

TEST_F(Stored, ATransactionLocksFromItsFirstWriteAndIsUndoneUnlessCommitted) {
  Store other(scratch.path());
  {
    const Transaction transaction(store);
    EXPECT_THAT(cases::all(store), IsEmpty());
    inbox::add(other, event::TaskReady{7});
    add_case();
    EXPECT_THAT(cases::all(other), IsEmpty());
  }
  EXPECT_THAT(cases::all(store), IsEmpty());
  EXPECT_EQ(std::get<event::TaskReady>(inbox::next(store, kNow).value().event).task, 7);
}

TEST_F(Stored, EachKindOfEventKeepsItsStoredForm) {
  const std::vector<std::pair<Event, std::string>> events{
      {event::TaskReady{1}, "task_ready 1"},
      {event::TaskEnded{2}, "task_ended 2"},
      {event::LookupSettled{3}, "lookup_settled 3"},
      {event::NightStored{4, "gpu"}, "night_stored 4"},
      {event::CaseOverdue{5}, "case_overdue 5"},
      {event::CaseOutdated{6}, "case_outdated 6"},
      {event::CommandReceived{7}, "order_heard 7"},
      {event::IssueMoved{8}, "issue_moved 8"},
      {event::PollWanted{}, "poll_wanted 0"},
      {event::LedgerDue{}, "ledger_due 0"}};
  for (const auto& [one, stored] : events) {
    inbox::add(store, one);
    EXPECT_EQ(store.one("SELECT kind || ' ' || subject FROM inbox", {}, &Row::text), stored);
    EXPECT_EQ(describe(inbox::next(store, kNow).value().event), stored);
    inbox::remove_all(store, one);
  }
}

TEST_F(Stored, AFailedTaskKeepsTheKindOfItsFailure) {
  using enum Error::Kind;
  for (const auto& [kind, stored] : {std::pair(GiveUp, GiveUp),
                                     {TryAgain, GiveUp},
                                     {BadInput, BadInput},
                                     {UnfitMachine, UnfitMachine}}) {
    const Id id = tasks::start(store, {.testbed = "local"});
    tasks::end(store, {.id = id, .state = TaskState::Failed, .failure = {"why", kind}});
    EXPECT_EQ(tasks::get(store, id).failure.kind, stored);
    EXPECT_EQ(tasks::get(store, id).failure.message, "why");
  }
}

TEST_F(Stored, OtherPeoplesTextStaysText) {
  const std::string text("'); DROP TABLE cases; --\0?", 26);
  EXPECT_EQ(cases::get(store, add_case(text)).reason, text);
  inbox::add(store, event::NightStored{1, text});
  EXPECT_EQ(std::get<event::NightStored>(inbox::next(store, kNow).value().event).testbed, text);
}

TEST_F(Stored, ACaseKeepsEachFieldOfItsWholeSuiteAndWritesItOnlyWhenItChanges) {
  const Comparison full{.series = {{"gpu", "ops", {{"mode", "eval"}}, "sort", "rate"},
                                   "1/s",
                                   Better::Higher,
                                   "Sort/8"},
                        .verdict = Verdict::Improved,
                        .reason = "so it is",
                        .status_before = Status::Timeout,
                        .status_after = Status::Failed,
                        .before = 1.5,
                        .after = 2.5,
                        .change = 0.25,
                        .interval = Interval{0.125, 0.5},
                        .exact = true,
                        .rounds = 7};
  const auto as_json = [](const Case& c) { return encode(CompareAnswer{.rows = c.whole_suite}); };
  Case c{.whole_suite = {full, {}}};
  cases::add(store, c);
  EXPECT_EQ(as_json(cases::get(store, c.id)), as_json(c));
  EXPECT_THAT(cases::get(store, add_case()).whole_suite, IsEmpty());

  c.whole_suite[0].interval->high = 0.75;
  cases::save(store, c);
  EXPECT_EQ(as_json(cases::get(store, c.id)), as_json(c));

  store.run_script(
      "CREATE TEMP TRIGGER t BEFORE DELETE ON case_rows BEGIN SELECT raise(FAIL, 'written'); END");
  EXPECT_NO_THROW(cases::save(store, c));
  c.whole_suite.pop_back();
  EXPECT_THROW(cases::save(store, c), Error);
}

TEST_F(Stored, AStuckMessageHoldsUpItsOwnCaseOnly) {
  const Id stuck = add_case();
  const Id other = add_case();
  outbox::add(store, {.case_id = stuck});
  outbox::add(store, {.kind = Message::Kind::Comment, .case_id = stuck});
  outbox::add(store, {.case_id = other});
  outbox::postpone(store, outbox::next(store, kNow).value().id, {kNow + 1h, false, "502"});

  const Message next = outbox::next(store, kNow).value();
  EXPECT_EQ(next.case_id, other);
  outbox::remove(store, next.id);
  EXPECT_FALSE(outbox::next(store, kNow));
  EXPECT_FALSE(backlog::any_due_by(store, kNow + 1min, true));
}

TEST_F(Stored, SyncsMergeUntilOneHasBegun) {
  const Message sync{.case_id = add_case()};
  outbox::add(store, sync);
  outbox::add(store, sync);
  EXPECT_EQ(backlog::unsent_messages(store), 1U);
  outbox::count_attempt(store, outbox::next(store, kNow).value().id);
  outbox::add(store, sync);
  EXPECT_EQ(backlog::unsent_messages(store), 2U);
}

TEST_F(Stored, ARestartHastensRetriesButKeepsToARateLimit) {
  outbox::add(store, {.case_id = add_case()});
  const Id message = outbox::next(store, kNow).value().id;
  for (const bool held : {true, false}) {
    outbox::postpone(store, message, {kNow + 1h, held, "403"});
    backlog::reset_backoff(store);
    EXPECT_EQ(outbox::next(store, kNow).has_value(), !held);
  }
}

TEST_F(Stored, JobsQueueByPriorityAndLeaveWithTheirTask) {
  const Id background = tasks::start(store, {.priority = Priority::Background});
  const Id urgent = tasks::start(store, {.priority = Priority::Person});
  const Build build{.revision = {.commit = "abc"}};
  jobs::add(store, background, "", {.builds = {build}});
  EXPECT_EQ(jobs::tasks_ahead_of(store, jobs::unfinished(store).at(0)), 1);
  jobs::add(store, urgent, "", {});
  EXPECT_EQ(jobs::unfinished(store).at(0).task, urgent);
  EXPECT_THAT(jobs::needed_builds(store), ElementsAre(key_of(build)));

  tasks::end(store, {.id = background, .state = TaskState::Cancelled});
  EXPECT_EQ(jobs::unfinished(store).size(), 1U);
  EXPECT_THAT(jobs::needed_builds(store), IsEmpty());
}

}  // namespace
}  // namespace perfsheriff::store
