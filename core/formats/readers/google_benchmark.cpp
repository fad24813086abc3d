// Reads Google Benchmark's JSON and its console output.
//
// From the JSON, each benchmark gives its real time and its independent counters. CPU time and
// rates are skipped: they restate the time, so one slowdown would be reported four times.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

constexpr auto kAggregates = names("mean", "median", "stddev", "cv", "BigO", "RMS");
// Built-in keys of a row that could be mistaken for counters.
constexpr auto kBuiltInKeys = names("real_time", "cpu_time", "time_unit", "error_occurred",
                                    "error_message", "total_allocated_bytes", "net_heap_growth");
constexpr auto kRateMarks =
    names("per_sec", "/s", "throughput", "bandwidth", "flops", "qps", "fps");
// Words that mark a total over all iterations. A total grows when the code gets faster, because
// more iterations then fit into the run, so such counters are skipped.
constexpr auto kTotalWords =
    names("total", "sum", "cumulative", "processed", "read", "written", "sent", "received",
          "copied", "transferred", "scanned", "parsed");
constexpr auto kLevelWords = names("per", "peak", "size", "rate", "ratio", "latency", "rss");

struct RowName {
  std::string benchmark;
  std::string aggregate;  // Empty for a repetition.
};

// Splits a row's name into the benchmark and the aggregate. Before version 1.4.1 only a suffix
// marks an aggregate, although a benchmark may itself be called "BM_mean".
RowName name_of_row(const JsonView& row, const JsonView& next, const Collector& collector) {
  std::string name = row.name_at("name");
  const JsonView run_type = row["run_type"];
  const std::size_t mark = name.rfind('_');
  if (run_type.text() == "iteration" || mark == std::string::npos) return {std::move(name)};
  RowName parts{name.substr(0, mark), name.substr(mark + 1)};
  if (run_type) {
    const JsonView run_name = row["run_name"];
    return run_name ? RowName{run_name.text(), row.at("aggregate_name").text()} : parts;
  }
  const std::string next_name = next["name"].text();
  const bool repeated = collector.has(parts.benchmark, time_metric("s")) || !row["real_time"] ||
                        next_name == parts.benchmark + "_median" ||
                        next_name == parts.benchmark + "_stddev";
  const bool aggregate = repeated && std::ranges::count(kAggregates, parts.aggregate) > 0;
  return aggregate ? parts : RowName{std::move(name)};
}

struct Counter {
  Metric metric;
  bool may_be_total = false;
};

// Returns nothing for a counter to skip. That includes a counter whose name shows no direction,
// which could only raise false alarms.
std::optional<Counter> classify_counter(const std::string& key) {
  const std::string lower = to_lower(key);
  const auto contains = [&](std::string_view part) {
    return lower.find(part) != std::string::npos;
  };
  if (std::ranges::count(kBuiltInKeys, key) > 0 || std::ranges::any_of(kRateMarks, contains))
    return {};
  const Metric metric = guess_metric(contains("bytes") ? "B" : "", key);
  if (metric.unit.is_rate() || !(infer_direction(key) || metric.unit.better)) return {};
  const bool is_time = contains("time") || metric.unit.base == kSeconds;
  const bool is_speed = contains("rate") && !contains("miss") && !contains("error");
  const std::vector<std::string> words = words_in_name(key);
  const auto has = [&](const auto& list) {
    return std::ranges::find_first_of(words, list) != words.end();
  };
  const bool has_statistic = std::ranges::any_of(words, is_statistic);
  const bool is_level = has_statistic || has(kLevelWords);
  const bool restates_time = is_speed || (is_time && !has_statistic && !contains("latency"));
  if (restates_time || (has(kTotalWords) && !is_level)) return {};
  return Counter{metric, !is_level && metric.better == Better::Lower};
}

// Detects a total by its value. With few iterations, too many values are multiples by chance.
bool is_multiple_of_iterations(double figure, const JsonView& row) {
  constexpr double kEnough = 20;
  const double iterations = row["iterations"].number().value_or(0);
  return iterations >= kEnough && figure > 0 && std::fmod(figure, iterations) == 0;
}

// Numbers the benchmarks that were registered under the same name, for example from two namespaces.
// Only their family indexes distinguish them.
class Registrations {
 public:
  explicit Registrations(const JsonView& rows) {
    for (const JsonView row : rows.children()) {
      if (row["family_index"])
        ordinals_[row["run_name"].text()].try_emplace(registration_number(row));
    }
    std::erase_if(ordinals_, [](const auto& named) { return named.second.size() == 1; });
    for (auto& [name, same_name] : ordinals_) {
      int count = 0;
      for (auto& [number, ordinal] : same_name) ordinal = ++count;
    }
  }

