#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace perfsheriff::github {

// A JSON web token with these claims, signed with RS256.
std::string sign_jwt(std::string_view claims, const std::filesystem::path& private_key_file);

// The X-Hub-Signature-256 of a webhook's raw body.
std::string webhook_signature(std::string_view secret, std::string_view body);
// Compares in constant time. With no secret, nothing is signed.
bool verify_signature(std::string_view secret, std::string_view body, std::string_view signature);

// In hex.
std::string sha256_of_file(const std::filesystem::path& file);

std::string encode_base64(std::string_view bytes);
// Passes over line breaks and padding.
std::string decode_base64(std::string_view text);

}  // namespace perfsheriff::github
