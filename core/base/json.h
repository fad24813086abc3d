// Parses and prints JSON documents, with nlohmann_json. This header is slow to compile, so include
// it only in source files. To store a struct, use core/base/codec.h instead.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace perfsheriff {

using Json = nlohmann::ordered_json;

// Throws bad input, with `origin` and the line, for invalid JSON. Also rejects deep nesting, which
// could overflow the stack.
Json parse_json(std::string_view text, std::string_view origin);

// Never throws: invalid UTF-8 is replaced, and a number that is not finite becomes null.
std::string dump_json(const Json& json, int indent = -1);

// The member `key` of an object, or null if it is missing or null. Throws bad input if `object` is
// not an object.
const Json* find_field(const Json& object, const char* key);
// Sets the member `key` of an object, unless `value` is null.
void set_field(Json& object, const char* key, Json value);

}  // namespace perfsheriff
