// Which rows keep a pull request's check from passing, and how checks and waivers are kept in
// the store and in a comment.

#include "bot/pulls/objections.h"

#include "bot/cases/triage.h"
#include "bot/store/cases.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/tracker/pull_checks.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace perfsheriff::pulls {
namespace {

Comparison row_of(const std::string& name, Verdict verdict, double after, int rounds = 48) {
  return {.series = {{"local", "ops", {}, name, "time"}, "s", Better::Lower},
          .verdict = verdict,
          .before = 1,
          .after = after,
          .change = after - 1,
          .rounds = rounds};
}

PullCheck check_of(const std::vector<Comparison>& rows) {
  const Task task{.testbed = "local",
                  .cells = {{.workload = {.suite = "ops"}}},
                  .request = CompareRequest{},
                  .answer = CompareAnswer{.rows = rows}};
  return {.head = std::string(40, 'a'),
          .state = PullCheck::State::Done,
          .objections = find_objections(task, Config{})};
}

TEST(Objections, AnUnclearResultCountsIfItIsPastTheThresholdOrBarelyMeasured) {
  const auto result = [](double after, int rounds) {
    return result_of(check_of({row_of("sort", Verdict::Inconclusive, after, rounds)}));
  };
  EXPECT_EQ(result(1.08, 48), CheckResult::Failure);
  EXPECT_EQ(result(1.03, 48), CheckResult::Success);
  EXPECT_EQ(result(0.8, 48), CheckResult::Success);
  EXPECT_EQ(result(1, 1), CheckResult::Failure);
}

TEST(Objections, ABenchmarkThatFailsAtTheBaseTooCountsOnlyIfNothingElseRan) {
  const Comparison broken{.series = row_of("hash", Verdict::Failed, 1).series,
                          .verdict = Verdict::Failed,
                          .status_before = Status::Failed,
                          .status_after = Status::Failed};
  EXPECT_EQ(result_of(check_of({broken, row_of("sort", Verdict::Unchanged, 1)})),
            CheckResult::Success);
  EXPECT_EQ(result_of(check_of({broken})), CheckResult::Error);
}

TEST(Objections, AWaiverToleratesNoiseInProportionToTheChange) {
  const auto result = [](double after) {
    PullCheck check = check_of({row_of("sort", Verdict::Regressed, after)});
    check.waiver = Waiver{.sizes = {row_of("sort", Verdict::Regressed, 10)}};
    apply_waiver(check);
    return result_of(check);
  };
  EXPECT_EQ(result(10.3), CheckResult::Success);
  EXPECT_EQ(result(11), CheckResult::Failure);
}

TEST(Objections, WhatWasBarelyMeasuredIsWaivedOnlyForItsHead) {
  const Comparison barely = row_of("sort", Verdict::Inconclusive, 1.2, 1);
  const auto result = [&](const Comparison& waived, char head) {
    PullCheck check = check_of({barely});
    check.waiver = Waiver{.sizes = {waived}, .head = std::string(40, head)};
    apply_waiver(check);
    return result_of(check);
  };
  EXPECT_EQ(result(barely, 'a'), CheckResult::Success);
  EXPECT_EQ(result(barely, 'b'), CheckResult::Failure);
  EXPECT_EQ(result(row_of("sort", Verdict::Regressed, 1.3), 'b'), CheckResult::Failure);
}

TEST(StoredChecks, AWaiverForANewHeadRenewsNothingThatHasNoSize) {
  const Scratch scratch;
  store::Store store(scratch.path());
  const Config config;
  const tasks::EventContext context{store, config, Time()};
  const Comparison not_run = row_of("", Verdict::Failed, 1);
  cases::waive_in_advance(
      context, 7,
      {.sizes = {not_run, row_of("sort", Verdict::Regressed, 2)}, .head = "a", .any_size = true});
  cases::waive_in_advance(context, 7, {.head = "a"});
  EXPECT_EQ(store::waivers::find(store, 7).value().sizes.size(), 2);
  EXPECT_TRUE(store::waivers::find(store, 7).value().any_size);
  cases::waive_in_advance(context, 7, {.head = "b"});
  EXPECT_EQ(store::waivers::find(store, 7).value().sizes.size(), 1);
  EXPECT_FALSE(store::waivers::find(store, 7).value().any_size);
}

TEST(StoredChecks, PruningKeepsWhatIsStillNeeded) {
  const Scratch scratch;
  store::Store store(scratch.path());
  const Time limit{1000h};
  const auto add = [&](std::int64_t pull, PullCheck::Scope scope, Duration age = 1h,
                       PullCheck::State state = PullCheck::State::Done) {
    PullCheck check{.pull_request = pull,
                    .scope = scope,
                    .started_at = limit - age,
                    .state = state,
                    .details = "table"};
    store::pull_checks::add(store, check);
    return check.id;
  };
  using enum PullCheck::Scope;
  store::pull_checks::set_comment(store, add(1, Whole), 55);
  add(1, Partial);
  add(1, MergeGroup);
  const Id latest = add(1, Whole);
  store::pull_checks::set_comment(store, latest, 55);
  const Id active = add(2, Partial, 1h, PullCheck::State::Measuring);
  const Id unsent = add(2, Partial);
  store::outbox::add(store, {.kind = store::Message::Kind::Check, .check_id = unsent});
  const Id recent = add(2, Partial, -1h);
  const Id newest = add(2, MergeGroup);

  store::pull_checks::prune(store, limit);
  EXPECT_THAT(store.all("SELECT id FROM pull_checks ORDER BY id", {}, &store::Row::integer),
              ElementsAre(latest, active, unsent, recent, newest));
  EXPECT_EQ(store::pull_checks::get(store, latest).comment_id, 55);
  EXPECT_EQ(store::pull_checks::get(store, latest).details, "");
  EXPECT_EQ(store::pull_checks::get(store, recent).details, "table");
}

TEST(CheckRecord, HoldsAThousandWaivedRows) {
  std::vector<Comparison> rows;
  rows.reserve(1000);
  for (int i = 0; i < 1000; ++i) {
    rows.push_back(row_of(fmt::format("op --> {}", i), Verdict::Regressed, 1.1 + i / 7919.0));
  }
  PullCheck check = check_of(rows);
  check.waiver = Waiver{.who = "mona", .sizes = rows};
  const std::string record = tracker::format_check_record("widgets", check);
  std::optional<PullCheck> read =
      tracker::parse_check_record("widgets", "text\n" + record + "\r\n");
  ASSERT_TRUE(read);
  check.waiver = read->waiver;
  apply_waiver(check);
  EXPECT_EQ(result_of(check), CheckResult::Success);
  EXPECT_EQ(read->objections.size(), rows.size());
  EXPECT_FALSE(tracker::parse_check_record("gadgets", record));
  EXPECT_FALSE(tracker::parse_check_record("widgets", record.substr(0, record.size() / 2)));
}

}  // namespace
}  // namespace perfsheriff::pulls
