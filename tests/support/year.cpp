#include "tests/support/year.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "bot/cases/triage.h"
#include "bot/store/cases.h"
#include "tests/support/lab.h"

namespace perfsheriff {
namespace {

constexpr double kLayout = 0.005;
constexpr double kBurstChance = 1.0 / 50;
constexpr double kShiftChance = 1.0 / 45;
constexpr int kNightsBetweenTriages = 14;

// All figures are logarithms.
struct Benchmark {
  double noise = 0;
  double machine = 0;
  double tonight = 0;
  std::vector<double> by_commit{0};  // The code's own level, layout included.
  double code = 0;
  std::vector<double>
      nightly_runs;  // Those of tonight that the nightly has yet to take. In seconds.
};

class RandomSource {
 public:
  explicit RandomSource(std::uint64_t seed) : engine_(seed) {}

  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  std::size_t index_below(std::size_t count) { return engine_() % count; }
  double normal() { return normal_(engine_); }
  double heavy_tailed() { return heavy_(engine_); }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<> normal_;
  std::student_t_distribution<> heavy_{3};
};

// The history of the nightlies has its own random numbers. So a seed gives the same timings,
// however many reruns the daemon asks for, and two versions of the daemon can be compared on them.
class Host {
 public:
  Host(std::uint64_t seed, std::size_t series)
      : history_(seed), reruns_(~seed), benchmarks_(series) {
    for (Benchmark& one : benchmarks_) one.noise = 0.003 * std::pow(10, history_.between(0, 1));
  }

  // Returns whether the machine has shifted.
  bool maybe_shift(bool surely) {
    if (history_.between(0, 1) >= kShiftChance && !surely) return false;
    for (Benchmark& one : benchmarks_) {
      if (history_.between(0, 1) < 0.5) one.machine += history_.between(-0.15, 0.15);
    }
    return true;
  }

  std::size_t slow_one_down(double change) {
    const std::size_t index = history_.index_below(benchmarks_.size());
    benchmarks_[index].code += std::log1p(change);
    return index;
  }

  void start_night(int nightly_runs) {
    for (Benchmark& one : benchmarks_) {
      one.tonight = one.noise / 3 * history_.heavy_tailed();
      one.by_commit.push_back(one.code + kLayout * history_.normal());
      one.nightly_runs.resize(static_cast<std::size_t>(nightly_runs));
      for (double& run : one.nightly_runs) run = draw_run(one, one.by_commit.back(), history_);
    }
  }

  double run(std::size_t index, int commit) {
    Benchmark& one = benchmarks_[index];
    if (one.nightly_runs.empty()) {
      return draw_run(one, one.by_commit.at(static_cast<std::size_t>(commit)), reruns_);
    }
    const double seconds = one.nightly_runs.back();
    one.nightly_runs.pop_back();
    return seconds;
  }

  std::uint64_t peak_memory() {
    constexpr double kUsual = 500 << 20;
    return static_cast<std::uint64_t>(kUsual * std::exp(0.01 * reruns_.normal()));
  }

 private:
  static double draw_run(const Benchmark& one, double level, RandomSource& random) {
    const double burst = random.between(0, 1) < kBurstChance ? random.between(0.05, 0.6) : 0;
    const double noise = one.noise * random.heavy_tailed();
    return (1 + burst) * std::exp(level + one.machine + one.tonight + noise);
  }

  RandomSource history_;
  RandomSource reruns_;
  std::vector<Benchmark> benchmarks_;
};

void accept_open_cases(Lab& lab) {
  for (Case& c : store::cases::in_states(lab.store(), {CaseState::Open})) {
    cases::accept_case({lab.store(), lab.config, lab.clock().now()}, c, "maintainer",
                       "worth its cost");
  }
}

// `injected` holds the benchmark that each commit slows down.
void tally(const Case& c, const std::map<int, std::string>& injected, std::set<int>& confirmed,
           YearOutcome& outcome) {
  const int first = Lab::number_of(c.base.revision.commit) + 1;
  const int last = Lab::number_of(c.affected.revision.commit);
  const auto is_confirmed_in = [&](const auto& change) {
    return std::ranges::any_of(c.signals, [&](const Signal& signal) {
      return signal.series.key.name == change.second && signal.rerun &&
             signal.rerun->verdict == Verdict::Regressed;
    });
  };
  const auto found =
      std::find_if(injected.lower_bound(first), injected.upper_bound(last), is_confirmed_in);
  const bool real = found != injected.upper_bound(last);
  const bool blames_another =
      blames_a_commit(c) && !injected.contains(Lab::number_of(c.culprit->commits[0].sha));
  ++outcome.cases;
  if (real && found->first == last) ++outcome.confirmed_on_first_night;
  if (real) confirmed.insert(found->first);
  if (c.filed) ++outcome.issues;
  if (c.filed && (!real || blames_another)) ++outcome.false_issues;
}

}  // namespace

YearOutcome simulate_year(const YearPlan& plan, const std::filesystem::path& directory) {
  Host machine(plan.seed, plan.series);
  Lab lab(directory);
  lab.suite_filters = plan.suite_filters;
  lab.config.report.budget = 1s;  // An issue's explanation is not under test.
  for (std::size_t i = 0; i < plan.series; ++i) lab.benchmarks.push_back(std::to_string(i));
  lab.measure = [&](const std::string& name, int commit) {
    return timed(name, machine.run(std::stoul(name), commit));
  };

  lab.peak_memory = [&](int, const Results&) { return machine.peak_memory(); };

  YearOutcome outcome;
  std::map<int, std::string> injected;
  for (int night = 1; night <= plan.nights; ++night) {
    if (machine.maybe_shift(night == plan.sure_shift_on)) ++outcome.machine_shifts;
    if (plan.change_every > 0 && night > 1 && night % plan.change_every == 0) {
      injected[night] = lab.benchmarks[machine.slow_one_down(2 * lab.config.threshold)];
    }
    machine.start_night(lab.config.suites[0].runs);
    lab.night();
    if (night % kNightsBetweenTriages == 0) accept_open_cases(lab);
  }
  outcome.changes = static_cast<int>(injected.size());
  std::set<int> confirmed;
  for (const Case& c : lab.cases()) tally(c, injected, confirmed, outcome);
  outcome.confirmed = static_cast<int>(confirmed.size());
  outcome.extra_machine_time = lab.other_time() / lab.nightly_time();
  return outcome;
}

}  // namespace perfsheriff
