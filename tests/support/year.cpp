#include "tests/support/year.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "tests/support/lab.h"

namespace perfsheriff {
namespace {

constexpr double kLayout = 0.005;
constexpr double kBurstChance = 1.0 / 50;
constexpr double kShiftChance = 1.0 / 45;

// All figures are logarithms.
struct Benchmark {
  double noise = 0;
  double machine = 0;
  double tonight = 0;
  std::vector<double> by_commit{0};  // The code's own level, layout included.
  double code = 0;
};

class Host {
 public:
  Host(std::uint64_t seed, std::size_t series) : random_(seed), benchmarks_(series) {
    for (Benchmark& one : benchmarks_) one.noise = 0.003 * std::pow(10, between(0, 1));
  }

  // Returns whether it did.
  bool maybe_shift(bool surely) {
    if (between(0, 1) >= kShiftChance && !surely) return false;
    for (Benchmark& one : benchmarks_) {
      if (between(0, 1) < 0.5) one.machine += between(-0.15, 0.15);
    }
    return true;
  }

  std::size_t slow_one_down(double change) {
    const auto index = static_cast<std::size_t>(random_() % benchmarks_.size());
    benchmarks_[index].code += std::log1p(change);
    return index;
  }

  void start_night() {
    for (Benchmark& one : benchmarks_) {
      one.tonight = one.noise / 3 * heavy_(random_);
      one.by_commit.push_back(one.code + kLayout * normal_(random_));
    }
  }

  double run(std::size_t index, int commit) {
    const Benchmark& one = benchmarks_[index];
    const double burst = between(0, 1) < kBurstChance ? between(0.05, 0.6) : 0;
    return (1 + burst) * std::exp(one.by_commit.at(static_cast<std::size_t>(commit)) + one.machine +
                                  one.tonight + one.noise * heavy_(random_));
  }

  std::uint64_t peak_memory() {
    constexpr double kUsual = 500 << 20;
    return static_cast<std::uint64_t>(kUsual * std::exp(0.01 * normal_(random_)));
  }

 private:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  std::student_t_distribution<> heavy_{3};
  std::vector<Benchmark> benchmarks_;
};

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
    machine.start_night();
    lab.night();
  }
  outcome.changes = static_cast<int>(injected.size());
  std::set<int> confirmed;
  for (const Case& c : lab.cases()) tally(c, injected, confirmed, outcome);
  outcome.confirmed = static_cast<int>(confirmed.size());
  outcome.extra_machine_time = lab.other_time() / lab.nightly_time();
  return outcome;
}

}  // namespace perfsheriff
