// History raises a suspicion. The series that moved since one build are one case, however many.

#include <algorithm>
#include <map>
#include <tuple>

#include "bot/analysis/chained.h"
#include "bot/analysis/suspect.h"
#include "bot/analysis/verdict.h"
#include "bot/cases/creep.h"
#include "bot/cases/history.h"
#include "bot/cases/life.h"
#include "bot/cases/review.h"
#include "bot/cases/successors.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/survey.h"
#include "bot/tasks/benches.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct Suspect {
  Signal signal;
  Id base = 0;
  double clarity = 0;
};

// A move that is being confirmed is taken as real for now: it is not raised twice, but a further
// one is.
void assume_trials(Store& store, std::vector<WatchedSeries>& watched) {
  const std::vector<Case> trials = cases::in_states(store, {CaseState::Confirming});
  if (trials.empty()) return;
  std::map<SeriesKey, Watch*> watches;
  for (WatchedSeries& one : watched) watches[one.stored.series.key] = &one.stored.watch;
  for (const Case& c : trials) {
    if (!nightlies::get(store, c.affected.id).on_branch) continue;
    for (const Signal& signal : c.signals) {
      const auto found = watches.find(signal.series.key);
      if (found != watches.end()) remember(*found->second, signal, c.affected.position);
    }
  }
}

std::optional<Suspect> examine(const Step& step, const WatchedSeries& watched,
                               const Nightly& nightly) {
  const auto& [id, series, watch] = watched.stored;
  const std::vector<Point> window = night_window(step.store, watched, nightly.position);
  if (window.empty() || window.back().nightly != nightly.id) return std::nullopt;
  const std::optional<Suspicion> found = is_ephemeral(step.config, series.key.testbed)
                                             ? suspect_chained(window, watch, watched.threshold)
                                             : suspect(window, watch, watched.threshold);
  if (!found || (found->after && series.better == Better::Unknown)) return std::nullopt;
  const bool worse = !found->after || direction_of(series.better, *found->after - found->before) ==
                                          Verdict::Regressed;
  return Suspect{{.series = series,
                  .kind = found->kind,
                  .threshold = watched.threshold,
                  .worse = worse,
                  .before = found->before,
                  .after = found->after,
                  .noise = noise_of(window, watch, watched.threshold).usual},
                 found->against.nightly,
                 found->clarity};
}

// Regressions first, and then the clearest.
std::vector<Suspect> suspects_of(const Step& step, const Nightly& nightly,
                                 const std::string& testbed) {
  std::vector<WatchedSeries> all =
      watched_series(step.config, series::on_testbed(step.store, testbed));
  assume_trials(step.store, all);
  std::vector<Suspect> suspects;
  for (const WatchedSeries& watched : all) {
    if (auto found = examine(step, watched, nightly)) suspects.push_back(*std::move(found));
  }
  std::ranges::stable_sort(suspects, std::greater(), [](const Suspect& one) {
    return std::tuple(one.signal.worse, one.clarity);
  });
  return suspects;
}

// Nightlies that are missing between the two make a range wider than people expect.
std::string gap_in(const Step& step, const Case& c) {
  std::vector<std::string> unmeasured;
  Time previous = c.base.seen_at;
  for (const Nightly& between :
       nightlies::between(step.store, c.base.position, c.affected.position)) {
    previous = between.seen_at;
    const std::optional<Night> night = nightlies::night(step.store, between.id, c.testbed);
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

void raise_case(const Step& step, Case c) {
  const bool creep = is_creep(c);
  if (creep) include_known_creep(step.store, c);
  add_case(step, c, creep ? "creep" : "");
  move_to(step, c, CaseState::Suspected,
          fmt::format("{} {} between {} and {}", count_of(c.signals.size(), "benchmark"),
                      creep ? "crept past the threshold" : "changed", label_of(c.base.revision),
                      label_of(c.affected.revision)));
  if (const std::string gap = creep ? "" : gap_in(step, c); !gap.empty()) note(step, c, gap);
  begin_confirming(step, c);
}

// With few series, a new machine and a new commit can cancel out in all of them.
void raise_if_machine_changed(const Step& step, const Nightly& nightly,
                              const std::string& testbed) {
  constexpr std::size_t kNightsSought = 10;
  const Facts facts =
      nightlies::night(step.store, nightly.id, testbed).value_or(Night()).fingerprint;
  if (facts.empty() || is_ephemeral(step.config, testbed)) return;
  for (const Nightly& base : survey::measured_builds(step.store, kNightsSought, &nightly)) {
    const std::optional<Night> night = nightlies::night(step.store, base.id, testbed);
    if (!night || night->state != Night::State::Measured) continue;
    if (night->fingerprint.empty() || night->fingerprint == facts) return;
    Case c{.testbed = testbed, .base = base, .affected = nightly};
    add_case(step, c, "machine");
    return begin_confirming(step, c);
  }
}

// What was not measured may well have moved, so a night with a failure is never called quiet.
void log_quiet_night(const Step& step, const Nightly& nightly, const std::string& testbed) {
  const Night night = nightlies::night(step.store, nightly.id, testbed).value_or(Night());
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

void raise_suspicions(const Step& step, const Nightly& nightly, const std::string& testbed) {
  std::optional<std::map<SeriesKey, Id>> creep_bases;  // Most nights need not read the open cases.
  std::map<std::pair<bool, Id>, Case> raised;          // By whether it is a creep, and by its base.
  for (Suspect& one : suspects_of(step, nightly, testbed)) {
    const bool creep = one.signal.kind == SignalKind::Creep;
    if (creep && one.signal.worse) {
      if (!creep_bases) creep_bases = bases_of_open_creeps(step.store);
      one.base = creep_bases->try_emplace(one.signal.series.key, one.base).first->second;
    }
    raised[{creep, one.base}].signals.push_back(std::move(one.signal));
  }
  if (raised.empty()) {
    log_quiet_night(step, nightly, testbed);
    raise_if_machine_changed(step, nightly, testbed);
  }
  for (auto& [group, c] : raised) {
    c.testbed = testbed;
    c.base = nightlies::get(step.store, group.second);
    c.affected = nightly;
    raise_case(step, std::move(c));
  }
  follow_successors(step);
  request_review(step.store);
}

}  // namespace perfsheriff
