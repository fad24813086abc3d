// Seeded seasons of a project's life, held against a model of the truth. After each night, and one
// more if the bot needs it, each regression that stands has one open issue, all others are closed,
// and no issue blames anybody else. An issue whose regression stands is never closed by the bot.
//
// --gtest_shuffle --gtest_random_seed=N plays other seasons.

#include <functional>
#include <set>

#include "core/base/text.h"
#include "tests/bot/cases/tracked_project.h"

namespace perfsheriff::cases {
namespace {

using Costs = TrackedProject::Costs;

constexpr int kSeasons = 8;
constexpr int kDays = 12;

class Season {
 public:
  explicit Season(unsigned seed)
      : random_(seed),
        project_(seed % 2 == 0 ? std::vector<std::string>{"x86"}
                               : std::vector<std::string>{"x86", "arm"},
                 seed) {
    project_.noise = 0.004;
    project_.lab.scheduler.emplace(seed);
  }

  // Returns the first fault with the story that led to it, or nothing.
  std::string play() {
    for (int day = 1; day <= kDays; ++day) {
      story_.push_back(fmt::format("day {}", day));
      const std::set<std::string> were_open = open_issues();
      live_a_day();
      project_.night();
      std::string fault = lasting_fault(were_open);
      if (fault.empty() && !unsettled().empty()) {
        project_.night();
        fault = lasting_fault(were_open) + unsettled();
      }
      if (!fault.empty()) {
        return fmt::format("{}\n{}\nissues: {}", fault, join(story_, "\n"),
                           join(project_.issues(), ", "));
      }
    }
    return {};
  }

 private:
  using Event = bool (Season::*)();

  std::size_t below(std::size_t count) { return random_() % count; }
  template <class T>
  T one_of(const std::vector<T>& all) {
    return all[below(all.size())];
  }

  static bool is_harm(double cost) { return cost > 1 || cost == TrackedProject::kFails; }

  bool stands(const std::string& change) const {
    const auto effect = project_.tree().find(change);
    return effect != project_.tree().end() && !waived_.contains(change) &&
           std::ranges::any_of(effect->second.costs, [&](const auto& cost) {
             return is_harm(cost.second) && !waived_.contains(change + cost.first.first);
           });
  }

  std::set<std::string> open_issues() const {
    std::set<std::string> open;
    for (const auto& [number, issue] : project_.github.state().issues) {
      if (issue.open) open.insert(project_.blamed_in(issue));
    }
    return open;
  }

  std::int64_t issue_of(const std::string& change) const {
    for (const auto& [number, issue] : project_.github.state().issues) {
      if (project_.blamed_in(issue) == change) return number;
    }
    return 0;
  }

  std::string lasting_fault(const std::set<std::string>& were_open) const {
    std::set<std::string> filed;
    for (const auto& [number, issue] : project_.github.state().issues) {
      const std::string change = project_.blamed_in(issue);
      if (!regressions_.contains(change)) return "a wrong blame: " + issue.title;
      if (!filed.insert(change).second) return "a second issue for " + change;
      if (!issue.open && stands(change) && were_open.contains(change) &&
          !claimed_.contains(change)) {
        return "closed while it stands: " + change;
      }
    }
    return {};
  }

  std::string unsettled() const {
    const std::set<std::string> open = open_issues();
    for (const auto& [change, costs] : regressions_) {
      if (stands(change) == open.contains(change)) continue;
      return (stands(change) ? "no open issue for " : "left open: ") + change;
    }
    return {};
  }

  // One event for a benchmark in a day, so that none hides another. None while it fails.
  bool is_free(const Costs& costs, const std::string& but = {}) const {
    return std::ranges::none_of(costs, [&](const auto& cost) {
      const std::string& benchmark = cost.first.first;
      return touched_.contains(benchmark) ||
             std::ranges::any_of(project_.tree(), [&](const auto& change) {
               return change.first != but &&
                      std::ranges::any_of(change.second.costs, [&](const auto& other) {
                        return other.first.first == benchmark &&
                               other.second == TrackedProject::kFails;
                      });
             });
    });
  }

  bool tell(const Costs& costs, const std::string& what) {
    std::string rows;
    for (const auto& [place, cost] : costs) {
      touched_.insert(place.first);
      rows += fmt::format(" {}@{}={}", place.first, place.second, cost);
    }
    story_.push_back(fmt::format("  at {}: {}{}", project_.lab.tip(), what, rows));
    return true;
  }

