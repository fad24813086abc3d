#include "bot/report/conditions.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostColumns = 8;

SeriesKey without_cell(SeriesKey key) {
  key.cell.clear();
  return key;
}

bool moved(const Comparison& row) {
  return row.verdict == Verdict::Regressed || row.verdict == Verdict::Improved;
}

// Those of `pairs` that do not hold in `cell`.
Cell broken_by(const Cell& cell, Cell pairs) {
  std::erase_if(pairs, [&](const auto& pair) {
    const auto found = cell.find(pair.first);
    return found != cell.end() && found->second == pair.second;
  });
  return pairs;
}

Cell shared_by(const std::set<Cell>& cells) {
  Cell shared = *cells.begin();
  for (const Cell& cell : cells) {
    for (const auto& pair : broken_by(cell, shared)) shared.erase(pair.first);
  }
  return shared;
}

// A pair is needed if a cell that lacks it alone is unchanged. Where an unchanged cell lacks
// several, and none of them is known to be needed, any may be the one.
Cell needed_pairs(const Cell& shared, const std::set<Cell>& unchanged) {
  Cell alone;
  for (const Cell& cell : unchanged) {
    Cell broken = broken_by(cell, shared);
    if (broken.size() == 1) alone.merge(broken);
  }
  Cell needed = alone;
  for (const Cell& cell : unchanged) {
    if (broken_by(cell, alone).empty()) needed.merge(broken_by(cell, shared));
  }
  return needed;
}

std::string cell_in_words(const Comparison& row) {
  if (row.status_before != Status::Ok && row.status_after != Status::Ok) {
    return row.status_after == Status::Skipped ? "not measured" : "not measured: the run failed";
  }
  if (row.verdict == Verdict::Inconclusive) return "unclear";
  const bool news = moved(row) || row.verdict == Verdict::Failed;
  return news ? "**" + change_in_words(row) + "**" : change_in_words(row);
}

}  // namespace

std::string only_when(const Case& c, const std::vector<Finding>& findings) {
  std::set<SeriesKey> benchmarks;
  std::set<Cell> affected;
  for (const Finding& finding : findings) {
    if (!finding.own) continue;
    benchmarks.insert(without_cell(finding.key()));
    affected.insert(finding.key().cell);
  }
  if (affected.empty()) return {};
  std::set<Cell> unchanged;
  for (const Comparison& row : c.whole_suite) {
    if (!benchmarks.contains(without_cell(row.series.key))) continue;
    if (moved(row)) affected.insert(row.series.key.cell);
    if (row.verdict == Verdict::Unchanged) unchanged.insert(row.series.key.cell);
  }
  std::vector<std::string> pairs;
  for (const auto& [axis, value] : needed_pairs(shared_by(affected), unchanged)) {
    pairs.push_back(markdown::code(axis + '=' + value));
  }
  return pairs.empty() ? "" : fmt::format("Only when {}.", join(pairs, " and "));
}

std::string matrix_table(const Case& c, const Finding& finding, std::size_t rows) {
  if (finding.key().cell.empty()) return {};
  // The first axis runs across, and the others down.
  const std::string& across = finding.key().cell.begin()->first;
  const SeriesKey benchmark = without_cell(finding.key());
  std::set<std::string> columns;
  std::map<Cell, std::map<std::string, std::string>> words;
  for (const Comparison& row : c.whole_suite) {
    if (without_cell(row.series.key) != benchmark) continue;
    Cell down = row.series.key.cell;
    const std::string column = down[across];
    down.erase(across);
    columns.insert(column);
    words[down][column] = cell_in_words(row);
  }
  if (columns.size() * words.size() < 2 || columns.size() > kMostColumns || words.size() > rows) {
    return {};
  }
  std::vector<std::string> heading{markdown::code(benchmark.name)};
  for (const std::string& column : columns)
    heading.push_back(markdown::text(across + '=' + column));
  std::string table = markdown::heading(heading);
  for (auto& [down, by_column] : words) {
    std::vector<std::string> cells{
        markdown::text(down.empty() ? benchmark.metric : label_of(down))};
    for (const std::string& column : columns) {
      cells.push_back(by_column.contains(column) ? by_column[column] : "not measured");
    }
    table += markdown::row(cells);
  }
  return table;
}

}  // namespace perfsheriff
