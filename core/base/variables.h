// Environment variables: reading ours, recognising those that hold secrets, and choosing those that
// builds and benchmarks inherit. `redact` (core/base/log.h) masks the secrets.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// Returns `fallback` if the variable is unset or empty. GitHub Actions and systemd pass an empty
// variable for a missing value.
std::string read_variable(const std::string& name, std::string_view fallback = {});

// Converts a name for use in a variable's name: "batch-size" becomes BATCH_SIZE.
std::string to_variable_name(std::string_view name);

}  // namespace perfsheriff
