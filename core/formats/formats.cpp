#include "core/formats/formats.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/files.h"
#include "core/base/saved_text.h"
#include "core/base/text.h"
#include "core/formats/gzip.h"
#include "core/formats/json_scan.h"
#include "core/formats/near_misses.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff {
namespace {

// The first that recognises a document reads it, so the loosest shapes come last.
constexpr std::array kJsonReaders = {&kNativeReader,     &kGoogleBenchmarkReader,
                                     &kNvbenchReader,    &kPytestBenchmarkReader,
                                     &kTorchBenchReader, &kHyperfineReader,
                                     &kJmhReader,        &kAsvReader,
                                     &kPyperfReader,     &kKinetoReader,
                                     &kLlamaBenchReader, &kPyTorchRecordsReader,
                                     &kVllmReader,       &kGitHubActionBenchmarkReader,
                                     &kBencherReader};
// Their lines are unmistakable, and one `cargo bench` can print two kinds: all of them read.
constexpr std::array kLogReaders = {&kGoBenchReader,   &kGoJsonReader,    &kCargoBenchReader,
                                    &kCriterionReader, &kCatch2XmlReader, &kCatch2ConsoleReader};
// These take a whole text, and only one in which nothing else was found.
constexpr std::array kTableReaders = {&kDynamoCsvReader, &kCutlassReader, &kPlainTableReader};
// All of these read, if nothing else was found. Beside other results they would only repeat those.
constexpr std::array kConsoleReaders = {&kGoogleBenchmarkConsoleReader, &kTimeitReader,
                                        &kPerfStatReader};
// Their shapes are so loose that they never get the output of a tool that is known.
constexpr std::array kLooseReaders = {&kTritonBenchReader, &kTritonReader, &kWideTableReader,
                                      &kNumberReader};

enum class Faults { Refuse, Salvage };

// A log of GitHub Actions starts each line with a time such as "2024-05-01T09:30:00.1234567Z ".
void drop_timestamps(std::string& text) {
  constexpr std::size_t kLength = 29;
  const auto is_stamped = [](std::string_view line) {
    return line.size() >= kLength && line[4] == '-' && line[10] == 'T' &&
           line.substr(kLength - 2, 2) == "Z ";
  };
  if (!is_stamped(text)) return;
  std::string bare;
  for (const std::string_view line : Lines(text)) {
    bare.append(line.substr(is_stamped(line) ? kLength : 0)).append("\n");
  }
  text = std::move(bare);
}

std::string text_of(std::string bytes, std::string_view origin) {
  std::string text = plain_text(gunzip_if_packed(std::move(bytes), origin), origin);
  drop_timestamps(text);
  return text;
}

class Search {
 public:
  Search(std::string text, std::string_view origin, std::string_view format, Faults faults)
      : text_(std::move(text)),
        document_{text_, origin},
        format_(format),
        faults_(faults),
        found_(document_, format != "auto") {}

  Results run(Unknown unknown, TextRole role = TextRole::Results) && {
    if (faults_ == Faults::Salvage) drop_unfinished_line();
    try {
      read_all();
      if (role == TextRole::Results) read_last_resorts();
    } catch (const Error&) {
      if (faults_ == Faults::Refuse) throw;
    }
    if (is_empty() && unknown == Unknown::Refuse) throw nothing_found();
    return std::move(found_).finish();
  }

 private:
  bool wanted(std::string_view format) const { return format_ == "auto" || format_ == format; }
  bool is_empty() const { return last_json_ == nullptr && found_.size() == 0; }

  // A process that dies may stop in the middle of a number.
  void drop_unfinished_line() {
    const std::size_t start = text_.rfind('\n') + 1;
    if (text_.find_first_of("{}", start) == std::string::npos) {
      document_.text = document_.text.substr(0, start);
    }
  }

