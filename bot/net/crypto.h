// Signatures, hashes and Base64, implemented with OpenSSL.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace perfsheriff::net {

// Returns a JSON Web Token with these claims, signed with RS256.
std::string sign_jwt(std::string_view claims, const std::filesystem::path& private_key_file);

// Returns "sha256=" and the HMAC of `body` in hex, as in a webhook's X-Hub-Signature-256 header.
std::string hmac_signature(std::string_view secret, std::string_view body);
// Compares `signature` with hmac_signature() in constant time. An empty secret never verifies.
bool verify_signature(std::string_view secret, std::string_view body, std::string_view signature);

// Returns the digest in hex.
std::string sha256_of_file(const std::filesystem::path& file);

std::string encode_base64(std::string_view bytes);
// Ignores line breaks. Throws if the text is not Base64.
std::string decode_base64(std::string_view text);

}  // namespace perfsheriff::net
