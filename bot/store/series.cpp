#include "bot/store/series.h"

#include <algorithm>

#include "core/base/codec.h"

namespace perfsheriff::series {
namespace {

const char* const kSelect =
    "SELECT id, testbed, suite, cell, name, metric, unit, better, selector, baseline FROM series ";

StoredSeries read(Row& row) {
  return {
      .id = row.integer(),
      .series = {.key = {row.text(), row.text(), decode<Cell>(row.text()), row.text(), row.text()},
                 .unit = row.text(),
                 .better = row.named<Better>(),
                 .selector = row.text()},
      .baseline = row.integer()};
}

Id ensure(Store& store, const Reading& reading, std::int64_t position) {
  const auto& [key, unit, better, selector] = reading.series;
  const std::optional<StoredSeries> known = find(store, key);
  if (!known) {
    return store.insert(
        "INSERT INTO series (testbed, suite, cell, name, metric, unit, better, selector)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        {key.testbed, key.suite, encode(key.cell), key.name, key.metric, unit, better, selector});
  }
  // A failure's unit is a guess, and an old point does not describe the series as it is today.
  if (reading.status != Status::Ok || known->series == reading.series) return known->id;
  const std::vector<Point> later = points(store, known->id, {.from = position + 1, .count = 1});
  if (!later.empty()) {
    if (known->series.unit != unit) raise_baseline(store, known->id, position + 1);
    return known->id;
  }
  // Values in different units are never compared.
  if (known->series.unit != unit) raise_baseline(store, known->id, position);
  store.write("UPDATE series SET unit = ?, better = ?, selector = ? WHERE id = ?",
              {unit, better, selector, known->id});
  return known->id;
}

}  // namespace

std::optional<StoredSeries> find(Store& store, const SeriesKey& key) {
  return store.one(std::string(kSelect) +
                       "WHERE testbed = ? AND suite = ? AND cell = ? AND name = ? AND metric = ?",
                   {key.testbed, key.suite, encode(key.cell), key.name, key.metric}, read);
}

std::vector<StoredSeries> all(Store& store) {
  return store.all(std::string(kSelect) + "ORDER BY id", {}, read);
}

std::vector<StoredSeries> on_testbed(Store& store, std::string_view testbed) {
  return store.all(std::string(kSelect) + "WHERE testbed = ? ORDER BY id", {testbed}, read);
}

void raise_baseline(Store& store, Id id, std::int64_t position) {
  store.write("UPDATE series SET baseline = max(baseline, ?) WHERE id = ?", {position, id});
}

void record(Store& store, const Nightly& nightly, std::span<const Reading> readings) {
  for (const Reading& reading : readings) {
    store.write("INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)",
                {ensure(store, reading, nightly.position), nightly.position, nightly.id,
                 reading.status, reading.value, reading.spread});
  }
}

std::vector<Point> points(Store& store, Id id, const Window& window) {
  std::vector<Point> found = store.all(
      "SELECT nightly, points.position, status, value, spread FROM points"
      " CROSS JOIN nightlies ON nightlies.id = nightly"
      " WHERE series = ? AND points.position BETWEEN ? AND ? AND on_branch"
      " ORDER BY points.position DESC, nightly DESC LIMIT ?",
      {id, window.from, window.to, window.count}, [](Row& row) {
        return Point{row.integer(), row.integer(), row.named<Status>(), row.maybe(&Row::real),
                     row.maybe(&Row::real)};
      });
  std::ranges::reverse(found);
  return found;
}

}  // namespace perfsheriff::series