  void read_all() {
    for (std::size_t at = 0; (at = find_json(document_.text, at)) != std::string::npos;) {
      at = read_json(at);
    }
    for (const TextReader* reader : kLogReaders) read_text(*reader);
    for (const TextReader* reader : kTableReaders) {
      if (is_empty()) read_text(*reader);
    }
  }

  void read_last_resorts() {
    if (!is_empty() || doubt_ == trim(text_)) return;
    for (const TextReader* reader : kConsoleReaders) read_text(*reader);
    if (!is_empty() || (format_ == "auto" && find_near_miss(text_))) return;
    for (const TextReader* reader : kLooseReaders) {
      // A number that a crashed command printed could be anything.
      if (is_empty() && (reader != &kNumberReader || faults_ == Faults::Refuse)) read_text(*reader);
    }
  }

  void read_text(const TextReader& reader) {
    if (!wanted(reader.format)) return;
    found_.begin(reader.format, {});
    reader.read(document_, found_);
  }

  const JsonReader* reader_of(const JsonText& json) const {
    const auto reader = std::ranges::find_if(kJsonReaders, [&](const JsonReader* one) {
      return wanted(one->format) && one->recognises(JsonView(json));
    });
    return reader == kJsonReaders.end() ? nullptr : *reader;
  }

  // Returns where to look for the next document.
  std::size_t read_json(std::size_t start) {
    const JsonScan scan = scan_json(document_, start);
    if (!scan.valid) {
      read_broken_json(scan, start);
    } else if (const JsonReader* reader = reader_of(scan.json)) {
      if (!is_log_line(*reader, scan.json)) read_with(*reader, scan.json, scan.json.text);
    } else if (!doubt_ && starts_line(start)) {
      doubt_ = scan.json.text;
    }
    return start + scan.json.text.size();
  }

  // A program that prints its configuration may hit one of the loosest shapes by chance. Beside a
  // table with a header, that must not take the table's place.
  bool is_log_line(const JsonReader& reader, const JsonText& json) {
    const bool is_loose =
        &reader == &kBencherReader || (&reader == &kTorchBenchReader && !JsonView(json)["environ"]);
    if (!is_loose || format_ != "auto") return false;
    if (!has_table_) has_table_ = Table::find(document_, {{"name"}, {"value"}}).has_value();
    return *has_table_;
  }

  // Logs hold scraps of JSON too. Only what looks like results is a fault.
  void read_broken_json(const JsonScan& scan, std::size_t start) {
    if (!scan.complete_part.empty()) {
      const JsonScan part = scan_json({scan.complete_part, document_.origin}, 0);
      if (const JsonReader* reader = part.valid ? reader_of(part.json) : nullptr) {
        if (faults_ == Faults::Refuse) throw scan.error();
        return read_with(*reader, part.json, scan.json.text);
      }
    }
    const std::string_view text = scan.json.text;
    const bool is_all = trim(document_.text).data() == text.data() && found_.size() == 0 &&
                        trim(document_.text).find('\n') == std::string::npos;
    const bool is_long = scan.cut_off() || trim(text).find('\n') != std::string::npos;
    if (faults_ == Faults::Refuse && (is_all || (is_long && starts_line(start)))) {
      throw scan.error();
    }
  }

  void read_with(const JsonReader& reader, const JsonText& json, std::string_view start) {
    if (reader.appends && last_json_ == &reader) {
      found_.resume(start);
    } else {
      found_.begin(reader.format, start);
    }
    last_json_ = &reader;
    found_.note_format();
    reader.read(JsonView(json), found_);
  }

  bool starts_line(std::size_t at) const {
    while (at > 0 && text_[at - 1] == ' ') --at;
    return at == 0 || text_[at - 1] == '\n';
  }

