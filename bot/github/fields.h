// Reading GitHub's JSON, in which nearly any member may be missing, null or `{}`. This header is
// heavy: include it in source files only.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bot/github/types.h"
#include "core/base/json.h"

namespace perfsheriff::github {

// A success's body. One that is no JSON was cut short, or is a gateway's page: try again.
Json read_answer(std::string_view body);

// The member at a path such as "/user/login". It is null, empty or 0 if there is none of the type.
const Json& at(const Json& json, std::string_view path);
std::string text_at(const Json& json, std::string_view path);
std::int64_t number_at(const Json& json, std::string_view path);
Time time_at(const Json& json, std::string_view path);

User read_user(const Json& json);
Issue read_issue(const Json& json);
Comment read_comment(const Json& json);
PullRequest read_pull_request(const Json& json);

}  // namespace perfsheriff::github
