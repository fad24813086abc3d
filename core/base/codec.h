// Converts structs to and from JSON text, for the store and the runner. PERFSHERIFF_CODEC
// (core/base/json_fields.h) instantiates these templates next to each struct's field list, so
// callers do not compile the JSON library.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

template <class T>
std::string encode(const T& value);

// A missing field keeps its default and an unknown field is ignored, so a newer version can read
// what an older one stored. `origin` names the text in errors.
template <class T>
T decode(std::string_view text, std::string_view origin = "stored JSON");

}  // namespace perfsheriff