  Error nothing_found() const {
    if (trim(text_).empty()) {
      return document_.error_at({}, "there are no results: it is empty",
                                "Check that the benchmark ran");
    }
    if (is_data_js(text_)) {
      return document_.error_at({}, "this is the history of many commits",
                                "Give it to `perfsheriff import`");
    }
    if (format_ != "auto") {
      return document_.error_at(doubt_.value_or(std::string_view()),
                                fmt::format("there are no results in the format '{}'", format_),
                                "Name another format, or 'auto' to find it by content");
    }
    if (const std::optional<NearMiss> miss = find_near_miss(text_)) {
      return document_.error_at(
          miss->place, fmt::format("there are no results to read in this output of {}", miss->tool),
          miss->remedy);
    }
    if (doubt_) {
      return document_.error_at(
          *doubt_, "there are no results in a known format",
          R"(The nearest is 'perfsheriff': {"measurements": [{"name": "a", "value": 1, "unit": "ms"}]})");
    }
    if (std::optional<Error> error = unreadable_table()) return *error;
    const std::vector<std::string_view> formats = format_names();
    return document_.error_at(
        trim(text_), "there are no results in a known format",
        "Have the benchmark print JSON or a name,value,unit table. The formats are " +
            join(std::vector<std::string>(formats.begin(), formats.end()), ", "));
  }

  std::optional<Error> unreadable_table() const {
    const std::optional<Table> table = Table::find_if(document_, [](const Table& header) {
      const std::optional<Table> row = header.first_row();
      for (std::size_t column = 0; row && column < row->width(); ++column) {
        if (read_marked(row->cell(column)).is_number()) return true;
      }
      return false;
    });
    if (!table) return std::nullopt;
    return table->error("this looks like the format 'csv', but no header names a column of results",
                        "Head one column 'name' and one 'value', or give each column of results a "
                        "unit, as in 'time (ms)'");
  }

  std::string text_;
  Document document_;
  std::string_view format_;
  Faults faults_;
  Collector found_;
  std::optional<bool> has_table_;
  const JsonReader* last_json_ = nullptr;  // Of the latest JSON document, which may have no rows.
  std::optional<std::string_view> doubt_;  // The first one that no reader knew.
};

void check_format(std::string_view format) {
  const std::vector<std::string_view> formats = format_names();
  if (format != "auto" && std::ranges::count(formats, format) == 0) {
    throw bad_input("{} is not a format. {}", quote(format), suggest(format, formats));
  }
}

}  // namespace

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> formats;
  const auto list = [&](const auto& readers) {
    for (const auto* reader : readers) {
      if (std::ranges::count(formats, reader->format) == 0) formats.push_back(reader->format);
    }
  };
  list(kJsonReaders);
  list(kLogReaders);
  list(kTableReaders);
  list(kConsoleReaders);
  list(kLooseReaders);
  return formats;
}

Results read_results(std::string bytes, std::string_view origin, std::string_view format) {
  check_format(format);
  return Search(text_of(std::move(bytes), origin), origin, format, Faults::Refuse)
      .run(Unknown::Refuse);
}

Results read_results_file(const std::filesystem::path& path, std::string_view format) {
  return read_results(read_file(path), path.string(), format);
}

std::vector<PastResults> read_history_file(const std::filesystem::path& path,
                                           std::string_view format, Unknown unknown) {
  check_format(format);
  const std::string origin = path.string();
  std::string text = text_of(read_file(path), origin);
  if (is_data_js(text)) return read_data_js({text, origin});
  std::vector<PastResults> history(1);
  history.front().results = Search(std::move(text), origin, format, Faults::Refuse).run(unknown);
  if (history.front().results.measurements.empty()) history.clear();
  return history;
}

Results salvage_results(std::string bytes, std::string_view format, TextRole role) {
  try {
    constexpr std::string_view kOrigin = "the output";
    return Search(text_of(std::move(bytes), kOrigin), kOrigin, format, Faults::Salvage)
        .run(Unknown::PassOver, role);
  } catch (const Error&) {
    return {};  // Not even its encoding is whole.
  }
}

}  // namespace perfsheriff
