// Reads the Bencher Metric Format: {benchmark: {measure: {"value": …}}}. The format has no units,
// so Bencher's built-in measures get their conventional ones.
#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

std::string_view conventional_unit(const std::string& measure) {
  const std::string slug = replace_all(replace_all(to_lower(measure), " ", "-"), "_", "-");
  if (slug == "latency") return "ns";
  if (slug == "throughput") return "1/s";
  if (slug == "build-time") return "s";
  return slug == "file-size" || slug.ends_with("bytes") ? "B" : "";
}

bool is_bencher(const JsonView& root) {
  const JsonView measures = root.first();
  return root.is_object() && measures.is_object() && measures.first().has("value");
}

void read_bencher(const JsonView& root, Collector& collector) {
  for (const JsonView benchmark : root.children()) {
    const std::string name = benchmark.key();
    if (!benchmark.is_object()) throw benchmark.error(quote(name) + " has no measures");
    for (const JsonView measure : benchmark.children()) {
      const std::string metric = measure.key();
      collector.entry(name, guess_metric(conventional_unit(metric), metric))
          .add(measure.at("value").as_double());
    }
  }
}

}  // namespace

const JsonReader kBencherReader{"bencher", is_bencher, read_bencher};

}  // namespace perfsheriff
