#pragma once

#include <optional>
#include <string>

#include "bot/config/config.h"
#include "core/base/names.h"

namespace perfsheriff {

// The bot's own. Each may also come from the file that NAME_FILE names.
constexpr auto kSecretVariables = names("GITHUB_TOKEN", "PERFSHERIFF_WEBHOOK_SECRET",
                                        "PERFSHERIFF_API_TOKEN", "PERFSHERIFF_INDEX_TOKEN");

// From now on, the secrets that any command is given are redacted, and so are the bot's own.
void register_secrets(const Config& config);

// The value of `variable`, or the content of the file that `variable`_FILE names. From then on it
// is redacted from every log line and error.
std::optional<std::string> read_secret(const std::string& variable);

}  // namespace perfsheriff
