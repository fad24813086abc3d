#include "core/base/json.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr int kDeepestNesting = 200;

Place place_of(std::string_view text, std::size_t offset, std::string_view origin) {
  const auto line = std::ranges::count(text.substr(0, offset), '\n');
  return {std::string(origin), static_cast<std::size_t>(line) + 1};
}

// The library's parser callback could do this, but makes long arrays quadratic.
void check_depth(std::string_view text, std::string_view origin) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\0') throw bad_input_at(place_of(text, at, origin), "a NUL byte is not JSON");
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kDeepestNesting) {
      throw bad_input_at(place_of(text, at, origin),
                         fmt::format("JSON is nested more than {} deep", kDeepestNesting));
    }
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  check_depth(text, origin);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view message = error.what();
    throw bad_input_at(place_of(text, error.byte - 1, origin),
                       printable(head_of(message.substr(message.find(": ") + 2), 200)));
  } catch (const Json::out_of_range&) {
    throw bad_input_at({std::string(origin)}, "a number is too large");
  }
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace perfsheriff
