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

// These globs are matched against "_NAME_": the upper-case name with an underscore at each end.
constexpr auto kSecretNames =
    names("*TOKEN_", "*SECRET_", "*PASSWORD_", "*PASSWD_", "*PASSPHRASE_", "*_PASS_", "_*_PWD_",
          "*_PAT_", "*APIKEY_", "*_API_KEY_", "*_ACCESS_KEY_", "*_SECRET_KEY_", "*_PRIVATE_KEY_");
// Names that may also be ordinary settings, such as SORT_KEY and TOKEN_COUNT.
constexpr auto kAmbiguousNames =
    names("*TOKEN_*", "*SECRET*", "*PASSWORD*", "*CREDENTIAL*", "*_KEY_", "*_API_KEY*",
          "*_ACCESS_KEY*", "*_PRIVATE_KEY*", "*_AUTH_", "*_AUTHORIZATION_", "*_CREDS_", "*_COOKIE_",
          "*_DSN_", "*_JWT_", "*_WEBHOOK_", "*_WEBHOOK_URL_", "*_CONNECTION_STRING_");
// Names of variables that give a secret's location, not the secret.
constexpr auto kLocationNames = names("*_FILE_", "*_PATH_", "*_DIR_");

// Masking a short value such as "1" or "true" would garble the log and protect nothing.
constexpr std::size_t kShortestSecret = 6;
// Bounds the memory for an endless line. When such a line is flushed, its last kOverlap bytes stay
// in the buffer, so that a secret across the cut is still found.
constexpr std::size_t kMaxBufferedLine = std::size_t{1} << 20;
constexpr std::size_t kOverlap = std::size_t{16} << 10;

bool name_matches(std::span<const std::string_view> globs, std::string_view name) {
  const std::string words = "_" + to_variable_name(name) + "_";
  return std::ranges::any_of(globs, [&](auto glob) { return glob_match(glob, words); });
}

// Short words and numbers are left unmasked, since masking them would also mask benchmark names.
bool is_word_or_number(std::string_view value) {
  constexpr std::size_t kLongestWord = 15;
  const auto is_made_of = [&](std::string_view letters) {
    return to_lower(value).find_first_not_of(letters) == std::string::npos;
  };
  return value.size() <= kLongestWord &&
         (is_made_of("abcdefghijklmnopqrstuvwxyz_") || is_made_of("0123456789."));
}

// Returns the "user:password" part of each URL in the text.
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

// Within longer Base64 text, such as an Authorization header, a secret can have any of three
// alignments. For each, this registers the encoding of the three-byte groups that lie entirely
// inside the secret.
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

// Registers each line of the value separately, because logs are redacted line by line.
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
         (name_matches(kAmbiguousNames, name) && !name_matches(kLocationNames, name));
}

bool is_secret(std::string_view name, std::string_view value) {
  return name_matches(kSecretNames, name) || (is_secret_name(name) && !is_word_or_number(value));
}

bool has_url_credentials(std::string_view text) {
  // "git@" is the usual account name on a git server, and is not a credential.
  return std::ranges::any_of(url_credentials_in(text),
                             [](std::string_view credentials) { return credentials != "git"; });
}

void register_secret_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (is_secret(name, value)) register_encodings(value);
    for (const std::string_view credentials : url_credentials_in(value)) {
      // The password or, if there is none, the user name, which may be a token.
      const std::string_view secret = credentials.substr(credentials.find(':') + 1);
      // A plain word such as "postgres" is not masked everywhere. `redact` still masks it in URLs.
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
  if (pending_.size() < kMaxBufferedLine) return {};
  std::string safe = redact(pending_);
  const std::size_t released = safe.size() - std::min(safe.size(), kOverlap);
  pending_ = safe.substr(released);
  safe.resize(released);
  return safe;
}

std::string StreamRedactor::finish() { return redact(std::exchange(pending_, {})); }

}  // namespace perfsheriff
