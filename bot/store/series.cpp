#include "bot/store/series.h"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/codec.h"

namespace perfsheriff::series {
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
                      .watch = decode<Watch>(row.text())};
  stored.watch.baseline = row.integer();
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
  // A failure's unit is a guess, and an old point does not describe the series as it is today.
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

std::optional<StoredSeries> numbered(Store& store, Id id) {
  return store.one(std::string(kSelect) + "WHERE id = ?", {id}, read);
}

std::vector<StoredSeries> all(Store& store) {
  return store.all(std::string(kSelect) + "ORDER BY id", {}, read);
}

std::vector<StoredSeries> on_testbed(Store& store, std::string_view testbed) {
  return store.all(std::string(kSelect) + "WHERE testbed = ? ORDER BY id", {testbed}, read);
}

std::vector<StoredSeries> in_cell(Store& store, const SeriesKey& key) {
  return store.all(
      std::string(kSelect) + "WHERE testbed = ? AND suite = ? AND cell = ? ORDER BY id",
      {key.testbed, key.suite, encode(key.cell)}, read);
}

std::vector<Reading> readings_before(Store& store, const SeriesKey& key, std::int64_t position) {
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

void set_watch(Store& store, Id id, const Watch& watch) {
  store.write("UPDATE series SET baseline = ?, watch = ? WHERE id = ?",
              {watch.baseline, encode(watch), id});
}

void rewind(Store& store, std::int64_t position) {
  for (StoredSeries& stored : all(store)) {
    Watch& watch = stored.watch;
    watch.baseline = std::min(watch.baseline, position);
    std::erase_if(watch.explained, [&](std::int64_t change) { return change > position; });
    if (watch.doubt && watch.doubt->position > position) watch.doubt.reset();
    set_watch(store, stored.id, watch);
  }
}

void record(Store& store, const Nightly& nightly, std::span<const Reading> readings) {
  for (const Reading& reading : readings) {
    store.write("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)",
                {ensure(store, reading, nightly.position), nightly.position, nightly.id,
                 reading.status, reading.value, reading.spread});
  }
}

std::vector<Point> points(Store& store, Id id, const Window& window) {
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

}  // namespace perfsheriff::series
