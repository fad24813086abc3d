// Reads Google Benchmark's JSON and its console output.
//
// From the JSON, each benchmark gives its real time and its independent counters. CPU time and
// rates are skipped: they restate the time, so one slowdown would be reported four times.
#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

constexpr auto kAggregates = names("mean", "median", "stddev", "cv", "BigO", "RMS");
// Built-in keys of a row that could be mistaken for counters.
constexpr auto kOwnKeys = names("real_time", "cpu_time", "time_unit", "error_occurred",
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
  const auto contains = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  if (std::ranges::count(kOwnKeys, key) > 0 || std::ranges::any_of(kRateMarks, contains)) return {};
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
      if (row["family_index"]) ordinals_[row["run_name"].text()].try_emplace(registration_number(row));
    }
    std::erase_if(ordinals_, [](const auto& named) { return named.second.size() == 1; });
    for (auto& [name, namesakes] : ordinals_) {
      int count = 0;
      for (auto& [number, ordinal] : namesakes) ordinal = ++count;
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
  RowReader(const JsonView& rows, Collector& collector) : registrations_(rows), collector_(collector) {}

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

}  // namespace

const JsonReader kGoogleBenchmarkReader{"google-benchmark", is_google_benchmark,
                                        read_google_benchmark};

}  // namespace perfsheriff
