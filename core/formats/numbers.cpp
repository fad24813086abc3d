#include "core/formats/numbers.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Checks the thousands separators: groups of three digits, after a first group of one to three
// digits that does not start with a zero.
bool is_grouped(std::string_view whole, std::string_view separators) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const std::size_t first = whole.find_first_of(separators);
  if (first == kNpos) return true;
  if (first == 0 || first > 3 || whole.front() == '0' || (whole.size() - first) % 4 != 0)
    return false;
  for (std::size_t at = first; at < whole.size(); ++at) {
    const bool digit = whole[at] >= '0' && whole[at] <= '9';
    if ((at - first) % 4 == 0 ? whole[at] != whole[first] : !digit) return false;
  }
  return true;
}

std::optional<double> parse_with_separators(std::string_view text, char mark, std::string_view separators) {
  const std::size_t point = std::min(text.find(mark), text.size());
  std::string plain(text.substr(0, point));
  if (!is_grouped(plain, separators)) return std::nullopt;
  std::erase_if(plain, [&](char letter) { return separators.find(letter) != kNpos; });
  if (point < text.size()) plain.append(".").append(text.substr(point + 1));
  return parse_double(plain);
}

}  // namespace

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == kNpos;
}

std::optional<double> parse_double(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (text.empty() || end != text.end()) return std::nullopt;
  return error == std::errc() ? value : std::numeric_limits<double>::quiet_NaN();
}

LocalizedNumber parse_localized_number(std::string_view text) {
  std::string ascii(text);
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter >= 0x80; })) {
    for (const std::string_view gap : {"\u00A0", "\u202F", "\u2009", "’"}) {
      ascii = replace_all(ascii, gap, " ");
    }
    ascii = replace_all(ascii, "−", "-");
  }
  return {parse_with_separators(ascii, '.', ", '"), parse_with_separators(ascii, ',', ". '")};
}

}  // namespace perfsheriff
