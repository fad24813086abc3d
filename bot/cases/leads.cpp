#include "bot/cases/leads.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/domain/version_steps.h"

namespace perfsheriff {
namespace {

const std::string& sha_of(const Culprit& culprit) { return culprit.commits.back().sha; }

bool is_harm(const Comparison& effect) {
  return effect.verdict != Verdict::Improved && effect.verdict != Verdict::Added;
}

bool holds(const VersionStep& step, const Lead& lead) {
  if (const auto* culprit = std::get_if<Culprit>(&lead)) {
    return std::ranges::count(step.culprits, sha_of(*culprit)) > 0;
  }
  const auto& other = std::get<VersionStep>(lead);
  return is_same_step(step, other) && step.verdict == other.verdict;
}

}  // namespace

std::vector<Lead> leads_of(const Bisection& bisection) {
  std::vector<Lead> leads(bisection.culprits.begin(), bisection.culprits.end());
  std::ranges::remove_copy_if(bisection.version_steps, std::back_inserter(leads), is_traced);
  // An improvement may never be filed, so it must not keep a case that accounts for regressions.
  std::ranges::stable_partition(
      leads, [](const Lead& lead) { return std::ranges::any_of(effects_of(lead), is_harm); });
  return leads;
}

const std::vector<Comparison>& effects_of(const Lead& lead) {
  return std::visit([](const auto& one) -> const auto& { return one.effects; }, lead);
}

std::string name_of(const Lead& lead) {
  if (const auto* culprit = std::get_if<Culprit>(&lead)) return sha_of(*culprit);
  const auto& step = std::get<VersionStep>(lead);
  return fmt::format("{}..{} {}", step.before.version, step.after.version, name_of(step.verdict));
}

std::vector<Signal> signals_of(const Lead& lead, const std::vector<Signal>& signals) {
  const auto* culprit = std::get_if<Culprit>(&lead);
  std::map<SeriesKey, const Signal*> by_key;
  for (const Signal& signal : signals) by_key[signal.series.key] = &signal;
  std::vector<Signal> own;
  for (const Comparison& effect : effects_of(lead)) {
    const auto found = by_key.find(effect.series.key);
    if (found == by_key.end()) continue;
    Signal& signal = own.emplace_back(*found->second);
    signal.rerun = effect;
    signal.worse = is_harm(effect);
    signal.cause = culprit != nullptr ? Cause::Commit : Cause::Unexplained;
    signal.commit = culprit != nullptr ? sha_of(*culprit) : "";
  }
  return own;
}

std::size_t add_missing(std::vector<Signal>& signals, const std::vector<Signal>& more) {
  std::set<SeriesKey> present;
  for (const Signal& signal : signals) present.insert(signal.series.key);
  const std::size_t before = signals.size();
  for (const Signal& signal : more) {
    if (present.insert(signal.series.key).second) signals.push_back(signal);
  }
  return signals.size() - before;
}

std::vector<Signal> take_signals_without_a_lead(Case& c) {
  std::vector<Lead> leads = leads_of(*c.bisection);
  leads.insert(leads.end(), c.bisection->benchmark_changes.begin(),
               c.bisection->benchmark_changes.end());
  std::set<SeriesKey> moved;
  for (const Lead& lead : leads) {
    for (const Comparison& effect : effects_of(lead)) moved.insert(effect.series.key);
  }
  const auto rest = std::ranges::stable_partition(c.signals, [&](const Signal& signal) {
    return signal.cause != Cause::Pending || moved.contains(signal.series.key);
  });
  std::vector<Signal> taken(rest.begin(), rest.end());
  c.signals.erase(rest.begin(), rest.end());
  return taken;
}

void take_lead(Case& c, const Lead& lead) {
  Bisection& bisection = *c.bisection;
  std::ranges::stable_partition(bisection.version_steps,
                                [&](const VersionStep& step) { return holds(step, lead); });
  if (const auto* culprit = std::get_if<Culprit>(&lead)) {
    c.culprit = *culprit;
    return;
  }
  const auto& step = std::get<VersionStep>(lead);
  bisection.verdict = step.verdict;
  bisection.reason = step.reason;
  if (std::ranges::count(step.commits, bisection.narrowed_bad, &Commit::sha) > 0) return;
  bisection.narrowed_good.clear();
  bisection.narrowed_bad.clear();
  bisection.narrowed_commits = 0;
}

bool is_about(const Case& c, const Lead& lead) {
  if (const auto* culprit = std::get_if<Culprit>(&lead)) {
    return c.culprit && sha_of(*c.culprit) == sha_of(*culprit);
  }
  return !c.culprit && own_step(c) != nullptr && holds(*own_step(c), lead);
}

}  // namespace perfsheriff
