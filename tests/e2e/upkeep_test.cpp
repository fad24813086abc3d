// The state directory over the years: backups, older formats, and pruning.

#include <cmath>
#include <csignal>
#include <set>

#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/store.h"
#include "bot/store/tasks.h"
#include "core/base/codec.h"
#include "core/base/files.h"
#include "tests/support/expect.h"
#include "tests/support/sandbox.h"

namespace perfsheriff {
namespace {

using ::testing::AllOf;
using ::testing::Pair;

class Upkeep : public ::testing::Test {
 protected:
  Upkeep() { box.configure(); }

  void night(double sort) {
    box.repo.commit({.files = {{"figures.json", figures({{"sort", sort}})}}});
    box.ok({"serve", "--once"});
  }
  std::string all_that_is_shown() const { return box.ok({"export"}) + box.ok({"show", "1"}); }
  std::string refusal(std::vector<std::string> arguments, int status = 2) const {
    const process::CommandResult result = box.run(std::move(arguments));
    EXPECT_EQ(result.status, status) << result.err;
    return result.err;
  }
  void lay_out_store(int version) const {
    fs::remove_all(state);
    fs::create_directory(state);
    store::Database(state / "store.sqlite")
        .run_script(read_file(source_path(fmt::format("tests/e2e/stores/format-{}.sql", version))));
  }

