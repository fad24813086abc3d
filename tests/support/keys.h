// Keys are made afresh in each test, so that none lies in the repository.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace perfsheriff {

// An RSA key in PKCS#1, as GitHub hands out for an App.
void write_rsa_key(const std::filesystem::path& key_file);

// A self-signed certificate for that IP address, and its key.
void write_certificate(const std::filesystem::path& certificate_file,
                       const std::filesystem::path& key_file, const std::string& address);

// The claims of a JSON web token, if that key has signed it with RS256.
std::optional<std::string> verified_claims(std::string_view token,
                                           const std::filesystem::path& key_file);

}  // namespace perfsheriff
