// The row model that issues, comparisons, bisections and the dashboard share. A row is a
// `Comparison`: one series, measured on two builds. bot/analysis/ranking.h orders rows, and
// this file puts them into words.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bot/analysis/impact.h"
#include "bot/analysis/ranking.h"
#include "bot/config/config.h"
#include "bot/model/comparison.h"

namespace perfsheriff::report {

// The first `count` items of a list, or all of them if there are fewer.
template <class T>
std::span<const T> first_of(const std::vector<T>& list, std::size_t count) {
  return std::span(list).first(std::min(count, list.size()));
}

// Plain text. It may hold untrusted names and units, which the caller must escape.

// One row, as the cells of a comparison's table.
struct ComparisonCells {
  const Comparison* row = nullptr;
  std::string name;
  std::string before;
  std::string after;
  std::string change;
  std::string interval;
  std::string note;  // Why the row shows no change, or why its change is not judged.
};

// The cells of every row, worst first. Names include the suite and the testbed if those differ.
std::vector<ComparisonCells> comparison_cells(const std::vector<Comparison>& rows);
// "2.3%"
std::string percent_in_words(double fraction);

// Joins the parts that are not empty.
std::string join_present(std::vector<std::string> parts, std::string_view separator);

// "+1.2% to +3.4%". Empty if the row has no confidence interval.
std::string interval_in_words(const Comparison& row);
// "1 regressed, 7 unchanged. Geometric mean: 2.3% slower."
std::string comparison_summary(const std::vector<Comparison>& rows);
// "2.3% slower". Empty if no row has a ratio.
std::string geomean_in_words(const std::vector<Comparison>& rows);
// "its control, eager, is 10.0% slower too"
std::string discount_in_words(const Series& series, const analysis::Discount& discount);
// Warns of controls that rules name but that did not run. Empty if all were found.
std::string unknown_controls_warning(const analysis::Controls& controls);
// "a, b or c". A list that is longer than `most` + 1 ends in "N more" after `most` words.
std::string list_in_words(std::vector<std::string> words, std::string_view conjunction,
                          std::size_t most);

// Markdown.

// "`unet`", or "`unet` `memory`" for any metric but time.
std::string short_series_name(const SeriesKey& key);
// "`unet` mode=eval, time". The suite and the testbed are added if several are configured.
std::string full_series_name(const SeriesKey& key, const Config& config);
// "45.1 ms". Empty if there is no value.
std::string value_in_words(std::optional<double> value, const Series& series);
// "13.2% slower", "24.0% more", "fails" or "unchanged".
std::string change_in_words(const Comparison& figures);
// Like `change_in_words`, for a table in which most rows are unchanged. A change is in bold, and a
// row without an answer reads "unclear", or "not measured" with the reason.
std::string verdict_in_words(const Comparison& row, const analysis::Controls& controls);
// "`unet` is 13.2% slower", "`unet` has 24.0% more `memory`" or "`unet` times out".
std::string change_headline(const Comparison& figures);
// "geometric mean 0.4% slower; 2 slower, 1 faster, 61 unchanged, of 64 series"
std::string tally_in_words(const analysis::MetricSummary& tally);
// "5 series of 2 benchmarks", or "2 benchmarks" if each has one series.
std::string count_in_words(std::span<const Comparison* const> rows);

// One row of a Markdown table. The table itself adds the values before and after.
struct MarkdownRow {
  const Comparison* row = nullptr;
  std::string name;
  std::string change;
  std::vector<std::string> more;  // One cell for each of `more_headings`.
};
// A table with the columns `heading`, "Before", "After", "Change" and `more_headings`. A further
// column in which every cell is empty is left out. Empty if there are no rows.
std::string markdown_table(const std::string& heading, std::span<const MarkdownRow> rows,
                           const std::vector<std::string>& more_headings = {});

// Either medium.

// Escapes untrusted text: `markdown::code` for Markdown, or `printable` for a terminal.
using Quote = std::function<std::string(std::string_view)>;
// "Only when `precision=amp` and `deterministic=on`.", followed by any other condition that fits as
// well, and by any exceptions. Empty unless some cell was measured and found unchanged.
std::string conditions_in_words(const analysis::Conditions& conditions, const Quote& quote);
// Lists the labels of matrix cells, cut as in `list_in_words`.
std::string cells_in_words(const std::vector<Cell>& cells, const Quote& quote, std::size_t most);

// Tables for a terminal.

// The first row is the heading. A heading that ends in ':' aligns its column to the right.
using TextTable = std::vector<std::vector<std::string>>;
// Pads the cells into columns, and makes untrusted text printable. A cell that is longer than
// `widest` is shown whole, and pushes only its own row out of line.
std::string format_table(TextTable rows, std::size_t widest = 60);

}  // namespace perfsheriff::report
