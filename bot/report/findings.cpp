#include "bot/report/findings.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include <fmt/core.h>

#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

// So that a title has room for the rest of its words.
constexpr std::size_t kLongestNameInHeadline = 100;
constexpr std::size_t kLongestMetricInHeadline = 40;

Comparison figures_of(const Signal& signal) {
  if (signal.rerun) return *signal.rerun;
  Comparison figures{.series = signal.series,
                     .verdict = signal.worse ? Verdict::Regressed : Verdict::Improved,
                     .before = signal.before,
                     .after = signal.after};
  if (signal.before && signal.after && *signal.before > 0) {
    figures.change = *signal.after / *signal.before - 1;
  }
  if (signal.kind == SignalKind::Failure) figures.status_after = Status::Failed;
  if (signal.kind == SignalKind::Timeout) figures.status_after = Status::Timeout;
  if (signal.kind == SignalKind::Vanished) figures.verdict = Verdict::Removed;
  return figures;
}

// Twice as slow and half as fast are of one size. A failure outranks any slowdown.
double size_of(const Comparison& figures) {
  if (!figures.change || *figures.change <= -1) return std::numeric_limits<double>::infinity();
  return std::abs(std::log1p(*figures.change));
}

// What happened, if it is no change of value.
std::string event_of(const Comparison& figures) {
  if (figures.status_after == Status::Timeout) return "times out";
  if (figures.status_after == Status::Failed) return "fails";
  if (figures.verdict == Verdict::Removed) return "is gone";
  if (figures.verdict == Verdict::Added) return "is new";
  if (figures.status_before != Status::Ok && figures.after) return "works again";
  if (!figures.change && !(figures.before && figures.after)) return "has no figures";
  return {};
}

std::string amount_of(const Comparison& figures) {
  const std::string& unit = figures.series.unit;
  if (figures.change) return describe_change(100 * *figures.change, unit);
  return markdown::text(describe_change(*figures.before, *figures.after, unit));
}

}  // namespace

std::vector<Finding> findings_of(const Case& c) {
  std::vector<Finding> findings;
  findings.reserve(c.signals.size());
  for (const Signal& signal : c.signals) {
    findings.push_back(
        {.signal = &signal, .figures = figures_of(signal), .own = is_own(c, signal)});
  }
  std::ranges::stable_sort(findings, std::ranges::greater(), [](const Finding& finding) {
    return std::tuple(finding.own, finding.signal->cause != Cause::Noise, finding.signal->worse,
                      is_speed(finding.signal->series) || !finding.figures.after,
                      size_of(finding.figures));
  });
  return findings;
}

std::string subject_of(const SeriesKey& key) {
  std::string name = markdown::code(markdown::shorten(key.name, kLongestNameInHeadline));
  if (key.metric == "time") return name;
  return name + ' ' + markdown::code(markdown::shorten(key.metric, kLongestMetricInHeadline));
}

std::string benchmark_of(const SeriesKey& key, const Config& config) {
  std::vector<std::string> words{config.suites.size() > 1 ? key.suite : "", label_of(key.cell),
                                 key.metric, config.testbeds.size() > 1 ? "on " + key.testbed : ""};
  std::erase(words, "");
  return markdown::code(key.name) + (words.empty() ? "" : ' ' + markdown::text(join(words, ", ")));
}

std::string value_in_words(std::optional<double> value, const Series& series) {
  return value ? markdown::text(format_value(*value, series.unit)) : "";
}

std::string change_in_words(const Comparison& figures) {
  if (figures.verdict == Verdict::Unchanged) return "unchanged";
  std::string event = event_of(figures);
  return event.empty() ? amount_of(figures) : event;
}

std::string verdict_in_words(const Comparison& row, const Controls& controls) {
  if (row.status_before != Status::Ok && row.status_after != Status::Ok) {
    return row.status_after == Status::Skipped   ? "not measured: skipped"
           : row.series.unit == kPassed          ? "fails in both builds"
           : row.status_after == Status::Timeout ? "not measured: the run timed out"
                                                 : "not measured: the run failed";
  }
  if (row.verdict == Verdict::Inconclusive) return "unclear";
  if (row.verdict == Verdict::Unchanged && row.series.unit == kPassed) return "passes";
  std::string words = change_in_words(row);
  if (controls.discounts.contains(row.series.key)) return words + ", discounted";
  return has_moved(row) || row.verdict == Verdict::Failed ? "**" + words + "**" : words;
}

std::string headline_of(const Comparison& figures) {
  const SeriesKey& key = figures.series.key;
  const std::string name = markdown::code(markdown::shorten(key.name, kLongestNameInHeadline));
  const std::string metric =
      markdown::code(markdown::shorten(key.metric, kLongestMetricInHeadline));
  const std::string subject = subject_of(key);
  if (figures.verdict == Verdict::Unchanged) return subject + " is unchanged";
  if (const std::string event = event_of(figures); !event.empty()) return subject + ' ' + event;
  if (!figures.change) return fmt::format("{} changed by {}", subject, amount_of(figures));
  if (is_speed(figures.series)) return fmt::format("{} is {}", subject, amount_of(figures));
  return fmt::format("{} has {} {}", name, amount_of(figures), metric);
}

}  // namespace perfsheriff
