// What maintainers have waived or called noise. Each holds up to its measured size and no further.

#include "bot/store/waivers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/store/cases.h"
#include "bot/store/series.h"

namespace perfsheriff {
namespace {

// Machines and benchmarks change, so a series is not turned a blind eye for ever.
constexpr Duration kNoiseRememberedFor = 90 * 24h;

// Whether `now` goes no further than `known` did, give or take what a threshold lets pass.
bool is_within(const Comparison& known, const Comparison& now, double threshold) {
  if (known.series.key != now.series.key || known.status_after != now.status_after) return false;
  if (known.change && now.change)
    return std::abs(*now.change) < std::abs(*known.change) + threshold;
  return !known.change && !now.change && known.after == now.after;
}

void close_by_hand(const Step& step, Case& c, CaseState state, const std::string& reason) {
  stop_work_on(step, c);
  c.fix.reset();
  move_to(step, c, state, reason);
}

}  // namespace

std::vector<Signal> own_regressions(const Case& c) {
  std::vector<Signal> own;
  std::ranges::copy_if(c.signals, std::back_inserter(own),
                       [&](const Signal& signal) { return signal.worse && is_own(c, signal); });
  return own;
}

void accept_case(const Step& step, Case& c, const std::string& who, const std::string& reason) {
  c.waiver = Waiver{who, reason, step.now};
  // Growth is counted from the waived level, and gets a case of its own.
  for (const Signal& signal : own_regressions(c)) {
    if (signal.rerun) c.waiver->sizes.push_back(*signal.rerun);
    if (const auto stored = series::find(step.store, signal.series.key)) {
      series::raise_baseline(step.store, stored->id, c.affected.position);
    }
  }
  close_by_hand(step, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
}

void call_noise(const Step& step, Case& c, const std::string& who) {
  close_by_hand(step, c, CaseState::Noise, fmt::format("{} called it noise", who));
}

void reopen_case(const Step& step, Case& c, const std::string& reason) {
  c.fix.reset();
  c.waiver.reset();
  c.dismissal.reset();
  move_to(step, c, CaseState::Open, reason);
}

void waive_in_advance(const Step& step, std::int64_t pull_request, const std::string& who,
                      const std::string& reason, std::span<const Comparison> rows) {
  Waiver waiver{who, reason, step.now};
  std::ranges::copy_if(rows, std::back_inserter(waiver.sizes), [](const Comparison& row) {
    return row.verdict == Verdict::Regressed || row.verdict == Verdict::Failed ||
           row.verdict == Verdict::Removed;
  });
  waivers::set(step.store, pull_request, waiver);
}

std::optional<Waiver> advance_waiver_of(const Step& step, const Case& c) {
  if (!blames_a_commit(c) || !c.people.pull_request || !c.culprit->repository.empty()) return {};
  std::optional<Waiver> waiver = waivers::find(step.store, *c.people.pull_request);
  const auto is_covered = [&](const Signal& signal) {
    return signal.rerun && std::ranges::any_of(waiver->sizes, [&](const Comparison& waived) {
             return is_within(waived, *signal.rerun, signal.threshold);
           });
  };
  const std::vector<Signal> own = own_regressions(c);
  if (!waiver || own.empty() || !std::ranges::all_of(own, is_covered)) return {};
  return waiver;
}

void recall_noise(const Step& step, Case& c) {
  for (const Case& earlier : cases::in_states(step.store, {CaseState::Noise})) {
    if (step.now - earlier.timeline.back().time > kNoiseRememberedFor) continue;
    for (const Signal& called : earlier.signals) {
      if (!called.rerun || !is_own(earlier, called)) continue;
      for (Signal& signal : c.signals) {
        if (signal.cause == Cause::Pending && signal.rerun &&
            is_within(*called.rerun, *signal.rerun, signal.threshold)) {
          signal.cause = Cause::Noise;
        }
      }
    }
  }
}

}  // namespace perfsheriff
