// Reads outputs with one value and no name: that of `python -m timeit`, and a bare number.
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

// Reads a line such as "5000 loops, best of 5: 41.3 usec per loop".
void read_timeit(const Document& document, Collector& collector) {
  bool has_read = false;
  for (const std::string_view line : document.lines()) {
    const std::size_t mark = line.find(", best of ");
    if (mark == kNpos || line.substr(0, mark).find(" loop") == kNpos) continue;
    const std::vector<std::string_view> words = split_words(line.substr(mark + 1));
    if (words.size() < 7 && document.stops_at(line)) throw document.cut_off_at(line);
    if (words.size() != 7 || words[5] != "per") continue;
    const std::optional<double> figure = parse_double(words[3]);
    const Metric time = time_metric(words[4]);
    if (!figure || time.unit.base != kSeconds) {
      throw document.error_at(line, quote(trim(line)) + " is not a result as timeit prints it");
    }
    if (std::exchange(has_read, true)) {
      throw document.error_at(line,
                              "this is a second result of timeit, and nothing tells them apart",
                              "Write each to a file of its own in $PERFSHERIFF_OUTPUT_DIR");
    }
    collector.entry("timeit", time).add(*figure);
  }
}

// Reads an output that is only a number with an optional unit, such as "0.53" or "12.5 ms".
void read_number(const Document& document, Collector& collector) {
  const std::string_view text = trim(document.text);
  const std::string_view line = trim(*Lines(text));
  const std::size_t last_digit = line.find_last_of("0123456789");
  if (last_digit == kNpos) return;
  const LocalizedNumber number = parse_localized_number(line.substr(0, last_digit + 1));
  const std::string_view unit = trim(line.substr(last_digit + 1));
  if (!number.is_number() || !parse_unit(unit).recognised) return;
  if (line != text) {
    throw document.error_at(line, "a number without a name must be the whole output",
                            "Print each figure as name,value");
  }
  // "8,5" may also be a name and a value.
  if (line.find(',') != kNpos && (number.is_ambiguous() || (number.with_comma && unit.empty()))) {
    throw document.error_at(line, quote(line) + " is ambiguous",
                            "Write it with a decimal point and no thousands separator");
  }
  collector.entry("result", unit.empty() ? time_metric("s") : guess_metric(unit, ""))
      .add(number.with_point ? *number.with_point : *number.with_comma);
}

}  // namespace

const TextReader kTimeitReader{"timeit", read_timeit};
const TextReader kNumberReader{"number", read_number};

}  // namespace perfsheriff
