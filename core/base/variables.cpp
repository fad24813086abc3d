#include "core/base/variables.h"

#include <cctype>
#include <cstdlib>

namespace perfsheriff {

std::string read_variable(const std::string& name, std::string_view fallback) {
  const char* value = std::getenv(name.c_str());
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

std::string to_variable_name(std::string_view name) {
  std::string form;
  for (const unsigned char letter : name) {
    const bool continues_character = (letter & 0xC0) == 0x80;
    if (continues_character) continue;
    form += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
  }
  return form;
}

}  // namespace perfsheriff
