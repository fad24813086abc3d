// Reads the bot's secrets, and keeps all secrets out of logs and issues. Known values are
// registered for redaction. Secrets that are written out in a configured command are recognised by
// heuristics.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "core/base/names.h"

namespace perfsheriff {

// The variables that hold the bot's own secrets. Each may instead be in the file that NAME_FILE
// names.
constexpr auto kSecretVariables = names("GITHUB_TOKEN", "PERFSHERIFF_WEBHOOK_SECRET",
                                        "PERFSHERIFF_API_TOKEN", "PERFSHERIFF_INDEX_TOKEN");

// Registers the bot's own secrets for redaction, and those that any command gets in its
// environment.
void register_secrets(const Config& config);

// The value of `variable`, or the content of the file that `variable`_FILE names. From then on the
// value is redacted from every log line and error.
std::optional<std::string> read_secret(const std::string& variable);

// The characters that end an unquoted word in a shell command.
inline constexpr std::string_view kShellWordEnds = " \t\n\"';&|()<>`";

// Prepares a configured command for quoting in an issue. It puts `***` in place of each registered
// secret, each value whose name marks it as a secret, and each word that looks like a generated
// key.
std::string mask_command(std::string_view command);

}  // namespace perfsheriff