  // A regression that stands, and whose benchmarks are free today.
  std::optional<std::string> pick(const std::function<bool(const TrackedProject::Effect&)>& fits) {
    std::vector<std::string> all;
    for (const auto& [change, effect] : project_.tree()) {
      if (stands(change) && is_free(regressions_.at(change), change) && fits(effect)) {
        all.push_back(change);
      }
    }
    return all.empty() ? std::nullopt : std::optional(one_of(all));
  }
  std::optional<std::string> pick() {
    return pick([](const auto&) { return true; });
  }

  Costs random_costs(double factor) {
    const std::string benchmark = one_of(project_.lab.benchmarks);
    if (below(3) == 0) return {{{benchmark, one_of(project_.testbeds)}, factor}};
    return project_.everywhere(benchmark, factor);
  }

  bool land_new(const Costs& costs) {
    if (!is_free(costs)) return false;
    const std::string change = fmt::format("change{}", regressions_.size() + 1);
    regressions_[change] = costs;
    project_.land(change, costs);
    return tell(costs, change + " lands:");
  }

  // Sizes repeat, also within one series.
  bool regress() { return land_new(random_costs(one_of<double>({1.13, 1.3, 1.3, 1.65}))); }

  bool regress_twice_or_trade_off() {
    Costs costs = project_.everywhere(one_of(project_.lab.benchmarks), 1.3);
    costs.merge(project_.everywhere(one_of(project_.lab.benchmarks), one_of<double>({1.45, 0.85})));
    return land_new(costs);
  }

  bool break_benchmark() { return land_new(random_costs(TrackedProject::kFails)); }

  bool optimise_elsewhere() {
    const Costs costs = random_costs(1 / 1.3);
    // Only a revert test tells it from a fix.
    const bool testable = std::ranges::all_of(project_.tree(), [](const auto& change) {
      return change.second.revertible || change.second.costs.empty();
    });
    if (!testable || !is_free(costs)) return false;
    project_.land(fmt::format("gain{}", project_.lab.tip()), costs);
    return tell(costs, "an unrelated gain:");
  }

  static Costs without(Costs costs, const std::function<bool(const Costs::value_type&)>& gone) {
    std::erase_if(costs, gone);
    return costs;
  }

  bool fix() {
    const auto change = pick();
    if (!change) return false;
    const Costs gains = without(project_.tree().at(*change).costs,
                                [](const auto& cost) { return is_harm(cost.second); });
    const bool elsewhere = project_.tree().at(*change).revertible && below(2) == 0;
    elsewhere ? project_.work_around(*change, gains) : project_.edit(*change, gains);
    if (below(3) == 0) claim(*change);
    return tell(regressions_[*change], *change + (elsewhere ? " is worked around:" : " is fixed:"));
  }

  bool revert() {
    const auto change = pick([](const auto& effect) { return effect.revertible; });
    if (!change) return false;
    project_.revert(*change);
    return tell(regressions_[*change], *change + " is reverted:");
  }

  bool land_again() {
    for (const auto& [change, costs] : regressions_) {
      const auto is_on_branch = [&](int commit) {
        return std::ranges::count(project_.lab.branch(), commit) > 0;
      };
      if (project_.tree().contains(change) || !is_free(costs) ||
          !is_on_branch(project_.landings[change].back()))
        continue;
      project_.land(change, costs);
      return tell(costs, change + " lands again:");
    }
    return false;
  }

  bool fix_in_part() {
    const auto is_large = [](const auto& cost) { return cost.second > 1.4; };
    const auto change =
        pick([&](const auto& effect) { return std::ranges::any_of(effect.costs, is_large); });
    if (!change) return false;
    Costs costs = project_.tree().at(*change).costs;
    for (auto& cost : costs) cost.second = is_large(cost) ? 1.2 : cost.second;
    project_.edit(*change, costs);
    if (below(2) == 0) claim(*change);
    return tell(regressions_[*change], *change + " is fixed in part:");
  }

  bool fix_one_testbed() {
    const auto change = pick();
    if (!change) return false;
    const std::string testbed = one_of(project_.testbeds);
    project_.edit(*change, without(project_.tree().at(*change).costs, [&](const auto& cost) {
      return cost.first.second == testbed && is_harm(cost.second);
    }));
    return tell(regressions_[*change], *change + " is fixed on " + testbed + ":");
  }

  void claim(const std::string& change) {
    project_.close(issue_of(change), "completed");
    claimed_.insert(change);
    story_.push_back("  the issue of " + change + " is closed as completed");
  }

  bool claim_falsely() {
    const auto change = pick();
    if (change) claim(*change);
    return change && tell(regressions_[*change], "with no fix:");
  }

