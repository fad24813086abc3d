// The output of Rust's own `cargo bench`, which criterion's --output-format bencher imitates:
//
//   test sort::small ... bench:       1,296.50 ns/iter (+/- 52.10) = 88 MB/s
//
// The rate restates the time, and what is "ignored" is a unit test.
#include <algorithm>

#include "core/base/text.h"
#include "core/formats/namesakes.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

struct Test {
  std::string_view program;
  std::string_view name;
  std::string_view outcome;
};

// "sort", of "Running benches/sort.rs (target/release/deps/sort-f36c88332bd25d23)".
std::string_view program_of(std::string_view line) {
  const std::string_view file = line.substr(line.find_last_of("/\\") + 1);
  return file.substr(0, file.rfind('-'));
}

template <class Visit>
void for_each_test(const Document& document, Visit visit) {
  Test test;
  for (std::string_view line : document.lines()) {
    line = trim(line);
    if (line.starts_with("Running ")) test.program = program_of(line);
    if (line.starts_with("test ") && !line.starts_with("test result:")) {
      const std::size_t dots = std::min(line.rfind(" ..."), line.size());
      test.name = trim(line.substr(4, dots - 4));
      line = dots == line.size() ? line.substr(dots) : trim(line.substr(dots + 4));
    } else if (test.name.empty()) {
      continue;
    }
    // What a benchmark prints comes between its name and its outcome.
    test.outcome = line;
    if (line.starts_with("bench:") || line == "FAILED") visit(test);
    if (line.starts_with("bench:") || line == "FAILED" || line == "ok" ||
        line.starts_with("ignored")) {
      test.name = {};
    }
  }
}

void read_test(const Document& document, const Test& test, const std::string& name,
               Collector& found) {
  if (test.outcome == "FAILED") {
    found.entry(name, time_metric("ns")).select_by(test.name).miss(Status::Failed, "it panicked");
    return;
  }
  const std::vector<std::string_view> words =
      words_of(test.outcome.substr(test.outcome.find(':') + 1));
  if (words.size() < 3 && document.stops_at(test.outcome) && !test.outcome.ends_with("/iter")) {
    throw document.cut_off_at(test.outcome);
  }
  const std::optional<double> figure =
      words.size() < 2 ? std::nullopt : read_marked(words[0]).with_point;
  if (!figure) throw document.error_at(test.outcome, quote(test.outcome) + " holds no figure");
  found.entry(name, guess_metric(words[1], "")).select_by(test.name).add(*figure);
}

void read_cargo_bench(const Document& document, Collector& found) {
  const std::size_t before = found.size();
  Namesakes namesakes;
  for_each_test(document, [&](const Test& test) { namesakes.note(test.name, test.program); });
  for_each_test(document, [&](const Test& test) {
    read_test(document, test, namesakes.qualified(test.name, test.program), found);
  });
  const std::string_view last = document.unfinished_line();
  const bool whole = last.starts_with("test result") || last.ends_with(')') ||
                     last.ends_with("/s") || last.ends_with("FAILED") || last.ends_with("ignored");
  if (found.size() > before && last.starts_with("test") && !whole) throw document.cut_off_at(last);
}

}  // namespace

const TextReader kCargoBenchReader{"cargo-bench", read_cargo_bench};

}  // namespace perfsheriff
