#include "bot/cases/follow_up.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bot/analysis/case_report.h"
#include "bot/cases/duplicates.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/nightlies.h"
#include "bot/store/outbox.h"
#include "bot/store/queues.h"
#include "bot/store/reminders.h"
#include "bot/store/series.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kChartPoints = 30;
// The most points from the change on, so that the change never scrolls out of the chart.
constexpr std::size_t kChartPointsSince = 15;
constexpr std::size_t kMostSeriesFollowed = 50;

Chart make_chart(Store& store, const Case& c, const StoredSeries& stored) {
  const std::vector<Point> since =
      series::points(store, stored.id,
                     {.from = c.affected.position, .count = kChartPointsSince, .earliest = true});
  const std::int64_t end = since.empty() ? c.affected.position : since.back().position;
  Chart chart{.series_id = stored.id, .series = stored.series};
  for (const Point& point : series::points(store, stored.id, {.to = end, .count = kChartPoints})) {
    if (!point.value) continue;
    chart.points.push_back({label_of(nightlies::get(store, point.nightly).revision), *point.value});
  }
  return chart;
}

bool still_shows(const Signal& signal, const Point& point) {
  if (!signal.before || !signal.after) return point.value.has_value() == signal.after.has_value();
  return std::abs(*point.value - *signal.after) < std::abs(*point.value - *signal.before);
}

// Reads the newest nightly that has a usable point for the worst series.
std::optional<LatestCheck> check_latest_nightly(Store& store, const Case& c,
                                                const std::vector<CaseFinding>& findings) {
  std::optional<LatestCheck> latest;
  Id nightly = 0;
  for (const CaseFinding& finding : findings) {
    const Signal& signal = *finding.signal;
    const std::optional<StoredSeries> stored = series::find(store, finding.key());
    if (!stored) continue;
    const std::vector<Point> last =
        series::points(store, stored->id, {.from = c.affected.position, .count = 1});
    // A failed run says nothing about a change in value.
    if (last.empty() || (signal.after && !last[0].value)) continue;
    if (!latest) {
      nightly = last[0].nightly;
      latest = LatestCheck{.revision = nightlies::get(store, nightly).revision};
    }
    if (last[0].nightly != nightly) continue;
    Comparison& row = latest->rows.emplace_back(Comparison{.series = signal.series,
                                                           .status_after = last[0].status,
                                                           .before = signal.before,
                                                           .after = last[0].value});
    if (row.before > 0.0 && row.after) row.change = *row.after / *row.before - 1;
    if (still_shows(signal, last[0])) ++latest->affected;
  }
  return latest;
}

// Whether the store knows that somebody has acted on the case, perhaps at a terminal.
bool has_had_a_response(Store& store, const Case& c) {
  const auto has_request = [&](CommandRequest::State state) {
    return !command_requests::related(store, {.case_id = c.id}, state).empty();
  };
  return c.claim || c.waiver || !c.duplicates.empty() ||
         has_request(CommandRequest::State::Working) || has_request(CommandRequest::State::Done);
}

}  // namespace

void update_from_nightlies(const EventContext& context, Case& c) {
  // Positions in a history that was force-pushed away mean nothing in the new one.
  if (c.stall || !nightlies::get(context.store, c.affected.id).on_branch) {
    c.explanation.latest.reset();
    return;
  }
  std::vector<CaseFinding> findings = make_case_report(c, context.config).findings;
  std::erase_if(findings, [](const CaseFinding& finding) { return !finding.own; });
  if (findings.empty()) return;
  findings.resize(std::min(findings.size(), kMostSeriesFollowed));
  if (const std::optional<StoredSeries> worst = series::find(context.store, findings[0].key())) {
    c.explanation.chart = make_chart(context.store, c, *worst);
  }
  c.explanation.latest = check_latest_nightly(context.store, c, findings);
}

void schedule_case_updates(const EventContext& context) {
  constexpr std::size_t kAll = std::numeric_limits<int>::max();
  for (const CaseSummary& summary :
       case_summaries::latest(context.store, {CaseState::Open}, kAll)) {
    if (!summary.c.filed) continue;
    inbox::add_once(context.store, event::CaseOutdated{summary.c.id});
  }
}

void update_open_case(const EventContext& context, Id id) {
  Case c = cases::get(context.store, id);
  if (!c.duplicates.empty()) follow_duplicates(context, c);
  if (c.state != CaseState::Open) return;
  const Revision known = c.explanation.latest.value_or(LatestCheck()).revision;
  update_from_nightlies(context, c);
  if (c.explanation.latest.value_or(LatestCheck()).revision == known) return;
  cases::save(context.store, c);
  outbox::add(context.store, {.kind = Message::Kind::Sync, .case_id = c.id});
}

void queue_due_reminders(const EventContext& context) {
  // While reminders are off none is kept, so that turning them on brings no flood.
  const std::optional<Duration> after = context.config.report.remind_after;
  for (const Id id : reminders::waiting_since(context.store, context.now - after.value_or(0s))) {
    reminders::remove(context.store, id);
    if (!after) continue;
    const Case c = cases::get(context.store, id);
    if (c.state != CaseState::Open || has_had_a_response(context.store, c)) continue;
    outbox::add(context.store,
                {.kind = Message::Kind::Remind, .case_id = id, .text = render_reminder(c, *after)});
  }
}

}  // namespace perfsheriff
