// A package's page on an index, in HTML (PEP 503) or JSON (PEP 691).
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/sources/pep440.h"

namespace perfsheriff {

inline constexpr int kNewestGlibc = std::numeric_limits<int>::max();

// The Python that is to install the wheels.
struct Interpreter {
  int minor = 0;        // Of Python 3.
  std::string machine;  // As "x86_64".
  int micro = 0;
  std::optional<int> glibc_minor = kNewestGlibc;  // Of glibc 2. Unset with musl.
  bool free_threaded = false;
};

struct IndexedVersion {
  PythonVersion version;
  bool yanked = false;  // All its files that could be installed are.
  // The link to one such wheel's METADATA, as the page gives it, if the index serves that (PEP
  // 658).
  std::string metadata_link;
};

// The name by which an index knows a package: "My_Package" is "my-package".
std::string normal_package_name(std::string_view name);

// The versions, oldest first, that have a wheel for `python`, or for any Linux with glibc if that
// is unknown. Source archives count only for a package with no wheel at all: they are often
// uploaded first. `origin` names the page in errors.
std::vector<IndexedVersion> read_index_page(std::string_view page, std::string_view package,
                                            const std::optional<Interpreter>& python,
                                            std::string_view origin);

}  // namespace perfsheriff
