#include "bot/nightly/detection.h"

#include <algorithm>
#include <map>

#include "bot/cases/confirm.h"
#include "bot/cases/creep.h"
#include "bot/cases/follow_up.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/screening.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::nightly {
namespace {

// Signals share a case only if they are investigated in the same way.
enum class Investigation { Step, OnSharedBenchmarks, Creep };

Investigation investigation_of(const cases::Detection& detection) {
  if (detection.across_benchmark_change) return Investigation::OnSharedBenchmarks;
  return detection.signal.kind == SignalKind::Creep ? Investigation::Creep : Investigation::Step;
}

// Describes any nightlies that are missing in the case's range, since they make it wider than
// people expect. Empty if there are none.
std::string describe_gap(const tasks::EventContext& context, const Case& c) {
  std::vector<std::string> unmeasured;
  Time previous = c.base.seen_at;
  for (const Nightly& between :
       store::nightlies::between(context.store, c.base.position, c.affected.position)) {
    previous = between.seen_at;
    const std::optional<store::Night> night =
        store::nightlies::night(context.store, between.id, c.testbed);
    if (night && night->state != store::Night::State::Measured &&
        night->state != store::Night::State::Skipped) {
      unmeasured.push_back(label_of(between.revision));
    }
  }
  if (!unmeasured.empty()) return "the range has a gap: no results for " + join(unmeasured, ", ");
  const Duration silence = c.affected.seen_at - previous;
  constexpr Duration kMissedNight = 36h;
  if (silence < kMissedNight) return {};
  return "the range has a gap: no nightly for " + format_duration(silence);
}

void raise_case(const tasks::EventContext& context, Case c) {
  const bool creep = cases::is_creep(c);
  if (creep) cases::include_known_creep(context.store, c);
  cases::add_case(context, c, creep ? "creep" : "");
  cases::move_to(context, c, CaseState::Suspected,
                 fmt::format("{} series {} between {} and {}", c.signals.size(),
                             creep ? "crept past the threshold" : "changed",
                             label_of(c.base.revision), label_of(c.affected.revision)));
  if (const std::string gap = creep ? "" : describe_gap(context, c); !gap.empty())
    cases::add_to_timeline(context, c, gap);
  cases::begin_confirming(context, c);
}

// Raises a case without signals if the fingerprint has changed. With few series, a new machine and
// a new commit can cancel out in all of them.
void raise_if_machine_changed(const tasks::EventContext& context, const Nightly& nightly,
                              const std::string& testbed) {
  constexpr std::size_t kNightsSought = 10;
  const Facts facts = store::nightlies::night(context.store, nightly.id, testbed)
                          .value_or(store::Night())
                          .fingerprint;
  if (facts.empty() || tasks::is_ephemeral(context.config, testbed)) return;
  for (const Nightly& base :
       store::browse::measured_builds(context.store, kNightsSought, &nightly)) {
    const std::optional<store::Night> night =
        store::nightlies::night(context.store, base.id, testbed);
    if (!night || night->state != store::Night::State::Measured) continue;
    if (night->fingerprint.empty() || night->fingerprint == facts) return;
    Case c{.testbed = testbed, .base = base, .affected = nightly};
    cases::add_case(context, c, "machine");
    return cases::begin_confirming(context, c);
  }
}

// A night with a failure is never logged as quiet, because the unmeasured series may have changed.
void log_quiet_night(const tasks::EventContext& context, const Nightly& nightly,
                     const std::string& testbed) {
  const store::Night night =
      store::nightlies::night(context.store, nightly.id, testbed).value_or(store::Night());
  const std::string label = label_of(nightly.revision);
  if (night.state != store::Night::State::Measured) {
    log::warning("nightly {}: nothing was measured. `perfsheriff status` says why", label);
  } else if (!night.problem.empty()) {
    log::warning("nightly {}: measured in part, and that part raises no case", label);
  } else {
    log::info("nightly {}: nothing has moved", label);
  }
}

}  // namespace

void raise_cases(const tasks::EventContext& context, const Nightly& nightly,
                 const std::string& testbed) {
  std::optional<std::map<SeriesKey, Id>> creep_bases;   // Loaded only if needed.
  std::map<std::pair<Investigation, Id>, Case> raised;  // The Id is that of the base nightly.
  for (cases::Detection& one : cases::screen_nightly(context, nightly, testbed)) {
    const Investigation investigation = investigation_of(one);
    if (investigation == Investigation::Creep && one.signal.worse) {
      if (!creep_bases) creep_bases = cases::bases_of_open_creeps(context.store);
      one.base = creep_bases->try_emplace(one.signal.series.key, one.base).first->second;
    }
    raised[{investigation, one.base}].signals.push_back(std::move(one.signal));
  }
  if (raised.empty()) {
    log_quiet_night(context, nightly, testbed);
    raise_if_machine_changed(context, nightly, testbed);
  }
  for (auto& [group, c] : raised) {
    c.testbed = testbed;
    c.base = store::nightlies::get(context.store, group.second);
    c.affected = nightly;
    raise_case(context, std::move(c));
  }
  cases::move_cases_to_successors(context);
  cases::request_review(context.store);
}

}  // namespace perfsheriff::nightly
