// The output of libtest, which criterion's `--output-format bencher` imitates:
//
//   test sort::small ... bench:       1,296.50 ns/iter (+/- 52.10) = 88 MB/s
//
// The rate is skipped, since it only restates the time. An "ignored" line is a unit test.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/readers/cargo.h"

namespace perfsheriff {
namespace {

struct Test {
  std::string_view name;
  std::string_view outcome;
};

void read_test(const Document& document, const Test& test, const BenchmarkName& name,
               Collector& collector) {
  if (test.outcome == "FAILED") {
    collector.entry(name, time_metric("ns")).add_missing(Status::Failed, "it panicked");
    return;
  }
  const std::vector<std::string_view> words =
      split_words(test.outcome.substr(test.outcome.find(':') + 1));
  if (words.size() < 3 && document.stops_at(test.outcome) && !test.outcome.ends_with("/iter")) {
    throw document.cut_off_at(test.outcome);
  }
  const std::optional<double> figure =
      words.size() < 2 ? std::nullopt : parse_localized_number(words[0]).with_point;
  if (!figure) throw document.error_at(test.outcome, quote(test.outcome) + " holds no figure");
  collector.entry(name, guess_metric(words[1], "")).add(*figure);
}

// Finds the "bench: …" part of a line. A benchmark's own output comes between its name and that
// part, possibly without a newline.
std::optional<std::string_view> figure_in(std::string_view line) {
  const std::size_t mark = line.rfind("bench:");
  if (mark == kNpos) return std::nullopt;
  const std::string_view rest = line.substr(mark);
  const bool has_digit = trim(rest.substr(rest.find(':') + 1)).find_first_of("0123456789") == 0;
  if (rest.find("/iter") == kNpos && !(mark == 0 && has_digit)) return std::nullopt;
  return rest;
}

void read_cargo_bench(const Document& document, Collector& collector) {
  const std::size_t before = collector.size();
  CargoTargets targets;
  Test test;
  bool may_fail = false;
  for (std::string_view line : document.lines()) {
    line = trim(line);
    targets.read_line(line);
    if (const std::size_t dots = line.starts_with("test ") ? line.find(" ...", 4) : kNpos;
        dots != kNpos) {
      test.name = trim(line.substr(4, dots - 4));
      line = trim(line.substr(dots + 4));
      may_fail = true;
    }
    if (test.name.empty()) continue;
    // A benchmark may print "ok" itself, so keep waiting for its result.
    if (line == "ok" || line.starts_with("ignored")) may_fail = false;
    test.outcome = may_fail && line == "FAILED" ? line : figure_in(line).value_or("");
    if (test.outcome.empty()) continue;
    read_test(document, test, targets.name_for(test.name), collector);
    test.name = {};
  }
  const std::string_view last = document.unfinished_line();
  const bool whole = last.starts_with("test result") || last.ends_with(')') ||
                     last.ends_with("/s") || last.ends_with("FAILED") || last.ends_with("ignored");
  if (collector.size() > before && last.starts_with("test") && !whole) throw document.cut_off_at(last);
}

}  // namespace

const TextReader kCargoBenchReader{"cargo-bench", read_cargo_bench};

}  // namespace perfsheriff
