#include "bot/config/command_masking.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include <fmt/core.h>

#include "core/base/log.h"
#include "core/base/secrets.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kSecretNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

// The word that starts at `at`, or what its quotes enclose.
std::string_view shell_word_at(std::string_view command, std::size_t at) {
  const std::string_view rest = command.substr(at);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) {
    return rest.substr(0, rest.find_first_of(kShellWordEnds));
  }
  return rest.substr(1, rest.find(rest[0], 1) - 1);
}

// Whether the line, up to `at`, starts a program whose `-p` is a password.
bool takes_a_password(std::string_view command, std::size_t at) {
  const std::string_view before = command.substr(0, at);
  const std::string_view call = before.substr(before.find_last_of("\n;&|") + 1);
  return glob_match("*sshpass *", call) || glob_match("* login *", call);
}

// Where the value starts that a name at [first, end) of a command introduces, if it is a secret.
std::optional<std::size_t> start_of_secret(std::string_view command, std::size_t first,
                                           std::size_t end) {
  const std::string_view name = command.substr(first, end - first);
  const std::string lower = to_lower(name);
  if (end == command.size() || (first > 0 && command[first - 1] == '$')) return std::nullopt;
  // What joins the name to its value. JSON and Python put quotes or spaces before the sign.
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
  if (sign == ' ' && name == "-p" && takes_a_password(command, first)) return value;
  if (lower == "authorization") {
    // The credentials are the header's last word. A scheme may come before them.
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

// Whether letters and digits are mixed as in a generated key, and not as in a name. A name in camel
// case changes from small letters to capitals about once in five letters, and a key twice as often.
bool looks_generated(std::string_view word) {
  constexpr std::size_t kShortestKey = 16;
  constexpr std::ptrdiff_t kManyDigits = 5;
  constexpr std::size_t kLongWord = 7;
  if (word.size() < kShortestKey) return false;
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_lower = [](unsigned char c) { return std::islower(c) != 0; };
  const auto digits = std::ranges::count_if(word, is_digit);
  std::size_t changes = 0;
  std::size_t letters_in_a_row = 0;
  bool holds_a_word = false;
  for (std::size_t at = 1; at < word.size(); ++at) {
    const auto [last, now] = std::pair<unsigned char, unsigned char>(word[at - 1], word[at]);
    if (is_digit(last) != is_digit(now) || (is_lower(last) && !is_lower(now))) ++changes;
    letters_in_a_row = is_lower(now) ? letters_in_a_row + 1 : 0;
    holds_a_word |= letters_in_a_row >= kLongWord && std::isxdigit(now) == 0;
  }
  return 10 * changes >= 3 * word.size() ||
         (digits >= kManyDigits && changes >= 4 && !holds_a_word);
}

// Keys often stand in a URL or an argument with no name before them.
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
    const bool is_pin = before.ends_with('@') || before.ends_with("checkout ") ||
                        before.ends_with("sha256:") || before.ends_with("sha256=");
    if (is_uuid || (!is_pin && looks_generated(std::string_view(text).substr(first, length)))) {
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
    // A variable or a substitution shows where the secret comes from, and not what it is.
    if (secret.empty() || secret.starts_with('$')) continue;
    const auto start = static_cast<std::size_t>(secret.data() - command.data());
    masked += fmt::format("{}***", command.substr(copied, start - copied));
    copied = first = start + secret.size();
  }
  return mask_generated_words(redact(masked.append(command.substr(copied))));
}

}  // namespace perfsheriff
