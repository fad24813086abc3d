#include "bot/analysis/bisect/verdict.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include <fmt/core.h>

namespace perfsheriff::bisection {
namespace {

// A narrowed range leaves out only gaps with less guilt than this.
constexpr double kClearedGuilt = 0.005;
// The model is no better than this, whatever it computes.
constexpr double kHighestConfidence = 0.9999;

void add_narrowed(const Track& track, std::vector<Range>& ranges) {
  Range stretch;
  double guilt = 0;
  const auto finish = [&] {
    if (guilt > kLikely) ranges.push_back(stretch);
    guilt = 0;
  };
  for (const Gap& gap : track.gaps) {
    const bool too_small = gap.closed && gap.certainty > kLikely && !gap.change;
    if (gap.role != Gap::Role::Suspect || gap.guilt < kClearedGuilt || too_small) {
      finish();
      continue;
    }
    stretch = {guilt > 0 ? stretch.good : gap.range.good, gap.range.bad};
    guilt += gap.change ? 1 : gap.guilt;
  }
  finish();
}

void put_gravest_first(std::vector<Change>& changes) {
  std::ranges::stable_sort(changes, std::greater{}, [](const Change& change) {
    return std::pair(change.kind != Change::Kind::Level,
                     change.fraction ? std::abs(*change.fraction) : HUGE_VAL);
  });
}

Culprit culprit_at(const Search& search, const Track& track, std::size_t index) {
  const std::vector<Gap>& gaps = track.gaps;
  const Gap& gap = gaps[index];
  Culprit culprit{
      .range = gap.range,
      .confidence = std::min(gap.certainty, std::max(kHighestConfidence, search.confidence)),
      .clearest = *gap.change,
      .runs_to_tell = gap.runs_to_tell,
      .at_old_level = {gap.range.good},
      .at_new_level = {gap.range.bad}};
  for (std::size_t other = index; other > 0 && gaps[other - 1].certainty < kLikely; --other) {
    culprit.at_old_level.push_back(gaps[other - 1].range.good);
  }
  for (std::size_t other = index + 1; other < gaps.size() && gaps[other].certainty < kLikely;
       ++other) {
    culprit.at_new_level.push_back(gaps[other].range.bad);
  }
  const auto may_be_undone_here = [&](const Gap& earlier) { return earlier.harm > gap.size / 2; };
  culprit.stands = gap.harm > 0
                       ? track.standing_harm(index) > gap.harm / 2
                       : std::ranges::none_of(std::span(gaps).first(index), may_be_undone_here);
  return culprit;
}

std::string found_reason(const Verdict& verdict) {
  const std::size_t count = verdict.culprits.size();
  const bool vague = std::ranges::any_of(
      verdict.culprits, [](const Culprit& culprit) { return culprit.range.candidates() > 1; });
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

std::string unfinished_reason(const Search& search, const Verdict& verdict, Ending ending) {
  if (ending == Ending::OutOfBudget) {
    return verdict.narrowed.empty()
               ? "The budget ended before a change was shown or ruled out."
               : fmt::format("The budget ended before the change was pinned on a {}.",
                             search.candidate);
  }
  if (ending == Ending::TooLong) return "The search was stopped, since it was getting nowhere.";
  return fmt::format(
      "There seems to be a change, but no {} stands out clearly enough from the noise and "
      "from the chance differences between builds.",
      search.candidate);
}

// A metric's failures, if it has any, must agree too.
std::vector<std::size_t> agreeing_metrics(const std::vector<Track>& tracks) {
  std::set<std::size_t> compared;
  std::set<std::size_t> moving;
  for (const Track& track : tracks) {
    if (track.compares_ends && !track.too_noisy) compared.insert(track.metric);
    const auto moves = [](const Gap& gap) { return gap.change.has_value(); };
    if (track.remainder || std::ranges::any_of(track.gaps, moves)) moving.insert(track.metric);
  }
  std::vector<std::size_t> agreeing;
  std::ranges::set_difference(compared, moving, std::back_inserter(agreeing));
  return agreeing;
}

// With no culprit and no suspect left, the two ends decide.
void judge_ends(const Search& search, const std::vector<Track>& tracks, Verdict& verdict) {
  const auto agreeing = static_cast<std::size_t>(std::ranges::count_if(
      tracks, [](const Track& track) { return track.compares_ends && !track.too_noisy; }));
  if (!verdict.unexplained.empty()) {
    verdict.kind = Verdict::Kind::Gradual;
    verdict.reason = fmt::format(
        "The ends differ, but by many small steps: no {} passes the threshold.", search.candidate);
  } else if (agreeing > 0) {
    verdict.kind = Verdict::Kind::NoChange;
    verdict.reason = "Run side by side, the two ends differ by less than the threshold.";
    if (agreeing < search.thresholds.size()) {
      verdict.reason += fmt::format(
          " {} of {} metrics could not be compared, for noise or for lack "
          "of a value.",
          search.thresholds.size() - agreeing, search.thresholds.size());
    }
  } else if (std::ranges::any_of(tracks, &Track::compares_ends)) {
    verdict.reason = "The runs are too noisy to show or rule out a change of the threshold's size.";
  } else {
    verdict.reason = "No benchmark gave a value at both ends, so there is nothing to compare.";
  }
}

}  // namespace

std::vector<Range> narrowed_ranges(const std::vector<Track>& tracks) {
  std::vector<Range> all;
  for (const Track& track : tracks) add_narrowed(track, all);
  std::ranges::sort(all, {}, &Range::good);
  std::vector<Range> merged;
  for (const Range& range : all) {
    if (merged.empty() || range.good >= merged.back().bad) merged.push_back(range);
    merged.back().bad = std::max(merged.back().bad, range.bad);
  }
  return merged;
}

std::vector<Culprit> proven_culprits(const Search& search, const std::vector<Track>& tracks) {
  std::vector<Culprit> culprits;
  for (const Track& track : tracks) {
    for (std::size_t index = 0; index < track.gaps.size(); ++index) {
      if (track.gaps[index].role != Gap::Role::Convicted) continue;
      culprits.push_back(culprit_at(search, track, index));
    }
  }
  for (const Track& track : tracks) {
    for (std::size_t index = 0; index < track.gaps.size(); ++index) {
      const Gap& gap = track.gaps[index];
      if (!gap.attributed) continue;
      Culprit& culprit = *std::ranges::find(culprits, gap.range, &Culprit::range);
      culprit.changes.push_back(*gap.change);
      culprit.stands |= gap.harm > 0 && track.standing_harm(index) > gap.harm / 2;
    }
  }
  for (Culprit& culprit : culprits) put_gravest_first(culprit.changes);
  std::ranges::stable_sort(culprits, {}, [](const Culprit& one) { return one.range.bad; });
  return culprits;
}

Verdict verdict_of(const Search& search, const std::vector<Track>& tracks, Ending ending) {
  Verdict verdict{.culprits = proven_culprits(search, tracks),
                  .narrowed = narrowed_ranges(tracks),
                  .out_of_budget = ending == Ending::OutOfBudget,
                  .stopped_early = ending == Ending::StoppedEarly};
  for (const Track& track : tracks) {
    if (track.remainder) verdict.unexplained.push_back(*track.remainder);
  }
  put_gravest_first(verdict.unexplained);
  if (ending == Ending::NothingToLearn) verdict.agreeing = agreeing_metrics(tracks);
  if (!verdict.culprits.empty()) {
    verdict.kind = Verdict::Kind::Found;
    verdict.reason = found_reason(verdict);
  } else if (ending != Ending::NothingToLearn || !verdict.narrowed.empty()) {
    verdict.reason = unfinished_reason(search, verdict, ending);
  } else {
    judge_ends(search, tracks, verdict);
  }
  if (verdict.kind == Verdict::Kind::Inconclusive && verdict.narrowed.empty()) {
    verdict.narrowed = {{0, search.last}};
  }
  return verdict;
}

}  // namespace perfsheriff::bisection
