// Structs as JSON text, for the store and for the runner. The definitions are instantiated beside
// each struct's list of fields (core/base/json_fields.h), so callers never compile a JSON library.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

template <class T>
std::string encode(const T& value);

// A missing field keeps its default and an unknown one is passed over, so that a later version
// reads what an earlier one stored. `origin` names the text in errors.
template <class T>
T decode(std::string_view text, std::string_view origin = "stored JSON");

}  // namespace perfsheriff
