// The Bencher Metric Format: benchmark, then measure, then value. It names no units; those of
// Bencher's built-in measures are a convention.
#include "core/base/text.h"
#include "core/formats/reader.h"

namespace perfsheriff {
namespace {

std::string_view unit_of(const std::string& measure) {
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

void read_bencher(const JsonView& root, Collector& found) {
  for (const JsonView benchmark : root.children()) {
    const std::string name = benchmark.key();
    if (!benchmark.is_object()) throw benchmark.error(quote(name) + " has no measures");
    for (const JsonView measure : benchmark.children()) {
      const std::string metric = measure.key();
      found.entry(name, guess_metric(unit_of(metric), metric)).add(measure.at("value").figure());
    }
  }
}

}  // namespace

const JsonReader kBencherReader{"bencher", is_bencher, read_bencher};

}  // namespace perfsheriff
