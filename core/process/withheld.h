// Which of perfsheriff's own variables builds and benchmarks inherit. A list of what is safe, since
// no list of what is secret could be complete.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace perfsheriff {

// The variables that toolchains need, less any that holds a secret, and those that one of the
// globs in `pass_env` names.
std::map<std::string, std::string> inheritable(std::map<std::string, std::string> environment,
                                               std::span<const std::string> pass_env = {});

// Whether a build that needs this variable must be given it on purpose: it is a secret by its
// name, or it would lead several builds to one directory.
bool is_withheld(std::string_view variable);

}  // namespace perfsheriff
