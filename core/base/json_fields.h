// Generates a struct's JSON conversion from a list of its fields. Use the macros inside the
// struct's own namespace:
//
//   PERFSHERIFF_FIELDS(Pin, name, commit)   to_json and from_json
//   PERFSHERIFF_CODEC(Pin)                  encode and decode (core/base/codec.h), in one .cpp
//
// The list must name every member of the struct, or it does not compile. A struct with members that
// are stored elsewhere uses PERFSHERIFF_FIELDS_EXCEPT.
//
// The field names become the stored JSON keys. To rename a member, keep its key with
// PERFSHERIFF_STORED_AS. Durations and times are stored in seconds.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/clock.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/names.h"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(perfsheriff::Json& json, const std::optional<T>& value) {
    json = value ? perfsheriff::Json(*value) : perfsheriff::Json();
  }
  static void from_json(const perfsheriff::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

template <>
struct nlohmann::adl_serializer<perfsheriff::Duration> {
  static void to_json(perfsheriff::Json& json, perfsheriff::Duration value) {
    json = value.count();
  }
  static void from_json(const perfsheriff::Json& json, perfsheriff::Duration& value) {
    value = perfsheriff::Duration(json.get<double>());
  }
};

template <>
struct nlohmann::adl_serializer<perfsheriff::Time> {
  static void to_json(perfsheriff::Json& json, perfsheriff::Time value) {
    json = value.time_since_epoch().count();
  }
  static void from_json(const perfsheriff::Json& json, perfsheriff::Time& value) {
    value = perfsheriff::Time(perfsheriff::Duration(json.get<double>()));
  }
};

template <perfsheriff::NamedEnum E>
struct nlohmann::adl_serializer<E> {
  static void to_json(perfsheriff::Json& json, E value) { json = perfsheriff::name_of(value); }
  static void from_json(const perfsheriff::Json& json, E& value) {
    value = perfsheriff::parse_name<E>(json.get_ref<const std::string&>());
  }
};

namespace perfsheriff {

// The JSON key of a struct's member. PERFSHERIFF_STORED_AS overloads it.
template <class T>
constexpr const char* stored_key(const T& /*owner*/, const char* member) {
  return member;
}

inline const char* key_for_member(
    std::initializer_list<std::pair<std::string_view, const char*>> keys, const char* member) {
  for (const auto& [name, key] : keys) {
    if (name == member) return key;
  }
  return member;
}

template <class T>
void read_field(const Json& object, const char* key, T& value) {
  if (const Json* field = find_field(object, key)) field->get_to(value);
}

template <class T>
std::string encode(const T& value) {
  return dump_json(Json(value));
}

template <class T>
T decode(std::string_view text, std::string_view origin) {
  const Json json = parse_json(text, origin);
  try {
    return json.get<T>();
  } catch (const std::exception& error) {
    throw bad_input_at({std::string(origin)}, error.what());
  }
}

}  // namespace perfsheriff

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and member names.
#define PERFSHERIFF_WRITE_FIELD(field) set_field(json, stored_key(value, #field), value.field);
#define PERFSHERIFF_READ_FIELD(field) read_field(json, stored_key(value, #field), value.field);
#define PERFSHERIFF_WITH_COMMA(...) __VA_ARGS__ __VA_OPT__(, )

// `unstored` lists, in parentheses, the members that are left out of the JSON. The structured
// binding only counts: it is an error unless it has as many names as the struct has members.
#define PERFSHERIFF_FIELDS_EXCEPT(Type, unstored, ...)                                         \
  inline void check_member_count(const Type& whole_struct) {                                   \
    [[maybe_unused]] const auto& [PERFSHERIFF_WITH_COMMA unstored __VA_ARGS__] = whole_struct; \
  }                                                                                            \
  void to_json(Json& json, const Type& value) {                                                \
    json = Json::object();                                                                     \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(PERFSHERIFF_WRITE_FIELD, __VA_ARGS__))            \
  }                                                                                            \
  void from_json(const Json& json, Type& value) {                                              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(PERFSHERIFF_READ_FIELD, __VA_ARGS__))             \
  }

#define PERFSHERIFF_FIELDS(Type, ...) PERFSHERIFF_FIELDS_EXCEPT(Type, (), __VA_ARGS__)

// Gives renamed members their stored keys, as pairs of {"member", "key"}. It must come before the
// struct's list.
#define PERFSHERIFF_STORED_AS(Type, ...)                              \
  const char* stored_key(const Type& /*owner*/, const char* member) { \
    return key_for_member({__VA_ARGS__}, member);                     \
  }

// Declares the conversions of a type whose PERFSHERIFF_FIELDS is in another source file.
#define PERFSHERIFF_FIELDS_ELSEWHERE(Type)     \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value);

#define PERFSHERIFF_CODEC(Type)                   \
  template std::string encode<Type>(const Type&); \
  template Type decode<Type>(std::string_view, std::string_view);
// NOLINTEND(bugprone-macro-parentheses)
