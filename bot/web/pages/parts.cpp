#include "bot/web/pages/parts.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "bot/report/comparison.h"
#include "bot/report/links.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {

View badge(Tone tone, std::string_view text) {
  return {{"tone", name_of(tone)}, {"text", replace_all(text, "_", " ")}};
}

View case_badge(const Case& c) {
  if (c.dismissal) return badge(Tone::Calm, fmt::format("dismissed: {}", name_of(*c.dismissal)));
  const bool improvement = !c.stall && std::ranges::none_of(c.signals, [&](const Signal& signal) {
    return signal.worse && is_own(c, signal);
  });
  const Tone tone = c.state < CaseState::Open     ? Tone::Busy
                    : c.state == CaseState::Open  ? (improvement ? Tone::Warn : Tone::Bad)
                    : c.state == CaseState::Fixed ? Tone::Good
                                                  : Tone::Calm;
  return badge(tone, name_of(c.state));
}

View night_badge(const Night& night) {
  if (night.state == Night::State::Measuring) return badge(Tone::Busy, "measuring");
  if (night.state == Night::State::Skipped) return badge(Tone::Calm, "skipped");
  if (night.state != Night::State::Measured) return badge(Tone::Bad, name_of(night.state));
  return night.problem.empty() ? badge(Tone::Good, "measured")
                               : badge(Tone::Warn, "measured in part");
}

View verdict_badge(const Comparison& row) {
  const Tone tone = is_regression(row)                 ? Tone::Bad
                    : row.verdict == Verdict::Improved ? Tone::Good
                    : row.verdict == Verdict::Removed  ? Tone::Warn
                                                       : Tone::Calm;
  return badge(tone, name_of(row.verdict));
}

View time_view(Time time, Time now) {
  const Duration age = now - time;
  const std::string text = age < 1min       ? "just now"
                           : age < 1h       ? fmt::format("{:.0f} min ago", std::floor(age / 1min))
                           : age < 48h      ? fmt::format("{:.0f} h ago", std::floor(age / 1h))
                           : age < 30 * 24h ? fmt::format("{:.0f} days ago", std::floor(age / 24h))
                                            : date_of(time);
  return {{"iso", iso_time(time)}, {"text", text}};
}

std::string date_of(Time time) { return iso_time(time).substr(0, 10); }

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

std::string with_commas(std::size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

View build_view(const Config& config, const Revision& revision) {
  return {{"label", label_of(revision)},
          {"url", revision.commit.empty() ? "" : commit_url(config.project.repo, revision.commit)}};
}

std::string build_name(const Revision& revision) {
  constexpr std::size_t kUniqueHash = 12;
  return is_published(revision) ? revision.version : revision.commit.substr(0, kUniqueHash);
}

std::string web_url(const std::string& url) {
  return url.starts_with("https://") || url.starts_with("http://") ? url : "";
}

View sparkline(std::span<const std::optional<double>> values) {
  // As the template's viewBox.
  constexpr double kWidth = 120;
  constexpr double kHeight = 28;
  constexpr double kMargin = 3;
  // The least that the height stands for, so that a quiet series looks quiet.
  constexpr double kLeastSpan = 0.1;
  std::vector<double> known;
  for (const std::optional<double>& value : values) {
    if (value) known.push_back(*value);
  }
  if (known.empty()) return {};
  const auto [low, high] = std::ranges::minmax(known);
  const double middle = low / 2 + high / 2;
  const double span = std::max(high - low, kLeastSpan * std::abs(middle));
  const double step =
      (kWidth - 2 * kMargin) / std::max(static_cast<double>(values.size() - 1), 1.0);

  std::string line;
  std::string last;
  std::string losses;
  for (std::size_t at = 0; at < values.size(); ++at) {
    const double x = kWidth - kMargin - step * static_cast<double>(values.size() - 1 - at);
    if (!values[at]) {
      losses += fmt::format("M{:.0f} {}l4 4m0 -4l-4 4", x - 2, kHeight - 5);
      continue;
    }
    const double rise = span > 0 ? (*values[at] - middle) / span : 0;
    last = fmt::format("{:.1f} {:.1f}", x, kHeight / 2 - rise * (kHeight - 2 * kMargin));
    line += (at > 0 && values[at - 1] ? 'L' : 'M') + last;
  }
  return {{"line", Html{line}}, {"last", Html{last}}, {"losses", Html{losses}}};
}

View sparkline(std::span<const Point> points) {
  std::vector<std::optional<double>> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(point.value);
  return sparkline(values);
}

View series_view(Id id, const SeriesKey& key) {
  std::vector<std::string> details{key.metric, label_of(key.cell), key.suite, key.testbed};
  std::erase(details, "");
  return {{"id", id}, {"name", key.name}, {"details", join(details, " · ")}};
}

std::string value_text(const Point& point, const Series& series) {
  if (point.value) return format_value(*point.value, series.unit);
  return point.status == Status::Skipped ? "missing" : std::string(name_of(point.status));
}

}  // namespace perfsheriff::web
