// Reads the output of `go test -bench`. A result is a name, an iteration count, and then pairs of a
// value and a unit. With -json, the same text is split over the Output fields of events.
#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/json_view.h"
#include "core/formats/reader.h"

namespace perfsheriff::formats {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kPrefix = "Benchmark";
constexpr auto kUsualUnits = names("ns/op", "B/op", "allocs/op", "MB/s");

bool is_name(std::string_view word) {
  return word.starts_with(kPrefix) &&
         (word == kPrefix || word[kPrefix.size()] < 'a' || word[kPrefix.size()] > 'z');
}

bool are_figures(std::span<const std::string_view> words) {
  if (words.size() < 3 || words.size() % 2 == 0 || !is_digits(words[0])) return false;
  for (std::size_t i = 1; i < words.size(); i += 2) {
    if (!parse_double(words[i]) || parse_double(words[i + 1])) return false;
  }
  return true;
}

// The suffix, such as "-8", that Go appends unless GOMAXPROCS is 1. A sub-benchmark's own name may
// end the same way.
std::string_view procs_suffix(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  return dash != std::string_view::npos && is_digits(name.substr(dash + 1)) ? name.substr(dash)
                                                                            : "";
}

// Finds the iteration count and the value-unit pairs at the end of a line. A benchmark's own output
// may precede them and contain numbers too, so they must have a tab, follow a name, or include
// ns/op.
std::span<const std::string_view> figures_in(const Words& words) {
  std::size_t start = words.size();
  while (start >= 3 && parse_double(words[start - 2]) && !parse_double(words[start - 1]))
    start -= 2;
  if (start == 0 || start == words.size()) return {};
  const auto figures = std::span(words).subspan(start - 1);
  const bool has_tab = std::find(figures[0].end(), figures[1].begin(), '\t') != figures[1].begin();
  const bool follows_name = start == 2 && is_name(words[0]) && words[0] != kPrefix;
  const bool is_from_go = has_tab || follows_name || std::ranges::count(figures, "ns/op") > 0;
  return is_from_go && are_figures(figures) ? figures : std::span<const std::string_view>();
}

// The name directly before a line's results. With -v, Go prints the name only there, possibly after
// log text without a newline.
std::string_view name_before_figures(const Words& words) {
  const std::size_t count = figures_in(words).size();
  if (count == 0 || count == words.size()) return {};
  const std::string_view word = words[words.size() - count - 1];
  const std::string_view name = word.substr(std::min(word.find(kPrefix), word.size()));
  const std::string_view gap(word.end(), words[words.size() - count].begin());
  const bool starts_line = name.data() == words[0].data();
  return is_name(name) && (starts_line || gap.find('\t') != kNpos) ? name : "";
}

// Without -v, Go prints a name and a tab before it runs the benchmark. This tells such a line from
// a log line that happens to start with "Benchmark".
bool starts_benchmark(std::string_view line, const Words& words) {
  if (!is_name(words[0]) || words[0] == kPrefix) return false;
  const std::string_view rest(words[0].end(), line.end());
  const std::size_t gap = std::min(rest.find_first_not_of(' '), rest.size());
  return rest.substr(gap).starts_with('\t') || gap > 1 || !procs_suffix(words[0]).empty();
}

// The line that ends a package's output.
bool ends_package(std::string_view line) {
  return (line.starts_with("ok  ") || line.starts_with("FAIL\t")) && split_words(line).size() > 1;
}

class GoReader {
 public:
  GoReader(const Document& document, Collector& collector)
      : document_(document), collector_(collector) {}

  void read() {
    for (const std::string_view line : document_.lines()) prescan_line(line);
    if (suffixes_.empty() && !failures_) return;
    next_package();
    for (const std::string_view line : document_.lines()) read_line(line);
  }

 private:
  // The first pass collects what the second needs in advance: packages, suffixes and directions.
  void prescan_line(std::string_view line) {
    if (ends_package(line)) packages_.push_back(split_words(line)[1]);
    const std::string_view text = trim(line);
    if (text.starts_with("Unit ")) {
      const Words words = split_words(text);
      if (std::ranges::count(words, "better=higher") > 0) better_[words[1]] = Better::Higher;
      if (std::ranges::count(words, "better=lower") > 0) better_[words[1]] = Better::Lower;
    }
    const bool fails = text.find("--- FAIL: Benchmark") != kNpos;
    failures_ |= fails;
    if (text.find(kPrefix) == kNpos && (running_.empty() || text.find("/op") == kNpos)) return;
    const Words words = split_words(line);
    track_running_benchmark(line, words);
    if (running_.empty() || (figures_in(words).empty() && !fails)) return;
    suffixes_.insert(procs_suffix(running_));
    running_ = {};
  }

  // Tracks the running benchmark. While a name with a suffix awaits its results, a name without one
  // is only that benchmark's log output.
  void track_running_benchmark(std::string_view line, const Words& words) {
    if (const std::string_view name = name_before_figures(words); !name.empty()) {
      running_ = name;
    } else if (starts_benchmark(line, words) &&
               (procs_suffix(running_).empty() || !procs_suffix(words[0]).empty())) {
      running_ = words[0];
    }
  }

