// CSV as people save it: with commas, semicolons or tabs, decimal commas, a title above the header,
// empty rows, and any letter case or spacing in the header. Rows are read one at a time:
//
//   Table table = Table::open({text, origin}, {{"name", "benchmark"}, {"value"}});
//   const std::size_t value = *table.column({"value"});
//   while (table.next()) use(table.number(value));
//
// The text has been through `plain_text`, and outlives the table.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/document.h"

namespace perfsheriff {

class Table {
 public:
  // The names of one column, in lower case and with _ between words. The first is the usual one.
  using Spellings = std::vector<std::string_view>;

  // The header is the first line that has all the `needed` columns.
  static std::optional<Table> find(const Document& document, const std::vector<Spellings>& needed);
  // The header is the first line of several cells, none a number, for which `is_header` holds. It
  // gets a table that stands above its first row.
  static std::optional<Table> find_if(const Document& document,
                                      const std::function<bool(const Table&)>& is_header);
  // As `find`, but throws bad input if there is none.
  static Table open(const Document& document, const std::vector<Spellings>& needed);
  // For a text whose first line is a row of at most these `columns`, with a value second.
  static std::optional<Table> without_header(const Document& document, const Spellings& columns);

  std::optional<std::size_t> column(const Spellings& spellings) const;
  std::size_t width() const { return names_.size(); }
  char delimiter() const { return delimiter_; }
  // As it is written. A table without a header has none.
  std::string_view heading(std::size_t column) const;
  // As in Spellings, and without a unit in brackets.
  const std::string& name_of(std::size_t column) const { return names_[column]; }
  // "ms", of a column headed "Value (ms)" or "value [ms]".
  const std::string& unit_of(std::size_t column) const { return units_[column]; }

  // Moves to the next row. Throws bad input at one that does not fit the header, or is cut off.
  bool next();
  // A copy that stands at the first row, if there is one and it fits the header.
  std::optional<Table> first_row() const;
  // Without quotes and outer blanks. Empty for a column that the table lacks.
  std::string_view cell(std::optional<std::size_t> column) const;
  // Nothing if the cell holds no number. It may be NaN or infinite. Throws bad input for one such
  // as 1,234, unless other cells show whether the comma is a decimal mark.
  std::optional<double> number(std::size_t column);
  // At the current row, or else at the header.
  [[nodiscard]] Error error(std::string_view cause, std::string_view remedy = {}) const;

 private:
  // Which decimal marks some cells certainly use.
  struct Marks {
    bool point = false;
    bool comma = false;
  };

  Table(const Document& document, std::string_view from, char delimiter);
  bool split_row();
  std::string take_cell();
  void take_header();
  bool fits_header() const;
  Marks marks_of(std::size_t column);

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
  std::vector<Marks> marks_;  // By column, once a cell has been in doubt.
};

}  // namespace perfsheriff
