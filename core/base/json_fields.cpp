#include "core/base/json_fields.h"

#include <utility>

#include "core/base/json_members.h"

namespace perfsheriff {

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
