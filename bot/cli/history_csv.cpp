#include "bot/cli/history_csv.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "core/base/files.h"
#include "core/base/saved_text.h"
#include "core/base/text.h"
#include "core/formats/table.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

struct Columns {
  // All that tells one series from another.
  std::vector<std::size_t> naming;
  std::size_t value = 0;
  std::optional<std::size_t> commit;
  std::optional<std::size_t> unit;
  std::optional<std::size_t> better;
};

Columns columns_of(const Table& table, const Table::Spellings& series) {
  Columns columns{.value = *table.column({"value"}),
                  .commit = table.column({"commit", "sha", "revision", "version"}),
                  .unit = table.column({"unit"}),
                  .better = table.column({"better"})};
  // Beside a name, a series is the whole of it already.
  if (table.column({"series"}) && table.column({"name"})) {
    columns.naming = {*table.column({"series"})};
    return columns;
  }
  for (const Table::Spellings& names : {{"testbed"}, {"suite"}, {"cell"}, series, {"metric"}}) {
    if (const auto column = table.column(names)) columns.naming.push_back(*column);
  }
  return columns;
}

std::string name_in(const Table& table, const Columns& columns) {
  std::string name;
  for (const std::size_t column : columns.naming) {
    if (!name.empty() && !table.cell(column).empty()) name += ' ';
    name += table.cell(column);
  }
  if (name.empty()) throw table.error("this row names no series", "Give each row its series");
  return name;
}

std::optional<double> value_in(Table& table, std::size_t column) {
  constexpr auto kGaps = names("", "-", "na", "n/a", "#n/a", "null", "none");
  const std::optional<double> value = table.number(column);
  if (!value && std::ranges::count(kGaps, to_lower(table.cell(column))) == 0) {
    throw table.error(fmt::format("the value {} is not a number", quote(table.cell(column))),
                      "Write the number alone, or leave the cell empty");
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

Better better_in(const Table& table, const Columns& columns, const Unit& unit) {
  const std::string word = to_lower(table.cell(columns.better));
  if (word.empty()) return unit.is_rate() ? Better::Higher : Better::Lower;
  if (std::ranges::count(names_of(Better{}), word) == 0) {
    throw table.error(fmt::format("{} does not say what is better", quote(word)),
                      "Write lower or higher");
  }
  return parse_name<Better>(word);
}

bool has_a_value(const SeriesHistory& series) {
  return std::ranges::any_of(series.values, [](const auto& value) { return value.has_value(); });
}

void add_point(SeriesHistory& series, Table& table, const Columns& columns) {
  std::optional<double> value = value_in(table, columns.value);
  if (value) {
    const std::string_view written =
        columns.unit ? table.cell(columns.unit) : std::string_view(table.unit_of(columns.value));
    const Unit unit = written.empty() ? Unit() : parse_unit(written);
    if (unit.base != series.unit && has_a_value(series)) {
      throw table.error(fmt::format("{} was in {} until here, and this row is in {}",
                                    quote(series.name), quote(series.unit), quote(unit.base)),
                        "Give the two parts different names");
    }
    series.unit = unit.base;
    series.better = better_in(table, columns, unit);
    value = unit.to_base(*value);
  }
  series.values.push_back(value);
  series.commits.emplace_back(table.cell(columns.commit));
}

}  // namespace

std::vector<SeriesHistory> read_history_csv(const std::filesystem::path& file, double threshold) {
  const std::string origin = file.string();
  const std::string text = plain_text(read_file(file), origin);
  const Table::Spellings series_column{"series", "name", "benchmark", "test"};
  Table table = Table::open({text, origin}, {series_column, {"value"}});
  const Columns columns = columns_of(table, series_column);

  std::vector<SeriesHistory> all;
  std::unordered_map<std::string, std::size_t> places;
  while (table.next()) {
    const auto [place, added] = places.try_emplace(name_in(table, columns), all.size());
    if (added) all.push_back({.name = place->first, .threshold = threshold});
    add_point(all[place->second], table, columns);
  }
  if (std::ranges::none_of(all, has_a_value)) {
    throw bad_input_at({origin}, "there is no value in it", "Write a row for each point");
  }
  return all;
}

}  // namespace perfsheriff
