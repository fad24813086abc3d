#include "core/model/profile.h"

#include <algorithm>
#include <numeric>

#include "core/base/numbers.h"

namespace perfsheriff {

void keep_common(LaunchSettings& kept, const LaunchSettings& other) {
  if (kept.registers != other.registers) kept.registers.reset();
  if (kept.shared_bytes != other.shared_bytes) kept.shared_bytes.reset();
  if (kept.grid != other.grid) kept.grid.clear();
  if (kept.block != other.block) kept.block.clear();
}

void merge_into(ProfileEntry& sum, const ProfileEntry& entry) {
  sum.self_seconds += entry.self_seconds;
  if (entry.calls) sum.calls = sum.calls.value_or(0) + *entry.calls;
  if (sum.binary.empty()) sum.binary = entry.binary;
  if (sum.source.empty()) sum.source = entry.source;
  // A trace may give a kernel and the host's call that launches it the same name.
  if (sum.activity == entry.activity) {
    keep_common(sum.launch, entry.launch);
  } else if (sum.activity == Activity::Host) {
    sum.activity = entry.activity;
    sum.launch = entry.launch;
  }
}

bool is_generated_kernel(std::string_view name) {
  return name.starts_with("triton_") || name.find("_fused_") != std::string_view::npos ||
         split_number(name).stem.ends_with("fusion");
}

NumberedName split_number(std::string_view name) {
  std::size_t last = name.find_last_of("_.");
  NumberedName unnumbered{name};
  // Triton 2 appends what it knows of each argument, as in "triton_poi_fused_add_12_0d1d2de".
  if (last != std::string_view::npos && last > 0 && name.substr(last).starts_with("_0d") &&
      name.find_first_not_of("0123456789cde", last + 1) == std::string_view::npos) {
    name = name.substr(0, last);
    last = name.find_last_of("_.");
    unnumbered = {name, 0};
  }
  if (last == std::string_view::npos) return unnumbered;
  const std::optional<int> number = parse_integer<int>(name.substr(last + 1));
  return number ? NumberedName{name.substr(0, last), number} : unnumbered;
}

void CallTreeBuilder::add(std::span<const std::string_view> stack, double seconds) {
  std::size_t node = 0;
  for (const std::string_view name : stack) {
    auto& callees = nodes_[node].callees;
    if (const auto found = callees.find(name); found != callees.end()) {
      node = found->second;
    } else {
      node = nodes_.size();
      callees.emplace(name, node);
      nodes_.emplace_back();
    }
    nodes_[node].seconds += seconds;
  }
}

std::vector<CallNode> CallTreeBuilder::tree(std::size_t limit) const {
  // A caller is at least as large as its callee and was added before it, so it is kept first.
  std::vector<std::size_t> by_size(nodes_.size() - 1);
  std::iota(by_size.begin(), by_size.end(), 1);
  std::ranges::stable_sort(by_size, std::greater(),
                           [&](std::size_t node) { return nodes_[node].seconds; });
  by_size.resize(std::min(by_size.size(), limit));
  std::vector<bool> kept(nodes_.size());
  for (const std::size_t node : by_size) kept[node] = true;

  std::vector<CallNode> tree;
  std::vector<std::pair<std::size_t, CallNode>> waiting{{0, {.depth = -1}}};
  while (!waiting.empty()) {
    const auto [node, call] = std::move(waiting.back());
    waiting.pop_back();
    if (node != 0) tree.push_back(call);
    const auto& callees = nodes_[node].callees;
    for (auto callee = callees.rbegin(); callee != callees.rend(); ++callee) {
      const auto& [name, index] = *callee;
      if (kept[index]) waiting.push_back({index, {name, call.depth + 1, nodes_[index].seconds}});
    }
  }
  return tree;
}

}  // namespace perfsheriff
