#include "bot/cases/follow_up.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/cases/triage.h"
#include "bot/report/comments.h"
#include "bot/store/cases.h"
#include "bot/store/command_requests.h"
#include "bot/store/history.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/log.h"

namespace perfsheriff::cases {
namespace {

constexpr std::size_t kChartPoints = 30;
// The most points from the change on, so that the change never scrolls out of the chart.
constexpr std::size_t kChartPointsSince = 15;
constexpr std::size_t kMostSeriesFollowed = 50;

Chart make_chart(store::Store& store, const Case& c, const store::StoredSeries& stored) {
  const std::vector<Point> since = store::series::points(
      store, stored.id,
      {.from = c.affected.position, .count = kChartPointsSince, .earliest = true});
  const std::int64_t end = since.empty() ? c.affected.position : since.back().position;
  Chart chart{.series_id = stored.id, .series = stored.series};
  for (const Point& point :
       store::series::points(store, stored.id, {.to = end, .count = kChartPoints})) {
    if (!point.value) continue;
    chart.points.push_back(
        {label_of(store::nightlies::get(store, point.nightly).revision), *point.value});
  }
  return chart;
}

bool still_shows(const Signal& signal, const Point& point) {
  if (!signal.before || !signal.after) return point.value.has_value() == signal.after.has_value();
  return std::abs(*point.value - *signal.after) < std::abs(*point.value - *signal.before);
}

// Reads the newest nightly that has a usable point for the worst series.
std::optional<LatestNightly> check_latest_nightly(
    store::Store& store, const Case& c, const std::vector<analysis::CaseFinding>& findings) {
  std::optional<LatestNightly> latest;
  Id nightly = 0;
  for (const analysis::CaseFinding& finding : findings) {
    const Signal& signal = *finding.signal;
    const std::optional<store::StoredSeries> stored = store::series::find(store, finding.key());
    if (!stored) continue;
    const std::vector<Point> last =
        store::series::points(store, stored->id, {.from = c.affected.position, .count = 1});
    // A failed run says nothing about a change in value.
    if (last.empty() || (signal.after && !last[0].value)) continue;
    if (!latest) {
      nightly = last[0].nightly;
      latest = LatestNightly{.revision = store::nightlies::get(store, nightly).revision};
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
bool has_had_a_response(store::Store& store, const Case& c) {
  const auto has_request = [&](CommandRequest::State state) {
    return !store::command_requests::related(store, {.case_id = c.id}, state).empty();
  };
  return c.claim || c.waiver || !c.duplicates.empty() ||
         has_request(CommandRequest::State::Working) || has_request(CommandRequest::State::Done);
}

}  // namespace

void update_from_nightlies(const tasks::EventContext& context, Case& c) {
  // Positions in a history that was force-pushed away mean nothing in the new one.
  if (c.stall || !store::nightlies::get(context.store, c.affected.id).on_branch) {
    c.explanation.latest.reset();
    return;
  }
  std::vector<analysis::CaseFinding> findings =
      analysis::make_case_report(c, context.config).findings;
  std::erase_if(findings, [](const analysis::CaseFinding& finding) { return !finding.own; });
  if (findings.empty()) return;
  findings.resize(std::min(findings.size(), kMostSeriesFollowed));
  if (const std::optional<store::StoredSeries> worst =
          store::series::find(context.store, findings[0].key())) {
    c.explanation.chart = make_chart(context.store, c, *worst);
  }
  c.explanation.latest = check_latest_nightly(context.store, c, findings);
}

void schedule_case_updates(const tasks::EventContext& context) {
  for (const store::CaseSummary& summary :
       store::case_summaries::latest(context.store, {CaseState::Open})) {
    if (!summary.c.filed) continue;
    store::inbox::add_once(context.store, store::event::CaseOutdated{summary.c.id});
  }
}

void update_open_case(const tasks::EventContext& context, Id id) {
  Case c = store::cases::get(context.store, id);
  if (!c.duplicates.empty()) follow_duplicates(context, c);
  if (c.state != CaseState::Open) return;
  const Revision known = c.explanation.latest.value_or(LatestNightly()).revision;
  update_from_nightlies(context, c);
  if (c.explanation.latest.value_or(LatestNightly()).revision == known) return;
  store::cases::save(context.store, c);
  store::outbox::add(context.store, {.kind = store::Message::Kind::Sync, .case_id = c.id});
}

void queue_due_reminders(const tasks::EventContext& context) {
  // While reminders are off none is kept, so that turning them on brings no flood.
  const std::optional<Duration> after = context.config.report.remind_after;
  for (const Id id :
       store::reminders::waiting_since(context.store, context.now - after.value_or(0s))) {
    store::reminders::remove(context.store, id);
    if (!after) continue;
    const Case c = store::cases::get(context.store, id);
    if (c.state != CaseState::Open || has_had_a_response(context.store, c)) continue;
    store::outbox::add(context.store, {.kind = store::Message::Kind::Remind,
                                       .case_id = id,
                                       .text = report::render_reminder(c, *after)});
  }
}

namespace {

std::optional<OriginalIssueQuestion> question_about_original(const Case& c) {
  if (!has_single_culprit(c) || !c.change) return std::nullopt;
  if (c.change->patch.empty() && c.change->picked_from.empty()) return std::nullopt;
  return OriginalIssueQuestion{c.change->picked_from, c.change->patch,
                               c.original ? c.original->number : 0};
}

}  // namespace

void ask_for_original(const tasks::EventContext& context, const Case& c) {
  const std::optional<OriginalIssueQuestion> question = question_about_original(c);
  if (!context.config.github || !question) return;
  const Lookup lookup = make_lookup({Owner::Kind::Case, c.id}, *question);
  const std::vector<Lookup> asked = store::lookups::owned_by(context.store, lookup.owner);
  if (std::ranges::count(asked, lookup.question, &Lookup::question) > 0) return;
  store::lookups::add(context.store, lookup, store::lookups::RetryPolicy::Short);
}

void store_original_issue(const tasks::EventContext& context, Case& c, const Lookup& lookup) {
  if (!lookup.answer) {
    return log::warning("case {}: cannot look for the same change on other branches: {}", c.id,
                        lookup.failure.message);
  }
  // GitHub's lists sometimes come back empty, so a link that was found is never dropped.
  const auto original = decode<OriginalIssueQuestion::Answer>(*lookup.answer);
  if (!original || original == c.original) return;
  c.original = original;
  add_to_timeline(context, c,
                  fmt::format("the issue of its original, number {}, is {}", original->number,
                              name_of(original->state)));
}

void refresh_originals(const tasks::EventContext& context) {
  if (!context.config.github) return;
  for (const auto& [c, signals] : store::case_summaries::latest(context.store, {CaseState::Open})) {
    const bool picked = c.original || (c.change && !c.change->picked_from.empty());
    if (c.filed && picked) ask_for_original(context, c);
  }
}

namespace {

bool agree_on_shared_axes(const Cell& one, const Cell& other) {
  return std::ranges::all_of(one, [&](const auto& axis) {
    return !other.contains(axis.first) || other.at(axis.first) == axis.second;
  });
}

class SeriesMover {
 public:
  explicit SeriesMover(const tasks::EventContext& context)
      : context_(context), store_(context.store) {
    for (const TestbedConfig& testbed : context.config.testbeds) {
      const std::vector<SuiteCell> cells = tasks::nightly_cells_on(context.config, testbed.name);
      if (cells.empty()) continue;
      for (const SuiteCell& suite_cell : cells) {
        cells_.insert({testbed.name, suite_cell.workload.suite, suite_cell.workload.cell});
      }
      const std::optional<Nightly> last = store::nightlies::last_measured(store_, testbed.name);
      const auto night =
          last ? store::nightlies::night(store_, last->id, testbed.name) : std::nullopt;
      all_measured_ &= night && night->plan == store::plan_hash(cells) && night->problem.empty();
    }
  }

  void run() {
    for (const Id id : store::ledger::regressed_series(store_)) {
      const std::vector<Point> last = store::series::points(store_, id, {.count = 1});
      const Series series = store::series::find_by_id(store_, id).value().series;
      if (!is_configured(series.key) || last.empty() || !last[0].value) follow({id, series});
    }
    for (auto& [id, c] : changed_) save(c);
  }

 private:
  bool is_configured(const SeriesKey& key) const { return cells_.contains(key.cell_key()); }

  const std::vector<store::WatchedSeries>& watched() {
    if (!watched_) watched_ = store::watched_series(context_.config, store::series::all(store_));
    return *watched_;
  }

  // The series of the same benchmark that began after the regression, and whose testbed and suite
  // differ least from the old one's.
  std::vector<store::StoredSeries> reconfigured(const store::StoredSeries& old,
                                                std::int64_t since) {
    const SeriesKey& key = old.series.key;
    std::map<int, std::vector<store::StoredSeries>> by_distance;
    for (const store::WatchedSeries& one : watched()) {
      const SeriesKey& other = one.stored.series.key;
      if (other.name != key.name || other.metric != key.metric || !is_configured(other) ||
          !agree_on_shared_axes(key.cell, other.cell)) {
        continue;
      }
      const std::vector<Point> first =
          store::series::points(store_, one.stored.id, {.count = 1, .earliest = true});
      if (first.empty() || first[0].position < since) continue;
      const int distance =
          (other.testbed != key.testbed ? 2 : 0) + (other.suite != key.suite ? 1 : 0);
      by_distance[distance].push_back(one.stored);
    }
    if (by_distance.empty()) return {};
    // Before moving to another testbed, wait until all have run the new configuration.
    const bool elsewhere = by_distance.begin()->first >= 2;
    return elsewhere && !all_measured_ ? std::vector<store::StoredSeries>()
                                       : by_distance.begin()->second;
  }

  void follow(const store::StoredSeries& old) {
    const std::vector<LedgerEntry> entries = store::ledger::of_series(store_, old.id);
    std::map<Id, LedgerEntry> balances;
    for (const LedgerEntry& entry : entries) balances[entry.case_id] = entry;
    std::erase_if(balances, [](const auto& pair) { return !pair.second.is_outstanding(); });

    std::vector<store::StoredSeries> successors;
    const bool configured = is_configured(old.series.key);
    if (configured) {
      for (const store::WatchedSeries& one : watched()) {
        if (one.stored.id == old.id) return;  // It fails or has vanished, and may come back.
        if (std::ranges::count(one.earlier_names, old.id) > 0) successors.push_back(one.stored);
      }
    } else {
      std::int64_t since = balances.begin()->second.position;
      for (const auto& [id, balance] : balances) since = std::min(since, balance.position);
      successors = reconfigured(old, since);
      if (successors.empty() && !all_measured_) return;
    }
    for (const auto& [id, balance] : balances) {
      Case& c = changed_.contains(id) ? changed_[id] : changed_[id] = store::cases::get(store_, id);
      const Signal* signal = own_signal(c, old.series.key);
      // If a rule renames a benchmark that had vanished, nothing was lost, and the signal is
      // dropped.
      const bool settled =
          signal == nullptr || (configured && signal->kind == SignalKind::Vanished);
      if (settled) successors.clear();
      if (signal != nullptr) move_signal(c, *signal, successors);
    }
    move_entries(entries, successors);
  }

  static void move_signal(Case& c, const Signal old,
                          std::span<const store::StoredSeries> successors) {
    if (successors.empty()) {
      own_signal(c, old.series.key)->cause = SignalCause::Benchmark;
      return;
    }
    const auto is_old = [&](const auto& row) { return row.series.key == old.series.key; };
    std::erase_if(c.signals, is_old);
    std::erase_if(c.whole_suite, is_old);
    for (const store::StoredSeries& successor : successors) {
      if (own_signal(c, successor.series.key) != nullptr) continue;
      Signal& signal = c.signals.emplace_back(old);
      signal.series = successor.series;
      signal.rerun.value().series = successor.series;
      if (is_waived(c, old)) c.waiver->sizes.push_back(*signal.rerun);
    }
    if (c.testbed == old.series.key.testbed) c.testbed = successors.front().series.key.testbed;
  }

  // Copies the entries to the successors. Each regression gets a fix check there, because it need
  // not show in all of them.
  void move_entries(std::span<const LedgerEntry> entries,
                    std::span<const store::StoredSeries> successors) {
    const std::int64_t newest = store::nightlies::latest(store_, 1).at(0).position;
    for (const store::StoredSeries& successor : successors) {
      const std::vector<LedgerEntry> own = store::ledger::of_series(store_, successor.id);
      for (LedgerEntry entry : entries) {
        const auto is_same = [&](const LedgerEntry& other) {
          return other.case_id == entry.case_id && other.cause == entry.cause;
        };
        if (entry.kind == StepKind::Machine || std::ranges::any_of(own, is_same)) continue;
        entry.series = successor.id;
        entry.due_from = entry.is_outstanding() ? newest : 0;
        store::ledger::add(store_, entry);
      }
    }
    for (LedgerEntry entry : entries) {
      entry.case_id = 0;
      entry.remains = 1;
      store::ledger::save(store_, entry);
    }
  }

  void save(Case& c) {
    if (c.check) stop_work_on(context_, c);
    if (!own_regressions(c).empty()) {
      apply_ledger_state(context_, c,
                         "some of its series are no longer measured, or have other names now");
    } else if (is_closed(c)) {
      add_to_timeline(context_, c, "its series are no longer measured");
    } else {
      stop_work_on(context_, c);
      dismiss(context_, c, Dismissal::BenchmarkChanged,
              "the configuration no longer measures its series, or renames or ignores them");
    }
  }

  const tasks::EventContext& context_;
  store::Store& store_;
  std::set<CellKey> cells_;
  bool all_measured_ = true;  // Every testbed has had a good night with its current configuration.
  std::optional<std::vector<store::WatchedSeries>> watched_;
  std::map<Id, Case> changed_;
};

}  // namespace

void move_cases_to_successors(const tasks::EventContext& context) { SeriesMover(context).run(); }

}  // namespace perfsheriff::cases
