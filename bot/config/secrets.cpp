#include "bot/config/secrets.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/base/variables.h"
#include "core/process/kernel_files.h"
#include "core/process/process.h"
#include "core/process/withheld.h"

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

void register_secrets(const Config& config) {
  for (const std::string_view secret : kSecretVariables) {
    const std::string name(secret);
    register_secret_variables({{name, read_variable(name)}});
    // A pipe gives its text only once, and that is for `read_secret`.
    const fs::path file = trim(read_variable(name + "_FILE"));
    if (std::error_code absent; fs::is_regular_file(file, absent)) {
      register_secret_variables({{name, read_kernel_file(file).value_or("")}});
    }
  }
  register_secret_variables(inheritable(current_environment(), config.project.pass_env));
  register_secret_variables(config.project.recipe.env);
  for (const SuiteConfig& suite : config.suites) {
    for (const Workload& workload : suite.workloads) register_secret_variables(workload.env);
  }
  for (const TestbedConfig& testbed : config.testbeds) register_secret_variables(testbed.env);
  for (const auto& [name, variables] : config.variants) register_secret_variables(variables);
}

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
