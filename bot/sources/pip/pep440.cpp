#include "bot/sources/pip/pep440.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include <fmt/core.h>

#include "bot/config/value.h"
#include "bot/sources/pip/index_page.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// Each method consumes a token from the front of the text, or leaves the text unchanged.
struct Scanner {
  std::string_view rest;

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  bool separator() { return take(".") || take("-") || take("_"); }

  std::optional<std::uint64_t> number_after(std::string_view mark) {
    Scanner ahead = *this;
    if (!ahead.take(mark)) return std::nullopt;
    std::uint64_t number = 0;
    const char* end = std::to_address(rest.end());
    const auto [stop, error] = std::from_chars(std::to_address(ahead.rest.begin()), end, number);
    if (error != std::errc()) return std::nullopt;
    rest = {stop, end};
    return number;
  }

  // Reads a segment such as ".dev3", "-DEV.3" or "dev". List longer spellings first.
  std::optional<std::uint64_t> segment(std::initializer_list<std::string_view> spellings) {
    Scanner ahead = *this;
    ahead.separator();
    if (std::ranges::none_of(spellings, [&](auto word) { return ahead.take(word); })) {
      return std::nullopt;
    }
    ahead.separator();
    *this = ahead;
    return number_after("").value_or(0);
  }
};

bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<std::string> normal_local(std::string text) {
  std::ranges::replace(text, '-', '.');
  std::ranges::replace(text, '_', '.');
  std::vector<std::string> parts;
  for (std::string_view part : split(text, '.')) {
    if (!is_made_of(part, "")) return std::nullopt;
    if (is_number(part)) part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
    parts.emplace_back(part);
  }
  if (parts.empty()) return std::nullopt;
  return join(parts, ".");
}

auto sort_key(const PythonVersion& version) {
  std::vector<std::uint64_t> release = version.release;
  while (!release.empty() && release.back() == 0) release.pop_back();
  // 1.0.dev1 comes before 1.0a1, and that before 1.0.
  const int stage = version.pre ? 1 : version.dev && !version.post ? 0 : 2;
  // In a local version, numbers sort after words. A longer number is larger.
  std::vector<std::pair<std::size_t, std::string_view>> local;
  if (!version.local.empty()) {
    for (const std::string_view part : split(version.local, '.')) {
      local.emplace_back(is_number(part) ? part.size() : 0, part);
    }
  }
  return std::tuple(version.epoch, release, stage, version.pre, version.post, !version.dev,
                    version.dev, local);
}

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

std::optional<PythonVersion> PythonVersion::parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  Scanner in{lower};
  in.take("v");
  PythonVersion version;
  std::optional<std::uint64_t> number = in.number_after("");
  if (number && in.take("!")) {
    version.epoch = *number;
    number = in.number_after("");
  }
  for (; number; number = in.number_after(".")) version.release.push_back(*number);
  if (version.release.empty()) return std::nullopt;

  if (const auto alpha = in.segment({"alpha", "a"})) {
    version.pre = {"a", *alpha};
  } else if (const auto beta = in.segment({"beta", "b"})) {
    version.pre = {"b", *beta};
  } else if (const auto candidate = in.segment({"preview", "pre", "rc", "c"})) {
    version.pre = {"rc", *candidate};
  }
  version.post = in.number_after("-");
  if (!version.post) version.post = in.segment({"post", "rev", "r"});
  version.dev = in.segment({"dev"});
  if (in.rest.empty()) return version;

  const auto local = in.take("+") ? normal_local(std::string(in.rest)) : std::nullopt;
  if (!local) return std::nullopt;
  version.local = *local;
  return version;
}

std::string PythonVersion::text() const {
  std::string text = epoch == 0 ? "" : fmt::format("{}!", epoch);
  for (std::size_t i = 0; i < release.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ".", release[i]);
  }
  if (pre) text += fmt::format("{}{}", pre->first, pre->second);
  if (post) text += fmt::format(".post{}", *post);
  if (dev) text += fmt::format(".dev{}", *dev);
  return local.empty() ? text : text + "+" + local;
}

PythonVersion PythonVersion::without_local() const {
  PythonVersion version = *this;
  version.local.clear();
  return version;
}

std::weak_ordering PythonVersion::operator<=>(const PythonVersion& other) const {
  return sort_key(*this) <=> sort_key(other);
}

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
