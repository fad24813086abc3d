#include "core/base/secrets.h"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include <openssl/evp.h>

#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/variables.h"

namespace perfsheriff {
namespace {

// Globs on a name in capitals, between two underscores.
constexpr auto kSecretNames =
    names("*TOKEN_", "*SECRET_", "*PASSWORD_", "*PASSWD_", "*PASSPHRASE_", "*_PASS_", "_*_PWD_",
          "*_PAT_", "*APIKEY_", "*_API_KEY_", "*_ACCESS_KEY_", "*_SECRET_KEY_", "*_PRIVATE_KEY_");
// These may be settings too, as SORT_KEY and TOKEN_COUNT are.
constexpr auto kDoubtfulNames =
    names("*TOKEN_*", "*SECRET*", "*PASSWORD*", "*CREDENTIAL*", "*_KEY_", "*_API_KEY*",
          "*_ACCESS_KEY*", "*_PRIVATE_KEY*", "*_AUTH_", "*_AUTHORIZATION_", "*_CREDS_", "*_COOKIE_",
          "*_DSN_", "*_JWT_", "*_WEBHOOK_", "*_WEBHOOK_URL_", "*_CONNECTION_STRING_");
// These say where a secret is, and are none themselves.
constexpr auto kPlaceNames = names("*_FILE_", "*_PATH_", "*_DIR_");

// Hiding "1" or "true" wherever it stands would garble a log, and protect nothing.
constexpr std::size_t kShortestSecret = 6;
// A line that never ends must not fill our memory. Its end stays behind, to be seen with the rest.
constexpr std::size_t kLongestHeldLine = std::size_t{1} << 20;
constexpr std::size_t kHeldEnd = std::size_t{16} << 10;

bool name_matches(std::span<const std::string_view> globs, std::string_view name) {
  const std::string words = "_" + variable_form(name) + "_";
  return std::ranges::any_of(globs, [&](auto glob) { return glob_match(glob, words); });
}

// Masking such a value would also mask the benchmarks that are named after it.
bool is_word_or_number(std::string_view value) {
  constexpr std::size_t kLongestWord = 15;
  const auto is_made_of = [&](std::string_view letters) {
    return to_lower(value).find_first_not_of(letters) == std::string::npos;
  };
  return value.size() <= kLongestWord &&
         (is_made_of("abcdefghijklmnopqrstuvwxyz_") || is_made_of("0123456789."));
}

// "user:password" of each URL in the text.
std::vector<std::string_view> url_credentials_in(std::string_view text) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; (at = text.find("://", at)) != std::string_view::npos;) {
    at += 3;
    const std::string_view authority = text.substr(at, text.find_first_of("/ \n", at) - at);
    const std::size_t end = authority.rfind('@');
    if (end != std::string_view::npos) found.push_back(authority.substr(0, end));
  }
  return found;
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char letter : text) {
    const bool plain =
        std::isalnum(letter) != 0 ||
        std::string_view("-._~").find(static_cast<char>(letter)) != std::string::npos;
    encoded += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return encoded;
}

// Inside longer Base64 text, such as an Authorization header, a secret starts at one of three
// offsets. For each, this is the encoding of those groups of three bytes that are the secret's.
void register_base64(std::string_view secret) {
  for (std::size_t offset = 0; offset < 3 && offset + kShortestSecret <= secret.size(); ++offset) {
    const std::size_t groups = (secret.size() - offset) / 3;
    std::string encoded(groups * 4 + 1, '\0');
    ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                      reinterpret_cast<const unsigned char*>(secret.data() + offset),
                      static_cast<int>(groups * 3));
    encoded.pop_back();
    register_secret(std::move(encoded));
  }
}

// Line by line, since that is how logs are redacted.
void register_encodings(std::string_view value) {
  for (const std::string_view line : split(value, '\n')) {
    const std::string_view secret = trim(line);
    if (secret.size() < kShortestSecret) continue;
    register_secret(std::string(secret));
    register_secret(percent_encoded(secret));
    register_secret(replace_all(secret, "'", R"('\'')"));  // As `set -x` prints it.
    register_secret(replace_all(replace_all(secret, "\\", R"(\\)"), "\"", R"(\")"));  // As JSON.
    register_base64(secret);
  }
}

}  // namespace

bool is_secret_name(std::string_view name) {
  return name_matches(kSecretNames, name) ||
         (name_matches(kDoubtfulNames, name) && !name_matches(kPlaceNames, name));
}

bool is_secret(std::string_view name, std::string_view value) {
  return name_matches(kSecretNames, name) || (is_secret_name(name) && !is_word_or_number(value));
}

bool has_url_credentials(std::string_view text) {
  // "git@" names the account of a git server, and proves nothing.
  return std::ranges::any_of(url_credentials_in(text),
                             [](std::string_view credentials) { return credentials != "git"; });
}

void register_secret_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (is_secret(name, value)) register_encodings(value);
    for (const std::string_view credentials : url_credentials_in(value)) {
      // The password or, if there is none, the token that stands in the user's place.
      const std::string_view secret = credentials.substr(credentials.find(':') + 1);
      // `redact` hides any URL's credentials, so "postgres" need not vanish everywhere else.
      if (!is_word_or_number(secret)) register_encodings(secret);
    }
  }
}

std::string StreamRedactor::add(std::string_view text) {
  const std::size_t end = text.find_last_of("\r\n");
  if (end != std::string_view::npos) {
    pending_ += text.substr(0, end + 1);
    return redact(std::exchange(pending_, text.substr(end + 1)));
  }
  pending_ += text;
  if (pending_.size() < kLongestHeldLine) return {};
  std::string safe = redact(pending_);
  const std::size_t released = safe.size() - std::min(safe.size(), kHeldEnd);
  pending_ = safe.substr(released);
  safe.resize(released);
  return safe;
}

std::string StreamRedactor::finish() { return redact(std::exchange(pending_, {})); }

}  // namespace perfsheriff
