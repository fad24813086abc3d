#include "core/code/compare.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/base/names.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/document.h"

namespace perfsheriff::code {
namespace {

constexpr double kHotShare = 0.01;
// In a short run, one stray sample is more than that share. So a sampled function also needs about
// six samples, unless it takes a large share.
constexpr double kLeastSampledSeconds = 0.002;
constexpr double kLargeShare = 0.2;
constexpr std::size_t kMostListed = 20;
constexpr std::size_t kMostNewCalls = 5;
constexpr std::size_t kMostRemarks = 5;
constexpr std::size_t kLongestText = 300;

std::string truncated(std::string_view text) {
  return std::string(first_bytes(text, kLongestText));
}

// The architecture and the name. For a CPU function, the architecture is empty.
using RoutineKey = std::pair<std::string, std::string>;

void add_clone(Routine& whole, const Routine& clone) {
  CodeTraits& sum = whole.traits;
  (whole.text += '\n') += clone.text;
  whole.aliases.insert(whole.aliases.end(), clone.aliases.begin(), clone.aliases.end());
  sum.size += clone.traits.size;
  sum.instructions += clone.traits.instructions;
  // The compiler expects a cold part never to run, so what it does explains no change in speed.
  if (clone.name.find(".cold") != std::string::npos) return;
  whole.calls.insert(clone.calls.begin(), clone.calls.end());
  sum.stack_accesses += clone.traits.stack_accesses;
  sum.divisions += clone.traits.divisions;
  sum.vector_bits = std::max(sum.vector_bits, clone.traits.vector_bits);
}

// A function together with the compiler's clones of it.
struct MergedRoutine {
  Routine routine;
  std::vector<std::uint64_t> addresses;  // Of the parts that are not cold.
};

std::map<RoutineKey, MergedRoutine> merge_clones(std::vector<Routine> routines) {
  const auto is_cold = [](const Routine& one) {
    return one.name.find(".cold") != std::string::npos;
  };
  // Clones are numbered differently from build to build, so their text gives the order.
  std::ranges::stable_sort(routines, [&](const Routine& one, const Routine& other) {
    return is_cold(one) != is_cold(other) ? is_cold(other) : one.text < other.text;
  });
  std::set<std::string> kernels;
  for (const Routine& routine : routines) {
    if (!routine.architecture.empty()) kernels.insert(routine.name);
  }
  std::map<RoutineKey, MergedRoutine> merged;
  for (Routine& routine : routines) {
    std::string name(without_clone_suffix(routine.name));
    // For each kernel, nvcc makes host functions that only launch it.
    if (routine.architecture.empty() &&
        (kernels.contains(name) || name.find("__device_stub_") != std::string::npos)) {
      continue;
    }
    const auto [place, is_new] = merged.try_emplace({routine.architecture, std::move(name)});
    if (!is_cold(routine)) place->second.addresses.push_back(routine.traits.address);
    if (is_new) {
      place->second.routine = std::move(routine);
    } else if (routine.architecture.empty()) {  // Many modules may hold a copy of one kernel.
      add_clone(place->second.routine, routine);
    }
  }
  return merged;
}

struct RoutinePair {
  const MergedRoutine* before = nullptr;
  const MergedRoutine* after = nullptr;
};

// Pairs functions by their full names. One that is left over may have changed its parameters, so
// it is then paired by its short name.
std::vector<RoutinePair> pair_routines(const std::map<RoutineKey, MergedRoutine>& before,
                                       const std::map<RoutineKey, MergedRoutine>& after) {
  std::multimap<RoutineKey, const MergedRoutine*> removed;
  for (const auto& [key, one] : before) {
    if (!after.contains(key)) removed.emplace(RoutineKey{key.first, short_name(key.second)}, &one);
  }
  std::vector<RoutinePair> pairs;
  for (const auto& [key, one] : after) {
    RoutinePair& pair = pairs.emplace_back(RoutinePair{.after = &one});
    if (const auto same = before.find(key); same != before.end()) {
      pair.before = &same->second;
    } else if (auto node = removed.extract({key.first, short_name(key.second)})) {
      pair.before = node.mapped();
    }
  }
  for (const auto& [key, one] : removed) pairs.push_back({.before = one});
  return pairs;
}

auto traits_beyond_size(const CodeTraits& one) {
  return std::tie(one.stack_accesses, one.vector_bits, one.divisions, one.registers,
                  one.spill_bytes, one.shared_bytes, one.load_bytes, one.double_instructions,
                  one.tensor_instructions);
}

CodeChange change_between(const RoutinePair& pair) {
  if (pair.before == nullptr || pair.after == nullptr) return CodeChange::Instructions;
  const Routine& before = pair.before->routine;
  const Routine& after = pair.after->routine;
  if (before.text != after.text ||
      traits_beyond_size(before.traits) != traits_beyond_size(after.traits)) {
    return CodeChange::Instructions;
  }
  // With the same instructions, another size means other padding between them.
  return pair.before->addresses != pair.after->addresses || before.traits.size != after.traits.size
             ? CodeChange::Moved
             : CodeChange::None;
}

std::vector<std::string> added_calls(const Routine& before, const Routine& after) {
  std::vector<std::string> calls;
  for (const std::string& callee : after.calls) {
    if (!before.calls.contains(callee) && calls.size() < kMostNewCalls)
      calls.push_back(truncated(callee));
  }
  return calls;
}

// A line of a diff. Its mark is ' ', '-' or '+'.
struct DiffLine {
  char mark = ' ';
  std::string_view text;
};

std::string_view opcode_in(std::string_view line) {
  if (line.starts_with('@')) line.remove_prefix(line.find(' ') + 1);
  return line.substr(0, line.find(' '));
}

// One new instruction shifts the targets of many jumps. So that the diff does not show all those,
// lines are matched without their targets.
std::string_view without_jump_target(std::string_view line) {
  const std::size_t space = line.rfind(' ');
  const std::string_view last = line.substr(space + 1);
  const bool is_label = last.size() > 1 && last.starts_with('L') &&
                        last.find_first_not_of("0123456789", 1) == std::string_view::npos;
  const std::string_view opcode = opcode_in(line);
  return is_label || opcode.starts_with("BRA") || opcode == "BSSY" ? line.substr(0, space) : line;
}

// A diff based on the longest common subsequence. That takes quadratic time, so in long texts only
// the common start and end are matched.
std::vector<DiffLine> diff_lines(std::string_view before, std::string_view after,
                                 bool ignores_targets) {
  constexpr std::size_t kMostCells = 1'000'000;
  struct Line {
    std::string_view text;
    std::string_view key;
  };
  const auto lines_in = [&](std::string_view text) {
    std::vector<Line> lines;
    for (const std::string_view line : formats::Lines(text)) {
      lines.push_back({line, ignores_targets ? without_jump_target(line) : line});
    }
    return lines;
  };
  const std::vector<Line> old = lines_in(before);
  const std::vector<Line> now = lines_in(after);
  const std::size_t shorter = std::min(old.size(), now.size());
  std::size_t head = 0;
  std::size_t tail = 0;
  while (head < shorter && old[head].key == now[head].key) ++head;
  while (head + tail < shorter &&
         old[old.size() - 1 - tail].key == now[now.size() - 1 - tail].key) {
    ++tail;
  }
  const std::size_t rows = old.size() - head - tail;
  const std::size_t columns = now.size() - head - tail;
  const bool fits_table = (rows + 1) * (columns + 1) <= kMostCells;
  std::vector<int> table(fits_table ? (rows + 1) * (columns + 1) : 0);
  const auto common = [&](std::size_t row, std::size_t column) -> int& {
    return table[row * (columns + 1) + column];
  };
  const auto same = [&](std::size_t row, std::size_t column) {
    return old[head + row].key == now[head + column].key;
  };
  for (std::size_t row = fits_table ? rows : 0; row-- > 0;) {
    for (std::size_t column = columns; column-- > 0;) {
      common(row, column) = same(row, column)
                                ? common(row + 1, column + 1) + 1
                                : std::max(common(row + 1, column), common(row, column + 1));
    }
  }
  std::vector<DiffLine> diff;
  diff.reserve(now.size() + rows);
  for (std::size_t at = 0; at < head; ++at) diff.push_back({' ', now[at].text});
  for (std::size_t row = 0, column = 0; row < rows || column < columns;) {
    const bool both_left = row < rows && column < columns;
    if (both_left && fits_table && same(row, column)) {
      diff.push_back({' ', now[head + column++].text});
      ++row;
    } else if (both_left ? !fits_table || common(row + 1, column) >= common(row, column + 1)
                         : row < rows) {
      diff.push_back({'-', old[head + row++].text});
    } else {
      diff.push_back({'+', now[head + column++].text});
    }
  }
  for (std::size_t at = now.size() - tail; at < now.size(); ++at)
    diff.push_back({' ', now[at].text});
  return diff;
}

}  // namespace

std::string diff_excerpt(std::string_view before, std::string_view after) {
  constexpr auto kCostly = names("div", "call", "STL", "LDL", "DFMA", "DMUL", "DADD", "LDG");
  constexpr std::ptrdiff_t kLinesBefore = 10;
  constexpr std::ptrdiff_t kLinesAfter = 10;
  constexpr std::ptrdiff_t kContext = 3;
  constexpr std::size_t kLongestLine = 100;
  if (before == after) return {};
  const auto differs = [](const DiffLine& line) { return line.mark != ' '; };
  std::vector<DiffLine> diff = diff_lines(before, after, true);
  if (std::ranges::none_of(diff, differs)) diff = diff_lines(before, after, false);
  if (std::ranges::none_of(diff, differs)) return {};

  std::set<std::string_view> old_opcodes;
  for (const std::string_view line : formats::Lines(before)) old_opcodes.insert(opcode_in(line));
  const auto relevance = [&](const DiffLine& line) {
    const std::string_view opcode = opcode_in(line.text);
    if (line.mark != '+' || old_opcodes.contains(opcode)) return differs(line) ? 1 : 0;
    const auto is_in_opcode = [&](auto part) {
      return opcode.find(part) != std::string_view::npos;
    };
    return std::ranges::any_of(kCostly, is_in_opcode) || opcode == "bl" ? 3 : 2;
  };
  const auto centre = std::ranges::max_element(diff, {}, relevance);
  auto first = centre - std::min(kLinesBefore, centre - diff.begin());
  auto end = centre + std::min(kLinesAfter, diff.end() - centre);
  while (std::find_if(first, end, differs) - first > kContext) ++first;
  while (end - centre > kContext && std::none_of(end - kContext - 1, end, differs)) --end;
  std::string excerpt;
  for (; first != end; ++first) {
    excerpt += fmt::format("{} {}\n", first->mark, first_bytes(first->text, kLongestLine));
  }
  return excerpt;
}

std::vector<HotFunction> hot_functions(std::span<const Profile> profiles) {
  std::map<std::tuple<std::string, std::string, bool>, double> shares;
  for (const Profile& profile : profiles) {
    for (const Activity activity : {Activity::Host, Activity::Kernel}) {
      double total = 0;
      for (const ProfileEntry& entry : profile.entries) {
        total += entry.activity == activity ? entry.self_seconds : 0;
      }
      for (const ProfileEntry& entry : profile.entries) {
        if (entry.activity != activity || entry.name.empty() || total <= 0 ||
            entry.self_seconds < kHotShare * total) {
          continue;
        }
        const bool is_sampled = !entry.calls;
        if (is_sampled &&
            entry.self_seconds < std::min(kLeastSampledSeconds, kLargeShare * total)) {
          continue;
        }
        double& share = shares[{entry.name, entry.binary, activity == Activity::Kernel}];
        share = std::max(share, entry.self_seconds / total);
      }
    }
  }
  std::vector<HotFunction> hot;
  for (const auto& [key, share] : shares) {
    const auto& [name, binary, is_kernel] = key;
    // Not every profile names the binaries. An entry without one sorts just before those with one.
    if (!hot.empty() && hot.back().name == name && hot.back().binary.empty() && !binary.empty()) {
      hot.pop_back();
    }
    hot.push_back({name, binary, is_kernel, share});
  }
  std::ranges::stable_sort(hot, std::greater(), &HotFunction::share);
  return hot;
}

Comparer::Comparer(std::vector<HotFunction> hot, bool only_hot)
    : hot_(std::move(hot)), found_(hot_.size()), only_hot_(only_hot) {
  for (const HotFunction& one : hot_) hot_keys_.push_back(profile_key(one.name));
}

// Marks the hot functions that this routine implements as found. Returns its share of the time, or
// 0 if it is not hot.
double Comparer::match_hot_functions(const std::string& binary, const Routine& routine) {
  if (hot_.empty()) return 0;
  const bool is_kernel = !routine.architecture.empty();
  double share = 0;
  const auto match = [&](const std::string& symbol) {
    const std::string key = profile_key(symbol);
    for (std::size_t index = 0; index < hot_.size(); ++index) {
      const HotFunction& one = hot_[index];
      if (one.is_kernel != is_kernel || key != hot_keys_[index]) continue;
      if (!one.binary.empty() && stable_file_name(one.binary) != stable_file_name(binary)) continue;
      // perf spells a function's name as objdump does, so it tells a template's instances apart.
      const bool names_instance = !is_kernel && one.name.find('<') != std::string::npos;
      if (names_instance && short_name(one.name) != short_name(symbol)) continue;
      found_[index] = true;
      share = std::max(share, one.share);
    }
  };
  match(routine.name);
  std::ranges::for_each(routine.aliases, match);
  return share;
}

void Comparer::add(const std::string& binary, std::vector<Routine> before,
                   std::vector<Routine> after) {
  const std::map<RoutineKey, MergedRoutine> old_routines = merge_clones(std::move(before));
  const std::map<RoutineKey, MergedRoutine> new_routines = merge_clones(std::move(after));
  for (const RoutinePair& pair : pair_routines(old_routines, new_routines)) {
    const Routine* old = pair.before == nullptr ? nullptr : &pair.before->routine;
    const Routine* now = pair.after == nullptr ? nullptr : &pair.after->routine;
    if (old == nullptr && now == nullptr) continue;
    const Routine& any = now == nullptr ? *old : *now;
    const double share = match_hot_functions(binary, any);
    const CodeChange change = change_between(pair);
    const bool in_both = old != nullptr && now != nullptr;
    if (in_both) {
      ++result_.compared;
      result_.changed += change == CodeChange::Instructions ? 1 : 0;
      result_.moved += change == CodeChange::Moved ? 1 : 0;
    }
    if (share > 0) {
      hot_changed_ |= change == CodeChange::Instructions;
      hot_moved_ |= change == CodeChange::Moved;
    } else if (only_hot_ || !in_both || change == CodeChange::None) {
      continue;  // If a function that was added or removed matters, its caller has changed too.
    } else if (!any.architecture.empty() && std::ranges::none_of(hot_, &HotFunction::is_kernel)) {
      hot_changed_ = true;  // A profile of the CPU cannot tell that a kernel is cold.
    }
    Ranked ranked{.difference = {.name = truncated(short_name(any.name)),
                                 .binary = binary,
                                 .architecture = any.architecture,
                                 .change = change,
                                 .hot = share > 0},
                  .share = share};
    CodeDifference& difference = ranked.difference;
    if (old != nullptr) difference.before = old->traits;
    if (now != nullptr) difference.after = now->traits;
    if (in_both && change == CodeChange::Instructions) {
      difference.new_calls = added_calls(*old, *now);
      ranked.traits_differ = !difference.new_calls.empty() ||
                             traits_beyond_size(old->traits) != traits_beyond_size(now->traits);
    }
    // A diff takes time, so it is made only for a function that enters the list.
    if (CodeDifference* listed = insert_by_rank(std::move(ranked)); listed != nullptr && in_both) {
      listed->excerpt = diff_excerpt(old->text, now->text);
    }
  }
}

// Returns the new entry, or null if it does not rank high enough.
CodeDifference* Comparer::insert_by_rank(Ranked ranked) {
  const auto rank = [](const Ranked& one) {
    const CodeDifference& difference = one.difference;
    const bool changed = difference.change == CodeChange::Instructions;
    const std::int64_t growth = difference.after.value_or(CodeTraits()).instructions -
                                difference.before.value_or(CodeTraits()).instructions;
    // Among a kernel's architectures the newest comes first, and "sm_100" is newer than "sm_90".
    return std::tuple(changed && difference.hot, one.share, changed,
                      !difference.architecture.empty(), one.traits_differ,
                      difference.architecture.size(), difference.architecture, std::abs(growth));
  };
  // Architectures, and binaries that link the same code, would repeat a function.
  const auto repeated = std::ranges::find_if(listed_, [&](const Ranked& other) {
    return other.difference.name == ranked.difference.name;
  });
  if (repeated != listed_.end()) {
    if (rank(*repeated) >= rank(ranked)) return nullptr;
    listed_.erase(repeated);
  }
  const auto place =
      std::ranges::upper_bound(listed_, rank(ranked), std::greater(), rank) - listed_.begin();
  if (static_cast<std::size_t>(place) >= kMostListed) return nullptr;
  listed_.insert(listed_.begin() + place, std::move(ranked));
  listed_.resize(std::min(listed_.size(), kMostListed));
  return &listed_[static_cast<std::size_t>(place)].difference;
}

void Comparer::add_remark(std::string_view remark) {
  std::vector<std::string>& remarks = result_.remarks;
  const std::string text = truncated(remark);
  if (remarks.size() < kMostRemarks && std::ranges::count(remarks, text) == 0) {
    remarks.push_back(text);
  }
}

CodeComparison Comparer::finish() && {
  const bool found_hot_code = std::ranges::count(found_, true) > 0;
  // What could not be read matters only if it may hold hot code.
  const bool read_all = result_.remarks.empty();
  bool complete = read_all || found_hot_code;
  for (std::size_t index = 0; index < hot_.size(); ++index) {
    const HotFunction& one = hot_[index];
    if (!found_[index] && one.is_kernel && !read_all) complete = false;
    // Skip the linker's PLT stubs, and hot functions outside the build, which cannot change.
    if (found_[index] || one.binary.empty() || one.name.ends_with("@plt")) continue;
    if (result_.remarks.empty())
      add_remark(fmt::format("{} in {} was not compared", one.name, one.binary));
    complete = false;
  }
  if (found_hot_code ? hot_changed_ : result_.changed > 0) {
    result_.overall = CodeChange::Instructions;
  } else if (complete && result_.compared > 0) {
    result_.overall =
        (found_hot_code ? hot_moved_ : result_.moved > 0) ? CodeChange::Moved : CodeChange::None;
  }
  for (Ranked& one : listed_) {
    // Nearly every change moves other code and leaves most kernels as they were. So such entries
    // are listed only if no instructions changed.
    const CodeDifference& difference = one.difference;
    const bool is_hot_function = difference.hot && difference.architecture.empty();
    const bool is_informative =
        difference.change == CodeChange::Instructions || is_hot_function ||
        (result_.overall != CodeChange::Instructions && difference.hot == found_hot_code);
    if (is_informative) result_.functions.push_back(std::move(one.difference));
  }
  return std::move(result_);
}

std::string stable_file_name(std::string_view path) {
  constexpr std::size_t kCargoHash = 16;
  if (const std::size_t version = path.rfind(".so."); version != std::string_view::npos) {
    return std::string(path.substr(0, version + 3));
  }
  const std::size_t dash = path.rfind('-');
  const bool hashed = dash != std::string_view::npos && path.size() - dash == kCargoHash + 1 &&
                      is_hex(path.substr(dash + 1));
  return std::string(hashed ? path.substr(0, dash) : path);
}

}  // namespace perfsheriff::code
