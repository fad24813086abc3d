#include "bot/report/history.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "bot/report/findings.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestLabel = 70;
// Mermaid neither turns nor thins the labels of an axis, and so many letters fit side by side.
constexpr std::size_t kLettersOnAxis = 84;

// Mermaid has no escapes, and acts on directives, entities and HTML even within quotes. So a label
// keeps only the characters that are known to mean nothing.
std::string in_quotes(std::string_view text) {
  std::string label = replace_all(markdown::shorten(redact(text), kLongestLabel), "…", "...");
  label = replace_all(label, "µ", "u");
  std::ranges::replace_if(
      label,
      [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 &&
               std::string_view(".,_+-/=()").find(letter) == std::string_view::npos;
      },
      ' ');
  return fmt::format("\"{}\"", trim(label).empty() ? "-" : trim(label));
}

std::string x_axis(const std::vector<ChartPoint>& points) {
  std::vector<std::string> labels;
  std::size_t longest = 0;
  for (const ChartPoint& point : points) {
    longest = std::max(longest, labels.emplace_back(in_quotes(point.label)).size());
  }
  const bool distinct = std::set(labels.begin(), labels.end()).size() == labels.size();
  if (distinct && longest * labels.size() <= kLettersOnAxis) return '[' + join(labels, ", ") + ']';
  return fmt::format(
      "{} 1 --> {}",
      in_quotes(fmt::format("nightlies from {} to {}", points.front().label, points.back().label)),
      points.size());
}

// To four digits of `size`, and with no exponent, which Mermaid does not read.
std::string number(double value, double size) {
  const double decimals = size > 0 ? 3 - std::floor(std::log10(size)) : 0;
  return fmt::format("{:.{}f}", value, static_cast<int>(std::clamp(decimals, 0.0, 15.0)));
}

}  // namespace

std::string latest_summary(const Case& c, const Config& config) {
  const std::optional<LatestCheck>& latest = c.explanation.latest;
  // After a fix the series' level says little, and the issue shows what remains instead.
  if (!latest || latest->rows.empty() || c.state == CaseState::Fixed || c.fix) return {};
  // A closed case is no longer kept up to date.
  const std::string nightly =
      fmt::format("The newest nightly{}, {},", is_closed(c) ? " while this was open" : "",
                  revision_link(config.project.repo, latest->revision));
  if (latest->affected == 0) return nightly + " no longer shows it.";
  if (latest->affected < latest->rows.size()) {
    return fmt::format("{} still has it in {} of {} series.", nightly, latest->affected,
                       latest->rows.size());
  }
  const Comparison& lead = latest->rows.front();
  if (latest->revision == c.affected.revision || !lead.change) return nightly + " still has it.";
  return fmt::format("{} still has it: {} than at {}.", nightly, headline_of(lead),
                     revision_link(config.project.repo, c.base.revision));
}

Multiple multiple_for(double value, const std::string& unit) {
  const std::string shown = format_value(value, unit);
  const std::string name = shown.substr(shown.rfind(' ') + 1);
  const Unit parsed = parse_unit(name);
  return parsed.base == unit && !unit.empty() ? Multiple{name, parsed.scale} : Multiple{unit};
}

std::string chart_of(const Chart& chart) {
  if (chart.points.size() < 2) return {};
  const auto [least, most] = std::ranges::minmax(chart.points, {}, &ChartPoint::value);
  const double largest = std::max(std::abs(least.value), std::abs(most.value));
  const Multiple multiple = multiple_for(largest, chart.series.unit);
  const double size = largest / multiple.scale;
  // Mermaid would put the lowest and the highest point on the frame.
  const double margin =
      std::max({(most.value - least.value) / 4, largest / 50, size > 0 ? 0 : 1.0});
  const double bottom =
      least.value < 0 ? least.value - margin : std::max(0.0, least.value - margin);

  std::vector<std::string> values;
  values.reserve(chart.points.size());
  for (const ChartPoint& point : chart.points) {
    values.push_back(number(point.value / multiple.scale, size));
  }
  const SeriesKey& key = chart.series.key;
  return markdown::fenced(
      "mermaid",
      fmt::format(
          "xychart-beta\n  title {}\n  x-axis {}\n  y-axis {} {} --> {}\n  line [{}]",
          in_quotes(key.name + ' ' + label_of(key.cell)), x_axis(chart.points),
          in_quotes(multiple.name.empty() ? key.metric
                                          : fmt::format("{} ({})", key.metric, multiple.name)),
          number(bottom / multiple.scale, size),
          number((most.value + margin) / multiple.scale, size), join(values, ", ")));
}

std::string links_of(const Case& c, const Config& config) {
  const std::string& dashboard = config.server.url;
  std::vector<std::string> links;
  if (const std::optional<Chart>& chart = c.explanation.chart; chart && !dashboard.empty()) {
    links.push_back(markdown::link("History of " + subject_of(chart->series.key),
                                   fmt::format("{}/series/{}", dashboard, chart->series_id)));
  }
  if (!dashboard.empty() && c.id != 0) {
    links.push_back(markdown::link(fmt::format("Case {} on the dashboard", c.id),
                                   fmt::format("{}/cases/{}", dashboard, c.id)));
  }
  if (!c.run_url.empty()) links.push_back(markdown::link("The run that found it", c.run_url));
  return join(links, " · ");
}

}  // namespace perfsheriff
