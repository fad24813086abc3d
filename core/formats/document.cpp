#include "core/formats/document.h"

#include <algorithm>

#include "core/base/text.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
