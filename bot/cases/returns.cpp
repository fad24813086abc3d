// A new case that is really news about an earlier one: its return, its culprit under a new SHA, or
// its undoing. The earlier case takes it over, so that one story has one issue.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/domain/version_steps.h"
#include "bot/report/closing.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"

namespace perfsheriff {
namespace {

// Later than this, a like slowdown of the same benchmark is another story, with its own issue.
constexpr Duration kReturnsWithin = 30 * 24h;
// Two measurements of one change agree to within this share of it, or else to a threshold.
constexpr double kSameSize = 0.25;

bool is_recent(const Step& step, const Case& c) {
  return step.now - c.timeline.back().time <= kReturnsWithin;
}

const Signal* same_series(const std::vector<Signal>& signals, const Signal& signal) {
  const auto same = std::ranges::find_if(
      signals, [&](const Signal& one) { return one.series.key == signal.series.key; });
  return same == signals.end() ? nullptr : &*same;
}

bool repeats(const Case& earlier, const Case& c) {
  const std::vector<Signal> known = own_regressions(earlier);
  const std::vector<Signal> now = own_regressions(c);
  const auto is_known = [&](const Signal& signal) {
    const Signal* same = same_series(known, signal);
    if (same == nullptr || !same->rerun || !signal.rerun) return false;
    const auto& [then, again] = std::pair(same->rerun->change, signal.rerun->change);
    if (!then || !again) return same->rerun->status_after == signal.rerun->status_after;
    return std::abs(*again - *then) < std::max(kSameSize * std::abs(*then), signal.threshold);
  };
  return !now.empty() && std::ranges::all_of(now, is_known);
}

// Whether `c` is about nothing but improvements of the series in which `earlier` regressed.
bool undoes(const Case& earlier, const Case& c) {
  const std::vector<Signal> known = own_regressions(earlier);
  bool any = false;
  for (const Signal& signal : c.signals) {
    if (!is_own(c, signal) && signal.cause != Cause::Unexplained) continue;
    if (signal.worse || same_series(known, signal) == nullptr) return false;
    any = true;
  }
  return any && earlier.affected.position < c.affected.position;
}

// The earlier case's issue shows today's evidence and culprit from now on.
Case with_evidence_of(const Case& c, const Case& earlier) {
  Case renewed = c;
  renewed.id = earlier.id;
  renewed.key = earlier.key;
  renewed.state = earlier.state;
  renewed.waiver = earlier.waiver;
  renewed.cc = earlier.cc;
  renewed.timeline = earlier.timeline;
  renewed.filed = earlier.filed;
  return renewed;
}

std::optional<std::string> hand_over(const Step& step, const Case& c, Case& earlier) {
  const bool fixed = earlier.state == CaseState::Fixed;
  if (fixed && !is_recent(step, earlier)) return std::nullopt;
  if (undoes(earlier, c)) {
    if (!fixed) verify_improvement(step, earlier, c);
    return fmt::format("it undoes case {}", earlier.id);
  }
  if (!repeats(earlier, c)) return std::nullopt;
  Case renewed = with_evidence_of(c, earlier);
  if (fixed && earlier.filed) {
    reopen_case(step, renewed, fmt::format("it has returned, as case {} found", c.id));
    outbox::add(step.store, {.kind = Message::Kind::Comment,
                             .case_id = earlier.id,
                             .text = render_return(renewed, earlier, step.config)});
    return fmt::format("it is the return of case {}", earlier.id);
  }
  if (fixed || nightlies::get(step.store, earlier.affected.id).on_branch) return std::nullopt;
  stop_work_on(step, earlier);
  const Revision& gone = earlier.affected.revision;
  const std::string event = is_published(gone) ? gone.version + " was withdrawn" : "a force-push";
  note(step, renewed,
       fmt::format("after {}, case {} found it again in the new history", event, c.id));
  return fmt::format("it is case {}, after {}", earlier.id, event);
}

}  // namespace

bool join_earlier_case(const Step& step, Case& c) {
  std::vector<Case> all =
      cases::in_states(step.store, {CaseState::Open, CaseState::Accepted, CaseState::Fixed});
  std::ranges::reverse(all);
  for (Case& earlier : all) {
    if (earlier.id == c.id) continue;
    if (const std::optional<std::string> reason = hand_over(step, c, earlier)) {
      dismiss(step, c, Dismissal::Joined, *reason);
      return true;
    }
  }
  return false;
}

bool join_verified_fix(const Step& step, Case& c) {
  for (const Case& earlier :
       cases::in_states(step.store, {CaseState::Open, CaseState::Accepted, CaseState::Fixed})) {
    if (earlier.fix && is_same_build(earlier.fix->revision, c.affected.revision) &&
        shows_fix(earlier, earlier.fix->rows) && undoes(earlier, c)) {
      dismiss(step, c, Dismissal::Joined, fmt::format("it is the fix of case {}", earlier.id));
      return true;
    }
  }
  return false;
}

}  // namespace perfsheriff
