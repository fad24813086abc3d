// The output of criterion.rs. The estimate is the middle one of three values. A long name is
// printed on the line before:
//
//   sort/small              time:   [320.62 ps 323.90 ps 327.55 ps]
#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/readers/cargo.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kTimeLabel = "time:";

// The text after the "[" that opens a line's estimates, if it has them.
std::optional<std::string_view> find_estimates(std::string_view line, std::size_t mark) {
  if (mark == kNpos || (mark > 0 && line[mark - 1] != ' ')) return std::nullopt;
  const std::string_view rest = trim(line.substr(mark + kTimeLabel.size()));
  if (!rest.starts_with('[')) return std::nullopt;
  return rest.substr(1);
}

void read_criterion(const Document& document, Collector& collector) {
  const std::size_t before = collector.size();
  std::string_view previous;
  std::string_view started;
  CargoTargets targets;
  for (const std::string_view line : document.lines()) {
    targets.read_line(trim(line));
    const std::size_t mark = line.rfind(kTimeLabel);
    const std::optional<std::string_view> estimates = find_estimates(line, mark);
    if (!estimates) {
      if (!trim(line).empty()) previous = trim(line);
      if (line.starts_with("Benchmarking ")) started = line;
      continue;
    }
    const std::size_t close = estimates->find(']');
    if (close == kNpos && document.stops_at(line)) throw document.cut_off_at(line);
    // The line with the change since the last run looks the same, but holds percentages.
    const std::vector<std::string_view> words = split_words(estimates->substr(0, close));
    if (words.size() != 6 || words[0].ends_with('%') || parse_double(words[3])) continue;
    const std::optional<double> figure = parse_double(words[2]);
    if (!figure) throw document.error_at(line, quote(words[2]) + " is not a number");
    const std::string_view name = trim(line.substr(0, mark));
    collector.entry(targets.name_for(name.empty() ? previous : name), guess_metric(words[3], ""))
        .add(*figure);
    targets.allow_new_target();
    started = {};
  }
  if (collector.size() > before && !started.empty() && !document.unfinished_line().empty()) {
    throw document.cut_off_at(document.unfinished_line());
  }
}

}  // namespace

const TextReader kCriterionReader{"criterion", read_criterion};

}  // namespace perfsheriff
