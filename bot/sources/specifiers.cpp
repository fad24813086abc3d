#include "bot/sources/specifiers.h"

#include <algorithm>

#include "bot/sources/index_page.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

bool starts_alike(PythonVersion one, PythonVersion other, std::size_t numbers) {
  one.release.resize(numbers);
  other.release.resize(numbers);
  return one.release == other.release;
}

// Returns nothing if the specifier is invalid.
std::optional<bool> satisfies_one(const PythonVersion& whole, std::string_view specifier) {
  const std::string_view sign = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  specifier.remove_prefix(sign.size());
  const bool is_prefix = specifier.ends_with(".*");
  if (is_prefix) specifier.remove_suffix(2);
  const std::optional<PythonVersion> bound = PythonVersion::parse(specifier);
  if (!bound) return std::nullopt;
  if (sign == "===") return whole == *bound;
  // 2.1.0+cu121 satisfies "==2.1.0".
  const PythonVersion version = bound->local.empty() ? whole.without_local() : whole;
  const std::size_t numbers = bound->release.size();
  const bool same = is_prefix ? starts_alike(version, *bound, numbers) : version == *bound;
  if (sign == "==") return same;
  if (sign == "!=") return !same;
  if (sign == "~=") return version >= *bound && starts_alike(version, *bound, numbers - 1);
  if (sign == ">=") return version >= *bound;
  if (sign == "<=") return version <= *bound;
  // Pre-releases of 2.1 do not satisfy "<2.1", and its post-releases do not satisfy ">2.1".
  const bool same_release =
      starts_alike(version, *bound, std::max(numbers, version.release.size()));
  if (sign == ">") return version > *bound && !(same_release && version.post && !bound->post);
  if (sign == "<")
    return version < *bound && (!same_release || bound->pre || bound->dev || bound->post);
  return std::nullopt;
}

}  // namespace

bool satisfies(const PythonVersion& version, std::string_view specifiers) {
  bool met = true;
  for (const std::string_view specifier : split(specifiers, ',')) {
    if (trim(specifier).empty()) continue;
    const std::optional<bool> answer = satisfies_one(version, trim(specifier));
    if (!answer) return true;
    met = met && *answer;
  }
  return met;
}

std::optional<std::vector<Requirement>> read_requirements(std::string_view metadata) {
  constexpr std::string_view kField = "requires-dist:";
  // A header may be folded over several lines.
  std::string text = replace_all(replace_all(to_lower(metadata), "\r\n", "\n"), "\r", "\n");
  text.resize(std::min(text.find("\n\n"), text.size()));  // The description follows.
  text = replace_all(replace_all(text, "\n ", " "), "\n\t", " ");
  if (text.find("metadata-version:") == std::string::npos) return std::nullopt;
  std::vector<Requirement> requirements;
  for (std::string_view line : split(text, '\n')) {
    if (!line.starts_with(kField)) continue;
    line = trim(line.substr(kField.size()));
    const std::size_t marker = std::min(line.find(';'), line.size());
    if (line.find("extra", marker) != std::string_view::npos) continue;
    const std::string_view name = line.substr(0, line.find_first_of(" \t[(<>=!~;@"));
    std::string specifiers(line.substr(name.size(), marker - name.size()));
    specifiers.erase(0, specifiers.find(']') + 1);
    std::erase_if(specifiers, [](char one) { return one == '(' || one == ')' || one == ' '; });
    if (name.empty()) continue;
    requirements.push_back({normal_package_name(name), specifiers, marker < line.size()});
  }
  return requirements;
}

}  // namespace perfsheriff
