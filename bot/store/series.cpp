#include "bot/store/series.h"

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "bot/store/nightlies.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::store {

namespace series {
namespace {

const char* const kSelect =
    "SELECT id, testbed, suite, cell, name, metric, identity, renamed_from, unit, better, selector,"
    " watch, baseline FROM series ";

StoredSeries read(Row& row) {
  StoredSeries stored{.id = row.integer(),
                      .series = {.key = {row.text(),
                                         row.text(),
                                         decode<Cell>(row.text()),
                                         row.text(),
                                         row.text(),
                                         {row.text(), row.text()}},
                                 .unit = row.text(),
                                 .better = row.named<Better>(),
                                 .selector = row.text()},
                      .detector_state = decode<DetectorState>(row.text())};
  stored.detector_state.baseline = row.integer();
  return stored;
}

Id ensure(Store& store, const Reading& reading, std::int64_t position) {
  const auto& [key, unit, better, selector] = reading.series;
  const std::optional<StoredSeries> known = find(store, key);
  if (!known) {
    return store.insert(
        "INSERT INTO series (testbed, suite, cell, name, metric, unit, better, selector, identity)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {key.testbed, key.suite, encode(key.cell), key.name, key.metric, unit, better, selector,
         key.aliases.identity});
  }
  // Only a successful and newest reading may update the series. A failure's unit is a guess, and an
  // old point does not describe the series as it is today.
  const bool same =
      known->series == reading.series && known->series.key.aliases.identity == key.aliases.identity;
  if (reading.status != Status::Ok || same) return known->id;
  const std::vector<Point> later = points(store, known->id, {.from = position + 1, .count = 1});
  if (!later.empty()) {
    if (known->series.unit != unit) raise_baseline(store, known->id, position + 1);
    return known->id;
  }
  // Values in different units are never compared.
  if (known->series.unit != unit) raise_baseline(store, known->id, position);
  store.write("UPDATE series SET unit = ?, better = ?, selector = ?, identity = ? WHERE id = ?",
              {unit, better, selector, key.aliases.identity, known->id});
  return known->id;
}

}  // namespace

std::optional<StoredSeries> find(Store& store, const SeriesKey& key) {
  return store.one(std::string(kSelect) +
                       "WHERE testbed = ? AND suite = ? AND cell = ? AND name = ? AND metric = ?",
                   {key.testbed, key.suite, encode(key.cell), key.name, key.metric}, read);
}

std::optional<StoredSeries> find_by_id(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
}

std::vector<StoredSeries> all(Store& store) {
  return store.all(std::string(kSelect) + "ORDER BY id", {}, read);
}

std::vector<StoredSeries> on_testbed(Store& store, std::string_view testbed) {
  return store.all(std::string(kSelect) + "WHERE testbed = ? ORDER BY id", {testbed}, read);
}

std::vector<StoredSeries> in_cell(Store& store, const CellKey& key) {
  return store.all(
      std::string(kSelect) + "WHERE testbed = ? AND suite = ? AND cell = ? ORDER BY id",
      {key.testbed, key.suite, encode(key.cell)}, read);
}

std::vector<Reading> readings_before(Store& store, const CellKey& key, std::int64_t position) {
  return store.all(
      "WITH own AS (SELECT * FROM series WHERE testbed = ? AND suite = ? AND cell = ?)"
      " SELECT name, metric, identity, unit, status, value FROM own"
      " CROSS JOIN points ON points.series = own.id"
      " WHERE status != ? AND position = (SELECT max((SELECT max(position) FROM points"
      " WHERE points.series = own.id AND position < ?)) FROM own)",
      {key.testbed, key.suite, encode(key.cell), Status::Skipped, position}, [&](Row& row) {
        return Reading{
            .series =
                {.key = {key.testbed, key.suite, key.cell, row.text(), row.text(), {row.text()}},
                 .unit = row.text()},
            .status = row.named<Status>(),
            .value = row.maybe(&Row::real)};
      });
}

void set_renamed_from(Store& store, Id id, std::string_view name) {
  store.write("UPDATE series SET renamed_from = ? WHERE id = ?", {name, id});
}

void raise_baseline(Store& store, Id id, std::int64_t position) {
  store.write("UPDATE series SET baseline = max(baseline, ?) WHERE id = ?", {position, id});
}

void set_detector_state(Store& store, Id id, const DetectorState& detector_state) {
  store.write("UPDATE series SET baseline = ?, watch = ? WHERE id = ?",
              {detector_state.baseline, encode(detector_state), id});
}

void rewind(Store& store, std::int64_t position) {
  for (StoredSeries& stored : all(store)) {
    DetectorState& detector_state = stored.detector_state;
    detector_state.baseline = std::min(detector_state.baseline, position);
    std::erase_if(detector_state.explained, [&](std::int64_t change) { return change > position; });
    if (detector_state.dismissed_alert && detector_state.dismissed_alert->position > position)
      detector_state.dismissed_alert.reset();
    set_detector_state(store, stored.id, detector_state);
  }
}

void record(Store& store, const Nightly& nightly, std::span<const Reading> readings) {
  for (const Reading& reading : readings) {
    store.write("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)",
                {ensure(store, reading, nightly.position), nightly.position, nightly.id,
                 reading.status, reading.value, reading.spread});
  }
}

