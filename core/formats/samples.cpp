#include "core/formats/samples.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"

namespace perfsheriff::formats {
namespace {

constexpr double kSecondsPerPeriod = 1e-9;  // The period of `cpu-clock` is in nanoseconds.
constexpr std::string_view kPySpy = "py-spy";
// Further frames, those nearest to the leaf, are dropped. perf itself stops at 127.
constexpr std::size_t kDeepestStack = 256;

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_unnamed(std::string_view symbol) {
  return symbol.starts_with("0x") || symbol == "[unknown]" ||
         symbol.find_first_not_of('0') == std::string_view::npos;
}

std::string function_name(std::string_view library, std::string_view symbol, bool in_kernel) {
  // Group unnamed code by library: addresses differ between builds, and JIT code is named by its
  // PID.
  if (is_unnamed(symbol)) {
    if (library.starts_with("[JIT]") || library.starts_with("perf-")) library = "[JIT]";
    return fmt::format("{} (no symbols)", in_kernel ? "[kernel]" : library);
  }
  return fmt::format("{}{}", first_bytes(without_compiler_suffix(symbol), kLongestProfileName),
                     in_kernel ? " [kernel]" : "");
}

// Splits "name (place)" at the parenthesis that matches the last one. Either part may hold more.
std::optional<std::pair<std::string_view, std::string_view>> split_place(std::string_view frame) {
  if (!frame.ends_with(')')) return std::nullopt;
  int open = 0;
  for (std::size_t at = frame.size(); at-- > 0;) {
    open += static_cast<int>(frame[at] == ')') - static_cast<int>(frame[at] == '(');
    if (open == 0) {
      return std::pair(trim(frame.substr(0, at)), frame.substr(at + 1, frame.size() - at - 2));
    }
  }
  return std::nullopt;
}

// The seconds of the sample that starts with "COMMAND PERIOD stacks:", or 0 for any other line.
double stack_sample_seconds(std::string_view line) {
  line = trim(line);
  if (!line.ends_with(':')) return 0;
  line.remove_suffix(1);
  const std::size_t event = line.rfind(' ') + 1;
  // Without privileges, perf adds the modifier ":u".
  if (event == 0 || !line.substr(event).starts_with(kStackEvent)) return 0;
  line = trim(line.substr(0, event));
  const std::size_t period = line.rfind(' ') + 1;
  if (trim(line.substr(0, period)) == kPySpy) return 0;
  return static_cast<double>(parse_integer<std::uint64_t>(line.substr(period)).value_or(0)) *
         kSecondsPerPeriod;
}

bool is_c_runtime(std::string_view library, std::string_view symbol) {
  return symbol == "_start" || library.starts_with("libc.so") || library.starts_with("libc-2.") ||
         library.starts_with("libpthread");
}

struct SampledStack {
  std::vector<std::string> frames;  // Innermost first.
  // The number of frames up to the outermost one of the program itself, or 0 if it has none. The
  // rest are the C runtime's, which starts the program and its threads. perf unwinds those only in
  // some runs, so keeping them would give `main` several places in the tree.
  std::size_t program_depth = 0;
};

// Adds the frame "ADDRESS symbol (binary)" to the stack.
void read_perf_frame(std::string_view line, SampledStack& stack,
                     std::map<std::string, CodePlace>& places) {
  line = trim(line);
  const std::size_t space = std::min(line.find(' '), line.size());
  const auto address = parse_integer<std::uint64_t>(line.substr(0, space), 16);
  const auto frame = split_place(line.substr(space));
  // Where unwinding fails, perf prints a last frame in no binary.
  if (!address || !frame || frame->second == "[unknown]") return;
  const auto [symbol, binary] = *frame;
  const bool in_kernel = (*address >> 63U) != 0;
  std::string name = function_name(last_component(binary), symbol, in_kernel);
  if (!in_kernel && binary.starts_with('/') && !places.contains(name)) {
    // An unnamed function has a binary, but no one place in it.
    places[name] = {std::string(binary), is_unnamed(symbol) ? 0 : *address};
  }
  if (stack.frames.empty() || stack.frames.back() != name) stack.frames.push_back(std::move(name));
  if (!in_kernel && !is_c_runtime(last_component(binary), symbol)) {
    stack.program_depth = stack.frames.size();
  }
}

}  // namespace

std::string_view without_compiler_suffix(std::string_view symbol) {
  constexpr std::size_t kRustHash = 19;
  for (const char* suffix :
       {" [clone ", ".isra.", ".constprop.", ".part.", ".cold", ".llvm.", ".lto_priv."}) {
    symbol = symbol.substr(0, symbol.find(suffix, 1));
  }
  const std::size_t hash = symbol.rfind("::h");
  const bool hashed = hash != std::string_view::npos && hash + kRustHash == symbol.size() &&
                      is_hex(symbol.substr(hash + 3));
  return hashed ? symbol.substr(0, hash) : symbol;
}

PerfReport read_perf_report(std::string_view report) {
  PerfReport read;
  std::map<std::string_view, double> by_command;
  std::set<std::string_view> pythons;
  bool in_stack_event = false;
  for (const std::string_view line : Lines(report)) {
    if (line.starts_with("# Samples:")) {
      in_stack_event = line.find(fmt::format("event '{}", kStackEvent)) != std::string_view::npos;
    }
    const std::vector<std::string_view> fields = split(line, '\t');
    if (in_stack_event || fields.size() < 4 || trim(fields[1]) == kPySpy) continue;
    const auto period = parse_integer<std::uint64_t>(trim(fields[0]));
    const std::string_view symbol = trim(fields[3]);  // "[.] name", or "[k] name" in the kernel.
    if (period.value_or(0) == 0 || symbol.size() < 3) continue;
    read.entries.push_back(
        {.name = function_name(trim(fields[2]), trim(symbol.substr(3)), symbol.starts_with("[k]")),
         .self_seconds = static_cast<double>(*period) * kSecondsPerPeriod});
    const ProfileEntry& entry = read.entries.back();
    by_command[trim(fields[1])] += entry.self_seconds;
    // Since Python 3.14, the loop may be a function for each opcode.
    if (entry.name.starts_with("_PyEval_EvalFrame") || entry.name.starts_with("_TAIL_CALL_")) {
      read.interpreter_seconds += entry.self_seconds;
      pythons.insert(trim(fields[1]));
    }
  }
  for (const std::string_view command : pythons) read.python_seconds += by_command[command];
  return read;
}

PerfStacks read_perf_script(std::string_view script) {
  PerfStacks stacks;
  SampledStack stack;
  double seconds = 0;
  const auto finish_sample = [&] {
    if (stack.program_depth > 0) stack.frames.resize(stack.program_depth);
    std::vector<std::string_view> outermost_first(stack.frames.rbegin(), stack.frames.rend());
    outermost_first.resize(std::min(outermost_first.size(), kDeepestStack));
    stacks.calls.add(outermost_first, seconds);
    stack = {};
  };
  for (const std::string_view line : Lines(script)) {
    if (!line.starts_with('\t')) {
      finish_sample();
      seconds = stack_sample_seconds(line);
    } else if (seconds > 0) {
      read_perf_frame(line, stack, stacks.places);
    }
  }
  finish_sample();
  return stacks;
}

PythonStacks read_py_spy(std::string_view folded, double seconds_per_sample,
                         const std::function<std::string(std::string_view file)>& source_of) {
  PythonStacks stacks;
  std::map<std::string_view, ProfileEntry> functions;  // By py-spy's "function (file:line)".
  for (const std::string_view line : Lines(folded)) {
    const std::size_t space = line.rfind(' ');
    const auto samples = parse_integer<std::uint32_t>(line.substr(space + 1));
    if (space == std::string_view::npos || !samples) continue;
    // A stack starts with its processes, as in `process 7:"python -c a; b"`.
    std::string_view frames = line.substr(0, space);
    if (frames.starts_with("process ")) {
      if (frames.find("\";process ") == std::string_view::npos) continue;
      const std::size_t end = frames.rfind("\";");
      frames = end == std::string_view::npos || frames.ends_with('"') ? "" : frames.substr(end + 2);
    }
    std::vector<std::string_view> stack;
    ProfileEntry* innermost = nullptr;
    for (const std::string_view frame : split(frames, ';')) {
      const auto parts = split_place(frame);
      if (!parts) continue;
      innermost = &functions[frame];
      if (innermost->name.empty()) {
        const std::string_view file = parts->second.substr(0, parts->second.rfind(':'));
        innermost->activity = Activity::Python;
        innermost->source = source_of(file);
        innermost->name = first_bytes(
            fmt::format("{}: {}",
                        innermost->source.empty() ? last_component(file) : innermost->source,
                        parts->first),
            kLongestProfileName);
      }
      const bool recurses = !stack.empty() && stack.back() == innermost->name;
      if (!recurses && stack.size() < kDeepestStack) stack.push_back(innermost->name);
    }
    if (innermost == nullptr) continue;
    innermost->self_seconds += *samples * seconds_per_sample;
    stacks.calls.add(stack, *samples * seconds_per_sample);
  }
  for (auto& [frame, function] : functions) stacks.entries.push_back(std::move(function));
  return stacks;
}

}  // namespace perfsheriff::formats
