#include "core/base/hash.h"

#include <array>
#include <span>

#include <fmt/core.h>
#include <openssl/sha.h>

namespace perfsheriff {

std::string short_hash(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string hex;
  for (const unsigned char byte : std::span(digest).first(10)) hex += fmt::format("{:02x}", byte);
  return hex;
}

}  // namespace perfsheriff
