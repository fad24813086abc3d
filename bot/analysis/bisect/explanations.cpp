#include "bot/analysis/bisect/explanations.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>
#include <unordered_set>

namespace perfsheriff::bisection {
namespace {

// Each further step in a range is this much less likely than the one before.
constexpr double kFurtherStep = 0.2;
// Steps of any size up to the threshold are equally likely. Beyond it their density falls as an
// inverse square on this scale, slowly enough for a hundredfold change to be no surprise.
constexpr double kUsualExcess = 0.05;
constexpr double kUsualExcessThresholds = 2;
// In nats behind the best: explanations whose neighbours are still tried, and those still kept.
constexpr double kWorthExpanding = 3.5;
constexpr double kWorthKeeping = 12;
constexpr int kMostExpansions = 40;

double size_density(const Cause& step, double threshold) {
  const double scale =
      std::max(kUsualExcess, kUsualExcessThresholds * threshold) + std::sqrt(step.variance);
  const double excess = std::max(0.0, std::abs(step.size) - threshold);
  return 1 / (2 * (threshold + scale) * square(1 + excess / scale));
}

// A set of causes, in no order.
class CauseSet {
 public:
  std::span<const std::uint16_t> ids() const { return {ids_.data(), count_}; }
  bool has(std::size_t id) const { return std::ranges::find(ids(), id) != ids().end(); }

  // Adds or removes one. A full set stays as it is.
  CauseSet toggled(std::size_t id) const {
    CauseSet result = *this;
    const auto found = std::ranges::find(ids(), id);
    if (found != ids().end()) {
      result.ids_[static_cast<std::size_t>(found - ids().begin())] = ids_[--result.count_];
    } else if (count_ < ids_.size()) {
      result.ids_[result.count_++] = static_cast<std::uint16_t>(id);
    }
    return result;
  }

  std::uint64_t fingerprint() const {
    std::uint64_t sum = 0;
    for (const std::uint64_t id : ids()) {
      const std::uint64_t spread = (id + 1) * 0x9e3779b97f4a7c15U;
      sum += (spread ^ (spread >> 29U)) * (spread ^ (spread >> 41U));
    }
    return sum;
  }

 private:
  std::array<std::uint16_t, Explanation::kMostCauses> ids_{};
  std::size_t count_ = 0;
};

// Weighs sets of causes: a regression of the differences on those causes.
class Scales {
 public:
  Scales(Differences differences, const std::vector<Fluke>& flukes, const StepPrior& prior)
      : flukes_(flukes), prior_(prior), gaps_(differences.values.size()) {
    Matrix& precision = differences.covariance;
    const double log_determinant = precision.invert();
    pulls_ = precision.times(differences.values);
    base_ = differences.log_weight - (log_determinant + dot(pulls_, differences.values)) / 2;

    const std::size_t causes = gaps_ + flukes.size();
    gram_ = Matrix(causes, causes);
    for (std::size_t gap = 0; gap < gaps_; ++gap) {
      std::ranges::copy(precision.row(gap), gram_.row(gap).begin());
    }
    for (std::size_t id = gaps_; id < causes; ++id) {
      const Fluke& fluke = flukes[id - gaps_];
      for (std::size_t other = 0; other <= id; ++other) {
        gram_(id, other) = gram_(other, id) = across(fluke, gram_.row(other));
      }
      gram_(id, id) += 1 / fluke.variance;
      pulls_.push_back(across(fluke, pulls_) + fluke.shift / fluke.variance);
    }
  }

  Explanation weigh(const CauseSet& set) {
    const std::span<const std::uint16_t> ids = set.ids();
    scratch_.reset(ids.size());
    for (std::size_t row = 0; row < ids.size(); ++row) {
      for (std::size_t column = 0; column < ids.size(); ++column) {
        scratch_(row, column) = gram_(ids[row], ids[column]);
      }
    }
    Explanation result{.log_weight = base_ - scratch_.invert() / 2, .count = ids.size()};
    for (std::size_t row = 0; row < ids.size(); ++row) {
      Cause& cause = result.slots[row] = {.id = ids[row], .variance = scratch_(row, row)};
      for (std::size_t column = 0; column < ids.size(); ++column) {
        cause.size += scratch_(row, column) * pulls_[ids[column]];
      }
      result.log_weight += cause.size * pulls_[cause.id] / 2;
    }
    result.log_weight += log_prior(result);
    return result;
  }

