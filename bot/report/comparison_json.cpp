#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/report/comparison.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/or_null.h"
#include "bot/report/profile_text.h"
#include "core/base/json.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

// Twelve digits, so that 1.0 to 1.2 is 20 and not 19.999999999999996.
Json percent_of(std::optional<double> fraction) {
  return fraction ? or_null(parse_number(fmt::format("{:.12g}", 100 * *fraction))) : Json();
}

Json json_of(const Comparison& row, const Controls& controls) {
  const SeriesKey& key = row.series.key;
  Json json = Json::object();
  json["name"] = key.name;
  json["metric"] = key.metric;
  if (!key.suite.empty()) json["suite"] = key.suite;
  if (!key.cell.empty()) json["cell"] = key.cell;
  json["unit"] = row.series.unit;
  json["better"] = name_of(row.series.better);
  json["old"] = or_null(row.before);
  json["new"] = or_null(row.after);
  json["change_pct"] = percent_of(row.change);
  json["interval_pct"] =
      row.interval ? Json::array({percent_of(row.interval->low), percent_of(row.interval->high)})
                   : Json();
  json["verdict"] = name_of(row.verdict);
  json["reason"] = row.reason;
  if (row.rounds > 0) json["rounds"] = row.rounds;
  if (controls.discounts.contains(key)) json["discounted"] = true;
  return json;
}

}  // namespace

std::string comparison_json(const ComparisonReport& report) {
  std::string rows;
  for (const Comparison* row : worst_first(report.rows)) {
    rows += (rows.empty() ? "\n  " : ",\n  ") + dump_json(json_of(*row, report.controls));
  }
  std::string more;
  if (const Condition only_when = conditions_of(report.rows).only_when; !only_when.empty()) {
    more += ",\"only_when\":" + dump_json(only_when);
  }
  Json versions = Json::array();
  for (const auto& [name, before, after] : report.versions) {
    versions.push_back({{"name", name}, {"old", before}, {"new", after}});
  }
  if (!versions.empty()) more += ",\"differences\":" + dump_json(versions);
  if (!report.profiles.empty()) more += ",\"profiles\":" + profile_json(report.profiles);
  return fmt::format("{{\"rows\":[{}],\n \"geomean_pct\":{},\"warnings\":{}{}}}\n", rows,
                     dump_json(percent_of(geomean_change(report.rows))), dump_json(report.warnings),
                     more);
}

}  // namespace perfsheriff
