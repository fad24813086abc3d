// Reads the output of `cargo bench`, from both of its harnesses: Rust's own libtest, and
// criterion.rs. One run can print both kinds.
#include <algorithm>
#include <cstddef>
#include <map>
#include <string_view>
#include <utility>

#include "core/base/text.h"
#include "core/formats/benchmark_name.h"
#include "core/formats/document.h"
#include "core/formats/formats.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

// Tracks which target is running, since several targets may have a benchmark of the same name.
class CargoTargets {
 public:
  // Call this for every line, trimmed. The lines must outlive this object.
  void read_line(std::string_view line);
  // Notes that later lines may come from another target, for a harness that does not mark its
  // start.
  void allow_new_target();
  // Qualifies a name with the current target, or with an ordinal if the output names no targets.
  BenchmarkName name_for(std::string_view benchmark);

 private:
  std::string_view program_;
  std::map<std::string_view, std::size_t> numbers_;  // Target numbers, by their "Running" lines.
  std::size_t current_ = 0;
  // For each program and benchmark, the targets that have it, with their ordinals.
  std::map<std::pair<std::string_view, std::string_view>, std::map<std::size_t, std::size_t>> seen_;
};

// Matches "Running benches/sort.rs (target/release/deps/sort-f36c88332bd25d23)".
bool names_target(std::string_view line) {
  return line.starts_with("Running ") && line.find("deps") != kNpos && line.find('-') != kNpos;
}

// Returns the "/deps/sort-f36c88332bd25d23" that ends the line, if any. Only the end is matched,
// because in a log of both streams the line may start with a piece of the other stream.
std::string_view executable_ending(std::string_view line) {
  if (line.ends_with(')')) line.remove_suffix(1);
  const std::string_view path = line.substr(std::min(line.rfind("/deps/"), line.size()));
  const std::size_t dash = path.find_last_not_of("0123456789abcdef");
  return dash != kNpos && path[dash] == '-' && path.find(' ') == kNpos ? path : "";
}

// Matches "running 3 tests".
bool starts_libtest(std::string_view line) {
  return line.starts_with("running ") && (line.ends_with(" test") || line.ends_with(" tests"));
}

void CargoTargets::read_line(std::string_view line) {
  if (starts_libtest(line)) allow_new_target();
  if (!names_target(line)) return;
  const std::string_view file = line.substr(line.find_last_of("/\\") + 1);
  program_ = file.substr(0, file.rfind('-'));
  // Two crates may have targets of the same name, but the hashes in their lines differ.
  current_ = numbers_.try_emplace(line, numbers_.size()).first->second;
}

void CargoTargets::allow_new_target() {
  if (program_.empty()) ++current_;
}

BenchmarkName CargoTargets::name_for(std::string_view benchmark) {
  std::map<std::size_t, std::size_t>& targets = seen_[{program_, benchmark}];
  const std::size_t ordinal = targets.try_emplace(current_, targets.size() + 1).first->second;
  return BenchmarkName{std::string(benchmark)}.add_parenthesized(program_).add_ordinal(ordinal);
}

// The output of libtest, which criterion's `--output-format bencher` imitates:
//
//   test sort::small ... bench:       1,296.50 ns/iter (+/- 52.10) = 88 MB/s
//
// The rate is skipped, since it only restates the time. An "ignored" line is a unit test.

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
  if (collector.size() > before && last.starts_with("test") && !whole)
    throw document.cut_off_at(last);
}

// The output of criterion.rs. The estimate is the middle one of three values. A long name is
// printed on the line before:
//
//   sort/small              time:   [320.62 ps 323.90 ps 327.55 ps]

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

const TextReader kCargoBenchReader{"cargo-bench", read_cargo_bench};

const TextReader kCriterionReader{"criterion", read_criterion};

std::string with_cargo_targets(std::string output, std::string_view log) {
  const std::string plain_log = normalize_text(std::string(log), "the log");
  std::vector<std::string_view> targets;
  for (const std::string_view line : Lines(plain_log)) {
    const std::string_view path = executable_ending(trim(line));
    if (!path.empty()) targets.push_back(path);
  }
  std::string named;
  std::size_t starts = 0;
  for (const std::string_view line : Lines(output)) {
    if (names_target(trim(line))) return output;
    if (starts_libtest(trim(line)) && ++starts <= targets.size()) {
      named.append("Running ").append(targets[starts - 1]).append("\n");
    }
    named.append(line).append("\n");
  }
  if (starts == 0 || starts != targets.size()) return output;
  if (!output.ends_with('\n')) named.pop_back();
  return named;
}

}  // namespace perfsheriff::formats
