#include "bot/cases/successors.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/cases/ledger.h"
#include "bot/cases/lifecycle.h"
#include "bot/store/cases.h"
#include "bot/store/history.h"
#include "bot/store/ledger.h"
#include "bot/store/nightlies.h"
#include "bot/tasks/suite_cells.h"

namespace perfsheriff {
namespace {

bool agree_on_shared_axes(const Cell& one, const Cell& other) {
  return std::ranges::all_of(one, [&](const auto& axis) {
    return !other.contains(axis.first) || other.at(axis.first) == axis.second;
  });
}

class SeriesMover {
 public:
  explicit SeriesMover(const EventContext& context) : context_(context), store_(context.store) {
    for (const TestbedConfig& testbed : context.config.testbeds) {
      const std::vector<SuiteCell> cells = nightly_cells_on(context.config, testbed.name);
      if (cells.empty()) continue;
      for (const SuiteCell& suite_cell : cells) {
        cells_.insert({testbed.name, suite_cell.workload.suite, suite_cell.workload.cell});
      }
      const std::optional<Nightly> last = nightlies::last_measured(store_, testbed.name);
      const auto night = last ? nightlies::night(store_, last->id, testbed.name) : std::nullopt;
      all_measured_ &= night && night->plan == plan_hash(cells) && night->problem.empty();
    }
  }

  void run() {
    for (const Id id : ledger::regressed_series(store_)) {
      const std::vector<Point> last = series::points(store_, id, {.count = 1});
      const Series series = series::find_by_id(store_, id).value().series;
      if (!is_configured(series.key) || last.empty() || !last[0].value) follow({id, series});
    }
    for (auto& [id, c] : changed_) save(c);
  }

 private:
  bool is_configured(const SeriesKey& key) const {
    return cells_.contains({key.testbed, key.suite, key.cell});
  }

  const std::vector<WatchedSeries>& watched() {
    if (!watched_) watched_ = watched_series(context_.config, series::all(store_));
    return *watched_;
  }

  // The series of the same benchmark that began after the regression, and whose testbed and suite
  // differ least from the old one's.
  std::vector<StoredSeries> reconfigured(const StoredSeries& old, std::int64_t since) {
    const SeriesKey& key = old.series.key;
    std::map<int, std::vector<StoredSeries>> by_distance;
    for (const WatchedSeries& one : watched()) {
      const SeriesKey& other = one.stored.series.key;
      if (other.name != key.name || other.metric != key.metric || !is_configured(other) ||
          !agree_on_shared_axes(key.cell, other.cell)) {
        continue;
      }
      const std::vector<Point> first =
          series::points(store_, one.stored.id, {.count = 1, .earliest = true});
      if (first.empty() || first[0].position < since) continue;
      const int distance =
          (other.testbed != key.testbed ? 2 : 0) + (other.suite != key.suite ? 1 : 0);
      by_distance[distance].push_back(one.stored);
    }
    if (by_distance.empty()) return {};
    // Before moving to another testbed, wait until all have run the new configuration.
    const bool elsewhere = by_distance.begin()->first >= 2;
    return elsewhere && !all_measured_ ? std::vector<StoredSeries>() : by_distance.begin()->second;
  }

  void follow(const StoredSeries& old) {
    const std::vector<LedgerEntry> entries = ledger::of_series(store_, old.id);
    std::map<Id, LedgerEntry> balances;
    for (const LedgerEntry& entry : entries) balances[entry.case_id] = entry;
    std::erase_if(balances, [](const auto& pair) { return !pair.second.is_outstanding(); });

    std::vector<StoredSeries> successors;
    const bool configured = is_configured(old.series.key);
    if (configured) {
      for (const WatchedSeries& one : watched()) {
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
      Case& c = changed_.contains(id) ? changed_[id] : changed_[id] = cases::get(store_, id);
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

  static void move_signal(Case& c, const Signal old, std::span<const StoredSeries> successors) {
    if (successors.empty()) {
      own_signal(c, old.series.key)->cause = SignalCause::Benchmark;
      return;
    }
    const auto is_old = [&](const auto& row) { return row.series.key == old.series.key; };
    std::erase_if(c.signals, is_old);
    std::erase_if(c.whole_suite, is_old);
    for (const StoredSeries& successor : successors) {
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
                    std::span<const StoredSeries> successors) {
    const std::int64_t newest = nightlies::latest(store_, 1).at(0).position;
    for (const StoredSeries& successor : successors) {
      const std::vector<LedgerEntry> own = ledger::of_series(store_, successor.id);
      for (LedgerEntry entry : entries) {
        const auto is_same = [&](const LedgerEntry& other) {
          return other.case_id == entry.case_id && other.cause == entry.cause;
        };
        if (entry.kind == StepKind::Machine || std::ranges::any_of(own, is_same)) continue;
        entry.series = successor.id;
        entry.due_from = entry.is_outstanding() ? newest : 0;
        ledger::add(store_, entry);
      }
    }
    for (LedgerEntry entry : entries) {
      entry.case_id = 0;
      entry.remains = 1;
      ledger::save(store_, entry);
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

  const EventContext& context_;
  Store& store_;
  std::set<std::tuple<std::string, std::string, Cell>> cells_;  // (testbed, suite, cell)
  bool all_measured_ = true;  // Every testbed has had a good night with its current configuration.
  std::optional<std::vector<WatchedSeries>> watched_;
  std::map<Id, Case> changed_;
};

}  // namespace

void move_cases_to_successors(const EventContext& context) { SeriesMover(context).run(); }

}  // namespace perfsheriff
