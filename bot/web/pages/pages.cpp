#include "bot/web/pages/pages.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/detector.h"
#include "bot/config/rules.h"
#include "bot/report/comparison.h"
#include "bot/report/history.h"
#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "bot/store/series.h"
#include "bot/web/assets.h"
#include "bot/web/view.h"
#include "bot/web/views/cases.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

struct Section {
  const char* name;
  std::string_view path;
};

constexpr auto kSections = std::to_array<Section>({{"Overview", "/"},
                                                   {"Cases", "/cases"},
                                                   {"Series", "/series"},
                                                   {"Compare", "/compare"},
                                                   {"Testbeds", "/testbeds"}});

// A hash of all static files. It is appended to their URLs, so that browsers can cache them.
const std::string& assets_hash() {
  static const std::string stamp = [] {
    std::string hashes;
    for (const auto& [name, bytes] : assets()) hashes += short_hash(bytes);
    return short_hash(hashes);
  }();
  return stamp;
}

}  // namespace

Page problem_page(int status, const std::string& text) {
  return {
      "problem", status == 404 ? "Not found" : "That cannot be shown", {{"text", text}}, status};
}

ServerResponse render_page(const Page& page, const Config& config, const ServerRequest& request,
                           bool signed_in) {
  const std::string root = base_path(config.server.url);
  const bool authorized = !page.for_stranger;
  View::List sections;
  for (const auto& [name, path] : kSections) {
    const bool current = path == "/" ? request.path == path : request.path.starts_with(path);
    if (authorized) sections.push_back({{"name", name}, {"path", path}, {"current", current}});
  }
  View view = page.view;
  view.set("root", root).set("title", page.title);
  Html content = render_template(page.template_name, view);
  const View layout{{"root", root},
                    {"title", page.title},
                    {"project", authorized ? config.project.name : ""},
                    {"version", authorized ? version() : ""},
                    {"sections", std::move(sections)},
                    {"signed_in", signed_in},
                    {"stamp", assets_hash()},
                    {"draws", page.has_charts},
                    {"content", std::move(content)}};
  return {page.status, render_template("layout", layout).markup, "text/html; charset=utf-8"};
}

namespace {

constexpr std::size_t kMaxAxes = 8;
constexpr std::size_t kMaxOptions = 300;

using FilterChoices = std::set<std::string_view>;

// Adds a drop-down list, unless it has only one value and that is not selected.
void add_select(View::List& selects, const RequestContext& context, const std::string& parameter,
                std::string_view label, const std::string& prefix, const FilterChoices& values) {
  const std::vector<std::string> chosen = context.request.parameters(parameter);
  View::List options;
  bool any_chosen = false;
  for (const std::string_view text : values) {
    const std::string value = prefix + std::string(text);
    const bool selected = std::ranges::count(chosen, value) > 0;
    any_chosen |= selected;
    if (!selected && options.size() >= kMaxOptions) continue;
    options.push_back({{"value", value}, {"text", text}, {"selected", selected}});
  }
  if (values.size() < 2 && !any_chosen) return;
  selects.push_back({{"parameter", parameter}, {"label", label}, {"options", std::move(options)}});
}

}  // namespace

View badge(BadgeTone tone, std::string_view text) {
  return {{"tone", name_of(tone)}, {"text", replace_all(text, "_", " ")}};
}

View case_badge(const Case& c) {
  if (c.dismissal)
    return badge(BadgeTone::Calm, fmt::format("dismissed: {}", name_of(*c.dismissal)));
  const bool improvement = !c.stall && std::ranges::none_of(c.signals, [&](const Signal& signal) {
    return signal.worse && is_own(c, signal);
  });
  const BadgeTone tone = c.state < CaseState::Open ? BadgeTone::Busy
                         : c.state == CaseState::Open
                             ? (improvement ? BadgeTone::Warn : BadgeTone::Bad)
                         : c.state == CaseState::Fixed ? BadgeTone::Good
                                                       : BadgeTone::Calm;
  return badge(tone, name_of(c.state));
}

View night_badge(const store::Night& night) {
  if (night.state == store::Night::State::Measuring) return badge(BadgeTone::Busy, "measuring");
  if (night.state == store::Night::State::Skipped) return badge(BadgeTone::Calm, "skipped");
  if (night.state != store::Night::State::Measured)
    return badge(BadgeTone::Bad, name_of(night.state));
  return night.problem.empty() ? badge(BadgeTone::Good, "measured")
                               : badge(BadgeTone::Warn, "measured in part");
}

