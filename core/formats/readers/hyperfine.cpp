// Reads hyperfine's --export-json. Times are in seconds, and only the exit codes show failures.
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

void read_runs(const JsonView& row, Collector::Entry entry) {
  if (!row["times"].first()) {
    entry.add((row["median"] ? row["median"] : row.at("mean")).as_double());
    return;
  }
  JsonChildren codes = row["exit_codes"].children();
  for (const JsonView time : row["times"].children()) {
    const JsonView code = *codes;
    if (codes == JsonChildren::end() || code.number() == 0) {
      entry.add(time.as_double());
    } else {
      entry.add_missing(Status::Failed, code ? "exit status " + code.text() : "killed by a signal");
    }
    ++codes;
  }
}

bool is_hyperfine(const JsonView& root) {
  const JsonView rows = root["results"];
  return rows.is_array() && (rows.first().has("times") || rows.first().has("command"));
}

void read_hyperfine(const JsonView& root, Collector& collector) {
  const Metric time = time_metric("s");
  std::map<std::string, std::size_t> uses;
  for (const JsonView row : root["results"].children()) {
    // The command alone may not be unique. It omits parameters that only --prepare uses, and one
    // command can be timed both cold and warm with different --prepare options.
    BenchmarkName name{row.name_at("command")};
    name.add_place(row["parameters"].as_settings());
    name.add_ordinal(++uses[name.in_full()]);
    read_runs(row, collector.entry(name, time));
  }
}

}  // namespace

const JsonReader kHyperfineReader{"hyperfine", is_hyperfine, read_hyperfine};

}  // namespace perfsheriff
