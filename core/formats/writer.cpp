#include "core/formats/writer.h"

#include <fmt/core.h>

#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

Json to_json_row(const Measurement& measurement) {
  Json row = Json::object();
  row["name"] = measurement.name;
  row["metric"] = measurement.metric;
  row["unit"] = measurement.unit;
  row["better"] = name_of(measurement.better);
  row["status"] = name_of(measurement.status);
  if (measurement.value) row["value"] = *measurement.value;
  if (!measurement.reason.empty()) row["reason"] = measurement.reason;
  if (!measurement.selector.empty()) row["selector"] = measurement.selector;
  if (!measurement.identity.empty()) row["identity"] = measurement.identity;
  return row;
}

// Samples are printed directly, without a JSON tree, since one series can have millions.
void write_measurement(std::FILE* out, const Measurement& measurement) {
  std::string head = dump_json(to_json_row(measurement));
  head.pop_back();
  fmt::print(out, "  {},\"samples\":[", head);
  for (const double& sample : measurement.samples) {
    fmt::print(out, "{}{}", &sample == measurement.samples.data() ? "" : ",", sample);
  }
  fmt::print(out, "]}}");
}

}  // namespace

void write_results(std::FILE* out, const Results& results) {
  fmt::print(out, R"({{"schema":1,"format":{},)", dump_json(results.format));
  if (!results.commit.empty()) fmt::print(out, R"("commit":{},)", dump_json(results.commit));
  fmt::print(out, "\n \"environment\":{},\n \"measurements\":[", dump_json(results.environment));
  for (const Measurement& measurement : results.measurements) {
    fmt::print(out, "{}\n", &measurement == results.measurements.data() ? "" : ",");
    write_measurement(out, measurement);
  }
  fmt::print(out, "]}}\n");
}

std::string csv_cell(std::string_view text) {
  const bool formula = trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  std::string cell = (formula ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return '"' + replace_all(cell, "\"", "\"\"") + '"';
}

}  // namespace perfsheriff
