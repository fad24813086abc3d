#include "bot/analysis/bisect/verdict.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/core.h>

namespace perfsheriff::bisection {
namespace {

// A narrowed range leaves out only intervals with a lower change probability than this.
constexpr double kNegligibleProbability = 0.005;
// Caps the reported confidence, since the model is not more accurate than this.
constexpr double kHighestConfidence = 0.9999;

void add_narrowed(const MetricPosterior& posterior, std::vector<Range>& ranges) {
  Range stretch;
  double expected_changes = 0;
  const auto finish = [&] {
    if (expected_changes > kLikely) ranges.push_back(stretch);
    expected_changes = 0;
  };
  for (const CommitInterval& interval : posterior.intervals) {
    const bool too_small = interval.closed && interval.confidence > kLikely && !interval.change;
    if (interval.role != CommitInterval::Role::Suspect ||
        interval.change_probability < kNegligibleProbability || too_small) {
      finish();
      continue;
    }
    stretch = {expected_changes > 0 ? stretch.good : interval.range.good, interval.range.bad};
    expected_changes += interval.change ? 1 : interval.change_probability;
  }
  finish();
}

void sort_by_severity(std::vector<EstimatedChange>& changes) {
  std::ranges::stable_sort(changes, std::greater{}, [](const EstimatedChange& change) {
    return std::pair(change.kind != EstimatedChange::Kind::Level,
                     change.fraction ? std::abs(*change.fraction) : HUGE_VAL);
  });
}

ProvenCulprit culprit_at(const Search& search, const MetricPosterior& posterior,
                         std::size_t index) {
  const std::vector<CommitInterval>& intervals = posterior.intervals;
  const CommitInterval& interval = intervals[index];
  ProvenCulprit culprit{
      .range = interval.range,
      .confidence = std::min(interval.confidence, std::max(kHighestConfidence, search.confidence)),
      .clearest = *interval.change,
      .runs_to_classify = interval.runs_to_classify,
      .at_old_level = {interval.range.good},
      .at_new_level = {interval.range.bad},
      .stands = posterior.stands(index)};
  if (interval.is_obvious()) culprit.known_noise = std::sqrt(posterior.run_variance);
  for (std::size_t other = index; other > 0 && intervals[other - 1].confidence < kLikely; --other) {
    culprit.at_old_level.push_back(intervals[other - 1].range.good);
  }
  for (std::size_t other = index + 1;
       other < intervals.size() && intervals[other].confidence < kLikely; ++other) {
    culprit.at_new_level.push_back(intervals[other].range.bad);
  }
  return culprit;
}

std::string found_reason(const SearchVerdict& verdict) {
  const std::size_t count = verdict.culprits.size();
  const bool vague = std::ranges::any_of(verdict.culprits, [](const ProvenCulprit& culprit) {
    return culprit.range.candidates() > 1;
  });
  std::string reason = count == 1 ? "One change was found, and held up in fresh runs."
                                  : fmt::format(
                                        "{} changes were found, and each held up in fresh "
                                        "runs.",
                                        count);
  if (vague) reason += " Commits that cannot be built or measured leave several candidates.";
  if (verdict.narrowed.empty() || verdict.stopped_early) return reason;
  return reason + (verdict.out_of_budget ? " The budget ended before another was pinned down."
                                         : " There seems to be another that could not be proven.");
}

std::string unfinished_reason(const Search& search, const SearchVerdict& verdict,
                              StopReason stop_reason) {
  if (stop_reason == StopReason::OutOfBudget) {
    return verdict.narrowed.empty()
               ? "The budget ended before a change was shown or ruled out."
               : fmt::format("The budget ended before the change was pinned on a {}.",
                             search.candidate);
  }
  if (stop_reason == StopReason::TooLong) {
    return "The search was stopped, since it was getting nowhere.";
  }
  return fmt::format(
      "There seems to be a change, but no {} stands out clearly enough from the noise and "
      "from the chance differences between builds.",
      search.candidate);
}

// The metrics that are shown not to differ between the ends, neither in level nor in failures.
std::vector<std::size_t> agreeing_metrics(const std::vector<MetricPosterior>& posteriors) {
  std::set<std::size_t> compared;
  std::set<std::size_t> moving;
  for (const MetricPosterior& posterior : posteriors) {
    if (posterior.compares_ends && !posterior.too_noisy) compared.insert(posterior.metric);
    const auto moves = [](const CommitInterval& interval) { return interval.change.has_value(); };
    if (posterior.remainder || std::ranges::any_of(posterior.intervals, moves)) {
      moving.insert(posterior.metric);
    }
  }
  std::vector<std::size_t> agreeing;
  std::ranges::set_difference(compared, moving, std::back_inserter(agreeing));
  return agreeing;
}

// With no culprit and no suspect interval left, the verdict follows from the two ends.
void judge_ends(const Search& search, const std::vector<MetricPosterior>& posteriors,
                SearchVerdict& verdict) {
  const auto agreeing = static_cast<std::size_t>(
      std::ranges::count_if(posteriors, [](const MetricPosterior& posterior) {
        return posterior.compares_ends && !posterior.too_noisy;
      }));
  if (!verdict.unexplained.empty()) {
    verdict.kind = SearchVerdict::Kind::Gradual;
    verdict.reason = fmt::format(
        "The ends differ, but by many small steps: no {} passes the threshold.", search.candidate);
  } else if (agreeing > 0) {
    verdict.kind = SearchVerdict::Kind::NoChange;
    verdict.reason = "Run side by side, the two ends differ by less than the threshold.";
    if (agreeing < search.thresholds.size()) {
      verdict.reason += fmt::format(
          " {} of {} metrics could not be compared, for noise or for lack "
          "of a value.",
          search.thresholds.size() - agreeing, search.thresholds.size());
    }
  } else if (std::ranges::any_of(posteriors, &MetricPosterior::compares_ends)) {
    verdict.reason = "The runs are too noisy to show or rule out a change of the threshold's size.";
  } else {
    verdict.reason = "No benchmark gave a value at both ends, so there is nothing to compare.";
  }
}

}  // namespace

std::vector<Range> narrowed_ranges(const std::vector<MetricPosterior>& posteriors) {
  std::vector<Range> all;
  for (const MetricPosterior& posterior : posteriors) add_narrowed(posterior, all);
  std::ranges::sort(all, {}, &Range::good);
  std::vector<Range> merged;
  for (const Range& range : all) {
    if (merged.empty() || range.good >= merged.back().bad) merged.push_back(range);
    merged.back().bad = std::max(merged.back().bad, range.bad);
  }
  return merged;
}

std::vector<ProvenCulprit> proven_culprits(const Search& search,
                                           const std::vector<MetricPosterior>& posteriors) {
  std::vector<ProvenCulprit> culprits;
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      if (posterior.intervals[index].role != CommitInterval::Role::Proven) continue;
      culprits.push_back(culprit_at(search, posterior, index));
    }
  }
  for (const MetricPosterior& posterior : posteriors) {
    for (std::size_t index = 0; index < posterior.intervals.size(); ++index) {
      const CommitInterval& interval = posterior.intervals[index];
      if (!interval.attributed) continue;
      ProvenCulprit& culprit = *std::ranges::find(culprits, interval.range, &ProvenCulprit::range);
      culprit.changes.push_back(*interval.change);
      culprit.stands |= interval.harm > 0 && posterior.stands(index);
    }
  }
  for (ProvenCulprit& culprit : culprits) {
    sort_by_severity(culprit.changes);
    if (culprit.changes.size() > 1) culprit.known_noise.reset();  // Each metric has its own.
  }
  std::ranges::stable_sort(culprits, {}, [](const ProvenCulprit& one) { return one.range.bad; });
  return culprits;
}

