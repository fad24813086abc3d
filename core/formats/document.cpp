#include "core/formats/document.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

#include "core/base/text.h"

namespace perfsheriff::formats {

Lines& Lines::operator++() {
  done_ = rest_.empty();
  line_ = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
  return *this;
}

InputLocation Document::location_of(std::string_view part) const {
  if (part.data() == nullptr) return {std::string(origin)};
  const auto line_ends = std::count(text.begin(), part.begin(), '\n');
  return {std::string(origin), static_cast<std::size_t>(line_ends) + 1};
}

bool Document::stops_at(std::string_view part) const {
  return std::all_of(part.end(), text.end(), [](char letter) { return letter == ' '; });
}

std::string_view Document::unfinished_line() const {
  return trim(text.substr(text.rfind('\n') + 1));
}

Error Document::error_at(std::string_view part, std::string_view cause,
                         std::string_view remedy) const {
  return bad_input_at(location_of(part), cause, remedy);
}

Error Document::cut_off_at(std::string_view part) const {
  return error_at(part, "the results are cut off here",
                  "Let the benchmark finish, or copy the whole file again");
}

std::vector<std::string_view> split_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size()))) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
  }
  return words;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  return fmt::format("'{}{}'", printable(first_bytes(text, kLongest)),
                     text.size() > kLongest ? "…" : "");
}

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

std::optional<double> parse_with_separators(std::string_view text, char mark,
                                            std::string_view separators) {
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

}  // namespace perfsheriff::formats
