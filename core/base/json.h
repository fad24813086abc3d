// JSON documents at the edges. This header is heavy: include it in source files only.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace perfsheriff {

using Json = nlohmann::ordered_json;

// Refuses nesting deep enough to overflow the stack. Errors give `origin` and the line.
Json parse_json(std::string_view text, std::string_view origin);

// Never throws: invalid UTF-8 is replaced, and a number that is not finite becomes null.
std::string dump_json(const Json& json, int indent = -1);

}  // namespace perfsheriff
