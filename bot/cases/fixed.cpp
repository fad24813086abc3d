// History only hints at a fix. The case is closed once a later build, run interleaved with the
// last unaffected one, is back at its level, and the fixing commit has been sought.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/cases/closing.h"
#include "bot/cases/life.h"
#include "bot/report/closing.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"
#include "bot/store/series.h"

namespace perfsheriff {
namespace {

// Later than this, a like slowdown of the same benchmark is another story, with its own issue.
constexpr Duration kReturnsWithin = 30 * 24h;

const Comparison* row_of(std::span<const Comparison> rows, const SeriesKey& key) {
  const auto row =
      std::ranges::find_if(rows, [&](const auto& one) { return one.series.key == key; });
  return row == rows.end() ? nullptr : &*row;
}

// How far a move goes in the series' bad direction.
double harm_of(const Series& series, double from, double to) {
  return series.better == Better::Lower ? to - from : from - to;
}

bool is_mended(const Signal& signal, const Comparison* row) {
  if (row == nullptr || row->status_after != Status::Ok || !row->before || !row->after)
    return false;
  if (row->verdict != Verdict::Unchanged && row->verdict != Verdict::Improved) return false;
  if (*row->before > 0 && *row->after <= 0) return false;  // A harness's way to say "broken".
  // A regression just past its threshold is not fixed by falling just short of it.
  if (!signal.rerun || !signal.rerun->change || !row->change) return true;
  return harm_of(signal.series, 0, *row->change) < std::abs(*signal.rerun->change) / 2;
}

// Near the old level; or, since the machine may have moved, better by half the regression tonight.
bool looks_mended(const Signal& signal, const Point& last, const Point& tonight) {
  if (!tonight.value) return false;
  if (!signal.rerun || !signal.rerun->before || !signal.rerun->after) return true;
  const double before = *signal.rerun->before;
  const double half = std::abs(*signal.rerun->after - before) / 2;
  if (before > 0 && *tonight.value <= 0) return false;
  return harm_of(signal.series, before, *tonight.value) <
             std::min(half, signal.threshold * std::abs(before)) ||
         (last.value && harm_of(signal.series, *last.value, *tonight.value) < -half);
}

void verify_if_mended(const Step& step, Case& c, const Nightly& nightly) {
  std::vector<Id> mended;
  Id last_nightly = 0;
  for (const Signal& signal : own_regressions(c)) {
    const std::optional<StoredSeries> stored = series::find(step.store, signal.series.key);
    if (!stored) return;
    const auto points =
        series::points(step.store, stored->id, {.to = nightly.position, .count = 2});
    if (points.size() < 2 || points[1].nightly != nightly.id) return;
    if (!looks_mended(signal, points[0], points[1])) return;
    mended.push_back(stored->id);
    last_nightly = points[0].nightly;
  }
  if (mended.empty()) return;
  // So that the recovery is not also raised as an improvement.
  for (const Id id : mended) series::raise_baseline(step.store, id, nightly.position);
  c.fix = Fix{.revision = nightly.revision,
              .last_affected = nightlies::get(step.store, last_nightly).revision};
  const CompareRequest request = verify_request(c, nightly.revision);
  start_task(step, c, request, request.focus.targets);
  note(step, c,
       fmt::format("{} looks mended; running it beside the last unaffected build",
                   label_of(nightly.revision)));
}

void close(const Step& step, Case& c) {
  const Fix& fix = *c.fix;
  move_to(step, c, CaseState::Fixed,
          fmt::format("{} is back at the old level{}", label_of(fix.revision),
                      fix.commit ? ", since " + short_sha(fix.commit->sha) : ""));
}

bool repeats(const Case& fixed, const Case& returned) {
  const std::vector<Signal> known = own_regressions(fixed);
  const std::vector<Signal> now = own_regressions(returned);
  const auto is_known = [&](const Signal& signal) {
    const auto same = std::ranges::find_if(
        known, [&](const Signal& one) { return one.series.key == signal.series.key; });
    if (same == known.end() || !same->rerun || !signal.rerun) return false;
    const auto& [then, again] = std::pair(same->rerun->change, signal.rerun->change);
    if (!then || !again) return same->rerun->status_after == signal.rerun->status_after;
    return std::abs(*again - *then) < std::abs(*then) / 2;
  };
  return !now.empty() && std::ranges::all_of(now, is_known);
}

}  // namespace

CompareRequest verify_request(const Case& c, const Revision& revision) {
  CompareRequest request{c.culprit ? c.culprit->before : c.base.revision, revision};
  for (const Signal& signal : own_regressions(c)) {
    request.focus.targets.push_back({signal.series, signal.threshold});
  }
  return request;
}

bool shows_fix(const Case& c, std::span<const Comparison> rows) {
  const std::vector<Signal> own = own_regressions(c);
  return !own.empty() && std::ranges::all_of(own, [&](const Signal& signal) {
    return is_mended(signal, row_of(rows, signal.series.key));
  });
}

void close_as_fixed(const Step& step, Case& c, const Revision& revision,
                    std::vector<Comparison> rows) {
  stop_work_on(step, c);
  c.fix = Fix{.revision = revision, .rows = std::move(rows)};
  close(step, c);
}

void look_for_fixes(const Step& step, const Nightly& nightly, const std::string& testbed) {
  for (Case& c : cases::in_states(step.store, {CaseState::Open, CaseState::Accepted})) {
    if (c.testbed == testbed && !c.fix && nightly.id != c.affected.id)
      verify_if_mended(step, c, nightly);
  }
}

void go_on_verifying(const Step& step, Case& c, const Task& task) {
  if (!c.fix || task.state == TaskState::Cancelled) {
    c.fix.reset();
    cases::save(step.store, c);
    return;
  }
  if (const auto* verify = std::get_if<CompareRequest>(&task.request)) {
    if (task.answer) c.fix->rows = std::get<CompareAnswer>(*task.answer).rows;
    if (!shows_fix(c, c.fix->rows)) {
      c.fix.reset();
      note(step, c, fmt::format("{} is not back at the old level", label_of(verify->after)));
      return;
    }
    start_task(step, c,
               BisectRequest{c.fix->last_affected, c.fix->revision, verify->focus,
                             step.config.bisect.confidence},
               verify->focus.targets);
    note(step, c, "it is back at the old level; searching for the commit that fixed it");
    return;
  }
  if (task.answer) {
    const std::vector<Culprit>& found = std::get<Bisection>(*task.answer).culprits;
    if (found.size() == 1 && found[0].commits.size() == 1 && found[0].repository.empty()) {
      c.fix->commit = found[0].commits[0];
    }
  }
  if (c.filed) {
    outbox::add(
        step.store,
        {.kind = Message::Kind::Comment, .case_id = c.id, .text = render_fix(c, step.config)});
  }
  close(step, c);
}

std::optional<Id> reopen_if_it_returns(const Step& step, const Case& returned) {
  for (const Case& fixed : cases::in_states(step.store, {CaseState::Fixed})) {
    if (!fixed.filed || step.now - fixed.timeline.back().time > kReturnsWithin) continue;
    if (!repeats(fixed, returned)) continue;
    // The issue shows today's evidence and culprit. Its comments keep the earlier round.
    Case reopened = returned;
    reopened.id = fixed.id;
    reopened.key = fixed.key;
    reopened.timeline = fixed.timeline;
    reopened.filed = true;
    reopen_case(step, reopened, fmt::format("it has returned, as case {} found", returned.id));
    outbox::add(step.store, {.kind = Message::Kind::Comment,
                             .case_id = fixed.id,
                             .text = render_return(reopened, fixed, step.config)});
    return fixed.id;
  }
  return std::nullopt;
}

}  // namespace perfsheriff
