// Reads Catch2's benchmarks, from its XML reporter and from its console reporter.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <pugixml.hpp>

#include "core/base/text.h"
#include "core/formats/collector.h"
#include "core/formats/document.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

struct Catch2Benchmark {
  std::string test_case;
  std::string sections;  // The enclosing sections, as "/outer/inner".
  std::string name;
  std::optional<double> mean_seconds;
  std::string failure;
};

// Names repeat across test cases, so the test case qualifies the name. It is also the selector,
// because Catch2 can filter only whole test cases.
void add_benchmarks(const std::vector<Catch2Benchmark>& benchmarks, Collector& collector) {
  const Metric time = time_metric("s");
  for (const Catch2Benchmark& benchmark : benchmarks) {
    Collector::Entry entry = collector.entry(
        BenchmarkName{benchmark.name}.add_parenthesized(benchmark.test_case + benchmark.sections),
        time);
    entry.set_selector(benchmark.test_case);
    benchmark.mean_seconds ? entry.add(*benchmark.mean_seconds)
                           : entry.add_missing(Status::Failed, benchmark.failure);
  }
}

// The XML reporter (--reporter xml), whose times are in nanoseconds. Elements are parsed one at a
// time, which takes little memory and keeps the results from before a crash.

constexpr std::string_view kBenchmarkEnd = "</BenchmarkResults>";

// The `name` attribute of the start tag at the beginning of `text`. The missing end tag is a parse
// error, but pugixml keeps what it read before.
std::string name_in_tag(std::string_view text) {
  const std::string_view tag = text.substr(0, text.find('<', 1));
  pugi::xml_document xml;
  xml.load_buffer(tag.data(), tag.size());
  return xml.first_child().attribute("name").value();
}

void read_benchmark(const Document& document, std::string_view element, Catch2Benchmark& into) {
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed = xml.load_buffer(element.data(), element.size());
  if (!parsed) {
    throw document.error_at(element, fmt::format("the XML is broken: {}", parsed.description()));
  }
  const pugi::xml_node node = xml.first_child();
  into.name = node.attribute("name").value();
  into.failure = node.child("failed").attribute("message").value();
  const pugi::xml_attribute mean = node.child("mean").attribute("value");
  if (!mean) return;
  const std::optional<double> figure = parse_double(mean.value());
  if (!figure) {
    throw document.error_at(element, quote(mean.value()) + " is not a number",
                            "Run the benchmark with LC_ALL=C");
  }
  into.mean_seconds = parse_unit("ns").to_base(*figure);
}

void read_catch2_xml(const Document& document, Collector& collector) {
  const std::string_view text = document.text;
  const std::size_t root = std::min(text.find("<Catch2TestRun"), text.find("<Catch "));
  std::vector<Catch2Benchmark> benchmarks;
  std::string test_case;
  std::vector<std::string> sections;
  bool closed = root == kNpos;
  for (std::size_t at = root; at != kNpos; at = text.find('<', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("<Catch")) closed = false;
    if (rest.starts_with("</Catch2TestRun>") || rest.starts_with("</Catch>")) closed = true;
    if (rest.starts_with("<TestCase ")) test_case = name_in_tag(rest);
    if (rest.starts_with("<Section ")) sections.push_back("/" + name_in_tag(rest));
    if (rest.starts_with("</Section>") && !sections.empty()) sections.pop_back();
    if (!rest.starts_with("<BenchmarkResults ")) continue;
    const std::size_t end = rest.find(kBenchmarkEnd);
    if (end == kNpos) break;
    benchmarks.push_back({test_case, join(sections, "")});
    read_benchmark(document, rest.substr(0, end + kBenchmarkEnd.size()), benchmarks.back());
    at += end;
  }
  add_benchmarks(benchmarks, collector);
  if (!closed) throw document.cut_off_at(text.substr(text.find_last_not_of(" \n")));
}

// The console reporter. A row's first time is only the estimated run time, and the mean is below:
//
//   benchmark name       samples       iterations    est run time
//                        mean          low mean      high mean
//                        std dev       low std dev   high std dev
//   -------------------------------------------------------------
//   Fibonacci 10                   100           208     7.1968 ms
//                               344 ns        341 ns        349 ns
//                                19 ns         11 ns         29 ns
//
// With --benchmark-no-analysis a row is one line, and its time is the mean.

using Words = std::vector<std::string_view>;

constexpr std::string_view kHeader = "benchmark name  ";
constexpr std::string_view kFailure = "Benchmark failed (";

bool is_rule(std::string_view line, char letter) {
  constexpr std::size_t kShortestRule = 20;
  return line.size() >= kShortestRule && line.find_first_not_of(letter) == kNpos;
}

