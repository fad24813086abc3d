// How often the pull request check fails a harmless pull request, and how often one that slows one
// benchmark by twice the threshold. The check's own tasks and decision run in the daemon's workers,
// on a simulated noisy machine. Usage: benchmark-pull-check [SEED [HARMLESS SLOW]]

#include <cmath>
#include <cstdio>
#include <map>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

#include "bot/pulls/check.h"
#include "bot/pulls/objections.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"
#include "core/base/numbers.h"
#include "tests/support/lab.h"
#include "tests/support/simulated_project.h"

namespace perfsheriff {
namespace {

constexpr int kBenchmarks = 30;
// What all benchmarks of a run share: one run in 20 has a spike of 35% on average, one in 10 falls
// into a burst of 15% that lasts about six runs, and the machine's speed wanders by 3%.
constexpr bisection::SimulatedMachine kMachine{
    .spike_rate = 0.05, .burst_rate = 0.1, .wander = 0.03};
// Each result has noise of its own, from Student's t with three degrees of freedom at this scale.
constexpr double kOwnNoise = 0.01;
// Each benchmark of each build has a lasting offset, as memory layout causes.
constexpr double kBuildNoise = 0.005;
// A new store for each batch keeps the simulation's own cost flat.
constexpr int kBatch = 100;

struct Tally {
  int checks = 0;
  int failed = 0;
  int unproved = 0;  // Of those that failed, with no regression proved.
  Duration time{0};
};

class NoisyProject {
 public:
  NoisyProject(const fs::path& directory, std::uint64_t seed)
      : lab_(directory), noise_(kMachine, seed) {
    lab_.config.project.recipe.command = lab_.config.suites[0].recipe.command = "make";
    for (int i = 0; i < kBenchmarks; ++i) lab_.benchmarks.push_back(fmt::format("op{:02}", i));
    lab_.measure_in_full = [this](const SeriesKey& key, const Revision& revision) {
      return measure(key.name, revision);
    };
    lab_.night();
  }

  void check(double slowdown, Tally& tally) {
    slowdown_ = slowdown;
    slowed_ = lab_.benchmarks[noise_.random()() % kBenchmarks];
    Task task = pulls::plan_comparisons(lab_.config, {}).front();
    task.owner = {};
    auto& request = std::get<CompareRequest>(task.request);
    request.before.commit = Lab::sha_of(kBase);
    request.after.commit = Lab::sha_of(++head_);
    // Each pull request has a base of its own, so that one unlucky build cannot decide many.
    offsets_.clear();
    const Duration before = lab_.other_time();
    const Id id = store::tasks::start(lab_.store(), task);
    lab_.work();

    const PullCheck done{
        .state = PullCheck::State::Done,
        .objections = pulls::find_objections(store::tasks::get(lab_.store(), id), lab_.config)};
    const bool failed = result_of(done) != CheckResult::Success;
    const bool proved =
        std::ranges::count(done.objections, Objection::Kind::Regressed, &Objection::kind) > 0;
    ++tally.checks;
    tally.failed += failed ? 1 : 0;
    tally.unproved += failed && !proved ? 1 : 0;
    tally.time += lab_.other_time() - before;
  }

 private:
  static constexpr int kBase = 1;

  Measurement measure(const std::string& name, const Revision& revision) {
    // A run reports each benchmark once, and the two builds take turns.
    const std::string build = revision.commit + revision.copy;
    if (std::exchange(running_, build) != build || !reported_.insert(name).second) {
      reported_ = {name};
      shared_ = noise_.next_run();
    }
    noise_.pass(1s);
    const auto [offset, is_new] = offsets_.try_emplace({build, name});
    if (is_new) offset->second = noise_.normal(kBuildNoise);
    const double own = kOwnNoise * std::student_t_distribution(3.0)(noise_.random());
    const bool slow = name == slowed_ && Lab::number_of(revision.commit) != kBase;
    return timed(name, (slow ? 1 + slowdown_ : 1) * std::exp(shared_ + offset->second + own));
  }

  Lab lab_;
  bisection::MachineNoise noise_;
  int head_ = kBase;
  double slowdown_ = 0;
  std::string slowed_;
  std::map<std::pair<std::string, std::string>, double> offsets_;
  std::string running_;
  std::set<std::string> reported_;
  double shared_ = 0;
};

Tally simulate(const char* title, int count, double slowdown, std::uint64_t seed) {
  const fs::path directory =
      fs::temp_directory_path() / fmt::format("perfsheriff-pulls-{}", ::getpid());
  Tally tally;
  std::mt19937_64 seeds(seed);
  while (tally.checks < count) {
    {
      NoisyProject project(directory, seeds());
      for (int i = 0; i < kBatch && tally.checks < count; ++i) project.check(slowdown, tally);
    }
    fs::remove_all(directory);
  }
  const Duration each = tally.time / std::max(count, 1);
  fmt::print(
      "{}: {} of {} fail, {} of them only as unclear; runs take {} each, or {:.0f} runs of "
      "the suite\n",
      title, tally.failed, count, tally.unproved, format_duration(each),
      each.count() / (kBenchmarks + Lab::kStartUp));
  std::fflush(stdout);
  return tally;
}

}  // namespace
}  // namespace perfsheriff

int main(int argc, char** argv) try {
  using perfsheriff::simulate;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::uint64_t seed = arguments.empty() ? 1 : std::stoull(arguments[0]);
  const bool sized = arguments.size() == 3;
  const auto harmless = simulate("harmless", sized ? std::stoi(arguments[1]) : 1000, 0, 2 * seed);
  const auto slow = simulate("twice the threshold", sized ? std::stoi(arguments[2]) : 100,
                             2 * perfsheriff::Config().threshold, 2 * seed + 1);
  const bool met =
      1000 * harmless.failed <= harmless.checks && 100 * slow.failed >= 95 * slow.checks;
  fmt::print("{}\n", met ? "All targets are met." : "A target is missed.");
  return met ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
