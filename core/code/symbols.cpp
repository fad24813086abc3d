// Normalises the names of functions (see core/code/disassembly.h).

#include "core/base/text.h"
#include "core/code/disassembly.h"
#include "core/formats/samples.h"

namespace perfsheriff::code {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kAnonymous = "(anonymous namespace)";

// Removes the last pair of parentheses, if only qualifiers such as `const` follow it.
std::string_view without_parameters(std::string_view name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string_view::npos ||
      name.find_first_of(":>}.", close) != std::string_view::npos) {
    return name;
  }
  int depth = 0;
  for (std::size_t at = close; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) {
      return name.substr(0, at).ends_with(kOperator) ? name : name.substr(0, at);
    }
  }
  return name;
}

// Only a template's name has a return type. It ends at the last space outside brackets.
std::string_view without_return_type(std::string_view name) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (depth == 0 && name.substr(at).starts_with(kOperator)) break;
    const char letter = name[at];
    if (letter == '<' || letter == '(' || letter == '{') ++depth;
    if (letter == '>' || letter == ')' || letter == '}') --depth;
    // The `const` of an enclosing function, as in "A::f() const::{lambda()#1}", is in the name.
    if (letter == ' ' && depth == 0 && !name.substr(at).starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

}  // namespace

std::string_view without_clone_suffix(std::string_view symbol) {
  for (const char* suffix : {".localalias", "@"}) symbol = symbol.substr(0, symbol.find(suffix, 1));
  return formats::without_compiler_suffix(symbol);
}

std::string short_name(std::string_view symbol) {
  return std::string(without_return_type(without_parameters(without_clone_suffix(symbol))));
}

std::string profile_key(std::string_view symbol) {
  const std::string name =
      replace_all(replace_all(short_name(symbol), kAnonymous, ""), "<unnamed>", "");
  std::string key;
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char letter = name[at];
    // Rust's "<Type as Trait>::f" opens with a bracket that holds no template arguments.
    if (letter == '<' && at > 0 && !key.ends_with(kOperator) && !key.ends_with('<')) {
      ++depth;
    } else if (letter == '>' && depth > 0) {
      --depth;
    } else if (depth == 0 && letter != ' ' && letter != ':') {
      key += letter;
    }
  }
  return key;
}

}  // namespace perfsheriff::code
