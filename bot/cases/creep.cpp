#include "bot/cases/creep.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"

namespace perfsheriff::cases {
namespace {

std::vector<Case> open_creeps(store::Store& store) {
  std::vector<Case> open = store::cases::in_states(store, {CaseState::Open});
  std::erase_if(open, [&](const Case& c) {
    return !is_creep(c) || c.culprit || !store::nightlies::get(store, c.base.id).on_branch;
  });
  return open;
}

std::optional<Case> known_creep(store::Store& store, const Case& c) {
  for (Case& known : open_creeps(store)) {
    if (known.testbed == c.testbed && known.base.id == c.base.id) return std::move(known);
  }
  return std::nullopt;
}

}  // namespace

bool is_creep(const Case& c) {
  return !c.signals.empty() &&
         std::ranges::count(c.signals, SignalKind::Creep, &Signal::kind) == std::ssize(c.signals);
}

std::map<SeriesKey, Id> bases_of_open_creeps(store::Store& store) {
  std::map<SeriesKey, Id> bases;
  for (const Case& c : open_creeps(store)) {
    for (const Signal& signal : c.signals) {
      if (signal.worse && signal.cause == SignalCause::Unexplained)
        bases[signal.series.key] = c.base.id;
    }
  }
  return bases;
}

void include_known_creep(store::Store& store, Case& c) {
  const std::optional<Case> known = known_creep(store, c);
  if (!known) return;
  std::set<SeriesKey> present;
  for (const Signal& signal : c.signals) present.insert(signal.series.key);
  for (Signal signal : known->signals) {
    if (signal.cause != SignalCause::Unexplained || present.contains(signal.series.key)) continue;
    signal.cause = SignalCause::Pending;
    signal.rerun.reset();
    c.signals.push_back(std::move(signal));
  }
}

void report_creep(const tasks::EventContext& context, Case& c) {
  std::optional<Case> known = known_creep(context.store, c);
  if (!known) {
    open_case(context, c, "the change is real, and came gradually: no single night carries it");
    return;
  }
  known->affected = c.affected;
  known->signals = c.signals;
  // The new figures replace the old: they have the same base.
  store::ledger::remove_case(context.store, known->id);
  open_case(context, *known,
            fmt::format("the creep has gone on, up to {}", label_of(c.affected.revision)));
  dismiss(context, c, Dismissal::Joined, fmt::format("it is the creep of case {}", known->id));
}

}  // namespace perfsheriff::cases
