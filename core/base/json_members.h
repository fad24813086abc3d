// An object of Json's is a vector of pairs with constant keys, which cannot be moved. So as it
// grows, it copies all its values, however large. This grows one by moving them.
#pragma once

#include <string>

#include "core/base/json.h"

namespace perfsheriff {

// As `object[key]`.
Json& find_or_add_member(Json& object, const std::string& key);

}  // namespace perfsheriff