std::vector<Point> points(Store& store, Id id, const PointWindow& window) {
  std::vector<Point> found =
      store.all(fmt::format("SELECT nightly, points.position, status, value, spread FROM points"
                            " CROSS JOIN nightlies ON nightlies.id = nightly"
                            " WHERE series = ? AND points.position BETWEEN ? AND ? AND on_branch"
                            " ORDER BY points.position {0}, nightly {0} LIMIT ?",
                            window.earliest ? "ASC" : "DESC"),
                {id, window.from, window.to, window.count}, [](Row& row) {
                  return Point{row.integer(), row.integer(), row.named<Status>(),
                               row.maybe(&Row::real), row.maybe(&Row::real)};
                });
  if (!window.earliest) std::ranges::reverse(found);
  return found;
}

}  // namespace series

namespace browse {

std::vector<ListedSeries> all_series(Store& store) {
  std::map<std::string, Cell> cells;  // A cache, since thousands of series share each cell.
  const auto cell_of = [&](const std::string& text) {
    const auto [known, added] = cells.try_emplace(text);
    if (added) known->second = decode<Cell>(text);
    return known->second;
  };
  std::vector<ListedSeries> all;
  all.reserve(count_series(store));
  store.each("SELECT id, testbed, suite, cell, name, metric, unit, better FROM series ORDER BY id",
             {}, [&](Row& row) {
               all.push_back(
                   {row.integer(),
                    {.key = {row.text(), row.text(), cell_of(row.text()), row.text(), row.text()},
                     .unit = row.text(),
                     .better = row.named<Better>()}});
             });
  return all;
}

std::vector<std::pair<Id, std::string>> benchmark_names(Store& store) {
  return store.all("SELECT id, name FROM series", {},
                   [](Row& row) { return std::pair{row.integer(), row.text()}; });
}

std::vector<SeriesValue> values_at(Store& store, Id nightly) {
  return store.all("SELECT series, value, status FROM points WHERE nightly = ? ORDER BY series",
                   {nightly}, [](Row& row) {
                     SeriesValue one{.series = row.integer(), .value = row.maybe(&Row::real)};
                     if (!one.value) one.status = row.named<Status>();
                     return one;
                   });
}

std::vector<Id> same_benchmark(Store& store, const SeriesKey& key, std::size_t count) {
  return store.all("SELECT id FROM series WHERE suite = ? AND name = ? ORDER BY id LIMIT ?",
                   {key.suite, key.name, count}, &Row::integer);
}

std::size_t count_series(Store& store) {
  // Series are never removed, so the highest id is their number.
  return static_cast<std::size_t>(store.one("SELECT max(id) FROM series", {}, &Row::count).value());
}

std::vector<Nightly> measured_builds(Store& store, std::size_t count, const Nightly* before) {
  const std::int64_t end = before ? before->position : std::numeric_limits<std::int64_t>::max();
  return store.all(
      "SELECT id FROM nightlies WHERE on_branch AND position < ?"
      " AND EXISTS (SELECT 1 FROM points WHERE nightly = nightlies.id)"
      " ORDER BY position DESC, id DESC LIMIT ?",
      {end, count}, [&](Row& row) { return nightlies::get(store, row.integer()); });
}

Nightly build_named(Store& store, std::string_view name) {
  constexpr std::size_t kShortestHash = 4;
  std::vector<Id> found =
      store.all("SELECT id FROM nightlies WHERE version = ? LIMIT 1", {name}, &Row::integer);
  if (found.empty() && name.size() >= kShortestHash) {
    found = store.all("SELECT id FROM nightlies WHERE instr(commit_sha, ?) = 1 LIMIT 2",
                      {to_lower(name)}, &Row::integer);
  }
  if (found.size() == 1) return nightlies::get(store, found.front());
  if (!found.empty()) throw bad_input("'{}' fits several builds. Give more of it", printable(name));
  throw bad_input("no build '{}' has been measured. Give the commit or the version of a nightly",
                  printable(name));
}

std::vector<Id> nightlies_on(Store& store, std::string_view testbed, std::size_t count) {
  return store.all(
      "SELECT id FROM nightlies CROSS JOIN nights ON nightly = id WHERE testbed = ? AND on_branch"
      " ORDER BY position DESC LIMIT ?",
      {testbed, count}, &Row::integer);
}

std::vector<MachineShift> machine_shifts(Store& store, std::string_view testbed,
                                         std::size_t count) {
  return store.all(
      "SELECT earlier, id FROM (SELECT id, position, lag(id) OVER history AS earlier,"
      " fingerprint != lag(fingerprint) OVER history AS differs"
      " FROM nightlies JOIN nights ON nightly = id"
      " WHERE testbed = ? AND on_branch AND fingerprint != '{}'"
      " WINDOW history AS (ORDER BY position)) WHERE differs ORDER BY position DESC LIMIT ?",
      {testbed, count}, [](Row& row) { return MachineShift{row.integer(), row.integer()}; });
}

std::vector<std::string> testbeds(Store& store) {
  return store.all("SELECT DISTINCT testbed FROM series", {}, &Row::text);
}

}  // namespace browse

}  // namespace perfsheriff::store
