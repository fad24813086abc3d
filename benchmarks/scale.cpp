// The built daemon on a long history: its start, one more night, and then its idleness.
// Usage: benchmark-scale [SERIES...]     By default 2000 and 20000, each of 500 nights.
//
// The store also holds 20 open cases, each with a row for every series. A night's time runs from
// the runner's result to the end of the analysis, and the idle daemon is the one that did it.

#include <csignal>
#include <cstdio>

#include <unistd.h>

#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/process/linux.h"
#include "core/process/process.h"
#include "tests/support/big_store.h"

namespace perfsheriff {
namespace {

constexpr int kNights = 500;
constexpr int kOpenCases = 20;
constexpr int kSignalsOfACase = 10;
constexpr Duration kSettling = 5s;
constexpr Duration kIdleSpan = 30s;
constexpr Duration kPatience = 5min;

constexpr Duration kMostToStart = 1s;
constexpr Duration kMostForASeries = 1s / 2000.0;
constexpr double kMostMegabytes = 30;
constexpr double kMostOfACore = 0.001;

std::string git(const fs::path& repo, std::vector<std::string> arguments, std::string input = {}) {
  arguments.insert(arguments.begin(), "git");
  const process::CommandResult result =
      process::capture({std::move(arguments), repo, {}, std::move(input)});
  if (result.status != 0) throw give_up("git failed: {}", result.err);
  return result.out;
}

// One for each night, and then tonight's.
std::vector<std::string> make_commits(const fs::path& repo) {
  fs::create_directories(repo);
  git(repo, {"init", "--quiet", "--bare"});
  std::string stream;
  for (int night = 1; night <= kNights + 1; ++night) {
    stream += fmt::format(
        "commit refs/heads/main\ncommitter Dev <dev@example.invalid> {} +0000\ndata 0\n",
        1'700'000'000 + night * 86'400);
  }
  git(repo, {"fast-import", "--quiet"}, stream);
  const std::string list = git(repo, {"rev-list", "--reverse", "main"});
  const std::vector<std::string_view> lines = split(trim(list), '\n');
  return {lines.begin(), lines.end()};
}

void add_open_cases(store::Store& store, const BigHistory& history) {
  const std::vector<Nightly> latest = store::nightlies::latest(store, 100);
  Case c{.state = CaseState::Open,
         .testbed = history.testbed,
         .base = latest.back(),
         .affected = latest.at(98),
         .filed = true};
  for (int number = 0; number < history.series; ++number) {
    const Reading reading = history.reading(number, kNights);
    c.whole_suite.push_back({.series = reading.series,
                             .verdict = Verdict::Unchanged,
                             .before = reading.value,
                             .after = reading.value,
                             .change = 0,
                             .interval = Interval{-0.01, 0.01}});
  }
  store::Transaction transaction(store);
  for (int index = 0; index < kOpenCases * kSignalsOfACase; ++index) {
    Comparison row = c.whole_suite.at(static_cast<std::size_t>(index) % c.whole_suite.size());
    row.before = row.after.value() / 2;
    row.change = 1;
    c.signals.push_back(
        {.series = row.series, .threshold = 0.05, .rerun = row, .cause = SignalCause::Unexplained});
    if (std::ssize(c.signals) < kSignalsOfACase) continue;
    store::cases::add(store, c);
    c.signals.clear();
  }
  transaction.commit();
}

void make_project(const fs::path& directory, int series) {
  const BigHistory history{
      .series = series, .nights = kNights, .commits = make_commits(directory / "repo")};
  store::Store store(directory / "state");
  history.write_to(store, system_clock().now());
  add_open_cases(store, history);
  std::vector<std::string> rows;
  for (int number = 0; number < series; ++number) {
    const Reading reading = history.reading(number, kNights + 1);
    rows.push_back(fmt::format(R"({{"name": "{}", "value": {}}})", reading.series.key.name,
                               reading.value.value()));
  }
  write_file(directory / "tonight.json",
             R"({"schema": 1, "measurements": [)" + join(rows, ",\n") + "]}");
  write_file(directory / "perfsheriff.yaml", R"(
state_dir: state
project: {repo: repo}
suites: [{name: ops, run: cat "$PERFSHERIFF_CONFIG_DIR/tonight.json"}]
testbeds: [{name: local, canaries: false}]
server: {listen: "127.0.0.1:0"}
)");
}

class Daemon {
 public:
  explicit Daemon(const fs::path& directory)
      : log_(directory / "log"),
        process_({{program_directory() / "perfsheriff", "serve"},
                  directory,
                  {{"PERFSHERIFF_LOG", "info"}}},
                 log_) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    process_.signal(SIGTERM);
    while (!process_.poll()) system_clock().sleep(10ms);
  }