  // Go prints "pkg:" only after a benchmark succeeds. Until then, use the name from the package's
  // closing line, which the first pass found.
  void next_package() {
    package_ = packages_read_ < packages_.size() ? packages_[packages_read_++] : "";
    running_ = {};
  }

  void read_line(std::string_view line) {
    const Words words = split_words(line);
    if (words.empty()) return;
    if (ends_package(line)) next_package();
    if (words[0] == "pkg:" && words.size() == 2) package_ = words[1];
    if (words[0] == "goos:" || words[0] == "goarch:" || words[0] == "cpu:") {
      collector_.add_fact(words[0].substr(0, words[0].size() - 1),
                          trim({words[0].end(), line.end()}));
    }
    track_running_benchmark(line, words);
    if (is_name(words[0]) && document_.stops_at(line) &&
        !is_complete_result(std::span(words).subspan(1))) {
      throw document_.cut_off_at(line);
    }
    if (const auto figures = figures_in(words); !running_.empty() && !figures.empty()) {
      for (std::size_t i = 1; i < figures.size(); i += 2) {
        entry(running_, metric_for_unit(figures[i + 1])).add(*parse_double(figures[i]));
      }
      running_ = {};
    } else if (is_name(words[0]) && words.size() > 3 && words[3] == "ns/op") {
      throw document_.error_at(line, quote(trim(line)) + " is not a result as Go prints it");
    } else {
      read_failure_or_skip(words);
    }
  }

  void read_failure_or_skip(const Words& words) {
    const auto mark = std::ranges::find(words, "---");
    if (words.end() - mark < 3 || !is_name(mark[2])) return;
    if (mark[1] == "FAIL:")
      entry(mark[2], time_metric("ns")).add_missing(Status::Failed, "it failed");
    if (mark[1] == "SKIP:")
      entry(mark[2], time_metric("ns")).add_missing(Status::Skipped, "skipped");
    running_ = {};
  }

  static bool is_complete_result(std::span<const std::string_view> figures) {
    return are_figures(figures) && std::ranges::none_of(kUsualUnits, [&](std::string_view unit) {
             return unit != figures.back() && unit.starts_with(figures.back());
           });
  }

  const Metric& metric_for_unit(std::string_view unit) {
    const auto [known, added] = metrics_.try_emplace(unit);
    Metric& metric = known->second;
    if (!added) return metric;
    metric = guess_metric(unit, unit == "ns/op" || unit == "sec/op" ? "time" : unit);
    if (better_.contains(unit)) metric.better = better_[unit];
    return metric;
  }

  Collector::Entry entry(std::string_view printed, const Metric& metric) {
    // A suffix that all names share is the machine's GOMAXPROCS, and is not shown. A benchmark that
    // fails immediately is printed without it.
    const bool shared = suffixes_.size() == 1;
    const std::string_view suffix = shared ? *suffixes_.begin() : procs_suffix(printed);
    const std::string_view bare =
        printed.substr(0, printed.size() - (printed.ends_with(suffix) ? suffix.size() : 0));
    BenchmarkName name{std::string(bare)};
    if (!suffix.empty()) {
      name.qualifiers.push_back(
          {std::string(suffix), shared ? Qualifier::Use::WhereNeeded : Qualifier::Use::Always});
    }
    Collector::Entry entry = collector_.entry(name.add_parenthesized(package_), metric);
    const std::string_view shown = shared ? bare : printed;
    entry.set_selector(procs_suffix(shown).empty() ? shown
                                                   : shown.substr(0, shown.find_first_of("/-")));
    return entry;
  }

  const Document& document_;
  Collector& collector_;
  std::vector<std::string_view> packages_;
  std::size_t packages_read_ = 0;
  std::set<std::string_view> suffixes_;
  std::map<std::string_view, Better> better_;
  std::map<std::string_view, Metric> metrics_;
  bool failures_ = false;
  std::string_view package_;
  std::string_view running_;
};

void read_go_bench(const Document& document, Collector& collector) {
  GoReader(document, collector).read();
}

void read_go_json(const Document& document, Collector& collector) {
  if (document.text.find("\"Action\"") == kNpos) return;
  // Events of packages that run in parallel are interleaved, so group them by package.
  std::map<std::string, std::string> outputs;
  for (const std::string_view line : document.lines()) {
    if (!line.starts_with('{') || line.find("\"Output\"") == kNpos) continue;
    const JsonScan scan = scan_json({line, document.origin}, 0);
    const JsonView event = scan.valid ? JsonView(scan.json) : JsonView();
    if (event["Action"].text() == "output")
      outputs[event["Package"].text()] += event["Output"].text();
  }
  std::string text;
  for (const auto& [package, output] : outputs) text += fmt::format("pkg: {}\n{}", package, output);
  const std::string origin = fmt::format("{} (its Output fields)", document.origin);
  read_go_bench({text, origin}, collector);
}

}  // namespace

const TextReader kGoBenchReader{"go-bench", read_go_bench};
const TextReader kGoJsonReader{"go-bench", read_go_json};

}  // namespace perfsheriff::formats
