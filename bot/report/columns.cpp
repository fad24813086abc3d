#include "bot/report/columns.h"

#include <algorithm>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

std::size_t width_of(std::string_view text) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

std::string aligned(Rows rows, std::size_t widest) {
  std::vector<bool> to_the_right;
  for (std::string& heading : rows.front()) {
    to_the_right.push_back(heading.ends_with(':'));
    if (to_the_right.back()) heading.pop_back();
  }
  std::vector<std::size_t> widths(to_the_right.size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], std::min(width_of(row[i]), widest));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], width_of(row[i])), ' ');
      line += (to_the_right[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace perfsheriff
