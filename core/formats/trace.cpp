#include "core/formats/trace.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/base/archive.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/json_view.h"
#include "core/formats/nsys_export.h"
#include "core/model/profile.h"

namespace perfsheriff::formats {
namespace {

// Trace times are microseconds, whatever displayTimeUnit says.
constexpr double kMicrosecond = 1e-6;
// About 30 years in microseconds. Longer events are dropped, which keeps the sums finite.
constexpr double kLongestEvent = 1e15;
constexpr std::string_view kDigits = "0123456789";

// The members of an event, extracted in a single pass.
struct Event {
  JsonView phase, category, name, process, thread, start, length, arguments;

  explicit Event(const JsonView& event) {
    for (const JsonView member : event.children()) {
      const std::string key = member.key();
      if (key == "ph") phase = member;
      if (key == "cat") category = member;
      if (key == "name") name = member;
      if (key == "pid") process = member;
      if (key == "tid") thread = member;
      if (key == "ts") start = member;
      if (key == "dur") length = member;
      if (key == "args") arguments = member;
    }
  }
};

// Removes the parts of a name that change between runs or edits: step numbers, addresses and line
// numbers.
std::string stable_name(std::string name) {
  if (name.starts_with("ProfilerStep#")) return "ProfilerStep";
  if (const std::size_t at = name.find(" at 0x"); at != std::string::npos) {
    name.erase(at, name.find('>', at) - at);  // "<built-in method mm of type object at 0x7f…>"
  }
  if (const std::size_t at = name.find(".py("); at != std::string::npos) {
    const std::size_t end = name.find_first_not_of(kDigits, at + 4);  // "model.py(12): forward"
    if (end != std::string::npos && name[end] == ')') name.erase(at + 3, end - at - 2);
  }
  return name;
}

std::string shapes_in(const JsonView& arguments) {
  JsonView dims = arguments["Input Dims"];
  if (!dims) dims = arguments["Input dims"];
  std::string shapes = dims.text();
  if (shapes.find_first_of(kDigits) == std::string::npos) return "";
  std::erase_if(shapes, [](char letter) { return letter == ' ' || letter == '\n'; });
  return replace_all(shapes, ",", ", ");
}

std::optional<std::int64_t> count_in(const JsonView& json) {
  return parse_integer<std::int64_t>(json.text());
}

std::vector<std::int64_t> dimensions_in(const JsonView& json) {
  std::vector<std::int64_t> sizes;
  for (const JsonView size : json.children()) {
    if (!count_in(size) || sizes.size() == 3) return {};
    sizes.push_back(count_in(size).value_or(0));
  }
  return sizes;
}

LaunchSettings launch_in(const JsonView& arguments) {
  if (!arguments) return {};
  return {.registers = count_in(arguments["registers per thread"]),
          .shared_bytes = count_in(arguments["shared memory"]),
          .grid = dimensions_in(arguments["grid"]),
          .block = dimensions_in(arguments["block"])};
}

// These categories only mark a period of time, in which other events do the work.
bool is_marker(std::string_view category) {
  return category == "trace" || category == "gpu_user_annotation" || category == "cuda_sync";
}

bool waits_for_gpu(std::string_view name) {
  return (name.starts_with("cu") || name.starts_with("hip")) && name.ends_with("Synchronize");
}

class TraceReader {
 public:
  void add(const JsonView& json) {
    const Event event(json);
    const std::string phase = event.phase.text();
    if (phase != "X" && phase != "B" && phase != "E") return;
    const double start = event.start.as_double();
    if (!std::isfinite(start)) throw json.error("this event has no time, \"ts\"");
    Thread& thread = threads_[{event.process.text(), event.thread.text()}];
    if (phase == "E") {
      if (thread.begun.empty()) return;
      thread.spans[thread.begun.back()].end = start;
      thread.begun.pop_back();
      return;
    }
    const std::string category = to_lower(event.category.text());
    if (phase == "X" && is_marker(category)) return;
    if (phase == "B") thread.begun.push_back(thread.spans.size());
    Span span{.start = start,
              .end = phase == "X" ? start + event.length.as_double() : -kLongestEvent,
              .entry = entry_for(stable_name(event.name.text()), shapes_in(event.arguments))};
    const auto id = event.arguments["External id"].number();
    if (runs_on_gpu(category)) {
      has_gpu_ = true;
      span.launched_by = id.value_or(0);
      span.activity = category == "kernel" ? Activity::Kernel : Activity::Copy;
      span.arguments = event.arguments;
    } else if (id && (category == "cpu_op" || category == "operator")) {
      operators_.try_emplace(*id, span.entry);
    }
    thread.spans.push_back(span);
  }

  std::vector<ProfileEntry> finish() && {
    for (auto& [id, thread] : threads_) {
      // An event that was still open when the recording ended has a negative length, or no end.
      std::erase_if(thread.spans, [](const Span& span) {
        return !(span.end >= span.start && span.end - span.start < kLongestEvent);
      });
      for (Span& span : thread.spans) {
        if (span.launched_by != 0) attach_to_operator(span);
        count_call(span);
      }
      attribute_self_time(thread.spans);
    }
    // Drop synchronisation calls. They grow with the kernel that they wait for, and would be blamed
    // in its place.
    std::erase_if(entries_, [&](const ProfileEntry& entry) {
      return entry.calls == 0 || entry.name.empty() || (has_gpu_ && waits_for_gpu(entry.name));
    });
    return std::move(entries_);
  }

