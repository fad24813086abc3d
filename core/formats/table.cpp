#include "core/formats/table.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>
#include <functional>

#include "core/base/names.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/metric.h"

namespace perfsheriff::formats {
namespace {

constexpr std::string_view kDelimiters = "\t;,|";
constexpr std::size_t kLongestHeader = 1 << 14;

// Spreadsheets and web pages pad cells with no-break spaces.
std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  for (cell = trim(cell); cell.starts_with(kNoBreakSpace);) cell = trim(cell.substr(2));
  while (cell.ends_with(kNoBreakSpace)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

// Normalises "Batch Size" and "batch-size" to "batch_size".
std::string column_name(std::string_view heading) {
  std::string name;
  for (const char letter : to_lower(heading)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

bool mentions(std::string_view line, const Table::Spellings& spellings) {
  const std::string lower = to_lower(line);
  return std::ranges::any_of(spellings, [&](std::string_view spelling) {
    return lower.find(spelling.substr(0, spelling.find('_'))) != kNpos;
  });
}

// The line below the header of a Markdown table.
bool is_markdown_rule(std::string_view row) {
  return row.find("--") != kNpos && row.find_first_not_of("|-: ") == kNpos;
}

// Only these words mark a first line as a row. Any other word could be a heading.
bool is_status_word(std::string_view cell) {
  constexpr auto kWords = names("failed", "fail", "timeout", "skipped", "skip", "pass", "passed");
  return std::ranges::count(kWords, to_lower(cell)) > 0;
}

}  // namespace

Table::Table(const Document& document, std::string_view from, char delimiter)
    : document_(document), delimiter_(delimiter), body_(from), rest_(from) {}

std::optional<Table> Table::find(const Document& document, const std::vector<Spellings>& needed) {
  for (const std::string_view line : document.lines()) {
    if (line.size() > kLongestHeader || !mentions(line, needed.back())) continue;
    if (std::ranges::count(line, '"') % 2 != 0) continue;
    for (const char delimiter : kDelimiters) {
      Table table(document, {line.begin(), document.text.end()}, delimiter);
      table.split_row();
      table.take_header();
      const bool complete = std::ranges::all_of(needed, [&](const Spellings& spellings) {
        const std::optional<std::size_t> column = table.column(spellings);
        if (column) table.needed_cells_ = std::max(table.needed_cells_, *column + 1);
        return column.has_value();
      });
      if (complete) return table;
    }
  }
  return std::nullopt;
}

std::optional<Table> Table::find_if(const Document& document,
                                    const std::function<bool(const Table&)>& is_header) {
  // Limits the work on a long text without a table, where every line with a delimiter is a
  // candidate.
  constexpr int kMostCandidates = 1000;
  int candidates = 0;
  for (const std::string_view line : document.lines()) {
    if (line.size() > kLongestHeader || std::ranges::count(line, '"') % 2 != 0) continue;
    for (const char delimiter : kDelimiters) {
      if (line.find(delimiter) == kNpos) continue;
      if (++candidates > kMostCandidates) return std::nullopt;
      Table table(document, {line.begin(), document.text.end()}, delimiter);
      table.split_row();
      table.take_header();
      table.needed_cells_ = 2;
      const bool has_number = std::ranges::any_of(table.header_, [](const std::string& cell) {
        return parse_localized_number(cell).is_number();
      });
      if (table.width() > 1 && !has_number && is_header(table)) return table;
    }
  }
  return std::nullopt;
}

Table Table::open(const Document& document, const std::vector<Spellings>& needed) {
  if (std::optional<Table> table = find(document, needed)) return std::move(*table);
  std::vector<std::string> usual;
  usual.reserve(needed.size());
  for (const Spellings& spellings : needed) usual.emplace_back(spellings.front());
  throw document.error_at(trim(document.text), "no line names the columns " + join(usual, ", "),
                          "Put the header " + join(usual, ",") + " above the rows");
}

std::optional<Table> Table::without_header(const Document& document, const Spellings& columns) {
  const std::string_view line = *Lines(trim(document.text));
  if (line == trim(document.text) && parse_localized_number(line).is_number()) return std::nullopt;
  if (line.empty() || std::ranges::count(line, '"') % 2 != 0) return std::nullopt;
  for (const char delimiter : kDelimiters) {
    Table table(document, {line.begin(), document.text.end()}, delimiter);
    table.split_row();
    const std::size_t count = table.cells_.size();
    if (count < 2 || count > columns.size()) continue;
    // A log may also start with "Step 1, failed", so require that another row or nothing follows.
    const std::string_view next = *Lines(trim(table.rest_));
    const bool is_row = is_status_word(table.cells_[1]) &&
                        to_lower(table.cells_[0]) != columns[0] &&
                        (next.empty() || next.find(delimiter) != kNpos);
    if (!is_row && !parse_localized_number(table.cells_[1]).is_number()) continue;
    table.names_.assign(columns.begin(), columns.end());
    table.units_.resize(columns.size());
    table.needed_cells_ = 2;
    table.rest_ = table.body_;
    return table;
  }
  return std::nullopt;
}

void Table::take_header() {
  header_ = cells_;
  body_ = rest_;
  for (const std::string_view heading : header_) {
    const bool has_unit = heading.ends_with(')') || heading.ends_with(']');
    const std::size_t open = has_unit ? heading.find_last_of("([") : kNpos;
    names_.push_back(column_name(heading.substr(0, open)));
    units_.emplace_back(open == kNpos ? "" : heading.substr(open + 1, heading.size() - open - 2));
  }
}

std::optional<std::size_t> Table::column(const Spellings& spellings) const {
  for (const std::string_view spelling : spellings) {
    const auto name = std::ranges::find(names_, spelling);
    if (name != names_.end()) return static_cast<std::size_t>(name - names_.begin());
  }
  return std::nullopt;
}

std::string_view Table::heading(std::size_t column) const {
  return column < header_.size() ? std::string_view(header_[column]) : "";
}

std::string Table::take_cell() {
  std::string cell;
  const std::size_t first = rest_.find_first_not_of(' ');
  if (first != kNpos && rest_[first] == '"') {
    for (rest_.remove_prefix(first); rest_.starts_with('"');) {
      const std::size_t close = rest_.find('"', 1);
      if (close == kNpos) throw error("a quote is never closed, so the file may be cut off");
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (rest_.starts_with('"')) cell += '"';
    }
  }
  const std::string_view::const_iterator end = std::ranges::find_if(
      rest_, [&](char letter) { return letter == delimiter_ || letter == '\n'; });
  cell.append(rest_.begin(), end);
  rest_ = {end, rest_.end()};
  return std::string(trim_cell(cell));
}

bool Table::split_row() {
  if (rest_.empty()) return false;
  row_ = rest_;
  cells_.clear();
  cells_.push_back(take_cell());
  while (rest_.starts_with(delimiter_)) {
    rest_.remove_prefix(1);
    cells_.push_back(take_cell());
  }
  row_.remove_suffix(rest_.size());
  if (!rest_.empty()) rest_.remove_prefix(1);
  return true;
}

bool Table::fits_header() const {
  const auto extra = cells_.begin() + std::min(std::ssize(names_), std::ssize(cells_));
  return cells_.size() >= needed_cells_ &&
         std::all_of(extra, cells_.end(), std::mem_fn(&std::string::empty));
}

bool Table::next() {
  std::optional<std::string_view> prose;  // Allowed below the table, but not within it.
  while (split_row()) {
    const auto filled = std::ranges::count_if(cells_, &std::string::size);
    if (filled == 0 || cells_ == header_ || is_markdown_rule(row_)) continue;
    if (row_.starts_with('#') && cells_.size() != names_.size()) continue;
    if (cells_.size() < std::max(header_.size(), needed_cells_) && document_.stops_at(row_)) {
      throw document_.cut_off_at(row_);
    }
    if (cells_.size() == 1) {
      prose = prose.value_or(row_);
      continue;
    }
    if (prose) {
      throw document_.error_at(*prose, quote(*prose) + " is not a row of the table around it",
                               "Remove it, or separate its cells as the header does");
    }
    if (fits_header()) return true;
    throw error(fmt::format("this row has {}, and the header {}", pluralize(cells_.size(), "cell"),
                            names_.size()),
                "Give each row a cell for each column, and quote one that holds a comma");
  }
  return false;
}

std::optional<Table> Table::first_row() const {
  Table rows = *this;
  try {
    while (rows.split_row()) {
      const bool blank = std::ranges::all_of(rows.cells_, std::mem_fn(&std::string::empty));
      if (blank || is_markdown_rule(rows.row_)) continue;
      if (!rows.fits_header()) break;
      return rows;
    }
  } catch (const Error&) {
    return std::nullopt;  // An unclosed quote: the line above was not a header.
  }
  return std::nullopt;
}

std::string_view Table::cell(std::optional<std::size_t> column) const {
  return column && *column < cells_.size() ? std::string_view(cells_[*column]) : "";
}

Table::DecimalMarks Table::find_decimal_marks(std::size_t column) {
  if (marks_.empty()) {
    marks_.resize(names_.size() + 1);  // The last element covers the whole table.
    for (Table all(document_, body_, delimiter_); all.split_row();) {
      for (std::size_t i = 0; i < std::min(all.cells_.size(), names_.size()); ++i) {
        const LocalizedNumber number = parse_localized_number(all.cells_[i]);
        for (DecimalMarks* marks : {&marks_[i], &marks_.back()}) {
          marks->point |= number.with_point && !number.with_comma;
          marks->comma |= number.with_comma && !number.with_point;
        }
      }
    }
  }
  const DecimalMarks own = marks_[column];
  return own.point || own.comma || delimiter_ == ',' ? own : marks_.back();
}

std::optional<double> Table::number(std::size_t column) {
  const std::string_view text = cell(column);
  const LocalizedNumber number = parse_localized_number(text);
  if (!number.is_ambiguous()) return number.value();
  const DecimalMarks marks = find_decimal_marks(column);
  if (marks.comma && !marks.point) return number.with_comma;
  if (!marks.comma && (marks.point || text.find(',') == kNpos)) return number.with_point;
  throw error(fmt::format("{} is ambiguous: it could be {} or {}", quote(text), *number.with_point,
                          *number.with_comma),
              "Write numbers with a decimal point and no thousands separator");
}

Error Table::error(std::string_view cause, std::string_view remedy) const {
  return document_.error_at(row_, cause, remedy);
}

namespace {

constexpr auto kParameterWords =
    names("size", "n", "m", "k", "batch", "bs", "threads", "thread", "workers", "procs", "cores",
          "gpus", "concurrency", "clients", "len", "length", "seqlen", "dim", "dims", "shape",
          "heads", "ctx", "block", "chunk", "buffer", "payload", "width", "height", "depth", "rows",
          "cols", "elements", "dtype", "precision", "device", "backend", "mode", "level", "timeout",
          "limit", "delay", "interval", "input", "param", "scale", "variant", "impl");
// With one of these words, "size" is a result and not a parameter, as in "binary_size".
constexpr auto kOutputWords =
    names("binary", "code", "bundle", "output", "compressed", "heap", "peak", "rss");
constexpr auto kSpreadWords =
    names("std", "stddev", "stdev", "sd", "stderr", "sem", "deviation", "variance", "cv", "ci",
          "iqr", "mad", "margin", "noise", "range", "spread", "lower", "upper", "low", "high");
constexpr auto kAnnotationWords = names(
    "run", "runs", "rep", "reps", "repeat", "repeats", "repetition", "repetitions", "iter", "iters",
    "iteration", "iterations", "sample", "samples", "trial", "trials", "round", "rounds", "attempt",
    "loops", "index", "id", "seed", "unnamed", "user", "system", "status", "reason", "extra");
// Any heading that ends with one of these is an annotation, such as "git_sha" or "start date".
constexpr auto kAnnotationEndings =
    names("date", "datetime", "timestamp", "at", "commit", "sha", "hash", "revision", "branch",
          "url", "dir", "directory", "pid", "note", "notes", "comment", "comments", "description",
          "remark", "remarks", "message");

template <class List>
bool has_any(std::span<const std::string> words, const List& list) {
  return std::ranges::find_first_of(words, list) != words.end();
}

bool is_annotation(std::span<const std::string> words) {
  if (words.empty() || has_any(words.last(1), kAnnotationEndings)) return true;
  if (words.size() == 1 && words[0] == "id") return false;  // It may identify a test case.
  // Matches headings such as "run", "run id", "workflow_run_id", "num_iterations" and "Unnamed: 0".
  const auto is_filler = [](const std::string& word) {
    constexpr auto kFillers =
        names("num", "number", "no", "n", "count", "workflow", "job", "build");
    return is_digits(word) || std::ranges::count(kFillers, word) > 0;
  };
  return has_any(words, kAnnotationWords) &&
         std::ranges::all_of(words, [&](const std::string& word) {
           return is_filler(word) || std::ranges::count(kAnnotationWords, word) > 0;
         });
}

}  // namespace

ColumnRole classify_heading(std::string_view heading) {
  const std::vector<std::string> words = words_in_name(heading);
  const std::optional<Unit> unit = unit_in_name(heading, NameKind::Metric);
  if (unit && unit->is_rate() && !has_any(words, kSpreadWords)) return ColumnRole::Measure;
  if (is_annotation(words)) return ColumnRole::Annotation;
  const bool is_extreme = words.size() == 1 && (words[0] == "min" || words[0] == "max");
  const bool is_score_error = has_any(words, names("score")) && has_any(words, names("error"));
  if (is_extreme || is_score_error || has_any(words, kSpreadWords)) return ColumnRole::Spread;

  std::string others;
  for (const std::string& word : words) {
    if (word != "size" && word != "bytes") others += word + ' ';
  }
  const bool names_a_result = infer_direction(others) || has_any(words, kOutputWords);
  const bool names_an_input = has_any(words, kParameterWords) || words.back() == "bytes";
  // "batch_time" is a result, and "cache_size" and "timeout_ms" are not.
  if (names_an_input && !(names_a_result && infer_direction(heading))) return ColumnRole::Parameter;
  if (unit || infer_direction(heading) || is_statistic(words.front())) return ColumnRole::Measure;
  return ColumnRole::Other;
}

void sort_columns(const Table& table, std::vector<std::size_t>& columns) {
  std::ranges::stable_sort(columns, {}, [&](std::size_t column) { return table.name_of(column); });
}

void add_parameters(BenchmarkName& name, const Table& table,
                    const std::vector<std::size_t>& columns, Qualifier::Use use) {
  for (const std::size_t column : columns) {
    std::string value(table.cell(column));
    // pandas writes 256 as 256.000000, and a spreadsheet as 256,00.
    const LocalizedNumber localized = parse_localized_number(value);
    const std::optional<double> number = localized.value();
    if (number && !localized.is_ambiguous() && std::abs(*number) < 1e15 &&
        *number == std::round(*number)) {
      value = fmt::format("{:.0f}", *number);
    }
    name.add_parameter(table.name_of(column), value, use);
  }
}

namespace {

// Matched after "/", ".", "-" and "," were replaced by spaces. Unix times count as the first
// format.
constexpr auto kDayFormats =
    names("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y",
          "%b %d %Y", "%a %d %b %Y", "%a %b %d %Y");

// Parses " 09:30", "T09:30:00.25+02:00" or " 9:30 PM". Empty text is midnight.
std::optional<double> seconds_into_day(const char* text) {
  if (*text == '\0') return 0;
  if (*text == 'T' || *text == ',') ++text;
  for (const char* format : {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"}) {
    std::tm parts{};
    const char* rest = ::strptime(text, format, &parts);
    if (rest == nullptr) continue;
    std::string_view zone = rest;
    const std::string_view fraction = zone.substr(0, zone.find_first_not_of(".0123456789"));
    zone = trim(zone.substr(fraction.size()));
    const std::string offset(zone);
    if (!offset.empty() && offset != "UTC" && offset != "GMT" &&
        ::strptime(offset.c_str(), "%z", &parts) == nullptr) {
      return std::nullopt;
    }
    return static_cast<double>(parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec -
                               parts.tm_gmtoff) +
           parse_double(fraction).value_or(0);
  }
  return std::nullopt;
}

std::optional<double> read_date(const std::string& cell, std::string_view format) {
  if (const std::optional<double> number = parse_double(cell)) {
    return format == kDayFormats[0] && std::isfinite(*number) ? number : std::nullopt;
  }
  std::string spaced = cell;
  for (char& letter : spaced) {
    if (letter == '/' || letter == '.' || letter == '-' || letter == ',') letter = ' ';
  }
  std::tm parts{};
  const char* rest = ::strptime(spaced.c_str(), std::string(format).c_str(), &parts);
  // %Y also accepts a two-digit year, which must not match here.
  if (rest == nullptr || parts.tm_year < 0) return std::nullopt;
  const std::optional<double> time = seconds_into_day(cell.c_str() + (rest - spaced.c_str()));
  if (!time) return std::nullopt;
  return static_cast<double>(::timegm(&parts)) + *time;
}

}  // namespace

std::vector<std::vector<double>> read_dates(std::span<const std::string> cells) {
  std::vector<std::vector<double>> readings;
  for (const std::string_view format : kDayFormats) {
    std::vector<double> times;
    for (const std::string& cell : cells) {
      const std::optional<double> time = read_date(cell, format);
      if (!time) break;
      times.push_back(*time);
    }
    if (times.size() == cells.size()) readings.push_back(std::move(times));
  }
  return readings;
}

}  // namespace perfsheriff::formats
