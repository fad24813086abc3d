#include "bot/model/case.h"

#include <algorithm>

namespace perfsheriff {
namespace {

Facts pins_of(const Revision& revision) {
  Facts pins;
  for (const Package& package : revision.packages) pins[package.name] = package.version;
  for (const Pin& pin : revision.companions) pins[pin.name] = short_sha(pin.commit);
  for (const Pin& pin : revision.submodules) pins[pin.name] = short_sha(pin.commit);
  return pins;
}

}  // namespace

Case case_on_same_range(const Case& from) {
  // This binding stops compiling when Case gains a member. Decide then whether it is inherited.
  const auto& [id, key, state, dismissal, reason, raised_at, testbed, base, affected, signals,
               bisection, culprit, people, whole_suite, explanation, fingerprint, machine_changes,
               run_url, timeline, cc, compared_all_series, change, revert_tests, booked, fix, check,
               claim, waiver, stall, duplicate_of, duplicates, original, filed, issue, related] =
      from;
  return {.testbed = testbed,
          .base = base,
          .affected = affected,
          .fingerprint = fingerprint,
          .machine_changes = machine_changes};
}

const VersionStep* narrowed_version_step(const Case& c) {
  return c.culprit ? nullptr : own_version_step(c);
}

RevisionPair bracketing_revisions(const Case& c) {
  if (c.culprit) return {c.culprit->before, c.culprit->after};
  if (const VersionStep* step = narrowed_version_step(c)) return {step->before, step->after};
  return {c.base.revision, c.affected.revision};
}

std::vector<FactChange> known_differences(const Case& c) {
  std::vector<FactChange> changes = c.explanation.versions;
  if (const VersionStep* step = own_version_step(c)) add_changes(changes, step->packages);
  if (has_verdict(c, BisectVerdict::Dependency))
    add_changes(changes, c.bisection->dependency->inputs);
  add_changes(changes, pins_that_differ(c.base.revision, c.affected.revision));
  add_changes(changes, c.machine_changes);
  return changes;
}

std::vector<FactChange> pins_that_differ(const Revision& before, const Revision& after) {
  const Facts old_pins = pins_of(before);
  std::vector<FactChange> changes;
  for (const auto& [name, pin] : pins_of(after)) {
    // A missing pin is no difference: an unpinned submodule is at the commit that the project
    // names.
    const auto old = old_pins.find(name);
    if (old != old_pins.end() && old->second != pin) changes.push_back({name, old->second, pin});
  }
  return changes;
}

std::vector<FactChange> facts_that_differ(Facts before, Facts after) {
  for (const auto& fact : before) after.try_emplace(fact.first, "none");
  std::vector<FactChange> changes;
  for (const auto& [name, value] : after) {
    const std::string& old = before.try_emplace(name, "none").first->second;
    if (old != value) changes.push_back({name, old, value});
  }
  return changes;
}

void add_changes(std::vector<FactChange>& changes, const std::vector<FactChange>& more) {
  for (const FactChange& change : more) {
    if (std::ranges::count(changes, change.name, &FactChange::name) == 0) changes.push_back(change);
  }
}

}  // namespace perfsheriff
