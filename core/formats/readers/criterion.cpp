// The output of criterion.rs. Its estimate is the middle of three, and a long name has a line of
// its own:
//
//   sort/small              time:   [320.62 ps 323.90 ps 327.55 ps]
#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/readers/cargo.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kMark = "time:";

// What follows the bracket that opens a line's estimates, if it has one.
std::optional<std::string_view> estimates_of(std::string_view line, std::size_t mark) {
  if (mark == kNone || (mark > 0 && line[mark - 1] != ' ')) return std::nullopt;
  const std::string_view rest = trim(line.substr(mark + kMark.size()));
  if (!rest.starts_with('[')) return std::nullopt;
  return rest.substr(1);
}

void read_criterion(const Document& document, Collector& found) {
  const std::size_t before = found.size();
  std::string_view previous;
  std::string_view started;
  CargoTargets targets;
  for (const std::string_view line : document.lines()) {
    targets.read_line(trim(line));
    const std::size_t mark = line.rfind(kMark);
    const std::optional<std::string_view> estimates = estimates_of(line, mark);
    if (!estimates) {
      if (!trim(line).empty()) previous = trim(line);
      if (line.starts_with("Benchmarking ")) started = line;
      continue;
    }
    const std::size_t close = estimates->find(']');
    if (close == kNone && document.stops_at(line)) throw document.cut_off_at(line);
    // The change from the last run has the same shape, in percent.
    const std::vector<std::string_view> words = words_of(estimates->substr(0, close));
    if (words.size() != 6 || words[0].ends_with('%') || parse_figure(words[3])) continue;
    const std::optional<double> figure = parse_figure(words[2]);
    if (!figure) throw document.error_at(line, quote(words[2]) + " is not a number");
    const std::string_view name = trim(line.substr(0, mark));
    found.entry(targets.name_for(name.empty() ? previous : name), guess_metric(words[3], ""))
        .add(*figure);
    targets.allow_new_target();
    started = {};
  }
  if (found.size() > before && !started.empty() && !document.unfinished_line().empty()) {
    throw document.cut_off_at(document.unfinished_line());
  }
}

}  // namespace

const TextReader kCriterionReader{"criterion", read_criterion};

}  // namespace perfsheriff
