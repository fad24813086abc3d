// Google Benchmark's JSON. A benchmark gives its real time, and those counters that are quantities
// of their own. CPU time and rates restate the time, and would report one slowdown four times.
#include <algorithm>
#include <optional>

#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

constexpr auto kAggregates = names("mean", "median", "stddev", "cv", "BigO", "RMS");
// The keys of every row whose names would pass for a counter's.
constexpr auto kOwnKeys = names("real_time", "cpu_time", "time_unit", "error_occurred",
                                "error_message", "total_allocated_bytes", "net_heap_growth");
constexpr auto kRateMarks = names("per_sec", "/s", "rate", "throughput", "bandwidth", "flops",
                                  "qps", "fps", "time", "latency");

struct RowName {
  std::string benchmark;
  std::string aggregate;  // Empty for a repetition.
};

// Before 1.4.1 only a suffix marks an aggregate, and a benchmark may be called "BM_mean" too.
RowName name_of_row(const JsonView& row, const JsonView& next, const Collector& found) {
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
  const bool repeated = found.has(parts.benchmark, time_metric("s")) || !row["real_time"] ||
                        next_name == parts.benchmark + "_median" ||
                        next_name == parts.benchmark + "_stddev";
  const bool aggregate = repeated && std::ranges::count(kAggregates, parts.aggregate) > 0;
  return aggregate ? parts : RowName{std::move(name)};
}

// A counter whose name shows no direction could only raise false alarms.
std::optional<Metric> counter_metric(const std::string& key) {
  if (std::ranges::count(kOwnKeys, key) > 0) return std::nullopt;
  const std::optional<Better> better = direction_of(key);
  const std::string lower = to_lower(key);
  const auto holds = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  const bool restates_time = std::ranges::any_of(kRateMarks, holds) && !holds("miss");
  if (!better || restates_time) return std::nullopt;
  return Metric{key, parse_unit(holds("bytes") ? "B" : ""), *better};
}

class RowReader {
 public:
  explicit RowReader(Collector& found) : found_(found) {}

  void read(const JsonView& row, const JsonView& next) {
    const auto [name, aggregate] = name_of_row(row, next, found_);
    if (aggregate.empty()) {
      repeated_ = name;
      read_figures(row, name, false);
    } else if (name != repeated_ &&
               (aggregate == "median" ||
                (aggregate == "mean" && !found_.has(name, time_metric("s"))))) {
      read_figures(row, name, true);
    }
  }

 private:
  // With --benchmark_report_aggregates_only, the mean stands in until the median comes.
  void read_figures(const JsonView& row, const std::string& name, bool summary) {
    const auto add = [&](Collector::Entry entry, double figure) {
      summary ? entry.summarize(figure) : entry.add(figure);
    };
    Collector::Entry time = found_.entry(name, time_of(row));
    if (row["error_occurred"].is_true()) {
      // Before 1.8 an error is the only way to skip.
      const std::string message = row["error_message"].text();
      time.miss(to_lower(message).starts_with("skipped:") ? Status::Skipped : Status::Failed,
                message);
    } else if (row["skipped"].is_true()) {
      time.miss(Status::Skipped, row["skip_message"].text());
    } else {
      add(time, row.at("real_time").figure());
      for (const JsonView member : row.children()) {
        const std::optional<Metric>& metric = counter(member.key());
        if (metric && member.number()) add(found_.entry(name, *metric), member.figure());
      }
    }
  }

  static Metric time_of(const JsonView& row) {
    const JsonView unit = row["time_unit"];
    Metric metric = time_metric(unit ? unit.text() : "ns");
    if (metric.unit.base != kSeconds) throw unit.error(quote(unit.text()) + " is no unit of time");
    return metric;
  }

  const std::optional<Metric>& counter(const std::string& key) {
    const auto [known, added] = counters_.try_emplace(key);
    if (added) known->second = counter_metric(key);
    return known->second;
  }

  Collector& found_;
  std::map<std::string, std::optional<Metric>> counters_;
  std::string repeated_;
};

bool is_google_benchmark(const JsonView& root) {
  const JsonView rows = root["benchmarks"];
  return rows.first()["real_time"] || (root["context"].is_object() && rows.is_array());
}

void read_google_benchmark(const JsonView& root, Collector& found) {
  found.note_all(root["context"]);
  RowReader reader(found);
  for (JsonChildren rows = root.at("benchmarks").children(); rows != JsonChildren::end();) {
    const JsonView row = *rows;
    reader.read(row, *++rows);
  }
}

}  // namespace

const JsonReader kGoogleBenchmarkReader{"google-benchmark", is_google_benchmark,
                                        read_google_benchmark};

}  // namespace perfsheriff
