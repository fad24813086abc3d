// History only hints at a fix. The case is closed once a later build, run interleaved with the
// last unaffected one, is back at its level, and the fixing commit has been sought.

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "bot/cases/chain.h"
#include "bot/cases/closing.h"
#include "bot/cases/history.h"
#include "bot/cases/life.h"
#include "bot/domain/version_steps.h"
#include "bot/report/closing.h"
#include "bot/store/briefs.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"
#include "bot/store/series.h"
#include "bot/tasks/benches.h"
#include "core/base/error.h"

namespace perfsheriff {
namespace {

// Tonight, and the nights that a hint must stand out from.
constexpr std::size_t kNightsSeen = 4;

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
  if (*row->before > 0 && *row->after <= 0) return false;  // A harness's way to say "broken".
  // One that failed or vanished works again. If it is slower now, that is another case.
  if (signal.kind == SignalKind::Failure || signal.kind == SignalKind::Vanished) return true;
  if (row->verdict != Verdict::Unchanged && row->verdict != Verdict::Improved) return false;
  // A regression just past its threshold is not fixed by falling just short of it.
  if (!signal.rerun || !signal.rerun->change || !row->change) return true;
  return harm_of(signal.series, 0, *row->change) < std::abs(*signal.rerun->change) / 2;
}

// With its levels on the scale of the series' points.
std::optional<Comparison> latest_rerun(const Step& step, const Case& c, const Signal& signal) {
  const Comparison* checked = c.fix ? row_of(c.fix->rows, signal.series.key) : nullptr;
  const bool has_check = checked != nullptr && checked->before && checked->after;
  std::optional<Comparison> rerun = has_check ? *checked : signal.rerun;
  if (!rerun || !is_ephemeral(step.config, c.testbed)) return rerun;
  return on_the_chain(step.store, c, *rerun, has_check ? c.fix->revision : c.affected.revision);
}

// Near the old level; or, since the machine may have moved, better tonight by half the regression
// than on each of the nights before, so that the end of a spike is no hint.
bool looks_mended(const Signal& signal, const std::optional<Comparison>& rerun,
                  std::span<const Point> points) {
  const Point& tonight = points.back();
  if (!tonight.value) return false;
  if (!rerun || !rerun->before || !rerun->after) return true;
  const double before = *rerun->before;
  const double half = std::abs(*rerun->after - before) / 2;
  if (before > 0 && *tonight.value <= 0) return false;
  const auto is_much_worse = [&](const Point& earlier) {
    return earlier.value && harm_of(signal.series, *tonight.value, *earlier.value) >
                                std::max(half, signal.threshold * std::abs(*tonight.value));
  };
  return harm_of(signal.series, before, *tonight.value) <
             std::min(half, signal.threshold * std::abs(before)) ||
         std::ranges::all_of(points.first(points.size() - 1), is_much_worse);
}

bool can_be_verified(const Case& c, const Revision& revision) {
  return is_published(last_unaffected(c, revision)) == is_published(revision);
}

void verify(const Step& step, Case& c, const Fix& fix) {
  if (!can_be_verified(c, fix.revision)) return;
  c.fix = fix;
  const CompareRequest request = verify_request(c, fix.revision);
  start_task(step, c, request, request.focus.targets);
  note(step, c,
       fmt::format("{} looks mended; running it beside the last unaffected build",
                   label_of(fix.revision)));
}

// Set if all of its regressions look mended at this nightly.
std::optional<Fix> fix_hinted_at(const Step& step, const Case& c, const Nightly& nightly) {
  const std::vector<Signal> own = own_regressions(c);
  const bool on_branch = nightlies::get(step.store, c.affected.id).on_branch;
  if (own.empty() || (on_branch && nightly.position <= c.affected.position)) return std::nullopt;
  Fix fix{.revision = nightly.revision};
  for (const Signal& signal : own) {
    const std::optional<StoredSeries> stored = series::find(step.store, signal.series.key);
    if (!stored) return std::nullopt;
    std::vector<Point> points =
        series::points(step.store, stored->id, {.to = nightly.position, .count = kNightsSeen});
    if (points.empty() || points.back().nightly != nightly.id) return std::nullopt;
    // Those from before the regression say nothing about its level.
    while (points.size() > 2 && points[0].position < c.affected.position)
      points.erase(points.begin());
    if (!looks_mended(signal, latest_rerun(step, c, signal), points)) return std::nullopt;
    // After a force-push, no commit on the branch need be the fix.
    if (on_branch && points.size() > 1) {
      fix.last_affected = nightlies::get(step.store, points[points.size() - 2].nightly).revision;
    }
  }
  return fix;
}

void close(const Step& step, Case& c) {
  const Fix& fix = *c.fix;
  move_to(step, c, CaseState::Fixed,
          fmt::format("{} is back at the old level{}", label_of(fix.revision),
                      fix.commit ? ", since " + short_sha(fix.commit->sha) : ""));
}

void close_with_comment(const Step& step, Case& c) {
  if (c.filed) {
    outbox::add(
        step.store,
        {.kind = Message::Kind::Comment, .case_id = c.id, .text = render_fix(c, step.config)});
  }
  close(step, c);
}

// Whether the case is about benchmarks that vanished, and rules have since renamed or ignored them.
bool is_settled_by_rules(const Step& step, const Case& c) {
  const std::vector<Signal> own = own_regressions(c);
  if (own.empty() ||
      std::ranges::count(own, SignalKind::Vanished, &Signal::kind) < std::ssize(own)) {
    return false;
  }
  std::set<SeriesKey> watched;
  for (const auto& one : watched_series(step.config, series::on_testbed(step.store, c.testbed))) {
    watched.insert(one.stored.series.key);
  }
  return std::ranges::none_of(own,
                              [&](const Signal& one) { return watched.contains(one.series.key); });
}

}  // namespace