View verdict_badge(const Comparison& row) {
  const BadgeTone tone = analysis::is_regression(row)       ? BadgeTone::Bad
                         : row.verdict == Verdict::Improved ? BadgeTone::Good
                         : row.verdict == Verdict::Removed  ? BadgeTone::Warn
                                                            : BadgeTone::Calm;
  return badge(tone, name_of(row.verdict));
}

View time_view(Time time, Time now) {
  const Duration age = now - time;
  const std::string text = age < 1min       ? "just now"
                           : age < 1h       ? fmt::format("{:.0f} min ago", std::floor(age / 1min))
                           : age < 48h      ? fmt::format("{:.0f} h ago", std::floor(age / 1h))
                           : age < 30 * 24h ? fmt::format("{:.0f} days ago", std::floor(age / 24h))
                                            : iso_date(time);
  return {{"iso", iso_time(time)}, {"text", text}};
}

std::string iso_date(Time time) { return iso_time(time).substr(0, 10); }

std::string noise_text(const analysis::SeriesNoise& noise) {
  return noise.usual ? report::percent_in_words(*noise.usual) : "";
}

std::string with_commas(std::size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

View build_view(const Config& config, const Revision& revision) {
  return {
      {"label", label_of(revision)},
      {"url",
       revision.commit.empty() ? "" : report::commit_url(config.project.repo, revision.commit)}};
}

std::string web_url(const std::string& url) {
  return url.starts_with("https://") || url.starts_with("http://") ? url : "";
}

View sparkline(std::span<const std::optional<double>> values) {
  // These must match the viewBox in sparkline.html.
  constexpr double kWidth = 120;
  constexpr double kHeight = 28;
  constexpr double kMargin = 3;
  // The height spans at least 10% of the value, so that a quiet series looks flat.
  constexpr double kMinSpan = 0.1;
  std::vector<double> known;
  for (const std::optional<double>& value : values) {
    if (value) known.push_back(*value);
  }
  if (known.empty()) return {};
  const auto [low, high] = std::ranges::minmax(known);
  const double middle = low / 2 + high / 2;
  const double span = std::max(high - low, kMinSpan * std::abs(middle));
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

View series_name_view(Id id, const SeriesKey& key) {
  const std::string details =
      report::join_present({key.metric, label_of(key.cell), key.suite, key.testbed}, " · ");
  return {{"id", id}, {"name", key.name}, {"details", details}};
}

std::string value_text(const Point& point, const Series& series) {
  if (point.value) return format_value(*point.value, series.unit);
  return point.status == Status::Skipped ? "missing" : std::string(name_of(point.status));
}

View::List case_rows(const RequestContext& context,
                     const std::vector<store::CaseSummary>& summaries) {
  View::List rows;
  for (const store::CaseSummary& summary : summaries) {
    const Case& c = summary.c;
    const std::size_t series = count_own_series(context.store, summary);
    const Commit* culprit = blames_a_commit(c) ? &c.culprit->commits.front() : nullptr;
    const bool blames = culprit != nullptr && c.state == CaseState::Open;
    const std::string& author = c.people.author;
    rows.push_back(
        {{"id", c.id},
         {"heading", inline_markdown_to_html(report::case_title(c, context.config))},
         {"badge", case_badge(c)},
         {"note", blames ? fmt::format("“{}”, by {}", culprit->subject,
                                       author.empty() ? culprit->author_name : author)
                         : c.reason},
         {"series_count", series > 1 ? with_commas(series) : ""},
         {"testbed", c.testbed},
         {"raised", time_view(c.raised_at, context.now)},
         {"issue",
          c.issue ? View{{"number", c.issue->number}, {"url", web_url(c.issue->url)}} : View()}});
  }
  return rows;
}

View series_row(const store::WatchedSeries& watched, std::span<const Point> points,
                const analysis::SeriesNoise& noise) {
  const Series& series = watched.stored.series;
  return {{"series", series_name_view(watched.stored.id, series.key)},
          {"sparkline", sparkline(points)},
          {"latest", points.empty() ? "" : value_text(points.back(), series)},
          {"noise", noise_text(noise)},
          {"noisy", noise.too_noisy}};
}

std::string compare_link(const Revision& before, const Revision& after,
                         std::multimap<std::string, std::string> query) {
  query.emplace("a", abbreviate(build_id(before)));
  query.emplace("b", abbreviate(build_id(after)));
  return url_with_query("/compare", query);
}

View pager(const RequestContext& context, const Pagination& pagination, std::size_t total) {
  if (pagination.page == 1 && !pagination.has_next(total)) return {};
  const auto link = [&](std::size_t page) {
    return context.link_with("page", std::to_string(page));
  };
  const std::size_t pages =
      std::max<std::size_t>((total + pagination.size - 1) / pagination.size, 1);
  return {
      {"previous", pagination.page > 1 ? link(std::min(pagination.page - 1, pages)) : ""},
      {"next", pagination.has_next(total) ? link(pagination.page + 1) : ""},
      {"place", fmt::format("Page {} of {}", with_commas(pagination.page), with_commas(pages))}};
}

View filter_form(const RequestContext& context, std::span<const store::ListedSeries> all) {
  FilterChoices suites;
  FilterChoices testbeds;
  FilterChoices metrics;
  std::map<std::string_view, FilterChoices> axes;
  for (const auto& [id, series] : all) {
    suites.insert(series.key.suite);
    testbeds.insert(series.key.testbed);
    metrics.insert(series.key.metric);
    for (const auto& [axis, value] : series.key.cell) axes[axis].insert(value);
  }
  View::List selects;
  add_select(selects, context, "suite", "Suite", "", suites);
  add_select(selects, context, "testbed", "Testbed", "", testbeds);
  add_select(selects, context, "metric", "Metric", "", metrics);
  for (const std::size_t end = selects.size() + kMaxAxes; const auto& [axis, values] : axes) {
    if (selects.size() < end)
      add_select(selects, context, "cell", axis, std::string(axis) + '=', values);
  }
  return {{"q", context.request.parameter("q")}, {"selects", std::move(selects)}};
}

View::List comparison_rows(const RequestContext& context, const std::vector<Comparison>& rows,
                           std::span<const Id> series, const Nightly& until) {
  View::List views;
  for (const report::ComparisonCells& cells : report::comparison_cells(rows)) {
    const Comparison& row = *cells.row;
    const Id id = series[static_cast<std::size_t>(&row - rows.data())];
    const std::vector<Point> points = store::series::points(
        context.store, id, {.to = until.position, .count = analysis::kRecentPoints});
    const analysis::SeriesNoise noise = analysis::estimate_noise(
        points, store::series::find_by_id(context.store, id).value().detector_state,
        policy_for(context.config, row.series.key).threshold);
    views.push_back({{"series", series_name_view(id, row.series.key)},
                     {"sparkline", sparkline(points)},
                     {"before", cells.before},
                     {"after", cells.after},
                     {"change", cells.change},
                     {"moved", row.verdict != Verdict::Unchanged},
                     {"noise", noise_text(noise)},
                     {"noisy", noise.too_noisy},
                     {"badge", verdict_badge(row)}});
  }
  return views;
}

Json new_chart(const char* kind, const Series& series, double largest) {
  const auto [name, scale] = report::axis_unit(largest, series.unit);
  return {{"kind", kind}, {"unit", name}, {"scale", scale}};
}

std::string history_chart(const SeriesView& view, const Config& config) {
  double largest = 0;
  Json points = Json::array();
  for (std::size_t at = 0; at < view.points.size(); ++at) {
    const Point& point = view.points[at];
    const Revision& revision = view.builds[at].revision;
    largest = std::max(largest, std::abs(point.value.value_or(0)));
    Json& json = points.emplace_back();
    json["label"] = label_of(revision);
    json["name"] = abbreviate(build_id(revision));
    json["url"] =
        revision.commit.empty() ? "" : report::commit_url(config.project.repo, revision.commit);
    json["date"] = iso_date(view.labels[at].time);
    json["tags"] = view.labels[at].tags;
    json["tags_before"] = view.labels[at].tags_before;
    json["value"] = report::or_null(point.value);
    json["text"] = value_text(point, view.series);
    json["level"] = report::or_null(view.levels[at]);
  }
  Json overlays = Json::array();
  for (const auto& [label, values] : view.overlays) {
    Json line = Json::array();
    for (const std::optional<double>& value : values) {
      largest = std::max(largest, std::abs(value.value_or(0)));
      line.push_back({{"value", report::or_null(value)},
                      {"text", value ? format_value(*value, view.series.unit) : ""}});
    }
    overlays.push_back({{"label", label}, {"points", std::move(line)}});
  }
  Json chart = new_chart("history", view.series, largest);
  chart["threshold"] = view.threshold;
  chart["noise"] = report::or_null(view.noise.usual);
  chart["points"] = std::move(points);
  chart["label"] = view.label;
  chart["overlays"] = std::move(overlays);
  chart["incidents"] = Json::array();
  for (const auto& [kind, index, text, case_id] : view.annotations) {
    chart["incidents"].push_back(
        {{"kind", name_of(kind)}, {"index", index}, {"text", text}, {"case", case_id}});
  }
  return dump_json(chart);
}

}  // namespace perfsheriff::web
