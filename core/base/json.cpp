#include "core/base/json.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/json_members.h"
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

// Takes the library's events, and builds the same tree as it would, but through `member_of`.
class TreeBuilder {
 public:
  explicit TreeBuilder(Json& root) : next_(&root) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(Json::number_integer_t value) { return put(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return put(value); }
  bool number_float(double value, const std::string& /*text*/) { return put(value); }
  bool string(std::string& value) { return put(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(Json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& name) {
    next_ = &member_of(*open_.back(), name);
    return true;
  }
  template <class Exception>
  bool parse_error(std::size_t /*read*/, const std::string& /*token*/, const Exception& fault) {
    throw fault;
  }

 private:
  Json& place() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
  }
  bool put(Json value) {
    place() = std::move(value);
    return true;
  }
  bool open(Json::value_t type) {
    open_.push_back(&(place() = Json(type)));
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  std::vector<Json*> open_;
};

}  // namespace

Json& member_of(Json& object, const std::string& key) {
  constexpr std::size_t kUsualMembers = 8;
  auto& members = object.get_ref<Json::object_t&>();
  if (members.size() == members.capacity()) {
    Json::object_t larger;
    larger.reserve(std::max(kUsualMembers, 2 * members.size()));
    for (auto& [name, value] : members) larger.emplace_back(name, std::move(value));
    members.swap(larger);
  }
  return members[key];
}

Json parse_json(std::string_view text, std::string_view origin) {
  check_depth(text, origin);
  try {
    Json root;
    TreeBuilder builder(root);
    Json::sax_parse(text, &builder);
    return root;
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