CompareRequest verify_request(const Case& c, const Revision& revision) {
  CompareRequest request{last_unaffected(c, revision), revision};
  if (!can_be_verified(c, revision)) {
    throw bad_input(
        "a published build is never compared with a compiled one, and the last unaffected build is "
        "{}. Name {} to verify",
        label_of(request.before), is_published(revision) ? "a commit" : "a later version");
  }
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

// A check that found no fix keeps its rows, since they show the two levels on today's machine.
bool is_being_verified(const Case& c) {
  return c.fix && (c.fix->rows.empty() || shows_fix(c, c.fix->rows));
}

void close_as_fixed(const Step& step, Case& c, const Revision& revision,
                    std::vector<Comparison> rows) {
  stop_work_on(step, c);
  c.fix = Fix{.revision = revision, .rows = std::move(rows)};
  close(step, c);
}

void look_for_fixes(const Step& step, const std::string& testbed) {
  const Nightly tip = nightlies::latest(step.store, 1).at(0);
  constexpr std::size_t kAll = std::numeric_limits<int>::max();
  std::vector<Brief> watched =
      briefs::latest(step.store, {CaseState::Open, CaseState::Accepted}, kAll);
  std::ranges::reverse(watched);
  for (const auto& [brief, signals] : watched) {
    if (brief.testbed != testbed) continue;
    // What must hold of all its signals must hold of its brief's few, which cost nothing to read.
    if (!brief.fix && !is_settled_by_rules(step, brief) && !fix_hinted_at(step, brief, tip))
      continue;
    Case c = cases::get(step.store, brief.id);
    if (is_being_verified(c)) continue;
    if (is_settled_by_rules(step, c)) {
      dismiss(step, c, Dismissal::BenchmarkChanged, "rules now rename or ignore what had vanished");
    } else if (const std::optional<Fix> fix = fix_hinted_at(step, c, tip)) {
      verify(step, c, *fix);
    }
  }
}

void verify_improvement(const Step& step, Case& c, const Case& improvement) {
  if (is_being_verified(c)) return;
  std::optional<Commit> fixer;
  if (blames_a_commit(improvement) && improvement.culprit->repository.empty()) {
    fixer = improvement.culprit->commits[0];
  }
  // What was seen in published builds is fixed only once a published build is.
  if (const VersionStep* published = own_step(improvement)) {
    verify(step, c, {.revision = published->after, .commit = fixer});
  } else if (fixer) {
    verify(step, c, {.revision = improvement.culprit->after, .commit = fixer});
  }
}

void go_on_verifying(const Step& step, Case& c, const Task& task) {
  if (!c.fix || task.state == TaskState::Cancelled) {
    c.fix.reset();
    cases::save(step.store, c);
    return;
  }
  if (const auto* check = std::get_if<CompareRequest>(&task.request)) {
    if (task.answer) c.fix->rows = std::get<CompareAnswer>(*task.answer).rows;
    if (!shows_fix(c, c.fix->rows)) {
      if (c.fix->rows.empty()) c.fix.reset();
      note(step, c, fmt::format("{} is not back at the old level", label_of(check->after)));
      return;
    }
    if (c.fix->last_affected == Revision{}) return close_with_comment(step, c);
    start_task(step, c,
               BisectRequest{c.fix->last_affected, c.fix->revision, check->focus,
                             step.config.bisect.confidence},
               check->focus.targets);
    note(step, c, "it is back at the old level; searching for the commit that fixed it");
    return;
  }
  if (task.answer) {
    const std::vector<Culprit>& found = std::get<Bisection>(*task.answer).culprits;
    if (found.size() == 1 && found[0].commits.size() == 1 && found[0].repository.empty()) {
      c.fix->commit = found[0].commits[0];
    }
  }
  close_with_comment(step, c);
}

}  // namespace perfsheriff
