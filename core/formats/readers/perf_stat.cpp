// The output of `perf stat -x`: a count, its unit, the event, with -r its variation, and then how
// long the counter ran, in nanoseconds and in percent. Derived figures follow, and are left out:
//
//   1.35,msec,task-clock,1350137,100.00,0.533,CPUs utilized
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

struct EventCount {
  std::string_view value;
  std::string_view unit;
  std::string_view event;
};

// Always with two decimals.
bool is_percentage(std::string_view field) {
  return field.size() > 3 && is_digits(field.substr(0, field.size() - 3)) &&
         !is_digits(field.substr(field.size() - 3)) && is_digits(field.substr(field.size() - 2));
}

std::optional<EventCount> event_count_in(std::string_view line, char separator) {
  if (std::ranges::count(line, separator) < 4) return std::nullopt;
  std::vector<std::string_view> fields = split(line, separator);
  for (std::string_view& field : fields) field = trim(field);
  const bool has_value = read_marked(fields[0]).is_number() || fields[0].starts_with("<not ");
  if (!has_value || read_marked(fields[1]).is_number() || fields[2].empty() ||
      read_marked(fields[2]).is_number()) {
    return std::nullopt;
  }
  // An event such as cpu/event=0x3c,umask=0/ is not quoted.
  for (std::size_t time = 3; time + 1 < fields.size(); ++time) {
    if (!read_marked(fields[time]).is_number() || !is_percentage(fields[time + 1])) continue;
    const std::size_t last = time > 3 && fields[time - 1].ends_with('%') ? time - 2 : time - 1;
    return EventCount{fields[0], fields[1], {fields[2].begin(), fields[last].end()}};
  }
  return std::nullopt;
}

void read_event_count(const EventCount& count, Collector& found) {
  Metric metric = guess_metric(count.unit, "");
  if (metric.name == "value") metric.name = "count";
  metric.better = Better::Lower;  // Each event is work that was done, or a stall.
  Collector::Entry entry = found.entry(count.event, metric);
  const MarkedNumber number = read_marked(count.value);
  if (number.is_number()) {
    entry.add(number.with_point ? *number.with_point : *number.with_comma);
  } else {
    entry.miss(Status::Skipped, count.value);
  }
}

void read_perf_stat(const Document& document, Collector& found) {
  const std::size_t before = found.size();
  bool last_was_read = false;
  for (const std::string_view line : document.lines()) {
    std::optional<EventCount> count;
    for (const char separator : std::string_view(",;\t|")) {
      if (!count) count = event_count_in(trim(line), separator);
    }
    if (count) read_event_count(*count, found);
    last_was_read = count.has_value();
  }
  if (found.size() > before && !last_was_read && !document.unfinished_line().empty()) {
    throw document.cut_off_at(document.unfinished_line());
  }
}

}  // namespace

const TextReader kPerfStatReader{"perf-stat", read_perf_stat};

}  // namespace perfsheriff
