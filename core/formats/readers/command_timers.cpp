// Reads the tools that measure a whole command: hyperfine and `perf stat`.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

// hyperfine's --export-json. Times are in seconds, and only the exit codes show failures.

void read_hyperfine_runs(const JsonView& row, Collector::Entry entry) {
  if (!row["times"].first()) {
    entry.add((row["median"] ? row["median"] : row.at("mean")).as_double());
    return;
  }
  JsonChildren codes = row["exit_codes"].children();
  for (const JsonView time : row["times"].children()) {
    const JsonView code = *codes;
    if (codes == JsonChildren::end() || code.number() == 0) {
      entry.add(time.as_double());
    } else {
      entry.add_missing(Status::Failed, code ? "exit status " + code.text() : "killed by a signal");
    }
    ++codes;
  }
}

bool is_hyperfine(const JsonView& root) {
  const JsonView rows = root["results"];
  return rows.is_array() && (rows.first().has("times") || rows.first().has("command"));
}

void read_hyperfine(const JsonView& root, Collector& collector) {
  const Metric time = time_metric("s");
  std::map<std::string, std::size_t> uses;
  for (const JsonView row : root["results"].children()) {
    // The command alone may not be unique. It omits parameters that only --prepare uses, and one
    // command can be timed both cold and warm with different --prepare options.
    BenchmarkName name{row.name_at("command")};
    name.add_parenthesized(row["parameters"].as_settings());
    name.add_ordinal(++uses[name.in_full()]);
    read_hyperfine_runs(row, collector.entry(name, time));
  }
}

// The output of `perf stat -x`. The fields are the count, its unit, the event, the variation (only
// with -r), and how long the counter ran in nanoseconds and in percent. The derived values after
// those are skipped:
//
//   1.35,msec,task-clock,1350137,100.00,0.533,CPUs utilized

struct EventCount {
  std::string_view value;
  std::string_view unit;
  std::string_view event;
};

// perf always prints a percentage with two decimals.
bool is_percentage(std::string_view field) {
  return field.size() > 3 && is_digits(field.substr(0, field.size() - 3)) &&
         !is_digits(field.substr(field.size() - 3)) && is_digits(field.substr(field.size() - 2));
}

std::optional<EventCount> event_count_in(std::string_view line, char separator) {
  if (std::ranges::count(line, separator) < 4) return std::nullopt;
  std::vector<std::string_view> fields = split(line, separator);
  for (std::string_view& field : fields) field = trim(field);
  const bool has_value =
      parse_localized_number(fields[0]).is_number() || fields[0].starts_with("<not ");
  if (!has_value || parse_localized_number(fields[1]).is_number() || fields[2].empty() ||
      parse_localized_number(fields[2]).is_number()) {
    return std::nullopt;
  }
  // An event such as cpu/event=0x3c,umask=0/ is not quoted, so search for the fields that follow
  // it.
  for (std::size_t time = 3; time + 1 < fields.size(); ++time) {
    if (!parse_localized_number(fields[time]).is_number() || !is_percentage(fields[time + 1]))
      continue;
    const std::size_t last = time > 3 && fields[time - 1].ends_with('%') ? time - 2 : time - 1;
    return EventCount{fields[0], fields[1], {fields[2].begin(), fields[last].end()}};
  }
  return std::nullopt;
}

void read_event_count(const EventCount& count, Collector& collector) {
  Metric metric = guess_metric(count.unit, "");
  if (metric.name == "value") metric.name = "count";
  metric.better = Better::Lower;  // Every event counts work or a stall.
  Collector::Entry entry = collector.entry(count.event, metric);
  if (const std::optional<double> number = parse_localized_number(count.value).value()) {
    entry.add(*number);
  } else {
    entry.add_missing(Status::Skipped, count.value);
  }
}

void read_perf_stat(const Document& document, Collector& collector) {
  const std::size_t before = collector.size();
  bool last_was_read = false;
  for (const std::string_view line : document.lines()) {
    std::optional<EventCount> count;
    for (const char separator : std::string_view(",;\t|")) {
      if (!count) count = event_count_in(trim(line), separator);
    }
    if (count) read_event_count(*count, collector);
    last_was_read = count.has_value();
  }
  if (collector.size() > before && !last_was_read && !document.unfinished_line().empty()) {
    throw document.cut_off_at(document.unfinished_line());
  }
}

}  // namespace

const JsonReader kHyperfineReader{"hyperfine", is_hyperfine, read_hyperfine};

const TextReader kPerfStatReader{"perf-stat", read_perf_stat};

}  // namespace perfsheriff::formats