 private:
  struct Span {
    double start = 0;
    double end = 0;
    std::size_t entry = 0;
    double launched_by = 0;  // The "External id" of a GPU event.
    Activity activity = Activity::Host;
    JsonView arguments;  // Of a GPU event.
  };
  struct Thread {
    std::vector<Span> spans;
    std::vector<std::size_t> begun;
  };

  std::size_t entry_for(const std::string& name, const std::string& shapes) {
    const auto [place, is_new] = entry_indexes_.try_emplace(name + '\0' + shapes, entries_.size());
    if (is_new) entries_.push_back({name, shapes, 0});
    return place->second;
  }

  void count_call(const Span& span) {
    ProfileEntry& entry = entries_[span.entry];
    merge_into(entry, {.calls = 1, .activity = span.activity, .launch = launch_in(span.arguments)});
  }

  // A GPU kernel has no input shapes, so label it with the operator that launched it and its
  // shapes.
  void attach_to_operator(Span& span) {
    const auto found = operators_.find(span.launched_by);
    if (found == operators_.end()) return;
    const ProfileEntry& launcher = entries_[found->second];
    const std::string shapes(trim(launcher.name + " " + launcher.shapes));
    span.entry = entry_for(std::string(entries_[span.entry].name), shapes);
  }

  // Gives each moment to the open event that started last. This also handles events that overlap
  // without nesting, which rounded timestamps can cause.
  void attribute_self_time(std::vector<Span>& spans) {
    std::ranges::stable_sort(spans, {},
                             [](const Span& span) { return std::tuple(span.start, -span.end); });
    std::vector<const Span*> open;
    double now = 0;
    const auto pass_time_until = [&](double time) {
      for (; !open.empty(); open.pop_back()) {
        const double until = std::min(time, open.back()->end);
        if (until > now) entries_[open.back()->entry].self_seconds += (until - now) * kMicrosecond;
        now = std::max(now, until);
        if (open.back()->end > time) break;
      }
      now = time;
    };
    for (const Span& span : spans) {
      pass_time_until(span.start);
      open.push_back(&span);
    }
    pass_time_until(std::numeric_limits<double>::infinity());
  }

  std::vector<ProfileEntry> entries_;
  std::unordered_map<std::string, std::size_t> entry_indexes_;
  std::unordered_map<double, std::size_t> operators_;  // Entries by "External id".
  std::map<std::pair<std::string, std::string>, Thread> threads_;
  bool has_gpu_ = false;
};

// The format allows a top-level array without its closing bracket, so that a tracer can just
// append.
void close_bare_array(std::string& text) {
  std::string_view rest = trim(text);
  if (rest.ends_with(',')) rest = trim(rest.substr(0, rest.size() - 1));
  if (!rest.starts_with('[') || !rest.ends_with('}')) return;
  text.resize(static_cast<std::size_t>(rest.data() - text.data()) + rest.size());
  text += ']';
}

}  // namespace

bool runs_on_gpu(std::string_view category) {
  return category == "kernel" || category == "memcpy" || category == "memset" ||
         category.starts_with("gpu_");
}

std::vector<ProfileEntry> read_trace(std::string bytes, std::string_view origin) {
  bytes = gunzip_if_compressed(std::move(bytes), origin);
  if (is_sqlite_file(bytes)) return read_nsys_export(std::move(bytes), origin);
  std::string text = normalize_text(std::move(bytes), origin);
  close_bare_array(text);
  const auto invalid_trace = [&](std::string_view cause) {
    return bad_input_at({std::string(origin)}, cause,
                        "Write a trace in Chrome's format, as `export_chrome_trace` does, or "
                        "an SQLite export of Nsight Systems");
  };
  const std::size_t start = text.find_first_not_of(" \t\n");
  if (start == std::string::npos || (text[start] != '{' && text[start] != '[')) {
    throw invalid_trace("it is not JSON");
  }
  const Document document{text, origin};
  const JsonScan scan = scan_json(document, start);
  if (!scan.valid) throw scan.error();
  const std::string_view rest = trim(document.text.substr(start + scan.json.text.size()));
  if (!rest.empty()) {
    throw document.error_at(rest, "more follows the trace",
                            "Write each trace to a file of its own in $PERFSHERIFF_OUTPUT_DIR");
  }
  const JsonView root(scan.json);
  TraceReader reader;
  for (const JsonView event : (root.is_array() ? root : root["traceEvents"]).children()) {
    if (event.is_object()) reader.add(event);
  }
  std::vector<ProfileEntry> entries = std::move(reader).finish();
  if (entries.empty()) throw invalid_trace("it holds no event with a name and a duration");
  return entries;
}

}  // namespace perfsheriff::formats
