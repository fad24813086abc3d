// Reads CSV tables, and interprets their headings and dates.
//
// Table accepts CSV as people save it: with commas, semicolons, tabs or Markdown's bars, decimal
// commas, a title above the header, empty rows, and any letter case or spacing in the header. Rows
// are read one at a time:
//
//   Table table = Table::open({text, origin}, {{"name", "benchmark"}, {"value"}});
//   const std::size_t value = *table.column({"value"});
//   while (table.next()) use(table.number(value));
//
// The text must have been through `normalize_text`, and must outlive the table.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/benchmark_name.h"
#include "core/formats/document.h"

namespace perfsheriff::formats {

class Table {
 public:
  // The accepted names of one column, in lower case and with _ between words. Errors show the
  // first.
  using Spellings = std::vector<std::string_view>;

  // Finds a table whose header is the first line with all the `needed` columns.
  static std::optional<Table> find(const Document& document, const std::vector<Spellings>& needed);
  // Finds a table whose header is the first line that has several cells, has no number, and
  // satisfies `is_header`. The predicate gets a table that is positioned before its first row.
  static std::optional<Table> find_if(const Document& document,
                                      const std::function<bool(const Table&)>& is_header);
  // Like `find`, but throws bad input if there is no such table.
  static Table open(const Document& document, const std::vector<Spellings>& needed);
  // Opens a table without a header, and names its columns `columns`. The first line must be a row
  // with a value in its second cell.
  static std::optional<Table> without_header(const Document& document, const Spellings& columns);

  std::optional<std::size_t> column(const Spellings& spellings) const;
  std::size_t width() const { return names_.size(); }
  char delimiter() const { return delimiter_; }
  // The heading as it is written. Empty for a table without a header.
  std::string_view heading(std::size_t column) const;
  // The heading, normalised as in Spellings, and without a unit in brackets.
  const std::string& name_of(std::size_t column) const { return names_[column]; }
  // The unit in a heading: "ms" for "Value (ms)" or "value [ms]".
  const std::string& unit_of(std::size_t column) const { return units_[column]; }

  // Moves to the next row. Throws bad input if the row does not fit the header, or is truncated.
  bool next();
  // A copy that is positioned at the first row, if there is one and it fits the header.
  std::optional<Table> first_row() const;
  // The current row's cell, unquoted and trimmed. Empty for a column that the table lacks.
  std::string_view cell(std::optional<std::size_t> column) const;
  // The cell's number, if any, which may be NaN or infinite. Throws bad input for an ambiguous
  // number such as 1,234, unless other cells show whether the comma is a decimal mark.
  std::optional<double> number(std::size_t column);
  // An error at the current row, or at the header before the first `next`.
  [[nodiscard]] Error error(std::string_view cause, std::string_view remedy = {}) const;

 private:
  // The decimal marks that occur in unambiguous cells.
  struct DecimalMarks {
    bool point = false;
    bool comma = false;
  };

  Table(const Document& document, std::string_view from, char delimiter);
  bool split_row();
  std::string take_cell();
  void take_header();
  bool fits_header() const;
  DecimalMarks find_decimal_marks(std::size_t column);

  Document document_;
  char delimiter_;
  std::string_view body_;
  std::string_view rest_;
  std::string_view row_;
  std::vector<std::string> header_;
  std::vector<std::string> names_;
  std::vector<std::string> units_;
  std::size_t needed_cells_ = 0;
  std::vector<std::string> cells_;
  std::vector<DecimalMarks> marks_;  // By column. Computed at the first ambiguous cell.
};

// The purpose of a table's column or a record's key. It is decided by the heading alone, never by
// the cells, so that adding a row cannot change how the other rows are read.
enum class ColumnRole {
  Parameter,   // "threads", "batch size", "dtype".
  Measure,     // "latency", "time (ms)", "accuracy".
  Spread,      // "stddev", "min": describes a measure, but is not a result itself.
  Annotation,  // "date", "run", "commit": varies between samples of one benchmark.
  Other
};

ColumnRole classify_heading(std::string_view heading);

// Sorts columns by name, so that their order in the file does not affect a benchmark's identity.
void sort_columns(const Table& table, std::vector<std::size_t>& columns);

// Adds the current row's cells in these columns to `name`, as parameters.
void add_parameters(BenchmarkName& name, const Table& table,
                    const std::vector<std::size_t>& columns,
                    Qualifier::Use use = Qualifier::Use::WhereNeeded);

// Parses a column of dates into Unix times. Returns one reading for each convention that fits all
// cells: ISO 8601, Unix time, day first, month first, or with month names. So there is no reading
// if the column does not hold dates, and there are two if day and month could be swapped.
std::vector<std::vector<double>> read_dates(std::span<const std::string> cells);

}  // namespace perfsheriff::formats
