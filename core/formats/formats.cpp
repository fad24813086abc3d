// Format detection: the lists of readers, in the order in which they are tried, and the parser that
// runs them. A new reader goes into one of the five lists below.
#include "core/formats/formats.h"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>

#include "core/base/archive.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/json_view.h"
#include "core/formats/reader.h"
#include "core/formats/table.h"

namespace perfsheriff::formats {
namespace {

// JSON formats. The first reader that matches a document reads it, so the least specific come last.
constexpr std::array kJsonReaders = {&kNativeReader,     &kGoogleBenchmarkReader,
                                     &kNvbenchReader,    &kPytestBenchmarkReader,
                                     &kTorchBenchReader, &kHyperfineReader,
                                     &kJmhReader,        &kAsvReader,
                                     &kPyperfReader,     &kKinetoReader,
                                     &kLlamaBenchReader, &kPyTorchRecordsReader,
                                     &kVllmReader,       &kGitHubActionBenchmarkReader,
                                     &kBencherReader};
// Text formats whose lines are unmistakable, even inside a log. All of these readers run, because
// one output can hold several formats, as that of `cargo bench` does.
constexpr std::array kLogReaders = {&kGoBenchReader,   &kGoJsonReader,    &kCargoBenchReader,
                                    &kCriterionReader, &kCatch2XmlReader, &kCatch2ConsoleReader};
// CSV formats that take up the whole text. Each runs only if nothing was found before it.
constexpr std::array kTableReaders = {&kDynamoCsvReader, &kCutlassReader, &kPlainTableReader};
// Console output for people. These all run, but only if nothing was found above, since they would
// otherwise repeat the same results.
constexpr std::array kConsoleReaders = {&kGoogleBenchmarkConsoleReader, &kTimeitReader,
                                        &kPerfStatReader};
// Formats so general that they could match by accident. Each runs only if nothing was found before
// it, and the text is not recognised as a tool's unsupported output.
constexpr std::array kLooseReaders = {&kTritonBenchReader, &kTritonReader, &kWideTableReader,
                                      &kNumberReader};

// A known tool's output in a form that no reader supports, with advice on what to run instead.
struct UnsupportedOutput {
  std::string_view marker;  // Identifies the output. In a match, it points into the searched text.
  std::string_view tool;
  std::string_view remedy;
};

// Each marker is text that only its tool prints.
constexpr auto kUnsupportedOutputs = std::to_array<UnsupportedOutput>({
    {"name,iterations,real_time,cpu_time", "Google Benchmark", "Use --benchmark_format=json"},
    {"Time (mean ± σ)", "hyperfine", "Add --export-json FILE"},
    {"Time (abs ≡)", "hyperfine", "Add --export-json FILE"},
    {"| Command | Mean [", "hyperfine", "Use --export-json FILE"},
    {"Name (time in ", "pytest-benchmark", "Add --benchmark-json FILE"},
    {"# JMH version", "JMH", "Add -rf json -rff FILE"},
    {" Mode  Cnt ", "JMH", "Add -rf json -rff FILE"},
    {"Mean +- std dev:", "pyperf", "Add -o FILE"},
    {"| Samples |", "nvbench", "Add --json FILE"},
    {" t/s |", "llama-bench", "Add -o json"},
    {",avg_ts,stddev_ts", "llama-bench", "Use -o json"},
    {"Serving Benchmark Result", "vLLM", "Add --save-result, and read the file that it writes"},
    {"OperationKind: ", "the CUTLASS profiler", "Add --output=FILE, and read that CSV"},
    {"Performance counter stats for", "perf stat", "Add -x, -o FILE"},
    {"\"counter-value\"", "perf stat", "Use -x, in place of -j"},
    {",task-clock,", "perf stat", "Leave out -I, -A and the --per-... options"},
    {";task-clock;", "perf stat", "Leave out -I, -A and the --per-... options"},
    {"· Discovering benchmarks", "asv", "Read a file below its results directory"},
    {"-performance:\n", "Triton", "Pass save_path to run(), and read the CSV that it writes"},
    {"-performance-fp16:\n", "Triton", "Pass save_path to run(), and read the CSV that it writes"},
    {"-latency    ", "TritonBench", "Add --csv"},
    {"{\"Action\":", "go test -json", "It ran no benchmark. Add -bench ."},
    {",\"Action\":", "go test -json", "It ran no benchmark. Add -bench ."},
    {"ok  \t", "go test", "It ran no benchmark. Add -bench ."},
    {" 0 measured;", "cargo", "It ran no benchmark. Use cargo bench, and check its filter"},
    {"\nreal\t", "the shell's time", "Use the format 'wall' to time a whole command"},
});

std::optional<UnsupportedOutput> find_unsupported_output(std::string_view text) {
  for (UnsupportedOutput output : kUnsupportedOutputs) {
    const std::size_t at = text.find(output.marker);
    if (at == std::string_view::npos) continue;
    output.marker = text.substr(output.marker.starts_with('\n') ? at + 1 : at);
    return output;
  }
  return std::nullopt;
}

enum class OnError { Throw, KeepPartial };

// Removes the prefix, such as "2024-05-01T09:30:00.1234567Z ", from each line of a GitHub Actions
// log.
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

std::string prepare_text(std::string bytes, std::string_view origin) {
  std::string text = normalize_text(gunzip_if_compressed(std::move(bytes), origin), origin);
  drop_timestamps(text);
  return text;
}

// Runs the readers over one text, and explains the failure if none of them finds anything.
class ResultParser {
 public:
  ResultParser(std::string text, std::string_view origin, std::string_view format, OnError on_error)
      : text_(std::move(text)),
        document_{text_, origin},
        format_(format),
        on_error_(on_error),
        collector_(document_, format != "auto") {}

