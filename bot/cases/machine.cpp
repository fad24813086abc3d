#include "bot/cases/machine.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/statistics.h"
#include "bot/store/nightlies.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// A canary is one short run, and wanders by a few percent on a machine that is as it was.
constexpr double kCanaryThreshold = 0.05;

void add_facts(Facts before, Facts after, MachineDifference& difference,
               std::vector<std::string>& phrases) {
  if (before.empty() || after.empty()) return;
  for (const auto& [name, value] : before) after.try_emplace(name, "none");
  for (const auto& [name, value] : after) {
    // A variable that is absent was unset. Any other fact may have been there, unrecorded.
    const char* absent = name.starts_with('$') ? "none" : "not recorded";
    const std::string& old = before.try_emplace(name, absent).first->second;
    if (old == value) continue;
    difference.changes.push_back({name, old, value});
    phrases.push_back(fmt::format("{} was {}, and is {}", name, old, value));
  }
}

void add_canaries(const Night& before, const Night& after, MachineDifference& difference,
                  std::vector<std::string>& phrases) {
  for (const Measurement& now : after.canaries) {
    const auto old = std::ranges::find_if(before.canaries, [&](const Measurement& one) {
      return one.name == now.name && one.metric == now.metric;
    });
    if (now.metric != "time" || old == before.canaries.end() || !old->value || !now.value) continue;
    if (!passes(relative_move(*old->value, *now.value), kCanaryThreshold)) {
      phrases.push_back(now.name + " is steady");
      continue;
    }
    difference.changes.push_back(
        {now.name, format_value(*old->value, now.unit), format_value(*now.value, now.unit)});
    phrases.push_back(now.name + " is " + describe_change(*old->value, *now.value, now.unit));
  }
}

}  // namespace

MachineDifference machine_difference(Store& store, const Case& c) {
  const Night before = nightlies::night(store, c.base.id, c.testbed).value_or(Night());
  const Night after = nightlies::night(store, c.affected.id, c.testbed).value_or(Night());
  MachineDifference difference;
  std::vector<std::string> phrases;
  add_facts(before.fingerprint, after.fingerprint, difference, phrases);
  if (phrases.empty()) phrases.emplace_back("no recorded fact about the machine differs");
  add_canaries(before, after, difference, phrases);
  difference.summary = join(phrases, "; ");
  return difference;
}

}  // namespace perfsheriff
