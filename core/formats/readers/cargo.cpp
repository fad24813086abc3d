#include "core/formats/readers/cargo.h"

#include <algorithm>

#include "core/base/saved_text.h"
#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/formats.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

// Matches "Running benches/sort.rs (target/release/deps/sort-f36c88332bd25d23)".
bool names_target(std::string_view line) {
  return line.starts_with("Running ") && line.find("deps") != kNpos && line.find('-') != kNpos;
}

// Returns the "/deps/sort-f36c88332bd25d23" that ends the line, if any. Only the end is matched,
// because in a log of both streams the line may start with a piece of the other stream.
std::string_view executable_ending(std::string_view line) {
  if (line.ends_with(')')) line.remove_suffix(1);
  const std::string_view path = line.substr(std::min(line.rfind("/deps/"), line.size()));
  const std::size_t dash = path.find_last_not_of("0123456789abcdef");
  return dash != kNpos && path[dash] == '-' && path.find(' ') == kNpos ? path : "";
}

// Matches "running 3 tests".
bool starts_libtest(std::string_view line) {
  return line.starts_with("running ") && (line.ends_with(" test") || line.ends_with(" tests"));
}

}  // namespace

void CargoTargets::read_line(std::string_view line) {
  if (starts_libtest(line)) allow_new_target();
  if (!names_target(line)) return;
  const std::string_view file = line.substr(line.find_last_of("/\\") + 1);
  program_ = file.substr(0, file.rfind('-'));
  // Two crates may have targets of the same name, but the hashes in their lines differ.
  current_ = numbers_.try_emplace(line, numbers_.size()).first->second;
}

void CargoTargets::allow_new_target() {
  if (program_.empty()) ++current_;
}

BenchmarkName CargoTargets::name_for(std::string_view benchmark) {
  std::map<std::size_t, std::size_t>& targets = seen_[{program_, benchmark}];
  const std::size_t ordinal = targets.try_emplace(current_, targets.size() + 1).first->second;
  return BenchmarkName{std::string(benchmark)}.add_place(program_).add_ordinal(ordinal);
}

std::string with_cargo_targets(std::string output, std::string_view log) {
  const std::string plain_log = normalize_text(std::string(log), "the log");
  std::vector<std::string_view> targets;
  for (const std::string_view line : Lines(plain_log)) {
    const std::string_view path = executable_ending(trim(line));
    if (!path.empty()) targets.push_back(path);
  }
  std::string named;
  std::size_t starts = 0;
  for (const std::string_view line : Lines(output)) {
    if (names_target(trim(line))) return output;
    if (starts_libtest(trim(line)) && ++starts <= targets.size()) {
      named.append("Running ").append(targets[starts - 1]).append("\n");
    }
    named.append(line).append("\n");
  }
  if (starts == 0 || starts != targets.size()) return output;
  if (!output.ends_with('\n')) named.pop_back();
  return named;
}

}  // namespace perfsheriff