  Results run(OnUnknownFormat on_unknown, TextRole role = TextRole::Results) && {
    if (on_error_ == OnError::KeepPartial) drop_unfinished_line();
    try {
      read_primary_formats();
      if (role == TextRole::Results) read_fallback_formats();
    } catch (const Error&) {
      if (on_error_ == OnError::Throw) throw;
    }
    if (is_empty() && on_unknown == OnUnknownFormat::Throw) throw no_results_error();
    return std::move(collector_).finish();
  }

 private:
  bool wanted(std::string_view format) const { return format_ == "auto" || format_ == format; }
  bool is_empty() const { return last_json_reader_ == nullptr && collector_.size() == 0; }

  // A process that dies may stop in the middle of a number.
  void drop_unfinished_line() {
    const std::size_t start = text_.rfind('\n') + 1;
    if (text_.find_first_of("{}", start) == std::string::npos) {
      document_.text = document_.text.substr(0, start);
    }
  }

  void read_primary_formats() {
    for (std::size_t at = 0; (at = find_json(document_.text, at)) != std::string::npos;) {
      at = read_json(at);
    }
    for (const TextReader* reader : kLogReaders) read_text(*reader);
    for (const TextReader* reader : kTableReaders) {
      if (is_empty()) read_text(*reader);
    }
  }

  void read_fallback_formats() {
    if (!is_empty() || unknown_json_ == trim(text_)) return;
    for (const TextReader* reader : kConsoleReaders) read_text(*reader);
    if (!is_empty() || (format_ == "auto" && find_unsupported_output(text_))) return;
    for (const TextReader* reader : kLooseReaders) {
      // A number that a crashed command printed could be anything.
      if (is_empty() && (reader != &kNumberReader || on_error_ == OnError::Throw))
        read_text(*reader);
    }
  }

  void read_text(const TextReader& reader) {
    if (!wanted(reader.format)) return;
    collector_.begin_document(reader.format, {});
    reader.read(document_, collector_);
  }

