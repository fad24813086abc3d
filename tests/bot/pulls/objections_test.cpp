// Which rows keep a pull request's check from passing, and the record that carries them in a
// comment.

#include "bot/pulls/objections.h"

#include "bot/tracker/pull_checks.h"
#include "tests/support/expect.h"

namespace perfsheriff {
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

TEST(CheckRecord, HoldsAThousandWaivedRows) {
  std::vector<Comparison> rows;
  rows.reserve(1000);
  for (int i = 0; i < 1000; ++i) {
    rows.push_back(row_of(fmt::format("op --> {}", i), Verdict::Regressed, 1.1 + i / 7919.0));
  }
  PullCheck check = check_of(rows);
  check.waiver = Waiver{.who = "mona", .sizes = rows};
  const std::string record = format_check_record("widgets", check);
  std::optional<PullCheck> read = parse_check_record("widgets", "text\n" + record + "\r\n");
  ASSERT_TRUE(read);
  check.waiver = read->waiver;
  apply_waiver(check);
  EXPECT_EQ(result_of(check), CheckResult::Success);
  EXPECT_EQ(read->objections.size(), rows.size());
  EXPECT_FALSE(parse_check_record("gadgets", record));
  EXPECT_FALSE(parse_check_record("widgets", record.substr(0, record.size() / 2)));
}

}  // namespace
}  // namespace perfsheriff