 private:
  // A fluke raises the difference before its build, and lowers the one after it.
  double across(const Fluke& fluke, std::span<const double> by_gap) const {
    return (fluke.build > 0 ? by_gap[fluke.build - 1] : 0) -
           (fluke.build < gaps_ ? by_gap[fluke.build] : 0);
  }

  double log_prior(const Explanation& explanation) const {
    constexpr double kRootOfTwoPi = std::numbers::sqrt2 / std::numbers::inv_sqrtpi;
    double log_odds = 0;
    double odds = 1;
    int own_steps = 0;
    for (const Cause& cause : explanation.causes()) {
      if (cause.id >= gaps_) {
        const Fluke& fluke = flukes_[cause.id - gaps_];
        log_odds += fluke.log_odds - square(fluke.shift) / fluke.variance / 2;
        odds /= std::sqrt(fluke.variance);
        continue;
      }
      odds *= kRootOfTwoPi * size_density(cause, prior_.threshold);
      const double share = prior_.shares[cause.id];
      if (prior_.hints[cause.id] > 0) {
        odds *= prior_.hints[cause.id] + prior_.suspicion * share;
      } else {
        ++own_steps;
        odds *= share * (own_steps == 1 ? prior_.suspicion : kFurtherStep * own_steps);
      }
    }
    return log_odds + std::log(odds);
  }

  const std::vector<Fluke>& flukes_;
  const StepPrior& prior_;
  std::size_t gaps_;
  double base_ = 0;
  Matrix gram_;
  std::vector<double> pulls_;
  Matrix scratch_;
};

// One cause more or less; a step moved to the next gap; a fluke in place of the steps around it.
void visit_neighbours(const CauseSet& set, std::size_t gaps, const std::vector<Fluke>& flukes,
                      const auto& visit) {
  for (std::size_t id = 0; id < gaps + flukes.size(); ++id) visit(set.toggled(id));
  for (std::size_t gap = 1; gap < gaps; ++gap) {
    if (set.has(gap - 1) || set.has(gap)) visit(set.toggled(gap - 1).toggled(gap));
  }
  for (std::size_t index = 0; index < flukes.size(); ++index) {
    const std::size_t build = flukes[index].build;
    const bool step_before = build > 0 && set.has(build - 1);
    const bool step_after = build < gaps && set.has(build);
    if (!step_before && !step_after) continue;
    const CauseSet with = set.toggled(gaps + index);
    if (step_before) visit(with.toggled(build - 1));
    if (step_after) visit(with.toggled(build));
    if (build > 0 && build < gaps) visit(with.toggled(build - 1).toggled(build));
  }
}

}  // namespace

std::vector<Explanation> explain(Differences differences, const std::vector<Fluke>& flukes,
                                 const StepPrior& prior, const Explanation& best) {
  const std::size_t gaps = differences.values.size();
  Scales scales(std::move(differences), flukes, prior);

  struct Lead {
    double log_weight;
    CauseSet set;
    bool operator<(const Lead& other) const { return log_weight < other.log_weight; }
  };
  std::priority_queue<Lead> leads;
  std::unordered_set<std::uint64_t> seen;
  std::vector<Explanation> kept;
  double top = best.log_weight;
  const auto visit = [&](const CauseSet& set) {
    if (!seen.insert(set.fingerprint()).second) return;
    const Explanation explanation = scales.weigh(set);
    top = std::max(top, explanation.log_weight);
    leads.push({explanation.log_weight, set});
    if (explanation.log_weight > top - kWorthKeeping) kept.push_back(explanation);
  };

  CauseSet start;
  visit(start);
  for (const Cause& cause : best.causes()) {
    if (cause.id < gaps) start = start.toggled(cause.id);
  }
  visit(start);
  double climbed = -std::numeric_limits<double>::infinity();
  for (int expansions = 0; expansions < kMostExpansions && !leads.empty(); ++expansions) {
    const Lead lead = leads.top();
    leads.pop();
    if (lead.log_weight <= climbed && lead.log_weight < top - kWorthExpanding) break;
    climbed = std::max(climbed, lead.log_weight);
    visit_neighbours(lead.set, gaps, flukes, visit);
  }
  return kept;
}

}  // namespace perfsheriff::bisection