  const JsonReader* find_json_reader(const JsonText& json) const {
    const auto reader = std::ranges::find_if(kJsonReaders, [&](const JsonReader* candidate) {
      return wanted(candidate->format) && candidate->matches(JsonView(json));
    });
    return reader == kJsonReaders.end() ? nullptr : *reader;
  }

  // Returns the offset from which to search for the next JSON document.
  std::size_t read_json(std::size_t start) {
    const JsonScan scan = scan_json(document_, start);
    if (!scan.valid) {
      read_broken_json(scan, start);
    } else if (const JsonReader* reader = find_json_reader(scan.json)) {
      if (!is_log_line(*reader, scan.json)) read_with(*reader, scan.json, scan.json.text);
    } else if (!unknown_json_ && starts_line(start)) {
      unknown_json_ = scan.json.text;
    }
    return start + scan.json.text.size();
  }

  // Whether a JSON document is only a log line. A program that prints its configuration may match a
  // loose JSON format by accident. If the text also has a name,value table, the table wins.
  bool is_log_line(const JsonReader& reader, const JsonText& json) {
    const bool is_loose =
        &reader == &kBencherReader || (&reader == &kTorchBenchReader && !JsonView(json)["environ"]);
    if (!is_loose || format_ != "auto") return false;
    if (!has_table_) has_table_ = Table::find(document_, {{"name"}, {"value"}}).has_value();
    return *has_table_;
  }

  // Logs contain fragments of JSON too, so invalid JSON is an error only if it looks like results.
  void read_broken_json(const JsonScan& scan, std::size_t start) {
    if (!scan.complete_part.empty()) {
      const JsonScan part = scan_json({scan.complete_part, document_.origin}, 0);
      if (const JsonReader* reader = part.valid ? find_json_reader(part.json) : nullptr) {
        if (on_error_ == OnError::Throw) throw scan.error();
        return read_with(*reader, part.json, scan.json.text);
      }
    }
    const std::string_view text = scan.json.text;
    const bool is_whole_text = trim(document_.text).data() == text.data() &&
                               collector_.size() == 0 &&
                               trim(document_.text).find('\n') == std::string::npos;
    const bool is_long = scan.cut_off() || trim(text).find('\n') != std::string::npos;
    if (on_error_ == OnError::Throw && (is_whole_text || (is_long && starts_line(start)))) {
      throw scan.error();
    }
  }

  void read_with(const JsonReader& reader, const JsonText& json, std::string_view start) {
    if (reader.appends && last_json_reader_ == &reader) {
      collector_.continue_document(start);
    } else {
      collector_.begin_document(reader.format, start);
    }
    last_json_reader_ = &reader;
    collector_.record_format();
    reader.read(JsonView(json), collector_);
  }

  bool starts_line(std::size_t at) const {
    while (at > 0 && text_[at - 1] == ' ') --at;
    return at == 0 || text_[at - 1] == '\n';
  }

  Error no_results_error() const {
    if (trim(text_).empty()) {
      return document_.error_at({}, "there are no results: it is empty",
                                "Check that the benchmark ran");
    }
    if (is_data_js(text_)) {
      return document_.error_at({}, "this is the history of many commits",
                                "Give it to `perfsheriff import`");
    }
    if (format_ != "auto") {
      return document_.error_at(unknown_json_.value_or(std::string_view()),
                                fmt::format("there are no results in the format '{}'", format_),
                                "Name another format, or 'auto' to find it by content");
    }
    if (const std::optional<UnsupportedOutput> unsupported = find_unsupported_output(text_)) {
      return document_.error_at(
          unsupported->marker,
          fmt::format("there are no results to read in this output of {}", unsupported->tool),
          unsupported->remedy);
    }
    if (unknown_json_) {
      return document_.error_at(
          *unknown_json_, "there are no results in a known format",
          R"(The nearest is 'perfsheriff': {"measurements": [{"name": "a", "value": 1, "unit": "ms"}]})");
    }
    if (std::optional<Error> error = unreadable_table_error()) return *error;
    const std::vector<std::string_view> formats = format_names();
    return document_.error_at(
        trim(text_), "there are no results in a known format",
        "Have the benchmark print JSON or a name,value,unit table. The formats are " +
            join(std::vector<std::string>(formats.begin(), formats.end()), ", "));
  }

