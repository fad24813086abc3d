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
constexpr std::size_t kCellsInSentence = 3;
constexpr std::size_t kValuesInSentence = 12;

using CellWords = std::map<Cell, std::string>;

// "a, b or c"
std::string series_of(std::vector<std::string> words, std::string_view last_joint,
                      std::size_t most) {
  if (words.size() > most + 1) {
    const std::size_t more = words.size() - most;
    words.resize(most);
    words.push_back(fmt::format("{} more", more));
  }
  if (words.size() < 2) return join(words, "");
  const std::string last = std::move(words.back());
  words.pop_back();
  return fmt::format("{} {} {}", join(words, ", "), last_joint, last);
}

// A pair is written only where that very pair must hold.
std::string condition_in_words(const Condition& condition, const Quote& quote) {
  std::vector<std::string> clauses;
  for (const auto& [axis, values] : condition) {
    if (values.size() == 1) clauses.push_back(quote(axis + '=' + *values.begin()));
  }
  for (const auto& [axis, values] : condition) {
    if (values.size() == 1) continue;
    std::vector<std::string> quoted(values.size());
    std::ranges::transform(values, quoted.begin(), quote);
    clauses.push_back(quote(axis) + " is " + series_of(quoted, "or", kValuesInSentence));
  }
  return join(clauses, " and ");
}

std::string cells_in_words(const std::vector<Cell>& cells, const Quote& quote, std::size_t most) {
  std::vector<std::string> labels(cells.size());
  std::ranges::transform(cells, labels.begin(),
                         [&](const Cell& cell) { return quote(label_of(cell)); });
  return series_of(labels, "and", most);
}

CellWords words_by_cell(const Case& c, const Explained& explained, const SeriesKey& lead) {
  CellWords words;
  for (const UnmeasuredCell& unmeasured : c.explanation.unmeasured) {
    if (unmeasured.suite != lead.suite) continue;
    const std::string& reason = unmeasured.reason;
    words[explained.place_of({.testbed = c.testbed, .cell = unmeasured.cell})] =
        "not measured: " + markdown::text(reason.substr(0, reason.find(':')));
  }
  for (const Comparison& row : explained.rows) {
    const SeriesKey& key = row.series.key;
    if (key.suite != lead.suite || key.name != lead.name || key.metric != lead.metric) continue;
    words[explained.place_of(key)] = verdict_in_words(row, explained.controls);
  }
  return words;
}

// The first axis that every cell has, and whose values fit side by side.
std::pair<std::string, std::set<std::string>> axis_across(const CellWords& words) {
  for (const auto& axis : words.begin()->first) {
    std::set<std::string> values;
    std::size_t cells = 0;
    for (const auto& entry : words) {
      if (!entry.first.contains(axis.first)) continue;
      values.insert(entry.first.at(axis.first));
      ++cells;
    }
    if (cells == words.size() && values.size() > 1 && values.size() <= kMostColumns) {
      return {axis.first, values};
    }
  }
  return {"", {""}};
}

}  // namespace

std::string conditions_in_words(const Conditions& conditions, const Quote& quote) {
  std::vector<std::string> lines;
  if (!conditions.only_when.empty()) {
    lines.push_back("Only when " + condition_in_words(conditions.only_when, quote) + '.');
  }
  if (!conditions.rival.empty()) {
    lines.push_back("The measured cells cannot tell that from " +
                    condition_in_words(conditions.rival, quote) + '.');
  }
  if (!conditions.exceptions.empty()) {
    lines.push_back(
        fmt::format("{} absent in {}.",
                    lines.empty() ? "No one condition sums it up: it is" : "Even then it is",
                    cells_in_words(conditions.exceptions, quote, kCellsInSentence)));
  }
  return join(lines, "\n");
}

std::string matrix_table(const Case& c, const Explained& explained, std::size_t rows) {
  if (explained.findings.empty() || c.whole_suite.empty()) return {};
  const SeriesKey& lead = explained.findings.front().key();
  const CellWords words = words_by_cell(c, explained, lead);
  if (words.size() < 2) return {};
  const auto [across, columns] = axis_across(words);
  std::map<Cell, std::map<std::string, std::string>> lines;
  for (const auto& [cell, text] : words) {
    Cell down = cell;
    const std::string column = down[across];
    down.erase(across);
    lines[down][column] = text;
  }
  std::vector<std::string> heading{subject_of(lead)};
  for (const std::string& column : columns) {
    heading.push_back(across.empty() ? "Change" : markdown::text(across + '=' + column));
  }
  std::string table = markdown::heading(heading);
  std::size_t shown = 0;
  for (auto& [down, by_column] : lines) {
    if (++shown > rows) return fmt::format("{}\nAnd {} more.", table, lines.size() - rows);
    std::vector<std::string> cells{markdown::text(down.empty() ? lead.metric : label_of(down))};
    for (const std::string& column : columns) {
      cells.push_back(by_column.contains(column) ? by_column[column] : "not measured");
    }
    table += markdown::row(cells);
  }
  return table;
}

std::string unmeasured_list(const Case& c, const Explained& explained, const Config& config,
                            std::size_t rows) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const UnmeasuredCell& unmeasured : c.explanation.unmeasured) {
    std::vector<std::string> words;
    if (config.suites.size() > 1 || unmeasured.cell.empty()) {
      words.push_back("suite " + markdown::code(unmeasured.suite));
    }
    if (!unmeasured.cell.empty()) words.push_back(markdown::code(label_of(unmeasured.cell)));
    by_reason[unmeasured.reason].push_back(join(words, " at "));
  }
  std::vector<std::string> lines;
  for (const auto& [reason, cells] : by_reason) {
    if (lines.size() == rows) {
      lines.push_back(fmt::format("- and for {} more reasons", by_reason.size() - rows));
      break;
    }
    lines.push_back(fmt::format("- Not measured: {} ({})", series_of(cells, "and", rows),
                                markdown::text(reason)));
  }
  std::set<Cell> scattered;
  for (const Comparison& row : explained.rows) {
    if (row.verdict == Verdict::Inconclusive) scattered.insert(explained.place_of(row.series.key));
  }
  std::map<bool, std::vector<Cell>> unclear;
  for (const Cell& cell : explained.conditions.unclear) {
    if (!cell.empty()) unclear[scattered.contains(cell)].push_back(cell);
  }
  for (const auto& [ran, cells] : unclear) {
    const std::string named = cells_in_words(cells, markdown::code, rows);
    lines.push_back(ran ? "- No clear answer: " + named
                        : "- Not measured: " + named + " (the benchmark failed or was skipped)");
  }
  return join(lines, "\n");
}

}  // namespace perfsheriff
