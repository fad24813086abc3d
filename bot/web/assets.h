// The templates and static files, which cmake/Embed.cmake compiles into the program.
#pragma once

#include <functional>
#include <map>
#include <string_view>

namespace perfsheriff::web {

// Maps a path below bot/web/, such as "static/base.css", to the file's content.
const std::map<std::string_view, std::string_view, std::less<>>& assets();

}  // namespace perfsheriff::web
