#include "bot/nightly/detection.h"

#include <algorithm>
#include <map>

#include "bot/cases/confirm.h"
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

namespace perfsheriff {
namespace {

// Signals share a case only if they are investigated in the same way.
enum class Investigation { Step, OnSharedBenchmarks, Creep };

Investigation investigation_of(const Detection& detection) {
  if (detection.across_benchmark_change) return Investigation::OnSharedBenchmarks;
  return detection.signal.kind == SignalKind::Creep ? Investigation::Creep : Investigation::Step;
}

// Describes any nightlies that are missing in the case's range, since they make it wider than
// people expect. Empty if there are none.
std::string describe_gap(const EventContext& context, const Case& c) {
  std::vector<std::string> unmeasured;
  Time previous = c.base.seen_at;
  for (const Nightly& between :
       nightlies::between(context.store, c.base.position, c.affected.position)) {
    previous = between.seen_at;
    const std::optional<Night> night = nightlies::night(context.store, between.id, c.testbed);
    if (night && night->state != Night::State::Measured && night->state != Night::State::Skipped) {
      unmeasured.push_back(label_of(between.revision));
    }
  }
  if (!unmeasured.empty()) return "the range has a gap: no results for " + join(unmeasured, ", ");
  const Duration silence = c.affected.seen_at - previous;
  constexpr Duration kMissedNight = 36h;
  if (silence < kMissedNight) return {};
  return "the range has a gap: no nightly for " + format_duration(silence);
}

void raise_case(const EventContext& context, Case c) {
  const bool creep = is_creep(c);
  if (creep) include_known_creep(context.store, c);
  add_case(context, c, creep ? "creep" : "");
  move_to(context, c, CaseState::Suspected,
          fmt::format("{} series {} between {} and {}", c.signals.size(),
                      creep ? "crept past the threshold" : "changed", label_of(c.base.revision),
                      label_of(c.affected.revision)));
  if (const std::string gap = creep ? "" : describe_gap(context, c); !gap.empty())
    add_to_timeline(context, c, gap);
  begin_confirming(context, c);
}

// Raises a case without signals if the fingerprint has changed. With few series, a new machine and
// a new commit can cancel out in all of them.
void raise_if_machine_changed(const EventContext& context, const Nightly& nightly,
                              const std::string& testbed) {
  constexpr std::size_t kNightsSought = 10;
  const Facts facts =
      nightlies::night(context.store, nightly.id, testbed).value_or(Night()).fingerprint;
  if (facts.empty() || is_ephemeral(context.config, testbed)) return;
  for (const Nightly& base : browse::measured_builds(context.store, kNightsSought, &nightly)) {
    const std::optional<Night> night = nightlies::night(context.store, base.id, testbed);
    if (!night || night->state != Night::State::Measured) continue;
    if (night->fingerprint.empty() || night->fingerprint == facts) return;
    Case c{.testbed = testbed, .base = base, .affected = nightly};
    add_case(context, c, "machine");
    return begin_confirming(context, c);
  }
}

// A night with a failure is never logged as quiet, because the unmeasured series may have changed.
void log_quiet_night(const EventContext& context, const Nightly& nightly,
                     const std::string& testbed) {
  const Night night = nightlies::night(context.store, nightly.id, testbed).value_or(Night());
  const std::string label = label_of(nightly.revision);
  if (night.state != Night::State::Measured) {
    log::warning("nightly {}: nothing was measured. `perfsheriff status` says why", label);
  } else if (!night.problem.empty()) {
    log::warning("nightly {}: measured in part, and that part raises no case", label);
  } else {
    log::info("nightly {}: nothing has moved", label);
  }
}

}  // namespace

void raise_cases(const EventContext& context, const Nightly& nightly, const std::string& testbed) {
  std::optional<std::map<SeriesKey, Id>> creep_bases;   // Loaded only if needed.
  std::map<std::pair<Investigation, Id>, Case> raised;  // The Id is that of the base nightly.
  for (Detection& one : screen_nightly(context, nightly, testbed)) {
    const Investigation investigation = investigation_of(one);
    if (investigation == Investigation::Creep && one.signal.worse) {
      if (!creep_bases) creep_bases = bases_of_open_creeps(context.store);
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
    c.base = nightlies::get(context.store, group.second);
    c.affected = nightly;
    raise_case(context, std::move(c));
  }
  move_cases_to_successors(context);
  request_review(context.store);
}

}  // namespace perfsheriff
