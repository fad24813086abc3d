// Reads a trace of PyTorch's profiler (Kineto) as results: the total time and the number of calls
// for each name. These times include nested operators, so they do not add up to the run's time.
// core/formats/trace.h reads the same format as a profile.
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/trace.h"

namespace perfsheriff {
namespace {

struct Total {
  double microseconds = 0;  // Traces use microseconds, whatever displayTimeUnit says.
  double calls = 0;
};

bool is_kineto(const JsonView& root) {
  return root["traceEvents"].is_array() || (root.is_array() && root.first()["ph"].is_string());
}

void read_kineto(const JsonView& root, Collector& collector) {
  collector.add_fact("device", root["deviceProperties"].first()["name"].text());
  // An annotation has the same name on the host and on the GPU, so the key also has `runs_on_gpu`.
  std::map<std::pair<std::string, bool>, Total> totals;
  for (const JsonView event : (root.is_array() ? root : root["traceEvents"]).children()) {
    if (event["ph"].text() != "X") continue;
    const std::string category = to_lower(event["cat"].text());
    const double duration = event["dur"].as_double();
    std::string name = event["name"].text();
    // "Trace" spans the whole recording. An event still open at its end has a negative duration.
    if (category == "trace" || name.empty() || !std::isfinite(duration) || duration < 0) continue;
    Total& total = totals[{std::move(name), runs_on_gpu(category)}];
    total.microseconds += duration;
    ++total.calls;
  }
  for (const auto& [key, total] : totals) {
    const std::string side = key.second ? "gpu_" : "";
    collector.entry(key.first, {side + "time", parse_unit("us")}).add(total.microseconds);
    collector.entry(key.first, {side + "calls"}).add(total.calls);
  }
}

}  // namespace

const JsonReader kKinetoReader{"kineto", is_kineto, read_kineto};

}  // namespace perfsheriff
