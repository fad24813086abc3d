#include "bot/tasks/bisect/findings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "bot/model/bisection.h"
#include "bot/model/case.h"
#include "bot/tasks/build_checks.h"
#include "core/base/text.h"

namespace perfsheriff::bisection {
namespace {

// If searches disagree, the verdict that comes latest in this list wins.
constexpr std::array kVerdictPrecedence{BisectVerdict::NoChange, BisectVerdict::Gradual,
                                        BisectVerdict::Inconclusive};

// Regressions rank first. A failure, or a change from zero, outranks any percentage.
std::pair<bool, double> rank_of(const Comparison& effect) {
  const bool measurable = effect.change && effect.status_after == Status::Ok;
  return {effect.verdict != Verdict::Improved,
          measurable ? std::abs(*effect.change) : std::numeric_limits<double>::infinity()};
}

bool are_the_same(const Culprit& one, const Culprit& other) {
  return one.repository == other.repository &&
         std::ranges::equal(one.commits, other.commits, {}, &Commit::sha, &Commit::sha);
}

// Sorts culprits or version steps again, after the effects of one have changed.
template <class Item>
void put_largest_first(std::vector<Item>& all, Item& changed) {
  std::ranges::stable_sort(changed.effects, std::greater{}, rank_of);
  std::ranges::stable_sort(all, std::greater{}, [](auto& one) { return rank_of(one.effects[0]); });
}

// Suites with different recipes may find the same commit.
void merge_into(std::vector<Culprit>& all, const Culprit& culprit) {
  auto same = std::ranges::find_if(all, [&](auto& one) { return are_the_same(one, culprit); });
  if (same == all.end()) {
    same = all.insert(same, culprit);
  } else {
    same->effects.insert(same->effects.end(), culprit.effects.begin(), culprit.effects.end());
    same->confidence = std::max(same->confidence, culprit.confidence);
  }
  put_largest_first(all, *same);
}

std::string sentence_of(std::string_view text) {
  std::string sentence(trim(text));
  const bool is_prose = !sentence.empty() && sentence.find('\n') == std::string::npos;
  return is_prose && !sentence.ends_with('.') ? sentence + "." : sentence;
}

}  // namespace

void Findings::blame(const Culprit& culprit) {
  if (!culprit.effects.empty()) merge_into(all_.culprits, culprit);
}

void Findings::add_benchmark_change(Culprit culprit, std::vector<Comparison> effects) {
  culprit.effects = std::move(effects);
  if (!culprit.effects.empty()) merge_into(all_.benchmark_changes, culprit);
}

void Findings::add_unproven(const Culprit& suspect, std::span<const Comparison> effects,
                            std::string reason) {
  if (effects.empty()) return;
  for (const Comparison& effect : effects) leave_unexplained(effect);
  narrow(suspect.before.commit, suspect.after.commit, suspect.commits.size());
  set_fallback_verdict(BisectVerdict::Inconclusive, reason);
  note(std::move(reason));
}

void Findings::add_undone(const Culprit& culprit) { merge_into(all_.undone, culprit); }

void Findings::note_same_code() {
  all_.same_code = true;
  note(std::string(tasks::kSameFilesRead));
}

void Findings::leave_unexplained(const Comparison& rest) { all_.unexplained.push_back(rest); }

void Findings::note(std::string sentence) {
  if (std::ranges::count(notes_, sentence) == 0) notes_.push_back(std::move(sentence));
}

void Findings::narrow(const std::string& good, const std::string& bad, std::size_t commits) {
  if (commits <= all_.narrowed_commits) return;
  all_.narrowed_good = good;
  all_.narrowed_bad = bad;
  all_.narrowed_commits = commits;
}

void Findings::set_fallback_verdict(BisectVerdict verdict, const std::string& reason) {
  const auto rank = [](BisectVerdict one) { return std::ranges::find(kVerdictPrecedence, one); };
  if (!all_.reason.empty() && rank(verdict) <= rank(all_.verdict)) return;
  all_.verdict = verdict;
  all_.reason = reason;
}

void Findings::conclude(const SearchOutcome& outcome, const BuildSequence& sequence) {
  add_evidence({.dependency = outcome.dependency,
                .unstable_build = outcome.unstable_build,
                .ends = outcome.kind == SearchVerdict::Kind::NoChange ? outcome.ends
                                                                      : std::vector<Comparison>(),
                .stopped_early = outcome.stopped_early});
  for (const Comparison& rest : outcome.unexplained) leave_unexplained(rest);
  if (!outcome.narrowed.empty()) {
    const Position good = std::ranges::min(outcome.narrowed, {}, &Range::good).good;
    const Position bad = std::ranges::max(outcome.narrowed, {}, &Range::bad).bad;
    if (!sequence.commits.empty()) {
      narrow(sequence.commits[good].sha, sequence.commits[bad].sha, bad - good);
    } else if (bad - good + 1 < sequence.revisions.size() || !outcome.steps.empty()) {
      note(fmt::format("A change that was not pinned down seems to lie between {} and {}",
                       sequence.revisions[good].version, sequence.revisions[bad].version));
    }
  }
  switch (outcome.kind) {
    case SearchVerdict::Kind::Found:
      if (!sequence.commits.empty()) found_reason_ = outcome.reason;
      break;
    case SearchVerdict::Kind::NoChange:
      set_fallback_verdict(BisectVerdict::NoChange, outcome.reason);
      break;
    case SearchVerdict::Kind::Gradual:
      set_fallback_verdict(BisectVerdict::Gradual, outcome.reason);
      break;
    case SearchVerdict::Kind::Inconclusive:
      set_fallback_verdict(BisectVerdict::Inconclusive, outcome.reason);
  }
}

void Findings::conclude_all_undone(const SearchOutcome& outcome) {
  const std::string undone = "The changes that were found are undone within the range. ";
  if (!outcome.narrowed.empty() || outcome.out_of_budget) {
    set_fallback_verdict(BisectVerdict::Inconclusive,
                         undone + "There may be another that was not proven");
  } else if (!outcome.unexplained.empty()) {
    set_fallback_verdict(BisectVerdict::Gradual, undone + "The ends differ by many small steps");
  } else if (outcome.ends_differ) {
    set_fallback_verdict(BisectVerdict::Inconclusive,
                         undone + "The ends still differ, so a part of one may remain");
  }
}

// Suites with different recipes may find the same step.
void Findings::add_step(VersionStep step) {
  std::vector<VersionStep>& all = all_.version_steps;
  step.reason = sentence_of(step.reason);
  auto same = std::ranges::find_if(all, [&](const VersionStep& one) {
    return is_same_version_step(one, step) && one.verdict == step.verdict;
  });
  if (same == all.end()) {
    same = all.insert(same, std::move(step));
  } else {
    same->effects.insert(same->effects.end(), step.effects.begin(), step.effects.end());
    same->culprits.insert(same->culprits.end(), step.culprits.begin(), step.culprits.end());
  }
  put_largest_first(all, *same);
}

void Findings::add_step(VersionStep step, const Findings& commits) {
  const Bisection found = commits.result();
  for (const auto& culprit : found.culprits) step.culprits.push_back(culprit.commits.back().sha);
  // The change has been measured twice, so it is not noise.
  step.verdict =
      found.verdict == BisectVerdict::NoChange ? BisectVerdict::Inconclusive : found.verdict;
  if (is_traced(step)) {
    add(commits);
  } else {
    add_evidence(found);
    step.reason = fmt::format(
        "The change from {} to {} shows when they are compiled, but was not traced to a commit. {}",
        step.before.version, step.after.version, found.reason);
  }
  add_step(std::move(step));
}

void Findings::add_evidence(const Bisection& more) {
  for (const auto& culprit : more.culprits) blame(culprit);
  for (const auto& change : more.benchmark_changes) add_benchmark_change(change, change.effects);
  for (const Comparison& rest : more.unexplained) leave_unexplained(rest);
  for (const VersionStep& step : more.version_steps) add_step(step);
  for (const auto& undone : more.undone) add_undone(undone);
  std::ranges::copy(more.ends, std::back_inserter(all_.ends));
  if (!all_.dependency) all_.dependency = more.dependency;
  if (!all_.unstable_build) all_.unstable_build = more.unstable_build;
  all_.same_code |= more.same_code;
  all_.stopped_early |= more.stopped_early;
  narrow(more.narrowed_good, more.narrowed_bad, more.narrowed_commits);
}

void Findings::add(const Findings& other) {
  add_evidence(other.all_);
  for (const std::string& sentence : other.notes_) note(sentence);
  set_fallback_verdict(other.all_.verdict, other.all_.reason);
  if (found_reason_.empty()) found_reason_ = other.found_reason_;
}

Bisection Findings::result() const {
  Bisection result = all_;
  std::vector<std::string> sentences;
  const auto untraced = std::ranges::find_if_not(result.version_steps, is_traced);
  if (!result.culprits.empty()) {
    result.verdict = BisectVerdict::Found;
    sentences.push_back(found_reason_);
    if (result.stopped_early) {
      sentences.emplace_back("The search stopped at the largest regression that it saw");
    }
  } else if (result.dependency || result.unstable_build) {
    result.verdict = result.dependency ? BisectVerdict::Dependency : BisectVerdict::UnstableBuild;
    result.reason = result.dependency ? reason_for_dependency(*result.dependency)
                                      : reason_for_unstable_build(*result.unstable_build);
    return result;
  } else if (untraced != result.version_steps.end()) {
    result.verdict = untraced->verdict;
  } else if (!result.benchmark_changes.empty() && result.verdict == BisectVerdict::NoChange) {
    result.verdict = BisectVerdict::BenchmarkChanged;
    sentences.emplace_back(
        "The benchmark itself changed, so its old and new values do not compare");
  }
  if (result.verdict == BisectVerdict::NoChange && all_.reason.empty() && !result.undone.empty()) {
    sentences.emplace_back("All that changed is undone within the range");
  }
  std::ranges::copy_if(notes_, std::back_inserter(sentences),
                       [&](const std::string& sentence) { return sentence != all_.reason; });
  for (const VersionStep& step : result.version_steps) sentences.push_back(step.reason);
  // This comes last, because it may end in a build log. Beside a culprit, it says what another
  // search left open.
  if (result.verdict == all_.verdict || all_.verdict != BisectVerdict::NoChange) {
    sentences.push_back(all_.reason);
  }
  std::erase(sentences, "");
  std::ranges::transform(sentences, sentences.begin(), sentence_of);
  result.reason = trim(join(sentences, " "));
  return result;
}

}  // namespace perfsheriff::bisection