  Sandbox box;
  fs::path state = box.scratch / ".perfsheriff";
};

TEST_F(Upkeep, ABackupOfARunningDaemonRestoresItsWholeLife) {
  night(10);
  night(13);
  Running daemon = box.start({"serve"});
  daemon.port();
  box.ok({"comment", "1", "/perf cc @ann"});  // This is in the log, and not yet in the file.
  const std::string shown = all_that_is_shown();
  {
    store::Store writer(state);
    const store::Transaction unfinished(writer);
    writer.write("DELETE FROM points");
    EXPECT_THAT(box.ok({"backup", "it's.sqlite"}), HasSubstr("Wrote it's.sqlite"));
  }
  EXPECT_THAT(refusal({"restore", "it's.sqlite"}, 3), HasSubstr("Stop it first"));
  box.ok({"comment", "1", "/perf noise"});
  daemon.stop(SIGKILL);

  EXPECT_THAT(box.ok({"restore", "it's.sqlite"}), HasSubstr("replaced-1"));
  EXPECT_EQ(all_that_is_shown(), shown);
  EXPECT_THAT(box.ok({"cases", "--state-dir", state / "replaced-1"}), HasSubstr("noise"));

  // A plain copy into a fresh directory is a restore too.
  fs::remove_all(state);
  fs::create_directory(state);
  fs::copy_file(box.scratch / "it's.sqlite", state / "store.sqlite");
  EXPECT_EQ(all_that_is_shown(), shown);
  EXPECT_EQ(store::Store(state).one("PRAGMA journal_mode", {}, &store::Row::text), "wal");
  night(10);
  EXPECT_THAT(box.ok({"cases", "--state", "fixed"}), HasSubstr("sort"));
}

TEST_F(Upkeep, NeitherBackupNorRestoreLosesAnything) {
  EXPECT_THAT(refusal({"backup", "copy"}), HasSubstr("there is no store here"));
  EXPECT_FALSE(fs::exists(state));
  night(10);
  const std::string history = box.ok({"export"});
  EXPECT_THAT(refusal({"backup", "perfsheriff.yaml"}), HasSubstr("is no earlier backup"));
  EXPECT_THAT(refusal({"backup", ".perfsheriff/store.sqlite"}), HasSubstr("the store itself"));
  EXPECT_THAT(refusal({"backup", "nowhere/copy"}), HasSubstr("does not exist"));
  box.ok({"backup", "copy"});
  EXPECT_THAT(box.ok({"backup", "copy", "--json"}), HasSubstr(R"("file": "copy")"));

  const std::string whole = read_file(box.scratch / "copy");
  box.scratch.write("cut", whole.substr(0, whole.size() / 2));
  EXPECT_THAT(refusal({"restore", "cut"}), HasSubstr("cut off or damaged"));
  EXPECT_THAT(refusal({"restore", "perfsheriff.yaml"}), HasSubstr("it is no backup"));
  store::Database(box.scratch / "other").run_script("CREATE TABLE notes (text)");
  EXPECT_THAT(refusal({"restore", "other"}), HasSubstr("not a store of perfsheriff's"));
  store::Database(box.scratch / "other").run_script("PRAGMA user_version = 1");
  const std::string other = read_file(box.scratch / "other");
  EXPECT_THAT(refusal({"restore", "other"}), HasSubstr("not a store of perfsheriff's"));
  EXPECT_THAT(refusal({"backup", "other"}), HasSubstr("is no earlier backup"));
  EXPECT_EQ(read_file(box.scratch / "other"), other);
  store::Database(box.scratch / "copy").run_script("PRAGMA user_version = 999");
  EXPECT_THAT(refusal({"restore", "copy"}), HasSubstr("Upgrade perfsheriff"));
  EXPECT_EQ(box.ok({"export"}), history);
}

TEST_F(Upkeep, ABackupIsAsPrivateAsWhatItReplacesOrElseTheStore) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  const store::Store store(state);
  fs::permissions(box.scratch.write("earlier", ""), kPrivate);
  box.ok({"backup", "earlier"});
  EXPECT_EQ(fs::status(box.scratch / "earlier").permissions(), kPrivate);
  fs::permissions(state / "store.sqlite", kPrivate);
  box.ok({"backup", "copy"});
  EXPECT_EQ(fs::status(box.scratch / "copy").permissions(), kPrivate);
}

TEST_F(Upkeep, GitIgnoresTheStateDirectoryButNoDirectoryOfTheUsers) {
  fs::create_directories(state / "mirrors");  // As `backfill` does before it opens the store.
  const store::Store ours(state);
  EXPECT_EQ(read_file(state / ".gitignore"), "*\n");
  const store::Store among_others(box.scratch.path());
  EXPECT_FALSE(fs::exists(box.scratch / ".gitignore"));
}

TEST_F(Upkeep, ANewerStoreIsRefusedUntouched) {
  for (const double sort : {10, 13})
    box.repo.commit({.files = {{"figures.json", figures({{"sort", sort}})}}});
  store::Store(state).run_script("PRAGMA user_version = 999");
  const std::string before = read_file(state / "store.sqlite");
  const std::vector<std::vector<std::string>> commands{
      {"check"},
      {"serve"},
      {"serve", "--once"},
      {"status"},
      {"cases"},
      {"show", "1"},
      {"comment", "1", "/perf help"},
      {"bisect", "--good", "main~1", "--bad", "main"},
      {"backfill", "--last", "1"},
      {"detect"},
      {"compare", "main~1", "main"},
      {"import", "repo/figures.json", "--commit", "main", "--suite", "ops"},
      {"export"},
      {"backup", "copy"}};
  for (const std::vector<std::string>& command : commands) {
    SCOPED_TRACE(command.front());
    EXPECT_THAT(refusal(command),
                AllOf(HasSubstr("format version 999"), HasSubstr("Upgrade perfsheriff")));
    EXPECT_TRUE(read_file(state / "store.sqlite") == before);
  }
}

TEST_F(Upkeep, ABackupFromBeforeAnUpgradeIsTheWayBack) {
  night(10);
  const std::string history = box.ok({"export"});
  box.ok({"backup", "copy"});
  store::Store(state).run_script("PRAGMA user_version = 999");
  const std::string newer = read_file(state / "store.sqlite");
  box.ok({"restore", "copy"});
  EXPECT_EQ(box.ok({"export"}), history);
  EXPECT_TRUE(read_file(state / "replaced-1/store.sqlite") == newer);
}

TEST_F(Upkeep, NeitherCheckNorBackupMigratesAnOlderStore) {
  box.repo.commit();
  lay_out_store(1);
  const std::string before = read_file(state / "store.sqlite");
  EXPECT_THAT(box.ok({"check"}), HasSubstr("format version 1, and its next use migrates it"));
  box.ok({"backup", "copy"});
  EXPECT_EQ(
      store::Database(box.scratch / "copy").one("PRAGMA user_version", {}, &store::Row::count), 1);
  EXPECT_TRUE(read_file(state / "store.sqlite") == before);
  box.ok({"status"});
  EXPECT_THAT(box.ok({"check"}), HasSubstr("ok       store: "));
}

std::vector<std::string> schema_of(const fs::path& state) {
  return store::Store(state).all("SELECT sql FROM sqlite_master WHERE sql NOTNULL ORDER BY name",
                                 {}, &store::Row::text);
}

// Each file is a dump of the store that a perfsheriff of that format wrote, in four nights on which
// `sort` took 10, 13, 10 and 15 seconds. A new migration needs a file of the format that it leaves.
TEST_F(Upkeep, AStoreOfEachEarlierFormatKeepsItsHistoryAndItsCases) {
  ASSERT_GT(store::store_format_version(), 1);
  for (int version = 1; version < store::store_format_version(); ++version) {
    lay_out_store(version);
    EXPECT_THAT(box.ok({"export"}),
                AllOf(HasSubstr(",10.0,"), HasSubstr(",13.0,"), HasSubstr(",15.0,")));
    EXPECT_THAT(box.ok({"cases", "--state", "fixed"}), HasSubstr("30.0% slower"));
    EXPECT_THAT(box.ok({"show", "1"}), HasSubstr("Sort by insertion"));
    EXPECT_THAT(box.ok({"cases", "--state", "open"}), HasSubstr("50.0% slower"));
    store::Store store(state);
    const Case open = store::cases::get(store, 3);
    const Comparison sort{.series = open.signals.at(0).series,
                          .verdict = Verdict::Regressed,
                          .reason = "past the threshold of 5%, exactly the same in 6 rounds",
                          .before = 10,
                          .after = 15,
                          .change = 0.5,
                          .interval = Interval{0.5, 0.5},
                          .exact = true,
                          .rounds = 6};
    EXPECT_EQ(encode(CompareAnswer{.rows = open.whole_suite}),
              encode(CompareAnswer{.rows = {sort}}));
    box.ok({"comment", "3", "/perf accept it is needed"});
    EXPECT_THAT(box.ok({"cases", "--state", "accepted"}), HasSubstr("50.0% slower"));
    EXPECT_THAT(box.ok({"status"}), HasSubstr("Queue: empty"));
    EXPECT_EQ(schema_of(state), schema_of(box.scratch / "fresh"));
    EXPECT_EQ(store.one("PRAGMA integrity_check", {}, &store::Row::text), "ok");
    EXPECT_THAT(store.all("PRAGMA foreign_key_check", {}, &store::Row::text), IsEmpty());
  }
}

// Its fifth night took 27 seconds, and that was waived.
TEST_F(Upkeep, AStoreOfFormatTwoGoesOnWithItsOpenFixedAndWaivedCases) {
  const std::string history = read_file(source_path("tests/e2e/stores/format-2.history"));
  ASSERT_EQ(process::capture({.arguments = {"git", "-C", box.repo.path(), "fast-import", "--quiet"},
                              .input = history})
                .status,
            0);
  box.repo.git({"reset", "--hard", "main"});
  lay_out_store(2);
  store::Store store(state);
  const auto states = [&] {
    std::vector<std::string> found;
    for (const Case& c : store::cases::all(store)) {
      if (c.filed) found.emplace_back(name_of(c.state));
    }
    return found;
  };
  EXPECT_THAT(states(), ElementsAre("fixed", "open", "accepted"));
  const Case waived = store::cases::find_by_issue(store, "acme/widget", 3).value();
  EXPECT_EQ(waived.waiver.value().reason, "safety comes first");
  EXPECT_TRUE(waived.issue->closed);
  std::vector<std::pair<StepKind, double>> steps;
  for (const LedgerEntry& entry : store::ledger::of_series(store, 1)) {
    steps.emplace_back(entry.kind, std::round(100 * entry.remains));
  }
  EXPECT_THAT(steps, ElementsAre(Pair(StepKind::Regression, 130), Pair(StepKind::Regression, 150),
                                 Pair(StepKind::Regression, 180), Pair(StepKind::Fix, 100)));

  box.repo.commit();
  box.ok({"serve", "--once"});
  EXPECT_THAT(states(), ElementsAre("fixed", "open", "accepted"));
  night(18);
  EXPECT_THAT(states(), ElementsAre("fixed", "fixed", "accepted"));
  night(10);
  EXPECT_THAT(states(), ElementsAre("fixed", "fixed", "fixed"));
}

// The dashboard's lists read only these, and a closed case is never saved again.
TEST_F(Upkeep, MigratingFromFormatOneGivesEachCaseItsBrief) {
  lay_out_store(1);
  store::Store store(state);
  const std::vector<store::CaseSummary> all = store::case_summaries::latest(store, {}, 10);
  ASSERT_EQ(all.size(), 3U);
  for (const auto& [brief, signals] : all) {
    const Case whole = store::cases::get(store, brief.id);
    EXPECT_EQ(signals, whole.signals.size());
    EXPECT_EQ(report::case_title(brief, {}), report::case_title(whole, {}));
    EXPECT_THAT(brief.timeline, IsEmpty());
    EXPECT_TRUE(store::cases::key_is_taken(store, whole.key));
  }
  std::vector<std::pair<Id, SignalCause>> of_sort;
  for (const auto& [brief, cause] : store::case_summaries::of_series(store, 1, 10))
    of_sort.emplace_back(brief.c.id, cause);
  EXPECT_THAT(of_sort, ElementsAre(Pair(3, SignalCause::Commit), Pair(2, SignalCause::Pending),
                                   Pair(1, SignalCause::Commit)));
  EXPECT_EQ(store::case_summaries::counts_on(store, "local").confirmed, 2U);
}

TEST_F(Upkeep, PruningTakesWhatIsOldAndSparesHistoryCasesAndUnfinishedTasks) {
  box.configure("keep: {logs: 10d, builds: 10d, samples: 20d}");
  night(10);
  night(13);
  const std::string shown = all_that_is_shown();
  store::Store store(state);
  const auto count = [&](const char* sql) {
    return store.one(sql, {}, &store::Row::count).value();
  };
  const auto age = [&](const fs::path& directory, std::chrono::days days) {
    fs::create_directories(directory);
    fs::last_write_time(directory, fs::file_time_type::clock::now() - days);
  };
  // Interrupted at a terminal a month ago, and still to be resumed.
  const Id paused =
      store::tasks::start(store, {.owner = {Owner::Kind::Terminal}, .testbed = "local"});
  store::jobs::add(store, paused, "", {});
  const store::jobs::QueueEntry ticket = store::jobs::unfinished(store).at(0);
  store::jobs::mark_running(store, ticket.id, system_clock().now());
  store::tasks::pause(store, paused);
  store.write("UPDATE jobs SET state = 'done' WHERE id = ?", {ticket.id});
  store.write("DELETE FROM inbox WHERE kind = 'task_ready'");
  store.write("UPDATE jobs SET started_at = started_at - 30 * 86400 WHERE task != 2");
  fs::create_directories(state / "jobs" / ticket.name);
  for (const auto& job : fs::directory_iterator(state / "jobs")) age(job, std::chrono::days(11));
  age(state / "jobs/recent", std::chrono::days(9));
  age(state / "downloads/old", std::chrono::days(31));
  age(state / "downloads/perhaps-needed", std::chrono::days(29));

  Running daemon = box.start({"serve"});
  EXPECT_TRUE(eventually([&] { return count("SELECT count(DISTINCT task) FROM jobs") == 2; }));
  daemon.stop(SIGTERM);
  EXPECT_THAT(store.all("SELECT DISTINCT task FROM jobs ORDER BY task", {}, &store::Row::integer),
              ElementsAre(2, paused));
  EXPECT_EQ(count("SELECT count(answer) FROM tasks WHERE owner_kind = 'nightly'"), 1);
  std::set<std::string> left;
  for (const char* root : {"jobs", "downloads"}) {
    for (const auto& entry : fs::directory_iterator(state / root))
      left.insert(entry.path().filename());
  }
  EXPECT_THAT(left, ElementsAre(".lock", ticket.name, "perhaps-needed", "recent"));
  EXPECT_EQ(all_that_is_shown(), shown);

  // A build that has lain unused goes when the next is made, and is made again if it is needed.
  const fs::path builds = state / "workspace/builds";
  for (const auto& build : fs::directory_iterator(builds)) {
    if (!build.is_directory()) continue;
    write_file(build.path() / "old", "");
    fs::last_write_time(build.path() / "build.json", fs::file_time_type::clock::now() - 11 * 24h);
  }
  night(10);
  for (const auto& build : fs::directory_iterator(builds))
    EXPECT_FALSE(fs::exists(build.path() / "old"));
  EXPECT_THAT(box.ok({"cases", "--state", "fixed"}), HasSubstr("sort"));
}

}  // namespace
}  // namespace perfsheriff
