// Environment variables: reading ours, recognising those that hold secrets, and choosing those that
// builds and benchmarks inherit. `redact` (core/base/log.h) masks the secrets.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace perfsheriff {

// Returns `fallback` if the variable is unset or empty. GitHub Actions and systemd pass an empty
// variable for a missing value.
std::string read_variable(const std::string& name, std::string_view fallback = {});

// Converts a name for use in a variable's name: "batch-size" becomes BATCH_SIZE.
std::string to_variable_name(std::string_view name);

// Whether a variable's name says that it holds a secret: HF_TOKEN and DB_PASS do, but MAX_TOKENS,
// PASS_COUNT and TOKEN_FILE do not.
bool is_secret_name(std::string_view name);
// Like `is_secret_name`, but uses the value to rule out ordinary settings such as SORT_KEY=name.
bool is_secret(std::string_view name, std::string_view value);
// Whether the text holds a URL with a user or a password.
bool has_url_credentials(std::string_view text);

// Makes `redact` mask the values of secret variables, and the credentials of any URL among the
// values. Their common encodings (percent, Base64, shell and JSON quoting) are masked too.
void register_secret_variables(const std::map<std::string, std::string>& variables);

// Filters our environment for builds and benchmarks. It uses an allowlist, because no list of
// secret names could be complete. The result has the variables that toolchains need, except those
// that hold secrets, and the variables that match a glob in `pass_env`.
std::map<std::string, std::string> inherited_variables(
    std::map<std::string, std::string> environment, std::span<const std::string> pass_env = {});

// Whether a variable is deliberately kept from builds, and must be passed explicitly: its name
// suggests a secret, or it would send several builds to one directory.
bool is_withheld(std::string_view variable);

}  // namespace perfsheriff
