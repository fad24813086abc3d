#pragma once

#include <optional>
#include <string>

namespace perfsheriff {

// The value of `variable`, or the content of the file that `variable`_FILE names. From then on it
// is redacted from every log line and error.
std::optional<std::string> read_secret(const std::string& variable);

}  // namespace perfsheriff
