// Small tools for plain text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

using WordCounts = std::unordered_map<std::string_view, int>;

std::vector<std::string_view> split_words(std::string_view text);
WordCounts count_words(const std::vector<std::string_view>& words);
std::size_t edit_distance(std::string_view a, std::string_view b);
