// Parses the formats of Python packaging: versions, specifiers, requirements and index pages.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace perfsheriff::sources {

// Python's versions and version specifiers (PEP 440), and the requirements in a wheel's metadata.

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

// Parses a package's page on a Python package index, in HTML (PEP 503) or JSON (PEP 691).

inline constexpr int kNewestGlibc = std::numeric_limits<int>::max();

// The Python that will install the wheels.
struct Interpreter {
  int minor = 0;        // The N of Python 3.N.
  std::string machine;  // Such as "x86_64".
  int micro = 0;
  std::optional<int> glibc_minor = kNewestGlibc;  // The N of glibc 2.N. Unset with musl.
  bool free_threaded = false;
};

struct IndexedVersion {
  PythonVersion version;
  bool yanked = false;  // All of its installable files are yanked.
  // The link to the METADATA of one installable wheel, as the page gives it. Empty unless the index
  // serves metadata (PEP 658).
  std::string metadata_link;
};

// The normalized name of PEP 503: "My_Package" becomes "my-package".
std::string normal_package_name(std::string_view name);

// Returns the versions that have a wheel for `python`, oldest first. If `python` is unset, a wheel
// for any Linux with glibc counts. Source archives count only for a package with no wheels at all,
// since they are often uploaded before the wheels. `origin` names the page in errors.
std::vector<IndexedVersion> read_index_page(std::string_view page, std::string_view package,
                                            const std::optional<Interpreter>& python,
                                            std::string_view origin);

}  // namespace perfsheriff::sources
