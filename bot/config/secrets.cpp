#include "bot/config/secrets.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include <fmt/core.h>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/process/linux.h"
#include "core/process/process.h"

namespace perfsheriff {
namespace {

std::string read_secret_file(const std::string& variable, const std::string& file) {
  std::string secret;
  try {
    secret = trim(read_file(file));
  } catch (const Error&) {
    // The file's name is not shown, since people easily put the secret itself in this variable.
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
    // Only regular files are read here. A pipe can be read only once, and `read_secret` needs it.
    const fs::path file = trim(read_variable(name + "_FILE"));
    if (std::error_code absent; fs::is_regular_file(file, absent)) {
      register_secret_variables({{name, process::read_kernel_file(file).value_or("")}});
    }
  }
  register_secret_variables(
      inherited_variables(process::current_environment(), config.project.pass_env));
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

namespace {

constexpr std::string_view kSecretNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

// The shell word that starts at `at`. For a quoted word, the text inside the quotes.
std::string_view shell_word_at(std::string_view command, std::size_t at) {
  const std::string_view rest = command.substr(at);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) {
    return rest.substr(0, rest.find_first_of(kShellWordEnds));
  }
  return rest.substr(1, rest.find(rest[0], 1) - 1);
}

// Whether the simple command around `at` runs a program whose `-p` takes a password.
bool takes_password_flag(std::string_view command, std::size_t at) {
  const std::string_view before = command.substr(0, at);
  const std::string_view call = before.substr(before.find_last_of("\n;&|") + 1);
  return glob_match("*sshpass *", call) || glob_match("* login *", call);
}

// `command[first, end)` is a name or a flag. If it introduces a secret, returns where the secret
// starts.
std::optional<std::size_t> start_of_secret(std::string_view command, std::size_t first,
                                           std::size_t end) {
  const std::string_view name = command.substr(first, end - first);
  const std::string lower = to_lower(name);
  if (end == command.size() || (first > 0 && command[first - 1] == '$')) return std::nullopt;
  // Find the sign between the name and its value. JSON and Python put quotes or spaces before it.
  std::size_t at = command.find_first_not_of("\"' ", end);
  if (at == std::string_view::npos || (command[at] != '=' && command[at] != ':')) at = end;
  const char sign = command[at];
  const bool is_default = command.substr(at, 2) == ":-";  // ${NAME:-value}
  const std::size_t value = command.find_first_not_of(" \t", at + (is_default ? 2 : 1));
  if (value == std::string_view::npos) return std::nullopt;
  if (sign == ' ' && (name == "-u" || name == "--user")) {
    const std::size_t colon = command.find(':', value);
    return colon < command.find_first_of(" \n", value) ? std::optional(colon + 1) : std::nullopt;
  }
  if (sign == ' ' && name == "-p" && takes_password_flag(command, first)) return value;
  if (lower == "authorization") {
    // The credentials are the header's last word, after an optional scheme such as "Bearer".
    const std::size_t gap = command.find_first_of(kShellWordEnds, value);
    const bool has_scheme = gap < command.size() - 1 && command[gap] == ' ';
    return sign == ':' ? std::optional(has_scheme ? gap + 1 : value) : std::nullopt;
  }
  const std::string_view bare = name.substr(std::min(name.find_first_not_of('-'), name.size()));
  const bool in_query = first > 0 && (command[first - 1] == '?' || command[first - 1] == '&');
  const bool is_signature =
      in_query && (lower == "sig" || lower == "key" || lower.ends_with("signature"));
  if (!is_signature && !is_secret(bare, shell_word_at(command, value))) return std::nullopt;
  if (sign == '=') return at == end ? end + 1 : value;
  const bool is_keyed = sign == ':' && (value > at + 1 || at > end);
  const bool is_flag = sign == ' ' && name.starts_with("--") && command[value] != '-';
  return is_keyed || is_flag ? std::optional(value) : std::nullopt;
}

// Whether letters and digits are mixed as in a generated key rather than as in a name. A name in
// camel case goes from lower to upper case about once in five letters, and a key twice as often.
bool looks_generated(std::string_view word) {
  constexpr std::size_t kShortestKey = 16;
  constexpr std::ptrdiff_t kManyDigits = 5;
  constexpr std::size_t kLongWord = 7;
  if (word.size() < kShortestKey) return false;
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_lower = [](unsigned char c) { return std::islower(c) != 0; };
  const auto digits = std::ranges::count_if(word, is_digit);
  std::size_t transitions = 0;
  std::size_t letters_in_a_row = 0;
  bool holds_a_word = false;
  for (std::size_t at = 1; at < word.size(); ++at) {
    const auto [last, now] = std::pair<unsigned char, unsigned char>(word[at - 1], word[at]);
    if (is_digit(last) != is_digit(now) || (is_lower(last) && !is_lower(now))) ++transitions;
    letters_in_a_row = is_lower(now) ? letters_in_a_row + 1 : 0;
    holds_a_word |= letters_in_a_row >= kLongWord && std::isxdigit(now) == 0;
  }
  return 10 * transitions >= 3 * word.size() ||
         (digits >= kManyDigits && transitions >= 4 && !holds_a_word);
}

// Masks the keys that appear in a URL or an argument with no name before them. A hash that pins a
// commit or a file is kept.
std::string mask_generated_words(std::string text) {
  constexpr std::string_view kUuid = R"(????????-????-????-????-????????????)";
  constexpr std::string_view kWordLetters = kSecretNameLetters.substr(0, 62);
  for (std::size_t first = 0;
       (first = text.find_first_of(kWordLetters, first)) != std::string::npos;) {
    std::size_t length = std::min(text.find_first_not_of(kWordLetters, first), text.size()) - first;
    const std::string_view before = std::string_view(text).substr(0, first);
    const std::string uuid = text.substr(first, kUuid.size());
    const bool is_uuid = glob_match(kUuid, uuid) &&
                         uuid.find_first_not_of("0123456789abcdefABCDEF-") == std::string::npos;
    const bool is_pinned_hash = before.ends_with('@') || before.ends_with("checkout ") ||
                                before.ends_with("sha256:") || before.ends_with("sha256=");
    if (is_uuid ||
        (!is_pinned_hash && looks_generated(std::string_view(text).substr(first, length)))) {
      text.replace(first, is_uuid ? kUuid.size() : length, "***");
      length = 3;
    }
    first += length;
  }
  return text;
}

}  // namespace

std::string mask_command(std::string_view command) {
  std::string masked;
  std::size_t copied = 0;
  for (std::size_t first = 0;
       (first = command.find_first_of(kSecretNameLetters, first)) != std::string_view::npos;) {
    const std::size_t end =
        std::min(command.find_first_not_of(kSecretNameLetters, first), command.size());
    const std::optional<std::size_t> found = start_of_secret(command, first, end);
    first = end;
    std::string_view secret = found ? shell_word_at(command, *found) : "";
    if (command.substr(end).starts_with(":-")) secret = secret.substr(0, secret.find('}'));
    // A variable or a command substitution only shows where the secret comes from, so it stays.
    if (secret.empty() || secret.starts_with('$')) continue;
    const auto start = static_cast<std::size_t>(secret.data() - command.data());
    masked += fmt::format("{}***", command.substr(copied, start - copied));
    copied = first = start + secret.size();
  }
  return mask_generated_words(redact(masked.append(command.substr(copied))));
}

}  // namespace perfsheriff
