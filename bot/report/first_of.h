#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace perfsheriff {

// The part of a list that is shown: at most `count` of it.
template <class T>
std::span<const T> first_of(const std::vector<T>& list, std::size_t count) {
  return std::span(list).first(std::min(count, list.size()));
}

}  // namespace perfsheriff
