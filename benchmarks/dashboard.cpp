// Times each page and API call over HTTP, with 10 million points in 20,000 series and a case for
// each night. Usage: benchmark-dashboard [SERIES NIGHTS]

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/tasks.h"
#include "bot/web/routes.h"
#include "bot/web/server.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/numbers.h"
#include "tests/support/big_store.h"
#include "tests/support/web_client.h"

namespace perfsheriff {
namespace {

constexpr Duration kTarget = 200ms;
constexpr int kRepeats = 7;
constexpr int kSignals = 20;

Comparison row_of(const BigHistory& history, int number, int night, double change) {
  const Reading reading = history.reading(number % history.series, night);
  return {.series = reading.series,
          .verdict = change > 0 ? Verdict::Regressed : Verdict::Unchanged,
          .before = reading.value,
          .after = *reading.value * (1 + change),
          .change = change,
          .interval = Interval{change - 0.01, change + 0.01}};
}

// It blames a commit, and its explanation has measured that many series.
Case case_of(const BigHistory& history, const Nightly& base, const Nightly& affected, int suite) {
  const int night = static_cast<int>(affected.position);
  const Commit commit{affected.revision.commit, "Change something", "Dev"};
  Case c{
      .state = night % 10 == 0 ? CaseState::Open : CaseState::Accepted,
      .raised_at = affected.seen_at,
      .testbed = history.testbed,
      .base = base,
      .affected = affected,
      .bisection = Bisection{.verdict = BisectVerdict::Found},
      .culprit = Culprit{.commits = {commit}, .before = base.revision, .after = affected.revision},
      .timeline = std::vector<TimelineEntry>(8, {affected.seen_at + 1h, "something happened"})};
  for (int number = 0; number < suite; ++number) {
    const bool moved = number < kSignals;
    const Comparison& row =
        c.whole_suite.emplace_back(row_of(history, night + number, night, moved ? 0.1 : 0));
    if (moved)
      c.signals.push_back({.series = row.series, .rerun = row, .cause = SignalCause::Commit});
  }
  c.bisection->probes.assign(10, {.revision = base.revision, .values = {1, 1, 1, 1, 1, 1}});
  return c;
}

// Case 1 is about a suite of all the series. The others' suites have a hundredth of them.
void add_cases(store::Store& store, const BigHistory& history) {
  store::Transaction transaction(store);
  const std::vector<Nightly> builds = store::nightlies::between(store, 0, history.nights + 1);
  for (std::size_t at = 1; at < builds.size(); ++at) {
    const int suite = at == 1 ? history.series : std::max(history.series / 100, kSignals);
    Case c = case_of(history, builds[at - 1], builds[at], suite);
    store::cases::add(store, c);
  }
  const Revision& tip = builds.back().revision;
  const Id task =
      store::tasks::start(store, {.testbed = history.testbed, .request = MeasureRequest{tip}});
  store::jobs::add(store, task, "", {.builds = {{.revision = tip}}});
  transaction.commit();
}

bool meets_target(const WebClient& client, const std::string& target) {
  std::vector<double> times;
  std::size_t bytes = 0;
  const std::clock_t start = std::clock();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const Stopwatch watch;
    const github::HttpResponse response = client.get(target);
    times.push_back(watch.elapsed() / 1ms);
    if (response.status != 200) throw give_up("{}: {} {}", target, response.status, response.body);
    bytes = response.body.size();
  }
  const double cpu = 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kRepeats;
  fmt::print("{:>8.1f} {:>8.1f} {:>8.1f} {:>8.1f} {:>7}  {}\n", times.front(), median_of(times),
             std::ranges::max(times), cpu, bytes / 1000, target);
  std::fflush(stdout);
  return std::ranges::max(times) < kTarget / 1ms;
}

bool meets_targets(const BigHistory& history, const fs::path& directory) {
  const Config config{.state_dir = directory, .server = {.port = 0}};
  store::Store store(directory);
  history.write_to(store, system_clock().now());
  add_cases(store, history);
  store.run_script("PRAGMA wal_checkpoint(TRUNCATE)");
  const web::Server server(
      config.server, web::web_routes(config, {.is_healthy = [] { return true; }, .wake = [] {}}));
  const WebClient client(server.port());

  fmt::print("{} series, {} nights, {} MB. Milliseconds over {} requests each:\n", history.series,
             history.nights, fs::file_size(directory / "store.sqlite") / 1'000'000, kRepeats);
  fmt::print("{:>8} {:>8} {:>8} {:>8} {:>7}\n", "first", "median", "slowest", "CPU", "kB");
  const std::string oldest = "/compare?a=" + history.revision(1).commit.substr(0, 7);
  bool met = true;
  for (const std::string& target : std::vector<std::string>{"/",
                                                            "/cases",
                                                            "/cases?q=model_3&sort=worst",
                                                            "/cases/1",
                                                            "/cases/2",
                                                            "/series",
                                                            "/series?q=model_1*/operator_7",
                                                            "/series/30",
                                                            "/series/30/history.csv",
                                                            "/compare",
                                                            oldest,
                                                            "/testbeds",
                                                            "/jobs/1",
                                                            "/metrics",
                                                            "/api/v1/status",
                                                            "/api/v1/cases",
                                                            "/api/v1/series",
                                                            "/api/v1/series/30",
                                                            "/api/v1/jobs",
                                                            "/api/v1/compare"}) {
    met &= meets_target(client, target);
  }
  return met;
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) try {
  using namespace perfsheriff;
  BigHistory history{.series = 20'000, .nights = 500};
  if (argc == 3) history = {.series = std::stoi(argv[1]), .nights = std::stoi(argv[2])};
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-dashboard-{}", ::getpid());
  const bool met = meets_targets(history, directory);
  fs::remove_all(directory);
  fmt::print("{}\n", met ? "Every request took under 200 ms." : "The target of 200 ms is missed.");
  return met ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