  void await(std::string_view words) {
    for (const Stopwatch waited; read_file(log_).find(words) == std::string::npos;) {
      if (process_.poll() || waited.elapsed() > kPatience) {
        throw give_up("the daemon never said '{}':\n{}", words, read_file(log_));
      }
      system_clock().sleep(2ms);
    }
  }

  Duration cpu_time() const {
    timespec spent{};
    clockid_t clock = 0;
    if (::clock_getcpuclockid(process_.pid(), &clock) != 0 || ::clock_gettime(clock, &spent) != 0) {
      throw system_failure("read the daemon's CPU time");
    }
    return std::chrono::seconds(spent.tv_sec) + std::chrono::nanoseconds(spent.tv_nsec);
  }

  double megabytes(std::string_view field) const {
    const std::string status =
        process::read_kernel_file(fmt::format("/proc/{}/status", process_.pid())).value();
    return static_cast<double>(
               process::parse_integers(process::find_proc_field(status, field)).at(0)) *
           1024 / 1e6;
  }

 private:
  fs::path log_;
  process::BackgroundProcess process_;
};

bool report(std::string_view what, double value, std::string_view unit, double most) {
  fmt::print("  {:32} {:7.3f} {:3} (target: under {:g}){}\n", what, value, unit, most,
             value < most ? "" : "  MISSED");
  std::fflush(stdout);
  return value < most;
}

bool meets_targets(const fs::path& directory, int series) {
  make_project(directory, series);
  ::sync();
  fmt::print("{} series of {} nights, in a store of {} MB\n", series, kNights,
             fs::file_size(directory / "state/store.sqlite") / 1'000'000);
  const Stopwatch started;
  Daemon daemon(directory);
  daemon.await("listening on");
  bool met = report("start-up", started.elapsed().count(), "s", kMostToStart.count());

  daemon.await("nothing has moved");
  const fs::path job = *fs::directory_iterator(directory / "state/jobs");
  const Duration night =
      fs::file_time_type::clock::now() - fs::last_write_time(job / "result.json");
  met &= report("storing and analysing a night", night.count(), "s",
                (kMostForASeries * std::max(series, 2000)).count());

  const Stopwatch following;
  for (store::Store store(directory / "state");
       store::backlog::any_due_by(store, system_clock().now(), true);) {
    if (following.elapsed() > kPatience) throw give_up("the daemon never came to rest");
    system_clock().sleep(10ms);
  }
  fmt::print("  Bringing the open cases up to that night then took {:.2f} s.\n",
             following.elapsed().count());

  system_clock().sleep(kSettling);
  const Duration busy = daemon.cpu_time();
  system_clock().sleep(kIdleSpan);
  met &= report("idle, of a core", 100 * (daemon.cpu_time() - busy) / kIdleSpan, "%",
                100 * kMostOfACore);
  met &= report("idle, resident", daemon.megabytes("VmRSS"), "MB", kMostMegabytes);
  fmt::print(
      "  Of that, {:.1f} MB are its own and the rest mapped files. The peak was {:.0f} MB, and all "
      "its work took {:.2f} s of CPU.\n",
      daemon.megabytes("RssAnon"), daemon.megabytes("VmHWM"), busy.count());
  return met;
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) {
  namespace fs = std::filesystem;
  std::vector<std::string> sizes(argv + 1, argv + argc);
  if (sizes.empty()) sizes = {"2000", "20000"};
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-scale-{}", ::getpid());
  bool met = true;
  for (const std::string& size : sizes) {
    try {
      met &= perfsheriff::meets_targets(directory, std::stoi(size));
    } catch (const std::exception& failure) {
      fmt::print("{}\n", failure.what());
      met = false;
    }
    fs::remove_all(directory);
  }
  fmt::print("{}\n", met ? "All targets are met." : "A target is missed.");
  return met ? 0 : 1;
}
