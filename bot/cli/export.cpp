#include <map>
#include <memory>

#include "bot/cli/context.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/writer.h"

namespace perfsheriff {
namespace {

struct Arguments {
  std::string tests = "*";
  std::string suite = "*";
  std::string testbed = "*";
};

// The first three are what `detect FILE.csv` reads.
constexpr std::string_view kHeader =
    "series,commit,value,unit,better,status,name,metric,suite,cell,testbed,version";

// In the order of the header.
Json row_of(const Series& series, const Revision& revision, const Point& point) {
  const SeriesKey& key = series.key;
  std::vector<std::string> details{key.metric, key.suite, label_of(key.cell), key.testbed};
  std::erase(details, "");
  Json row = Json::object();
  row["series"] = fmt::format("{} [{}]", key.name, join(details, ", "));
  row["commit"] = revision.commit;
  row["value"] = point.value ? Json(*point.value) : Json();
  row["unit"] = series.unit;
  row["better"] = name_of(series.better);
  row["status"] = name_of(point.status);
  row["name"] = key.name;
  row["metric"] = key.metric;
  row["suite"] = key.suite;
  row["cell"] = label_of(key.cell);
  row["testbed"] = key.testbed;
  row["version"] = revision.version;
  return row;
}

std::string csv_line(const Json& row) {
  std::vector<std::string> cells;
  for (const Json& cell : row) {
    cells.push_back(cell.is_string() ? csv_cell(cell.get_ref<const std::string&>())
                    : cell.is_null() ? ""
                                     : dump_json(cell));
  }
  return join(cells, ",");
}

ExitStatus export_history(const Arguments& arguments, const CommonOptions& common) {
  Store store(require_config(common).state_dir);
  std::map<Id, Revision> revisions;
  std::string_view separator = "\n";
  fmt::print("{}", common.json ? "[" : kHeader);
  for (const StoredSeries& stored : series::all(store)) {
    const SeriesKey& key = stored.series.key;
    if (!glob_match(arguments.tests, key.name) || !glob_match(arguments.suite, key.suite) ||
        !glob_match(arguments.testbed, key.testbed)) {
      continue;
    }
    for (const Point& point : series::points(store, stored.id)) {
      const auto [known, added] = revisions.try_emplace(point.nightly);
      if (added) known->second = nightlies::get(store, point.nightly).revision;
      const Json row = row_of(stored.series, known->second, point);
      fmt::print("{}{}", separator, common.json ? dump_json(row) : csv_line(row));
      if (common.json) separator = ",\n";
    }
  }
  fmt::print("{}\n", common.json ? "]" : "");
  return ExitStatus::Done;
}

}  // namespace

Subcommand export_subcommand() {
  const auto arguments = std::make_shared<Arguments>();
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