  bool decide() {
    const auto change = pick();
    if (!change) return false;
    const std::string benchmark = regressions_[*change].begin()->first.first;
    const std::string how =
        one_of<std::string>({"accept it", "noise", "not_planned", "accept tests="});
    if (how == "accept tests=") {
      project_.say(issue_of(*change),
                   fmt::format("/perf accept tests={} that one is fine", benchmark));
      waived_.insert(*change + benchmark);
    } else {
      how == "not_planned" ? project_.close(issue_of(*change), how)
                           : project_.say(issue_of(*change), "/perf " + how);
      waived_.insert(*change);
    }
    return tell(regressions_[*change], fmt::format("{} for {}:", how, *change));
  }

  bool shift_machine() {
    if (!touched_.empty() || std::exchange(shifted_, true)) return false;
    const std::string testbed = one_of(project_.testbeds);
    const auto factor = one_of<double>({1 / 1.3, 0.88, 1.13, 1.3});
    project_.machines[testbed] *= factor;
    return tell({}, fmt::format("{} shifts by {}", testbed, factor));
  }

  // These take up the whole day.
  bool take_the_day(const std::string& what) {
    touched_.insert(project_.lab.benchmarks.begin(), project_.lab.benchmarks.end());
    return tell({}, what);
  }

  bool drop_yesterday() {
    if (!touched_.empty() || shifted_ || yesterday_ == 0) return false;
    project_.lab.reset_branch_to(yesterday_);
    today_ = 0;
    return take_the_day("a force-push drops yesterday's commits");
  }

  bool reconfigure() {
    if (!touched_.empty() || shifted_ || !is_free(all_benchmarks())) return false;
    Config& config = project_.lab.config;
    SuiteConfig& suite = config.suites[0];
    const auto what = one_of<std::string>({"suite", "testbed", "axis", "branch"});
    if (what == "suite") {
      suite.name += '2';
      for (Workload& workload : suite.workloads) workload.suite = suite.name;
    } else if (what == "testbed") {
      std::string& name = config.testbeds[0].name;
      project_.earlier_names[name + '2'] = project_.earlier_names[name];
      name += '2';
    } else if (what == "branch") {
      config.project.branch += '2';
      config.project.name += '2';
    } else if (suite.workloads.size() == 1) {
      suite.workloads = {{.suite = suite.name, .cell = {{"mode", "a"}}},
                         {.suite = suite.name, .cell = {{"mode", "b"}}}};
    }
    project_.lab.restart();
    today_ = 0;
    return take_the_day("a new or renamed " + what);
  }

  Costs all_benchmarks() const {
    Costs costs;
    for (const std::string& name : project_.lab.benchmarks)
      costs.merge(project_.everywhere(name, 1));
    return costs;
  }

  void live_a_day() {
    static const std::vector<Event> events{&Season::regress,
                                           &Season::regress,
                                           &Season::regress,
                                           &Season::regress_twice_or_trade_off,
                                           &Season::break_benchmark,
                                           &Season::optimise_elsewhere,
                                           &Season::fix,
                                           &Season::fix,
                                           &Season::revert,
                                           &Season::revert,
                                           &Season::land_again,
                                           &Season::land_again,
                                           &Season::fix_in_part,
                                           &Season::fix_one_testbed,
                                           &Season::claim_falsely,
                                           &Season::decide,
                                           &Season::shift_machine,
                                           &Season::drop_yesterday,
                                           &Season::reconfigure};
    touched_.clear();
    claimed_.clear();
    shifted_ = false;
    yesterday_ = std::exchange(today_, project_.lab.tip());
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      project_.fill();
      for (int tries = 0; tries < 6 && !(this->*one_of(events))(); ++tries) {
      }
    }
  }

  std::mt19937 random_;
  TrackedProject project_;
  std::map<std::string, Costs> regressions_;  // As each first landed.
  std::set<std::string> waived_;              // Changes, or a change and a benchmark.
  std::set<std::string> touched_;             // Today's benchmarks.
  std::set<std::string> claimed_;             // Today's changes.
  bool shifted_ = false;
  int today_ = 0;  // The tip in the morning, unless a force-push must not go back there.
  int yesterday_ = 0;
  std::vector<std::string> story_;
};

class Seasons : public testing::TestWithParam<int> {};

TEST_P(Seasons, TheIssuesStayTrue) {
  const int round = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  const auto seed = static_cast<unsigned>(round * kSeasons + GetParam());
  const std::string fault = Season(seed).play();
  EXPECT_TRUE(fault.empty()) << "seed " << seed << ": " << fault;
}

INSTANTIATE_TEST_SUITE_P(Seeds, Seasons, testing::Range(0, kSeasons));

}  // namespace
}  // namespace perfsheriff::cases
