#include "bot/report/signal_table.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "bot/report/controls.h"
#include "bot/report/markdown.h"
#include "bot/report/summary.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct Line {
  const Comparison* figures = nullptr;
  const Signal* signal = nullptr;  // Null for what only the explanation found.
  bool own = false;
};

// When the table is cut, so many of its rows are kept for each of the two smaller groups.
constexpr std::size_t kKeptOfOthers = 10;

std::string interval_of(const Comparison& figures) {
  if (figures.exact) return "exact";
  if (!figures.interval) return {};
  const std::string text =
      fmt::format("{:.1f} to {:.1f}%", 100 * figures.interval->low, 100 * figures.interval->high);
  return replace_all(text, "-", "−");
}

std::string noise_of(const Line& line) {
  if (line.signal == nullptr || !line.signal->noise) return {};
  return fmt::format("{:.1f}%", 100 * *line.signal->noise);
}

std::string change_of(const Line& line, const Controls& controls) {
  const Comparison& figures = *line.figures;
  std::string words = change_in_words(figures);
  if (line.signal != nullptr && !line.signal->rerun) return words + ", not yet re-run";
  if (figures.verdict == Verdict::Unchanged) return "unchanged on re-run";
  if (!line.own) return words;
  const auto discount = controls.discounts.find(figures.series.key);
  if (discount != controls.discounts.end()) {
    return fmt::format("{}, discounted: {}", words,
                       markdown::text(discount_in_words(figures.series, discount->second)));
  }
  return controls.series.contains(figures.series.key) ? words + " (a control)"
                                                      : "**" + words + "**";
}

// Empty while the case has narrowed it down to nothing.
std::string own_cause(const Case& c, const Config& config) {
  if (blames_a_commit(c)) return culprit_link(c, config);
  if (c.culprit) return "one of " + count_of(c.culprit->commits.size(), "commit");
  const VersionStep* step = version_step_of(c);
  return step == nullptr ? "" : "version " + markdown::code(step->after.version);
}

class Causes {
 public:
  Causes(const Case& c, const Config& config) : own_(own_cause(c, config)) {
    const VersionStep* step = version_step_of(c);
    if (step == nullptr) return;
    for (const Comparison& row : step->effects) in_step_.insert(row.series.key);
    for (const Comparison& row : c.whole_suite) {
      if (has_moved(row)) in_step_.insert(row.series.key);
    }
  }

  std::string of(const Line& line) const {
    if (line.signal == nullptr) return own_.empty() ? "unexplained" : own_;
    const Signal& signal = *line.signal;
    if (line.own && (signal.cause == Cause::Commit || in_step_.contains(signal.series.key))) {
      return own_;
    }
    if (signal.cause == Cause::Benchmark) return "the benchmark changed";
    if (signal.cause != Cause::Commit) return std::string(name_of(signal.cause));
    return signal.commit.empty() ? "another case" : markdown::text(short_sha(signal.commit));
  }

 private:
  std::string own_;
  std::set<SeriesKey> in_step_;
};

std::vector<Line> lines_of(const Explained& explained, std::size_t rows) {
  std::vector<Line> lines;
  std::vector<Line> others;
  for (const Finding& finding : explained.findings) {
    (finding.own ? lines : others).push_back({&finding.figures, finding.signal, finding.own});
  }
  const std::size_t kept = std::min(rows / 4, kKeptOfOthers);
  const std::size_t for_others = std::min(kept, others.size());
  lines.resize(
      std::min(lines.size(), rows - for_others - std::min(kept, explained.also_moved.size())));
  for (const Comparison& row : explained.also_moved) {
    if (lines.size() < rows - for_others) lines.push_back({.figures = &row, .own = true});
  }
  others.resize(std::min(others.size(), rows - lines.size()));
  lines.insert(lines.end(), others.begin(), others.end());
  return lines;
}

// "3 signals: 1 from 1a2b3c4, 1 noise, 1 unexplained."
std::string account_of(const Explained& explained, const Causes& causes) {
  std::map<std::pair<bool, std::string>, std::size_t> counts;
  for (const Finding& finding : explained.findings) {
    const Signal& signal = *finding.signal;
    const std::string cause = causes.of({&finding.figures, &signal, finding.own});
    ++counts[{!finding.own, cause == name_of(signal.cause)     ? cause
                            : signal.cause == Cause::Benchmark ? "from a changed benchmark"
                                                               : "from " + cause}];
  }
  if (counts.size() < 2) return {};
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [cause, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, cause.second));
  }
  return fmt::format("{}: {}.", count_of(explained.findings.size(), "signal"), join(parts, ", "));
}

}  // namespace

std::string signal_table(const Case& c, const Explained& explained, const Config& config,
                         std::size_t rows) {
  if (explained.findings.empty()) return {};
  const Causes causes(c, config);
  const std::vector<Line> lines = lines_of(explained, rows);
  std::string table = markdown::heading(
      {"Benchmark", "Before:", "After:", "Change", "Interval", "Usual noise", "Cause"});
  for (const Line& line : lines) {
    const Comparison& figures = *line.figures;
    table += markdown::row(
        {benchmark_of(figures.series.key, config), value_in_words(figures.before, figures.series),
         value_in_words(figures.after, figures.series), change_of(line, explained.controls),
         interval_of(figures), noise_of(line), causes.of(line)});
  }
  const std::size_t all = explained.findings.size() + explained.also_moved.size();
  const std::string more =
      lines.size() == all ? ""
      : c.id == 0         ? fmt::format("And {} more.", all - lines.size())
                          : fmt::format("And {} more. `perfsheriff show {} --json` lists all {}.",
                                        all - lines.size(), c.id, all);
  return markdown::paragraphs({table, more, account_of(explained, causes)});
}

}  // namespace perfsheriff
