#include "core/formats/writer.h"

#include <fmt/core.h>

#include "core/base/json.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

Json json_of(const Measurement& one) {
  Json row = Json::object();
  row["name"] = one.name;
  row["metric"] = one.metric;
  row["unit"] = one.unit;
  row["better"] = name_of(one.better);
  row["status"] = name_of(one.status);
  if (one.value) row["value"] = *one.value;
  if (!one.reason.empty()) row["reason"] = one.reason;
  if (!one.selector.empty()) row["selector"] = one.selector;
  if (!one.identity.empty()) row["identity"] = one.identity;
  return row;
}

// Samples go out one by one, since a single series can hold millions.
void write_measurement(std::FILE* out, const Measurement& one) {
  std::string head = dump_json(json_of(one));
  head.pop_back();
  fmt::print(out, "  {},\"samples\":[", head);
  for (const double& sample : one.samples) {
    fmt::print(out, "{}{}", &sample == one.samples.data() ? "" : ",", sample);
  }
  fmt::print(out, "]}}");
}

}  // namespace

void write_results(std::FILE* out, const Results& results) {
  fmt::print(out, R"({{"schema":1,"format":{},)", dump_json(results.format));
  if (!results.commit.empty()) fmt::print(out, R"("commit":{},)", dump_json(results.commit));
  fmt::print(out, "\n \"environment\":{},\n \"measurements\":[", dump_json(results.environment));
  for (const Measurement& one : results.measurements) {
    fmt::print(out, "{}\n", &one == results.measurements.data() ? "" : ",");
    write_measurement(out, one);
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
