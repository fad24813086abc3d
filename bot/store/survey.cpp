#include "bot/store/survey.h"

#include <limits>
#include <map>

#include "bot/store/nightlies.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::survey {

std::vector<ListedSeries> all_series(Store& store) {
  std::map<std::string, Cell> cells;  // Thousands of series share each.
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

std::vector<SeriesValue> values_at(Store& store, Id nightly) {
  return store.all("SELECT series, value, status FROM points WHERE nightly = ? ORDER BY series",
                   {nightly}, [](Row& row) {
                     SeriesValue one{.series = row.integer(), .value = row.maybe(&Row::real)};
                     if (!one.value) one.status = row.named<Status>();
                     return one;
                   });
}

std::vector<Id> namesakes(Store& store, const SeriesKey& key, std::size_t count) {
  return store.all("SELECT id FROM series WHERE suite = ? AND name = ? ORDER BY id LIMIT ?",
                   {key.suite, key.name, count}, &Row::integer);
}

std::size_t count_series(Store& store) {
  // None is ever removed.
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

}  // namespace perfsheriff::survey