  std::string unique_name(const JsonView& row, const std::string& name) const {
    const auto shared = ordinals_.find(name);
    if (shared == ordinals_.end()) return name;
    const auto own = shared->second.find(registration_number(row));
    return own == shared->second.end() ? name : fmt::format("{} #{}", name, own->second);
  }

 private:
  using Number = std::pair<double, double>;

  static Number registration_number(const JsonView& row) {
    return {row["family_index"].number().value_or(0),
            row["per_family_instance_index"].number().value_or(0)};
  }

  std::map<std::string, std::map<Number, int>> ordinals_;
};

class RowReader {
 public:
  RowReader(const JsonView& rows, Collector& collector)
      : registrations_(rows), collector_(collector) {}

  void read(const JsonView& row, const JsonView& next) {
    const auto [benchmark, aggregate] = name_of_row(row, next, collector_);
    const std::string name = registrations_.unique_name(row, benchmark);
    selector_ = benchmark;
    if (aggregate.empty()) {
      repeated_ = name;
      read_figures(row, name, false);
    } else if (name != repeated_ &&
               (aggregate == "median" ||
                (aggregate == "mean" && !collector_.has(name, time_metric("s"))))) {
      read_figures(row, name, true);
    }
  }

 private:
  // With --benchmark_report_aggregates_only, the mean is the value until the median replaces it.
  void read_figures(const JsonView& row, const std::string& name, bool summary) {
    const auto add = [&](Collector::Entry entry, double figure) {
      entry.set_selector(selector_);
      summary ? entry.set_summary(figure) : entry.add(figure);
    };
    Collector::Entry time = collector_.entry(name, row_time_metric(row));
    time.set_selector(selector_);
    if (row["error_occurred"].is_true()) {
      // Before version 1.8, a benchmark could skip only by reporting an error.
      const std::string message = row["error_message"].text();
      time.add_missing(to_lower(message).starts_with("skipped:") ? Status::Skipped : Status::Failed,
                       message);
    } else if (row["skipped"].is_true()) {
      time.add_missing(Status::Skipped, row["skip_message"].text());
    } else {
      add(time, row.at("real_time").as_double());
      for (const JsonView member : row.children()) {
        const std::optional<Counter>& known = counter(member.key());
        if (!known || !member.number()) continue;
        if (known->may_be_total && is_multiple_of_iterations(member.as_double(), row)) continue;
        add(collector_.entry(name, known->metric), member.as_double());
      }
    }
  }

  static Metric row_time_metric(const JsonView& row) {
    const JsonView unit = row["time_unit"];
    Metric metric = time_metric(unit ? unit.text() : "ns");
    if (metric.unit.base != kSeconds) throw unit.error(quote(unit.text()) + " is no unit of time");
    return metric;
  }

  const std::optional<Counter>& counter(const std::string& key) {
    const auto [known, added] = counters_.try_emplace(key);
    if (added) known->second = classify_counter(key);
    return known->second;
  }

  Registrations registrations_;
  Collector& collector_;
  std::map<std::string, std::optional<Counter>> counters_;
  std::string selector_;  // The current row's selector.
  std::string repeated_;
};

bool is_google_benchmark(const JsonView& root) {
  const JsonView rows = root["benchmarks"];
  return rows.first()["real_time"] || (root["context"].is_object() && rows.is_array());
}

void read_google_benchmark(const JsonView& root, Collector& collector) {
  collector.add_facts(root["context"]);
  RowReader reader(root.at("benchmarks"), collector);
  for (JsonChildren rows = root.at("benchmarks").children(); rows != JsonChildren::end();) {
    const JsonView row = *rows;
    reader.read(row, *++rows);
  }
}

// The console output. Counters are skipped, because their values are rounded and their "k" may mean
// 1000 or 1024:
//
//   Benchmark           Time             CPU   Iterations
//   -----------------------------------------------------
//   BM_sort/64        125 ns          124 ns      5600000
//   BM_read    ERROR OCCURRED: 'no such file'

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

void read_console_context(std::string_view line, Collector& collector) {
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
    read_console_context(line, collector);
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

const JsonReader kGoogleBenchmarkReader{"google-benchmark", is_google_benchmark,
                                        read_google_benchmark};

const TextReader kGoogleBenchmarkConsoleReader{"google-benchmark", read_google_benchmark_console};

}  // namespace perfsheriff::formats
