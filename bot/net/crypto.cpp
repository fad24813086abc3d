#include "bot/net/crypto.h"

#include <array>
#include <fstream>
#include <memory>
#include <span>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff::net {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* as_buffer(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string base64_url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(encode_base64(bytes), "+", "-"), "/", "_"), "=", "");
}

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

Key read_key(const fs::path& file) {
  const std::string pem = read_file(file);
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1) {
    throw bad_input_at({file.string()}, "this is no RSA private key without a passphrase",
                       "Use the .pem file from 'Generate a private key' on the App's page");
  }
  return key;
}

}  // namespace

std::string sign_jwt(std::string_view claims, const fs::path& private_key_file) {
  const Key key = read_key(private_key_file);
  const std::string text = base64_url(R"({"alg":"RS256","typ":"JWT"})") + '.' + base64_url(claims);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(),
                                                                       EVP_MD_CTX_free);
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.get()));
  std::string signature(size, '\0');
  if (EVP_DigestSignInit(digest.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(digest.get(), as_buffer(signature), &size, as_bytes(text), text.size()) != 1) {
    throw bad_input_at({private_key_file.string()}, "OpenSSL cannot sign with this key");
  }
  signature.resize(size);
  return text + '.' + base64_url(signature);
}

std::string hmac_signature(std::string_view secret, std::string_view body) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), as_bytes(body),
           body.size(), digest.data(), &size) == nullptr) {
    throw give_up("OpenSSL cannot compute an HMAC");
  }
  return "sha256=" + to_hex(std::span(digest).first(size));
}

bool verify_signature(std::string_view secret, std::string_view body, std::string_view signature) {
  if (secret.empty()) return false;
  const std::string expected = hmac_signature(secret, body);
  return signature.size() == expected.size() &&
         CRYPTO_memcmp(signature.data(), expected.data(), expected.size()) == 0;
}

std::string sha256_of_file(const fs::path& file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free);
  EVP_DigestInit(state.get(), EVP_sha256());
  std::ifstream input(file, std::ios::binary);
  std::string block(1 << 16, '\0');
  while (input) {
    input.read(block.data(), static_cast<std::streamsize>(block.size()));
    EVP_DigestUpdate(state.get(), block.data(), static_cast<std::size_t>(input.gcount()));
  }
  if (!input.eof()) throw system_failure("read " + file.string());
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestFinal(state.get(), digest.data(), &size);
  return to_hex(std::span(digest).first(size));
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  const int size =
      EVP_EncodeBlock(as_buffer(text), as_bytes(bytes), static_cast<int>(bytes.size()));
  text.resize(static_cast<std::size_t>(size));
  return text;
}

std::string decode_base64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> state(EVP_ENCODE_CTX_new(),
                                                                              EVP_ENCODE_CTX_free);
  std::string bytes(text.size(), '\0');
  int size = 0;
  int rest = 0;
  EVP_DecodeInit(state.get());
  if (EVP_DecodeUpdate(state.get(), as_buffer(bytes), &size, as_bytes(text),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(state.get(), as_buffer(bytes) + size, &rest) < 0) {
    throw give_up("GitHub sent a file that is not in Base64");
  }
  bytes.resize(static_cast<std::size_t>(size) + static_cast<std::size_t>(rest));
  return bytes;
}

}  // namespace perfsheriff::net
