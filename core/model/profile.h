// Operations on the parts of a profile (core/model/measurement.h) that the runner and the bot
// share: merging entries, building call trees, and the names of generated kernels.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/measurement.h"

namespace perfsheriff {

// Longer names and shapes are cut, in bytes.
inline constexpr std::size_t kLongestProfileName = 500;

// Clears each of `kept`'s settings that differs in `other`.
void keep_common(LaunchSettings& kept, const LaunchSettings& other);

// Adds `entry` to `sum`, which stands for the same function.
void merge_into(ProfileEntry& sum, const ProfileEntry& entry);

// Whether a compiler such as Inductor, Triton or XLA made up this kernel's name. Such names end in
// a serial number, which shifts when a kernel is added to the graph or removed from it.
bool is_generated_kernel(std::string_view name);

struct NumberedName {
  std::string_view stem;
  std::optional<int> number;
};
// Splits "triton_poi_fused_add_12" into "triton_poi_fused_add" and 12. A name without a number is
// all stem. Triton's suffix for the arguments is dropped, so "softmax_0d1d2" is "softmax" and 0.
NumberedName split_number(std::string_view name);

// Sums call stacks into a tree.
class CallTreeBuilder {
 public:
  // `stack` starts with the outermost function.
  void add(std::span<const std::string_view> stack, double seconds);

  // The `limit` largest nodes, with each node's callees sorted by name. The time of a dropped node
  // stays in its caller.
  std::vector<CallNode> tree(std::size_t limit) const;

 private:
  struct Node {
    double seconds = 0;
    std::map<std::string, std::size_t, std::less<>> callees;
  };
  std::vector<Node> nodes_ = std::vector<Node>(1);  // The first is the root, which has no name.
};

}  // namespace perfsheriff
