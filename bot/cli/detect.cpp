// `detect`: finds the change points in the stored history, or in a history that it reads from a CSV
// file.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <unordered_map>
#include <vector>

#include "bot/analysis/change_points.h"
#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/report/history.h"
#include "bot/store/history.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/metric.h"
#include "core/formats/table.h"

namespace perfsheriff::cli {
namespace {

// The role of each column in a CSV file, by index.
struct HistoryColumns {
  // These two groups of columns together identify a series.
  std::vector<std::size_t> name_parts;
  std::vector<std::size_t> parameters;
  std::size_t name = 0;
  std::size_t value = 0;
  std::optional<std::size_t> metric;
  std::optional<std::size_t> date;
  std::optional<std::size_t> commit;
  std::optional<std::size_t> unit;
  std::optional<std::size_t> better;
};

HistoryColumns find_history_columns(const formats::Table& table,
                                    const formats::Table::Spellings& series) {
  HistoryColumns columns{.name = *table.column(series),
                         .value = *table.column({"value"}),
                         .metric = table.column({"metric"}),
                         .date = table.column({"timestamp", "datetime", "date", "commit_date",
                                               "commit_time", "created_at", "day", "night"}),
                         .commit = table.column({"commit", "sha", "revision", "version"}),
                         .unit = table.column({"unit"}),
                         .better = table.column({"better"})};
  // A column named "time" is the date only if it parses as one. It may instead hold a duration or a
  // time of day.
  if (const std::optional<formats::Table> row = table.first_row(); row && !columns.date) {
    const std::string cell(row->cell(table.column({"time"})));
    if (!formats::parse_localized_number(cell).is_number() &&
        !formats::read_dates({&cell, 1}).empty()) {
      columns.date = table.column({"time"});
    }
  }
  // If there are both "series" and "name" columns, "series" is already the full name.
  if (table.column({"series"}) && table.column({"name"})) {
    columns.name_parts = {*table.column({"series"})};
    return columns;
  }
  for (const formats::Table::Spellings& names :
       {{"testbed"}, {"suite"}, {"cell"}, series, {"metric"}}) {
    if (const auto column = table.column(names)) columns.name_parts.push_back(*column);
  }
  return columns;
}

std::string read_series_name(const formats::Table& table, const HistoryColumns& columns) {
  std::string name;
  for (const std::size_t column : columns.name_parts) {
    if (!name.empty() && !table.cell(column).empty()) name += ' ';
    name += table.cell(column);
  }
  if (name.empty()) throw table.error("this row names no series", "Give each row its series");
  formats::BenchmarkName qualified{std::move(name)};
  formats::add_parameters(qualified, table, columns.parameters);
  return qualified.in_full();
}

// Finds the further columns that distinguish series. A column may instead describe the commit, as
// an author does. So it counts only if it differs between rows with the same name and commit. In a
// file without commits and dates, it counts if it varies and its heading names a parameter.
std::vector<std::size_t> find_parameter_columns(formats::Table table,
                                                const HistoryColumns& columns) {
  std::vector<std::size_t> candidates;
  for (std::size_t column = 0; column < table.width(); ++column) {
    const formats::ColumnRole kind = formats::classify_heading(table.heading(column));
    const bool has_role = column == columns.value || column == columns.commit ||
                          column == columns.date || column == columns.unit ||
                          column == columns.better ||
                          std::ranges::count(columns.name_parts, column) > 0;
    if (!has_role && (kind == formats::ColumnRole::Parameter ||
                      (kind == formats::ColumnRole::Other && columns.commit))) {
      candidates.push_back(column);
    }
  }
  std::map<std::string, std::vector<std::string>> first_rows;
  std::set<std::size_t> differing;
  while (!candidates.empty() && table.next()) {
    const std::string_view build = table.cell(columns.commit ? columns.commit : columns.date);
    const auto [first, added] =
        first_rows.try_emplace(read_series_name(table, columns) + '\n' + std::string(build));
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (added) first->second.emplace_back(table.cell(candidates[i]));
      if (first->second[i] != table.cell(candidates[i])) differing.insert(candidates[i]);
    }
  }
  return {differing.begin(), differing.end()};
}

std::optional<double> read_value(formats::Table& table, std::size_t column) {
  constexpr auto kMissingValues = names("", "-", "na", "n/a", "#n/a", "null", "none");
  const std::optional<double> value = table.number(column);
  if (!value && std::ranges::count(kMissingValues, to_lower(table.cell(column))) == 0) {
    throw table.error(
        fmt::format("the value {} is not a number", formats::quote(table.cell(column))),
        "Write the number alone, or leave the cell empty");
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

formats::Metric read_metric(const formats::Table& table, const HistoryColumns& columns) {
  const std::string_view unit =
      columns.unit ? table.cell(columns.unit) : std::string_view(table.unit_of(columns.value));
  const std::string_view name = table.cell(columns.metric);
  formats::Metric metric = unit.empty() && name.empty()
                               ? formats::metric_for_bare_value(table.cell(columns.name))
                               : formats::guess_metric(unit, name, table.cell(columns.name));
  const std::string word = to_lower(table.cell(columns.better));
  if (word.empty()) return metric;
  if (std::ranges::count(names_of(Better{}), word) == 0) {
    throw table.error(fmt::format("{} does not say what is better", formats::quote(word)),
                      "Write lower or higher");
  }
  metric.better = parse_name<Better>(word);
  return metric;
}

bool has_a_value(const analysis::SeriesHistory& series) {
  return std::ranges::any_of(series.values, [](const auto& value) { return value.has_value(); });
}

void add_point(analysis::SeriesHistory& series, formats::Table& table,
               const HistoryColumns& columns) {
  std::optional<double> value = read_value(table, columns.value);
  if (value) {
    const formats::Metric metric = read_metric(table, columns);
    const Unit& unit = metric.unit;
    if (unit.base != series.unit && has_a_value(series)) {
      throw table.error(
          fmt::format("{} was in {} until here, and this row is in {}", formats::quote(series.name),
                      formats::quote(series.unit), formats::quote(unit.base)),
          "Give the two parts different names");
    }
    series.unit = unit.base;
    series.better = metric.better;
    value = unit.to_base(*value);
  }
  series.values.push_back(value);
  series.commits.emplace_back(table.cell(columns.commit));
}

// Returns the indices of one series' points, oldest first.
std::vector<std::size_t> time_order(std::span<const std::size_t> rows,
                                    const std::vector<double>& times) {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  const auto time_of = [&](std::size_t point) { return times[rows[point]]; };
  // If the file is newest first, so are its rows within one day.
  if (time_of(0) > time_of(rows.size() - 1)) std::ranges::reverse(order);
  std::ranges::stable_sort(order, {}, time_of);
  return order;
}

// `rows` holds, for each series, the index in `dates` of each of its points.
void sort_by_date(std::vector<analysis::SeriesHistory>& all,
                  const std::vector<std::vector<std::size_t>>& rows,
                  const std::vector<std::string>& dates, const std::string& origin) {
  const std::vector<std::vector<double>> interpretations = formats::read_dates(dates);
  if (interpretations.empty()) {
    log::warning(
        "{}: not all dates can be read, so rows are taken in the file's order, oldest first",
        origin);
    return;
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    const std::vector<std::size_t> order = time_order(rows[index], interpretations.front());
    if (order != time_order(rows[index], interpretations.back())) {
      throw bad_input_at({origin},
                         fmt::format("the order of dates such as {} depends on whether the day or "
                                     "the month comes first",
                                     formats::quote(dates.front())),
                         "Write them as YYYY-MM-DD");
    }
    const analysis::SeriesHistory unsorted = all[index];
    for (std::size_t point = 0; point < order.size(); ++point) {
      all[index].values[point] = unsorted.values[order[point]];
      all[index].commits[point] = unsorted.commits[order[point]];
    }
  }
}

// Reads a CSV file with the columns `series,commit,value`, or one that `perfsheriff export` wrote.
// Rows are sorted by date if the file has dates, and otherwise keep their order. A value that is
// empty or not finite counts as missing.
std::vector<analysis::SeriesHistory> read_history_csv(const std::filesystem::path& file,
                                                      double threshold) {
  const std::string origin = file.string();
  const std::string text = normalize_text(read_file(file), origin);
  const formats::Table::Spellings series_column{"series", "name", "benchmark", "test"};
  formats::Table table = formats::Table::open({text, origin}, {series_column, {"value"}});
  HistoryColumns columns = find_history_columns(table, series_column);
  columns.parameters = find_parameter_columns(table, columns);

  std::vector<analysis::SeriesHistory> all;
  std::unordered_map<std::string, std::size_t> series_index;
  std::vector<std::vector<std::size_t>> rows;
  std::vector<std::string> dates;
  while (table.next()) {
    const auto [entry, added] =
        series_index.try_emplace(read_series_name(table, columns), all.size());
    if (added) all.push_back({.name = entry->first, .threshold = threshold});
    add_point(all[entry->second], table, columns);
    if (!columns.date) continue;
    rows.resize(all.size());
    rows[entry->second].push_back(dates.size());
    dates.emplace_back(table.cell(columns.date));
  }
  if (std::ranges::none_of(all, has_a_value)) {
    throw bad_input_at({origin}, "there is no value in it", "Write a row for each point");
  }
  if (columns.date) sort_by_date(all, rows, dates, origin);
  return all;
}

struct DetectArguments {
  std::optional<std::string> file;
  bool replay = false;
  std::optional<std::string> threshold;
};

std::vector<analysis::SeriesHistory> stored_histories(const CommonOptions& common) {
  const Config config = require_config(common);
  store::Store store = store::Store::existing(config.state_dir);
  std::vector<analysis::SeriesHistory> histories;
  for (const store::WatchedSeries& watched :
       store::watched_series(config, store::series::all(store))) {
    histories.push_back(store::history_of(store, watched));
  }
  if (histories.empty()) {
    log::warning("there is no history yet. `perfsheriff backfill --last 30` measures some");
  }
  return histories;
}

ExitStatus detect(const DetectArguments& options, const CommonOptions& common) {
  const std::optional<double> threshold =
      make_series_filter({.threshold = options.threshold}).threshold;
  std::vector<analysis::SeriesHistory> histories =
      options.file ? read_history_csv(*options.file == "-" ? "/dev/stdin" : *options.file,
                                      Config().threshold)
                   : stored_histories(common);
  const auto unknown =
      std::ranges::find(histories, Better::Unknown, &analysis::SeriesHistory::better);
  if (unknown != histories.end()) {
    log::warning("{}", formats::unknown_direction_warning(unknown->name, unknown->unit));
  }
  std::vector<analysis::HistoryAnalysis> reviews;
  for (analysis::SeriesHistory& history : histories) {
    if (threshold) history.threshold = *threshold;
    reviews.push_back(analysis::analyze_history(
        std::move(history),
        options.replay ? analysis::DetectionMode::Replay : analysis::DetectionMode::Whole));
  }
  fmt::print("{}", common.json ? report::changes_json(reviews) : report::changes_text(reviews));
  return ExitStatus::Done;
}

}  // namespace

Subcommand detect_subcommand() {
  const auto options = std::make_shared<DetectArguments>();
  return {
      .name = "detect",
      .summary = "Find the changes in the stored history, or in a CSV file",
      .example = "perfsheriff detect history.csv --threshold 2%",
      .options =
          {{"FILE", &options->file,
            "Rows of series,commit,value, dated or in time order (default: the stored history)"},
           {"--replay", &options->replay,
            "Take the points one at a time, and say when each alert would have come"},
           {"--threshold", &options->threshold,
            "The smallest change that matters (default: the configuration's, or 5%)"}},
      .run = [options](const CommonOptions& common) { return detect(*options, common); }};
}

}  // namespace perfsheriff::cli
