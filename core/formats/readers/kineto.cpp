// A trace of PyTorch's profiler, in Chrome's format. Each name gets its total time and its number
// of calls. Operators nest, so these times include their children and do not add up to the run's.
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/formats/reader.h"
#include "core/formats/trace.h"

namespace perfsheriff {
namespace {

struct Total {
  double microseconds = 0;  // Whatever displayTimeUnit says.
  double calls = 0;
};

bool is_kineto(const JsonView& root) {
  return root["traceEvents"].is_array() || (root.is_array() && root.first()["ph"].is_string());
}

void read_kineto(const JsonView& root, Collector& found) {
  found.note("device", root["deviceProperties"].first()["name"].text());
  // An annotation has one name on the host and on the GPU.
  std::map<std::pair<std::string, bool>, Total> totals;
  for (const JsonView event : (root.is_array() ? root : root["traceEvents"]).children()) {
    if (event["ph"].text() != "X") continue;
    const std::string category = to_lower(event["cat"].text());
    const double duration = event["dur"].figure();
    std::string name = event["name"].text();
    // "Trace" spans the whole recording, and an event that it cut short has a negative length.
    if (category == "trace" || name.empty() || !std::isfinite(duration) || duration < 0) continue;
    Total& total = totals[{std::move(name), runs_on_gpu(category)}];
    total.microseconds += duration;
    ++total.calls;
  }
  for (const auto& [key, total] : totals) {
    const std::string side = key.second ? "gpu_" : "";
    found.entry(key.first, {side + "time", parse_unit("us")}).add(total.microseconds);
    found.entry(key.first, {side + "calls"}).add(total.calls);
  }
}

}  // namespace

const JsonReader kKinetoReader{"kineto", is_kineto, read_kineto};

}  // namespace perfsheriff
