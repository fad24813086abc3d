#include "bot/config/secrets.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/base/variables.h"

namespace perfsheriff {
namespace {

std::string read_secret_file(const std::string& variable, const std::string& file) {
  std::string secret;
  try {
    secret = trim(read_file(file));
  } catch (const Error&) {
    // The name is not shown, since the secret itself is easily put in its place.
    throw bad_input("{}_FILE names no file that can be read. Check the path and its permissions",
                    variable);
  }
  if (secret.empty())
    throw bad_input("{}_FILE names an empty file. Put the secret in it", variable);
  return secret;
}

}  // namespace

std::optional<std::string> read_secret(const std::string& variable) {
  std::string secret(trim(read_variable(variable)));
  if (secret.empty()) {
    const std::string file(trim(read_variable(variable + "_FILE")));
    if (file.empty()) return std::nullopt;
    secret = read_secret_file(variable, file);
  }
  register_secret(secret);
  if (printable(secret) != secret) {
    throw bad_input("{} holds a line break or a control character. Give the secret alone",
                    variable);
  }
  return secret;
}

}  // namespace perfsheriff
