// The output of `go test -bench`: a name, a count of iterations, then pairs of a value and a unit.
#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"

namespace perfsheriff {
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
    if (!parse_figure(words[i]) || parse_figure(words[i + 1])) return false;
  }
  return true;
}

// The "-8" that gives GOMAXPROCS, unless that is 1. It may also end a sub-benchmark's own name.
std::string_view suffix_of(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  return dash != std::string_view::npos && is_digits(name.substr(dash + 1)) ? name.substr(dash)
                                                                            : "";
}

class GoReader {
 public:
  GoReader(const Document& document, Collector& found) : document_(document), found_(found) {}

  void read() {
    for (const std::string_view line : document_.lines()) survey(line);
    if (suffixes_.empty() && !failures_) return;
    for (const std::string_view line : document_.lines()) read_line(line);
  }

 private:
  void survey(std::string_view line) {
    line = trim(line);
    if (line.starts_with("pkg: ")) packages_.insert(trim(line.substr(4)));
    // These come also from packages in which a filter left no benchmark.
    if (line.starts_with("ok  \t")) packages_.insert(words_of(line).at(1));
    if (line.starts_with("Unit ")) {
      const Words words = words_of(line);
      if (std::ranges::count(words, "better=higher") > 0) better_[words[1]] = Better::Higher;
      if (std::ranges::count(words, "better=lower") > 0) better_[words[1]] = Better::Lower;
    }
    failures_ |= line.starts_with("--- FAIL: Benchmark");
    if (!line.starts_with(kPrefix)) return;
    const Words words = words_of(line);
    const bool interrupted = line.find(" \t") != std::string_view::npos;
    if (is_name(words[0]) && (interrupted || are_figures(std::span(words).subspan(1)))) {
      suffixes_.insert(suffix_of(words[0]));
    }
  }

  void read_line(std::string_view line) {
    const Words words = words_of(line);
    if (words.empty()) return;
    if (words[0] == "pkg:" && words.size() == 2) package_ = words[1];
    if (words[0] == "goos:" || words[0] == "goarch:" || words[0] == "cpu:") {
      found_.note(words[0].substr(0, words[0].size() - 1), trim({words[0].end(), line.end()}));
    }
    // What a benchmark prints comes between its name and its figures.
    if (is_name(words[0])) running_ = words[0];
    const auto figures = std::span(words).subspan(is_name(words[0]) ? 1 : 0);
    if (is_name(words[0]) && document_.stops_at(line) && !ends_whole(figures)) {
      throw document_.cut_off_at(line);
    }
    if (!running_.empty() && are_figures(figures)) {
      for (std::size_t i = 1; i < figures.size(); i += 2) {
        entry(running_, metric_of(figures[i + 1])).add(*parse_figure(figures[i]));
      }
      running_ = {};
    } else if (is_name(words[0]) && words.size() > 3 && words[3] == "ns/op") {
      throw document_.error_at(line, quote(trim(line)) + " is not a result as Go prints it");
    } else {
      read_verdict(words);
    }
  }

  void read_verdict(const Words& words) {
    const auto mark = std::ranges::find(words, "---");
    if (words.end() - mark < 3 || !is_name(mark[2])) return;
    if (mark[1] == "FAIL:") entry(mark[2], time_metric("ns")).miss(Status::Failed, "it failed");
    if (mark[1] == "SKIP:") entry(mark[2], time_metric("ns")).miss(Status::Skipped, "skipped");
  }

  static bool ends_whole(std::span<const std::string_view> figures) {
    return are_figures(figures) && std::ranges::none_of(kUsualUnits, [&](std::string_view unit) {
             return unit != figures.back() && unit.starts_with(figures.back());
           });
  }

  const Metric& metric_of(std::string_view unit) {
    const auto [known, added] = metrics_.try_emplace(unit);
    Metric& metric = known->second;
    if (!added) return metric;
    metric = guess_metric(unit, unit == "ns/op" || unit == "sec/op" ? "time" : unit);
    if (better_.contains(unit)) metric.better = better_[unit];
    return metric;
  }

  Collector::Entry entry(std::string_view name, const Metric& metric) {
    // A suffix that all names share is the machine's, and would part one series from another.
    if (suffixes_.size() == 1 && name.ends_with(*suffixes_.begin())) {
      name.remove_suffix(suffixes_.begin()->size());
    }
    const bool qualify = packages_.size() > 1 && !package_.empty();
    Collector::Entry entry =
        found_.entry(qualify ? fmt::format("{} ({})", name, package_) : std::string(name), metric);
    entry.select_by(suffix_of(name).empty() ? name : name.substr(0, name.find_first_of("/-")));
    return entry;
  }

  const Document& document_;
  Collector& found_;
  std::set<std::string_view> packages_;
  std::set<std::string_view> suffixes_;
  std::map<std::string_view, Better> better_;
  std::map<std::string_view, Metric> metrics_;
  bool failures_ = false;
  std::string_view package_;
  std::string_view running_;
};

void read_go_bench(const Document& document, Collector& found) { GoReader(document, found).read(); }

}  // namespace

const TextReader kGoBenchReader{"go-bench", read_go_bench};

}  // namespace perfsheriff
