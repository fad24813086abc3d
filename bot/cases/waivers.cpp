#include "bot/cases/waivers.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/cases/fix_check.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/series.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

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
  if (c.explanation.awaits_layout_test) {
    c.explanation.code.layout = {.outcome = LayoutOutcome::Undecided,
                                 .reason = "the case was closed before the test had ended"};
  }
  move_to(context, c, CaseState::Open, reason);
}

void waive_in_advance(const EventContext& context, std::int64_t pull_request, Waiver waiver) {
  if (std::optional<Waiver> earlier = waivers::find(context.store, pull_request)) {
    if (earlier->time > waiver.time) std::swap(*earlier, waiver);
    const bool same_head = earlier->head == waiver.head;
    std::set<SeriesKey> named;
    for (const Comparison& row : waiver.sizes) named.insert(row.series.key);
    for (Comparison& row : earlier->sizes) {
      if (named.contains(row.series.key) || (!same_head && is_unmeasured(row))) continue;
      waiver.sizes.push_back(std::move(row));
    }
    waiver.any_size = waiver.any_size || (same_head && earlier->any_size);
    waiver.partial = waiver.partial || earlier->partial;
  }
  waivers::set(context.store, pull_request, waiver);
}

std::optional<Waiver> find_advance_waiver(const EventContext& context, const Case& c) {
  if (!has_single_culprit(c) || !c.people.pull_request || !has_people_of_the_project(*c.culprit))
    return {};
  std::optional<Waiver> waiver = waivers::find(context.store, *c.people.pull_request);
  const auto is_covered = [&](const Signal& signal) {
    if (waiver->any_size && waiver->head == c.people.pull_request_head) return true;
    const auto on_its_testbed = [&](const Comparison& row) {
      return row.series.key == signal.series.key;
    };
    return covers(*waiver, signal) &&
           (!waiver->partial || std::ranges::any_of(waiver->sizes, on_its_testbed));
  };
  const std::vector<Signal> own = own_regressions(c);
  if (!waiver || own.empty() || !std::ranges::all_of(own, is_covered)) return {};
  return waiver;
}

bool covers(const Waiver& waiver, const Signal& signal) {
  if (!signal.rerun) return false;
  const SeriesKey& wanted = signal.rerun->series.key;
  const bool has_own_size = row_for(waiver.sizes, wanted) != nullptr;
  return std::ranges::any_of(waiver.sizes, [&](const Comparison& waived) {
    SeriesKey key = waived.series.key;
    if (!has_own_size) key.testbed = wanted.testbed;
    return key == wanted && is_no_worse(waived, *signal.rerun, signal.threshold);
  });
}

bool is_unmeasured(const Comparison& row) {
  return row.series.key.name.empty() || (row.verdict == Verdict::Inconclusive &&
                                         (!row.change || row.rounds < kInterimAnalyses.front()));
}

bool is_no_worse(const Comparison& waived, const Comparison& now, double threshold) {
  if (waived.status_after != now.status_after) return false;
  // Sizes are compared as ratios, since the noise of a change grows with the change.
  if (waived.change && now.change) {
    return change_size(now.change) <= change_size(waived.change) + std::log1p(threshold);
  }
  return !waived.change && !now.change && waived.after == now.after;
}

}  // namespace perfsheriff
