#include "bot/report/history_rows.h"

#include <fmt/core.h>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/writer.h"

namespace perfsheriff {
namespace {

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

}  // namespace

std::string history_csv_row(const Series& series, const Revision& revision, const Point& point) {
  std::vector<std::string> cells;
  for (const Json& cell : row_of(series, revision, point)) {
    cells.push_back(cell.is_string() ? csv_cell(cell.get_ref<const std::string&>())
                    : cell.is_null() ? ""
                                     : dump_json(cell));
  }
  return join(cells, ",");
}

std::string history_json_row(const Series& series, const Revision& revision, const Point& point) {
  return dump_json(row_of(series, revision, point));
}

}  // namespace perfsheriff
