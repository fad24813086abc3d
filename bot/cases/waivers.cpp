#include "bot/cases/waivers.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Whether the change `now` exceeds the change `known` by less than the threshold.
bool is_within(const Comparison& known, const Comparison& now, double threshold) {
  SeriesKey key = known.series.key;
  key.testbed = now.series.key.testbed;
  if (key != now.series.key || known.status_after != now.status_after) return false;
  if (known.change && now.change)
    return std::abs(*now.change) < std::abs(*known.change) + threshold;
  return !known.change && !now.change && known.after == now.after;
}

void close_by_hand(const EventContext& context, Case& c, CaseState state,
                   const std::string& reason) {
  stop_work_on(context, c);
  book_own_steps(context.store, c);
  c.claim.reset();
  request_review(context.store);
  move_to(context, c, state, reason);
}

// The waived level becomes the baseline, so any further regression gets a case of its own.
void add_to_waiver(const EventContext& context, Case& c, std::span<const Signal> signals) {
  for (const Signal& signal : signals) {
    if (signal.rerun) c.waiver->sizes.push_back(*signal.rerun);
    if (const auto stored = series::find(context.store, signal.series.key)) {
      series::raise_baseline(context.store, stored->id, c.affected.position);
    }
  }
}

}  // namespace

void accept_case(const EventContext& context, Case& c, const std::string& who,
                 const std::string& reason) {
  c.waiver = Waiver{who, reason, context.now};
  add_to_waiver(context, c, own_regressions(c));
  close_by_hand(context, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
}

void accept_in_part(const EventContext& context, Case& c, const std::string& who,
                    const std::string& reason, std::span<const Signal> signals) {
  Waiver waiver{.who = who, .reason = reason, .time = context.now, .partial = true};
  if (c.waiver) {
    waiver.sizes = c.waiver->sizes;
    waiver.reason = fmt::format("{} (and by {}: {})", reason, c.waiver->who, c.waiver->reason);
  }
  c.waiver = std::move(waiver);
  add_to_waiver(context, c, signals);
  if (refresh_balances(context.store, c) == CaseState::Open) {
    add_to_timeline(
        context, c,
        fmt::format("{} waived {}: {}", who, pluralize(signals.size(), "signal"), reason));
  } else {
    close_by_hand(context, c, CaseState::Accepted, fmt::format("waived by {}: {}", who, reason));
  }
}

void mark_as_noise(const EventContext& context, Case& c, const std::string& who) {
  close_by_hand(context, c, CaseState::Noise, fmt::format("{} called it noise", who));
}

void reopen_case(const EventContext& context, Case& c, const std::string& reason) {
  c.claim.reset();
  c.waiver.reset();
  c.dismissal.reset();
  move_to(context, c, CaseState::Open, reason);
}

void waive_in_advance(const EventContext& context, std::int64_t pull_request,
                      const std::string& who, const std::string& reason,
                      std::span<const Comparison> rows) {
  Waiver waiver{who, reason, context.now};
  std::ranges::copy_if(rows, std::back_inserter(waiver.sizes), [](const Comparison& row) {
    return row.verdict == Verdict::Regressed || row.verdict == Verdict::Failed ||
           row.verdict == Verdict::Removed;
  });
  waivers::set(context.store, pull_request, waiver);
}

std::optional<Waiver> find_advance_waiver(const EventContext& context, const Case& c) {
  if (!blames_a_commit(c) || !c.people.pull_request || !has_people_of_the_project(*c.culprit))
    return {};
  std::optional<Waiver> waiver = waivers::find(context.store, *c.people.pull_request);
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