SearchVerdict make_verdict(const Search& search, const std::vector<MetricPosterior>& posteriors,
                           StopReason stop_reason) {
  SearchVerdict verdict{
      .culprits = proven_culprits(search, posteriors),
      .narrowed = narrowed_ranges(posteriors),
      .ends_differ = std::ranges::any_of(posteriors, &MetricPosterior::ends_differ),
      .out_of_budget = stop_reason == StopReason::OutOfBudget,
      .stopped_early = stop_reason == StopReason::StoppedEarly};
  for (const MetricPosterior& posterior : posteriors) {
    if (posterior.remainder) verdict.unexplained.push_back(*posterior.remainder);
  }
  sort_by_severity(verdict.unexplained);
  if (stop_reason == StopReason::NothingToLearn) verdict.agreeing = agreeing_metrics(posteriors);
  if (!verdict.culprits.empty()) {
    verdict.kind = SearchVerdict::Kind::Found;
    verdict.reason = found_reason(verdict);
  } else if (stop_reason != StopReason::NothingToLearn || !verdict.narrowed.empty()) {
    verdict.reason = unfinished_reason(search, verdict, stop_reason);
  } else {
    judge_ends(search, posteriors, verdict);
  }
  if (verdict.kind == SearchVerdict::Kind::Inconclusive && verdict.narrowed.empty()) {
    verdict.narrowed = {{0, search.last}};
  }
  return verdict;
}

}  // namespace perfsheriff::bisection
