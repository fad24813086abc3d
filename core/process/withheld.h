#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace perfsheriff {

// Filters our environment for builds and benchmarks. It uses an allowlist, because no list of
// secret names could be complete. The result has the variables that toolchains need, except those
// that hold secrets, and the variables that match a glob in `pass_env`.
std::map<std::string, std::string> inherited_variables(std::map<std::string, std::string> environment,
                                               std::span<const std::string> pass_env = {});

// Whether a variable is deliberately kept from builds, and must be passed explicitly: its name
// suggests a secret, or it would send several builds to one directory.
bool is_withheld(std::string_view variable);

}  // namespace perfsheriff
