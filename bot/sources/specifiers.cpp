#include "bot/sources/specifiers.h"

#include "core/base/text.h"

namespace perfsheriff {
namespace {

bool starts_alike(PythonVersion one, PythonVersion other, std::size_t numbers) {
  one.release.resize(numbers);
  other.release.resize(numbers);
  return one.release == other.release;
}

// Unset if it cannot be read.
std::optional<bool> meets_one(const PythonVersion& release, std::string_view specifier) {
  const std::string_view sign = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  specifier.remove_prefix(sign.size());
  const bool is_prefix = specifier.ends_with(".*");
  if (is_prefix) specifier.remove_suffix(2);
  const std::optional<PythonVersion> bound = PythonVersion::parse(specifier);
  if (!bound) return std::nullopt;
  const std::size_t numbers = bound->release.size();
  const bool same = is_prefix ? starts_alike(release, *bound, numbers) : release == *bound;
  if (sign == "==" || sign == "===") return same;
  if (sign == "!=") return !same;
  if (sign == "~=") return release >= *bound && starts_alike(release, *bound, numbers - 1);
  if (sign == ">=") return release >= *bound;
  if (sign == "<=") return release <= *bound;
  if (sign == ">") return release > *bound;
  if (sign == "<") return release < *bound;
  return std::nullopt;
}

}  // namespace

bool meets(const PythonVersion& release, std::string_view specifiers) {
  bool met = true;
  for (const std::string_view specifier : split(specifiers, ',')) {
    if (trim(specifier).empty()) continue;
    const std::optional<bool> answer = meets_one(release, trim(specifier));
    if (!answer) return true;
    met = met && *answer;
  }
  return met;
}

}  // namespace perfsheriff
