#include "bot/cases/waivers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/booking.h"
#include "bot/cases/life.h"
#include "bot/cases/review.h"
#include "bot/store/series.h"
#include "bot/store/waivers.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Whether `now` goes no further than `known` did, give or take what a threshold lets pass.
bool is_within(const Comparison& known, const Comparison& now, double threshold) {
  SeriesKey key = known.series.key;
  key.testbed = now.series.key.testbed;
  if (key != now.series.key || known.status_after != now.status_after) return false;
  if (known.change && now.change)
    return std::abs(*now.change) < std::abs(*known.change) + threshold;
  return !known.change && !now.change && known.after == now.after;
}

void close_by_hand(const Step& step, Case& c, CaseState state, const std::string& reason) {
  stop_work_on(step, c);
  book_own_steps(step.store, c);
  c.claim.reset();
  request_review(step.store);
  move_to(step, c, state, reason);
}

// Growth is counted from the waived level, and gets a case of its own.
void add_to_waiver(const Step& step, Case& c, std::span<const Signal> signals) {
  for (const Signal& signal : signals) {
    if (signal.rerun) c.waiver->sizes.push_back(*signal.rerun);
    if (const auto stored = series::find(step.store, signal.series.key)) {
      series::raise_baseline(step.store, stored->id, c.affected.position);
    }
  }
}

}  // namespace

void accept_case(const Step& step, Case& c, const std::string& who, const std::string& reason) {
  c.waiver = Waiver{who, reason, step.now};
  add_to_waiver(step, c, own_regressions(c));
  close_by_hand(step, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
}

void accept_in_part(const Step& step, Case& c, const std::string& who, const std::string& reason,
                    std::span<const Signal> signals) {
  Waiver waiver{.who = who, .reason = reason, .time = step.now, .partial = true};
  if (c.waiver) {
    waiver.sizes = c.waiver->sizes;
    waiver.reason = fmt::format("{} (and by {}: {})", reason, c.waiver->who, c.waiver->reason);
  }
  c.waiver = std::move(waiver);
  add_to_waiver(step, c, signals);
  if (read_ledger(step.store, c) == CaseState::Open) {
    note(step, c, fmt::format("{} waived {}: {}", who, count_of(signals.size(), "signal"), reason));
  } else {
    close_by_hand(step, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
  }
}

void call_noise(const Step& step, Case& c, const std::string& who) {
  close_by_hand(step, c, CaseState::Noise, fmt::format("{} called it noise", who));
}

void reopen_case(const Step& step, Case& c, const std::string& reason) {
  c.claim.reset();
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
  const auto is_covered = [&](const Signal& signal) { return covers(*waiver, signal); };
  const std::vector<Signal> own = own_regressions(c);
  if (!waiver || own.empty() || !std::ranges::all_of(own, is_covered)) return {};
  return waiver;
}

bool covers(const Waiver& waiver, const Signal& signal) {
  return signal.rerun && std::ranges::any_of(waiver.sizes, [&](const Comparison& waived) {
           return is_within(waived, *signal.rerun, signal.threshold);
         });
}

}  // namespace perfsheriff
