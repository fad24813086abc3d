// The page that compares two builds from the history.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/report/comparison.h"
#include "bot/report/rows.h"
#include "bot/web/pages/pages.h"
#include "bot/web/views/builds.h"
#include "core/base/error.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kRowsOnPage = 50;
constexpr std::size_t kBuildsOffered = 60;

View::List offered_builds(const RequestContext& context) {
  std::vector<Nightly> latest = store::browse::measured_builds(context.store, kBuildsOffered);
  std::ranges::reverse(latest);
  const std::vector<BuildLabel> labels = label_builds(context.config, latest);
  View::List builds;
  if (!latest.empty()) {
    builds.push_back({{"name", context.config.project.branch}, {"date", "the latest build"}});
  }
  for (std::size_t at = latest.size(); at-- > 0;) {
    const std::string date = iso_date(labels[at].time);
    for (const std::string& tag : labels[at].tags)
      builds.push_back({{"name", tag}, {"date", date}});
    builds.push_back({{"name", abbreviate(build_id(latest[at].revision))}, {"date", date}});
  }
  return builds;
}

View comparison_view(const RequestContext& context, const BuildPair& builds,
                     const BuildComparison& comparison) {
  const std::optional<Verdict> chosen = enum_parameter<Verdict>(context.request, "verdict");
  const Pagination pagination(context.request, kRowsOnPage);
  std::vector<const Comparison*> sorted = analysis::worst_first(comparison.rows);
  std::map<Verdict, std::size_t> counts;
  for (const Comparison* row : sorted) ++counts[row->verdict];
  std::erase_if(sorted, [&](const Comparison* row) { return chosen && row->verdict != chosen; });

  std::vector<Comparison> rows;
  std::vector<Id> series;
  for (const Comparison* row : pagination.slice(sorted)) {
    rows.push_back(*row);
    series.push_back(comparison.series_id(*row));
  }
  View::List tabs{{{"name", "all"},
                   {"count", with_commas(comparison.rows.size())},
                   {"link", context.link_with("verdict", "")},
                   {"current", !chosen}}};
  for (const auto& [verdict, count] : counts) {
    tabs.push_back({{"name", name_of(verdict)},
                    {"count", with_commas(count)},
                    {"link", context.link_with("verdict", std::string(name_of(verdict)))},
                    {"current", verdict == chosen}});
  }
  const auto side = [&](const Nightly& build) {
    return View{{"build", build_view(context.config, build.revision)},
                {"name", abbreviate(build_id(build.revision))},
                {"date", iso_date(build_time(context.config, build))}};
  };
  return {{"old", side(builds.before)},
          {"new", side(builds.after)},
          {"geomean", report::geomean_in_words(comparison.rows)},
          {"warnings", View::List(comparison.warnings.begin(), comparison.warnings.end())},
          {"tabs", std::move(tabs)},
          {"any", !rows.empty()},
          {"rows", comparison_rows(context, rows, series, builds.after)},
          {"pager", pager(context, pagination, sorted.size())}};
}

}  // namespace

Page compare_page(const RequestContext& context) {
  const SeriesQuery filter(context.request);
  std::vector<store::ListedSeries> all = store::browse::all_series(context.store);
  Page page{"compare",
            "Compare",
            {{"filters", filter_form(context, all)}, {"builds", offered_builds(context)}}};
  std::optional<BuildPair> builds;
  try {
    builds = builds_to_compare(context);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    page.view.set("mistake", error.what());
    page.status = 400;
  }
  for (const auto& [field, side] :
       {std::pair("a", &BuildPair::before), std::pair("b", &BuildPair::after)}) {
    const std::string name = context.request.parameter(field);
    page.view.set(field,
                  name.empty() && builds ? abbreviate(build_id((*builds.*side).revision)) : name);
  }
  if (!builds) return page;
  page.title = fmt::format("Compare {} with {}", label_of(builds->before.revision),
                           label_of(builds->after.revision));
  page.view.set(
      "result",
      comparison_view(context, *builds, compare_builds(context, *builds, std::move(all), filter)));
  return page;
}

}  // namespace perfsheriff::web
