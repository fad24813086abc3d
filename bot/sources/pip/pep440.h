// Python's versions and version specifiers (PEP 440), and the requirements in a wheel's metadata.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfsheriff {

struct PythonVersion {
  std::uint64_t epoch = 0;
  std::vector<std::uint64_t> release;
  std::optional<std::pair<std::string, std::uint64_t>> pre;  // "a", "b" or "rc".
  std::optional<std::uint64_t> post;
  std::optional<std::uint64_t> dev;
  std::string local;  // Without its "+".

  // Accepts every spelling that PEP 440 allows, as long as the numbers fit in 64 bits.
  static std::optional<PythonVersion> parse(std::string_view text);
  // The normalized form.
  std::string text() const;
  PythonVersion without_local() const;

  // 1.0 and 1.0.0 compare equal.
  std::weak_ordering operator<=>(const PythonVersion& other) const;
  bool operator==(const PythonVersion& other) const { return std::is_eq(*this <=> other); }
};

// Whether a version satisfies specifiers such as ">=3.9, !=3.10.*". As in pip, invalid specifiers
// exclude nothing.
bool satisfies(const PythonVersion& version, std::string_view specifiers);

struct Requirement {
  std::string package;  // The normalized name.
  std::string specifiers;
  bool conditional = false;  // It has a marker, such as `platform_machine == "x86_64"`.
};

// Parses the Requires-Dist fields of a wheel's METADATA, except those of extras. Returns nothing if
// the text is not metadata, such as a proxy's error page.
std::optional<std::vector<Requirement>> read_requirements(std::string_view metadata);

}  // namespace perfsheriff
