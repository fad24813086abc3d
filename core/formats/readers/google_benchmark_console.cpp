// The console output. Counters are skipped, because their values are rounded and their "k" may mean
// 1000 or 1024:
//
//   Benchmark           Time             CPU   Iterations
//   -----------------------------------------------------
//   BM_sort/64        125 ns          124 ns      5600000
//   BM_read    ERROR OCCURRED: 'no such file'
#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

struct ConsoleRow {
  std::string_view name;
  std::string_view unit = "s";
  std::optional<double> time;
  Status status = Status::Ok;
  std::string_view message;
};

bool is_console_header(std::string_view line) {
  if (!line.starts_with("Benchmark")) return false;
  const std::vector<std::string_view> words = split_words(line);
  return words.size() >= 4 && words[1] == "Time" && words[2] == "CPU" && words[3] == "Iterations";
}

std::optional<ConsoleRow> console_row_in(std::string_view line) {
  for (const std::string_view mark : names(" ERROR OCCURRED: '", " SKIPPED: '")) {
    const std::size_t at = line.find(mark);
    if (at == kNpos) continue;
    std::string_view message = line.substr(at + mark.size());
    if (message.ends_with('\'')) message.remove_suffix(1);
    const bool skipped = mark.starts_with(" S") || to_lower(message).starts_with("skipped:");
    return ConsoleRow{.name = trim(line.substr(0, at)),
                      .status = skipped ? Status::Skipped : Status::Failed,
                      .message = message};
  }
  // A name may hold spaces, and a label may follow the iterations.
  const std::vector<std::string_view> words = split_words(line);
  for (std::size_t i = 1; i + 4 < words.size(); ++i) {
    const bool has_units = words[i + 1] == words[i + 3] &&
                           std::ranges::count(names("ns", "us", "ms", "s"), words[i + 1]) > 0;
    if (!has_units || !parse_double(words[i]) || !is_digits(words[i + 4])) continue;
    return ConsoleRow{trim({line.begin(), words[i].begin()}), words[i + 1], parse_double(words[i])};
  }
  return std::nullopt;
}

void note_console_context(std::string_view line, Collector& collector) {
  constexpr std::string_view kCpus = "Run on (";
  if (line.starts_with(kCpus)) {
    const std::string_view rest = line.substr(kCpus.size());
    collector.add_fact("num_cpus", rest.substr(0, rest.find(' ')));
  }
  if (line.starts_with("***WARNING*** Library was built as DEBUG")) {
    collector.add_fact("library_build_type", "debug");
  }
}

std::vector<ConsoleRow> console_rows_in(const Document& document, Collector& collector) {
  std::vector<ConsoleRow> rows;
  bool in_table = false;
  for (std::string_view line : document.lines()) {
    line = trim(line);
    note_console_context(line, collector);
    in_table |= is_console_header(line);
    if (const auto row = in_table ? console_row_in(line) : std::nullopt) rows.push_back(*row);
  }
  return rows;
}

void read_google_benchmark_console(const Document& document, Collector& collector) {
  if (document.text.find(" Iterations") == kNpos) return;
  const std::vector<ConsoleRow> rows = console_rows_in(document, collector);
  if (rows.empty()) return;
  // Repetitions always end with aggregates. Without aggregates, rows with the same name are
  // different benchmarks.
  std::set<std::string_view> repeated;
  for (const ConsoleRow& row : rows) {
    if (row.name.ends_with("_stddev")) repeated.insert(row.name.substr(0, row.name.rfind('_')));
  }
  std::map<std::string_view, std::size_t> finished;
  std::set<std::string_view> sampled;
  std::set<std::string_view> aggregated;
  for (const ConsoleRow& row : rows) {
    const std::size_t mark = std::min(row.name.rfind('_'), row.name.size());
    const std::string_view suffix = row.name.substr(mark);
    const bool is_aggregate = repeated.contains(row.name.substr(0, mark)) && !suffix.empty() &&
                              (is_statistic(suffix.substr(1)) || suffix == "_stddev");
    const std::string_view name = is_aggregate ? row.name.substr(0, mark) : row.name;
    // A row with the same name after the aggregates starts a different benchmark.
    if ((!is_aggregate || suffix == "_mean") && aggregated.erase(name) > 0) {
      ++finished[name];
      sampled.erase(name);
    }
    if (is_aggregate && suffix == "_stddev") aggregated.insert(name);
    Collector::Entry entry = collector.entry(
        BenchmarkName{std::string(name)}.add_ordinal(finished[name] + 1), time_metric(row.unit));
    if (!row.time) {
      entry.add_missing(row.status, row.message);
    } else if (!is_aggregate) {
      entry.add(*row.time);
      sampled.insert(name);
    } else if (!sampled.contains(name) && (suffix == "_mean" || suffix == "_median")) {
      entry.set_summary(*row.time);
    }
    if (row.time && !repeated.contains(name)) ++finished[name];
  }
  const std::string_view last = document.unfinished_line();
  if (!last.empty() && !console_row_in(last) && last.find("_cv ") == kNpos &&
      last.find("_RMS ") == kNpos) {
    throw document.cut_off_at(last);
  }
}

}  // namespace

const TextReader kGoogleBenchmarkConsoleReader{"google-benchmark", read_google_benchmark_console};

}  // namespace perfsheriff