// Parses the time whose number is the `back`th word from the end.
std::optional<double> seconds_at(const Words& words, std::size_t back) {
  if (words.size() < back) return std::nullopt;
  const std::optional<double> figure = parse_double(words[words.size() - back]);
  const std::string_view word = words[words.size() - back + 1];
  const Unit unit = parse_unit(word == "m" ? "min" : word);
  if (!figure || unit.base != kSeconds) return std::nullopt;
  return unit.to_base(*figure);
}

std::string_view text_before(std::string_view line, const Words& words, std::size_t back) {
  return trim({line.begin(), words[words.size() - back].begin()});
}

// Appends the next line of a wrapped name. Catch2 wraps at a space or after punctuation, and
// hyphenates a name that has neither.
void extend_name(std::string& name, std::string_view piece) {
  if (piece.empty()) return;
  const bool hyphenated = name.ends_with('-') && name.find_first_of(" /:.-") == name.size() - 1;
  if (hyphenated) name.pop_back();
  const bool joins_without_space = name.empty() || hyphenated || name.ends_with("::") ||
                                   std::string_view("/.-=").find(name.back()) != kNpos;
  name.append(joins_without_space ? "" : " ").append(piece);
}

class Catch2ConsoleParser {
 public:
  void read(const Document& document, Collector& collector) {
    for (const std::string_view line : document.lines()) read_line(line);
    const std::string_view last = document.unfinished_line();
    const bool cut =
        state_ == State::Mean || (state_ == State::Name && !next_.name.empty() && !last.empty());
    add_benchmarks(benchmarks_, collector);
    if (cut) throw document.cut_off_at(document.text.substr(document.text.find_last_not_of(" \n")));
  }

 private:
  enum class State { Outside, Title, Header, Name, Mean, Rest };

  void read_line(std::string_view line) {
    const std::string_view text = trim(line);
    if (line.starts_with(kHeader)) {
      state_ = State::Header;
      analysed_ = !text.ends_with("mean");
    } else if (is_rule(text, '-')) {
      state_ = state_ == State::Header  ? State::Name
               : state_ == State::Title ? State::Outside
                                        : State::Title;
      if (state_ == State::Title) next_ = {};
    } else if (is_rule(text, '=') || is_rule(text, '.')) {
      state_ = State::Outside;
    } else if (state_ == State::Title && line.starts_with(' ')) {
      next_.sections.append("/").append(text);
    } else if (state_ == State::Title) {
      extend_name(next_.test_case, text);
    } else if (state_ >= State::Name) {
      read_row_line(text);
    }
  }

  void read_row_line(std::string_view line) {
    const Words words = split_words(line);
    const bool three_times = seconds_at(words, 2) && seconds_at(words, 4) && seconds_at(words, 6);
    const bool counts_and_time = words.size() >= 4 && seconds_at(words, 2) &&
                                 is_digits(words.end()[-3]) && is_digits(words.end()[-4]);
    if (const std::size_t failure = line.find(kFailure); failure != kNpos) {
      if (state_ == State::Name)
        extend_name(next_.name, trim(line.substr(0, std::min(failure, line.find("  ")))));
      finish_row(std::nullopt, line.substr(failure));
      state_ = State::Name;
    } else if (counts_and_time) {
      extend_name(next_.name, text_before(line, words, 4));
      state_ = analysed_ ? State::Mean : State::Name;
      if (!analysed_) finish_row(seconds_at(words, 2));
    } else if (state_ == State::Mean && three_times) {
      extend_name(next_.name, text_before(line, words, 6));
      finish_row(seconds_at(words, 6));
      state_ = State::Rest;
    } else if (state_ == State::Rest && three_times && !benchmarks_.empty()) {
      extend_name(benchmarks_.back().name, text_before(line, words, 6));
      state_ = State::Name;
    } else if (state_ == State::Name) {
      // A benchmark's own output follows the padding after its name.
      line.empty() ? next_.name.clear() : extend_name(next_.name, line.substr(0, line.find("  ")));
    }
  }

  void finish_row(std::optional<double> mean, std::string_view failure = {}) {
    if (next_.name.empty()) return;
    benchmarks_.push_back(
        {next_.test_case, next_.sections, next_.name, mean, std::string(failure)});
    next_.name.clear();
  }

  State state_ = State::Outside;
  bool analysed_ = true;
  Catch2Benchmark next_;
  std::vector<Catch2Benchmark> benchmarks_;
};

void read_catch2_console(const Document& document, Collector& collector) {
  if (document.text.find(kHeader) != kNpos) Catch2ConsoleParser().read(document, collector);
}

}  // namespace

const TextReader kCatch2XmlReader{"catch2", read_catch2_xml};

const TextReader kCatch2ConsoleReader{"catch2", read_catch2_console};

}  // namespace perfsheriff::formats
