// In the JSON that we print, what is missing is null, and never 0 or "".
#pragma once

#include <optional>
#include <string>

#include "core/base/json.h"

namespace perfsheriff {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace perfsheriff
