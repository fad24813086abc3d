// Parses a package's page on a Python package index, in HTML (PEP 503) or JSON (PEP 691).
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/sources/pip/pep440.h"

namespace perfsheriff {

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

}  // namespace perfsheriff
