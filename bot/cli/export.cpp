#include <map>
#include <memory>
#include <set>

#include "bot/cli/context.h"
#include "bot/config/rules.h"
#include "bot/report/history_rows.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/error.h"
#include "core/base/nearest.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

struct ExportArguments {
  std::string tests = "*";
  std::string suite = "*";
  std::string testbed = "*";
};

// Keeps the series whose `part` matches. A filter that leaves none is a mistake.
void keep(std::vector<StoredSeries>& all, const char* flag, const std::string& glob,
          std::string SeriesKey::* part) {
  constexpr std::size_t kMostListed = 20;
  if (glob == "*") return;
  std::set<std::string> passed_over;
  std::erase_if(all, [&](const StoredSeries& stored) {
    const std::string& name = stored.series.key.*part;
    if (part == &SeriesKey::name ? matches_name(glob, stored.series.key) : glob_match(glob, name)) {
      return false;
    }
    passed_over.insert(printable(name));
    return true;
  });
  if (!all.empty()) return;
  const std::vector<std::string_view> names(passed_over.begin(), passed_over.end());
  const std::optional<std::string_view> nearest = nearest_to(glob, names);
  throw bad_input_at({flag}, fmt::format("no series matches '{}'", printable(glob)),
                     names.empty()                 ? "The history is empty"
                     : names.size() <= kMostListed ? suggest(glob, names)
                     : nearest                     ? fmt::format("Did you mean '{}'?", *nearest)
                               : "A glob must match the whole name, as '*sort*' does");
}

ExitStatus export_history(const ExportArguments& arguments, const CommonOptions& common) {
  Store store = Store::existing(require_config(common).state_dir);
  std::vector<StoredSeries> wanted = series::all(store);
  keep(wanted, "--testbed", arguments.testbed, &SeriesKey::testbed);
  keep(wanted, "--suite", arguments.suite, &SeriesKey::suite);
  keep(wanted, "--tests", arguments.tests, &SeriesKey::name);

  const auto row_of = common.json ? history_json_row : history_csv_row;
  std::map<Id, Revision> revisions;
  std::string_view separator = "\n";
  fmt::print("{}", common.json ? "[" : kHistoryHeader);
  for (const StoredSeries& stored : wanted) {
    for (const Point& point : series::points(store, stored.id)) {
      const auto [known, added] = revisions.try_emplace(point.nightly);
      if (added) known->second = nightlies::get(store, point.nightly).revision;
      fmt::print("{}{}", separator, row_of(stored.series, known->second, point));
      if (common.json) separator = ",\n";
    }
  }
  fmt::print("{}\n", common.json ? "]" : "");
  return ExitStatus::Done;
}

}  // namespace

Subcommand export_subcommand() {
  const auto arguments = std::make_shared<ExportArguments>();
  return {
      .name = "export",
      .summary = "Print the history as CSV",
      .example = "perfsheriff export --tests 'sort/*' > history.csv",
      .options = {{"--tests", &arguments->tests, "Only the benchmarks that match this glob"},
                  {"--suite", &arguments->suite, "Only this suite"},
                  {"--testbed", &arguments->testbed, "Only this testbed"}},
      .run =
          [arguments](const CommonOptions& common) { return export_history(*arguments, common); },
  };
}

}  // namespace perfsheriff
