#include "core/base/json.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr int kMaxDepth = 200;

InputLocation location_at(std::string_view text, std::size_t offset, std::string_view origin) {
  const auto line = std::ranges::count(text.substr(0, offset), '\n');
  return {std::string(origin), static_cast<std::size_t>(line) + 1};
}

// The library's parser callback could limit the depth too, but it takes quadratic time on long
// arrays.
void check_depth(std::string_view text, std::string_view origin) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\0') throw bad_input_at(location_at(text, at, origin), "a NUL byte is not JSON");
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxDepth) {
      throw bad_input_at(location_at(text, at, origin),
                         fmt::format("JSON is nested more than {} deep", kMaxDepth));
    }
  }
}

// Like `object[key]`, but faster. An ordered_json object is a vector of pairs with const keys,
// which cannot be moved, so growing it deep-copies every value. This grows it by moving the values.
Json& find_or_add_member(Json& object, const std::string& key) {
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

// A SAX handler that builds the same tree as the library's own parser, but adds members with
// `find_or_add_member`, which is faster.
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
    next_ = &find_or_add_member(*open_.back(), name);
    return true;
  }
  template <class Exception>
  bool parse_error(std::size_t /*read*/, const std::string& /*token*/, const Exception& error) {
    throw error;
  }

 private:
  Json& next_slot() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
  }
  bool put(Json value) {
    next_slot() = std::move(value);
    return true;
  }
  bool open(Json::value_t type) {
    open_.push_back(&(next_slot() = Json(type)));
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

Json parse_json(std::string_view text, std::string_view origin) {
  check_depth(text, origin);
  try {
    Json root;
    TreeBuilder builder(root);
    Json::sax_parse(text, &builder);
    return root;
  } catch (const Json::parse_error& error) {
    const std::string_view message = error.what();
    throw bad_input_at(location_at(text, error.byte - 1, origin),
                       printable(first_bytes(message.substr(message.find(": ") + 2), 200)));
  } catch (const Json::out_of_range&) {
    throw bad_input_at({std::string(origin)}, "a number is too large");
  }
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json* find_field(const Json& object, const char* key) {
  if (!object.is_object()) {
    throw bad_input("found {} where an object with '{}' belongs", object.type_name(), key);
  }
  const auto field = object.find(key);
  return field == object.end() || field->is_null() ? nullptr : &*field;
}

void set_field(Json& object, const char* key, Json value) {
  if (!value.is_null()) find_or_add_member(object, key) = std::move(value);
}

}  // namespace perfsheriff
