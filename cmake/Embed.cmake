# A script that writes the definition of bot/web/assets.h:
#   cmake -DOUTPUT=FILE "-DFILES=NAME=PATH;NAME=PATH" -P Embed.cmake

set(entries "")
foreach(entry IN LISTS FILES)
  string(REGEX MATCH "^([^=]+)=(.*)$" matched "${entry}")
  set(name "${CMAKE_MATCH_1}")
  file(READ "${CMAKE_MATCH_2}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${name}\", \"${bytes}\"sv},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"bot/web/assets.h\"

using namespace std::string_view_literals;

const std::map<std::string_view, std::string_view, std::less<>>& perfsheriff::web::assets() {
  static const std::map<std::string_view, std::string_view, std::less<>> all{
${entries}  };
  return all;
}
")
