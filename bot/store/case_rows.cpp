#include "bot/store/case_rows.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/codec.h"

namespace perfsheriff::case_rows {
namespace {

// The binding fails to compile when a field is added, which then needs a column.
auto fields_of(const Comparison& row) {
  const auto& [series, verdict, reason, status_before, status_after, before, after, change,
               interval, exact, rounds] = row;
  const auto ends =
      interval ? std::optional(std::pair(interval->low, interval->high)) : std::nullopt;
  return std::tuple_cat(std::tie(series, verdict, reason, status_before, status_after, before,
                                 after, change, exact, rounds),
                        std::make_tuple(ends));
}

void add(Store& store, Id case_id, std::size_t place, const Comparison& row) {
  const auto& [key, unit, better, selector] = row.series;
  const auto& [testbed, suite, cell, name, metric, aliases] = key;
  const auto end = [&](double Interval::* which) {
    return row.interval ? Parameter(*row.interval.*which) : Parameter();
  };
  // clang-format off
  store.write(
      "INSERT INTO case_rows"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {case_id, place, testbed, suite, encode(cell), name, metric,
       unit, better, selector, row.verdict, row.reason, row.status_before, row.status_after,
       row.before, row.after, row.change, row.exact, row.rounds,
       end(&Interval::low), end(&Interval::high)});
  // clang-format on
}

}  // namespace

std::vector<Comparison> of(Store& store, Id case_id) {
  std::map<std::string, Cell> cells;  // Few, and slow to decode.
  const auto cell_of = [&](const std::string& text) {
    const auto [found, is_new] = cells.try_emplace(text);
    if (is_new) found->second = decode<Cell>(text);
    return found->second;
  };
  const auto read = [&](Row& row) {
    Comparison one{
        .series = {.key = {row.text(), row.text(), cell_of(row.text()), row.text(), row.text()},
                   .unit = row.text(),
                   .better = row.named<Better>(),
                   .selector = row.text()},
        .verdict = row.named<Verdict>(),
        .reason = row.text(),
        .status_before = row.named<Status>(),
        .status_after = row.named<Status>(),
        .before = row.maybe(&Row::real),
        .after = row.maybe(&Row::real),
        .change = row.maybe(&Row::real),
        .exact = row.flag(),
        .rounds = row.count()};
    if (const auto low = row.maybe(&Row::real)) one.interval = Interval{*low, row.real()};
    return one;
  };
  return store.all(
      "SELECT testbed, suite, cell, name, metric, unit, better, selector, verdict, reason,"
      " status_before, status_after, before, after, change, exact, rounds, low, high"
      " FROM case_rows WHERE case_id = ? ORDER BY place",
      {case_id}, read);
}

void save(Store& store, Id case_id, const std::vector<Comparison>& rows) {
  if (std::ranges::equal(of(store, case_id), rows, {}, fields_of, fields_of)) return;
  store.write("DELETE FROM case_rows WHERE case_id = ?", {case_id});
  for (std::size_t place = 0; place < rows.size(); ++place) add(store, case_id, place, rows[place]);
}

}  // namespace perfsheriff::case_rows