  std::optional<Error> unreadable_table_error() const {
    const std::optional<Table> table = Table::find_if(document_, [](const Table& header) {
      const std::optional<Table> row = header.first_row();
      for (std::size_t column = 0; row && column < row->width(); ++column) {
        if (parse_localized_number(row->cell(column)).is_number()) return true;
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
  OnError on_error_;
  Collector collector_;
  std::optional<bool> has_table_;
  const JsonReader* last_json_reader_ = nullptr;  // The reader of the latest JSON document.
  std::optional<std::string_view> unknown_json_;  // The first JSON document that no reader matched.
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
  return ResultParser(prepare_text(std::move(bytes), origin), origin, format, OnError::Throw)
      .run(OnUnknownFormat::Throw);
}

Results read_results_file(const std::filesystem::path& path, std::string_view format) {
  return read_results(read_file(path), path.string(), format);
}

std::vector<HistoricalResults> read_history_file(const std::filesystem::path& path,
                                                 std::string_view format,
                                                 OnUnknownFormat on_unknown) {
  check_format(format);
  const std::string origin = path.string();
  std::string text = prepare_text(read_file(path), origin);
  if (is_data_js(text)) return read_data_js({text, origin});
  std::vector<HistoricalResults> history(1);
  history.front().results =
      ResultParser(std::move(text), origin, format, OnError::Throw).run(on_unknown);
  if (history.front().results.measurements.empty()) history.clear();
  return history;
}

Results read_partial_results(std::string bytes, std::string_view format, TextRole role) {
  try {
    constexpr std::string_view kOrigin = "the output";
    return ResultParser(prepare_text(std::move(bytes), kOrigin), kOrigin, format,
                        OnError::KeepPartial)
        .run(OnUnknownFormat::Skip, role);
  } catch (const Error&) {
    return {};  // The text could not even be decompressed or decoded.
  }
}

namespace {

Json to_json_row(const Measurement& measurement) {
  Json row = Json::object();
  row["name"] = measurement.name;
  row["metric"] = measurement.metric;
  row["unit"] = measurement.unit;
  row["better"] = name_of(measurement.better);
  row["status"] = name_of(measurement.status);
  if (measurement.value) row["value"] = *measurement.value;
  if (!measurement.reason.empty()) row["reason"] = measurement.reason;
  if (!measurement.selector.empty()) row["selector"] = measurement.selector;
  if (!measurement.identity.empty()) row["identity"] = measurement.identity;
  return row;
}

// Samples are printed directly, without a JSON tree, since one series can have millions.
void write_measurement(std::FILE* out, const Measurement& measurement) {
  std::string head = dump_json(to_json_row(measurement));
  head.pop_back();
  fmt::print(out, "  {},\"samples\":[", head);
  for (const double& sample : measurement.samples) {
    fmt::print(out, "{}{}", &sample == measurement.samples.data() ? "" : ",", sample);
  }
  fmt::print(out, "]}}");
}

}  // namespace

void write_results(std::FILE* out, const Results& results) {
  fmt::print(out, R"({{"schema":1,"format":{},)", dump_json(results.format));
  if (!results.commit.empty()) fmt::print(out, R"("commit":{},)", dump_json(results.commit));
  fmt::print(out, "\n \"environment\":{},\n \"measurements\":[", dump_json(results.environment));
  for (const Measurement& measurement : results.measurements) {
    fmt::print(out, "{}\n", &measurement == results.measurements.data() ? "" : ",");
    write_measurement(out, measurement);
  }
  fmt::print(out, "]}}\n");
}

std::string csv_cell(std::string_view text) {
  const bool formula = trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  std::string cell = (formula ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return '"' + replace_all(cell, "\"", "\"\"") + '"';
}

}  // namespace perfsheriff::formats
