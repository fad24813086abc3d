#include <map>

#include <fmt/core.h>

#include "bot/report/comparison_rows.h"
#include "bot/web/pages/components.h"
#include "bot/web/pages/pages.h"
#include "bot/web/views/comparison.h"
#include "core/base/error.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kRowsOnPage = 50;
constexpr std::size_t kBuildsOffered = 60;

View::List offered_builds(const Visit& visit) {
  View::List builds;
  for (const Nightly& one : survey::measured_builds(visit.store, kBuildsOffered)) {
    builds.push_back({{"name", build_name(one.revision)}, {"date", date_of(one.seen_at)}});
  }
  return builds;
}

View result_of(const Visit& visit, const BuildPair& builds, const BuildComparison& comparison) {
  const std::optional<Verdict> chosen = named_parameter<Verdict>(visit.request, "verdict");
  const Paging paging(visit.request, kRowsOnPage);
  std::vector<const Comparison*> sorted = worst_first(comparison.rows);
  std::map<Verdict, std::size_t> counts;
  for (const Comparison* row : sorted) ++counts[row->verdict];
  std::erase_if(sorted, [&](const Comparison* row) { return chosen && row->verdict != chosen; });

  std::vector<Comparison> rows;
  std::vector<Id> series;
  for (const Comparison* row : paging.of(sorted)) {
    rows.push_back(*row);
    series.push_back(comparison.series_of(*row));
  }
  View::List tabs{{{"name", "all"},
                   {"count", with_commas(comparison.rows.size())},
                   {"link", visit.link_with("verdict", "")},
                   {"current", !chosen}}};
  for (const auto& [verdict, count] : counts) {
    tabs.push_back({{"name", name_of(verdict)},
                    {"count", with_commas(count)},
                    {"link", visit.link_with("verdict", std::string(name_of(verdict)))},
                    {"current", verdict == chosen}});
  }
  const auto side = [&](const Nightly& build) {
    return View{{"build", build_view(visit.config, build.revision)},
                {"name", build_name(build.revision)},
                {"date", date_of(build.seen_at)}};
  };
  return {{"old", side(builds.before)},
          {"new", side(builds.after)},
          {"geomean", geomean_in_words(comparison.rows)},
          {"warnings", View::List(comparison.warnings.begin(), comparison.warnings.end())},
          {"tabs", std::move(tabs)},
          {"any", !rows.empty()},
          {"rows", comparison_rows(visit, rows, series, builds.after)},
          {"pager", pager(visit, paging, sorted.size())}};
}

}  // namespace

Page compare_page(const Visit& visit) {
  const SeriesFilter filter(visit.request);
  std::vector<ListedSeries> all = survey::all_series(visit.store);
  Page page{"compare",
            "Compare",
            {{"filters", filter_form(visit, all)}, {"builds", offered_builds(visit)}}};
  std::optional<BuildPair> builds;
  try {
    builds = builds_to_compare(visit);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    page.view.set("mistake", error.what());
    page.status = 400;
  }
  page.view.set("a", builds ? build_name(builds->before.revision) : visit.request.parameter("a"));
  page.view.set("b", builds ? build_name(builds->after.revision) : visit.request.parameter("b"));
  if (!builds) return page;
  page.title = fmt::format("Compare {} with {}", label_of(builds->before.revision),
                           label_of(builds->after.revision));
  page.view.set("result",
                result_of(visit, *builds, compare_builds(visit, *builds, std::move(all), filter)));
  return page;
}

}  // namespace perfsheriff::web
