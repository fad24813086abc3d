#include "tests/support/keys.h"

#include <memory>

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include "core/base/text.h"

namespace perfsheriff {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using File = std::unique_ptr<BIO, decltype(&BIO_free)>;

File open_file(const std::filesystem::path& path, const char* mode) {
  return {BIO_new_file(path.c_str(), mode), BIO_free};
}

void write_key(const std::filesystem::path& path, const Key& key) {
  PEM_write_bio_PrivateKey_traditional(open_file(path, "w").get(), key.get(), nullptr, nullptr, 0,
                                       nullptr, nullptr);
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// Empty if it holds anything but the letters of unpadded Base64 for URLs.
std::string from_base64_url(std::string_view text) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char letter : text) {
    if (kLetters.find(letter) == std::string_view::npos) return {};
    bits = bits << 6U | kLetters.find(letter);
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

}  // namespace

void write_rsa_key(const std::filesystem::path& key_file) {
  write_key(key_file, Key(EVP_RSA_gen(2048), EVP_PKEY_free));
}

void write_certificate(const std::filesystem::path& certificate_file,
                       const std::filesystem::path& key_file, const std::string& address) {
  const Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
  X509* made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(made), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made), 3600);
  X509_set_pubkey(made, key.get());
  X509_NAME* name = X509_get_subject_name(made);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, bytes_of("stand-in"), -1, -1, 0);
  X509_set_issuer_name(made, name);
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> addresses(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, ("IP:" + address).c_str()),
      X509_EXTENSION_free);
  X509_add_ext(made, addresses.get(), -1);
  X509_sign(made, key.get(), EVP_sha256());
  PEM_write_bio_X509(open_file(certificate_file, "w").get(), made);
  write_key(key_file, key);
}

std::optional<std::string> verified_claims(std::string_view token,
                                           const std::filesystem::path& key_file) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3 || from_base64_url(parts[0]).find("RS256") == std::string::npos) return {};
  const Key key(PEM_read_bio_PrivateKey(open_file(key_file, "r").get(), nullptr, nullptr, nullptr),
                EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(),
                                                                       EVP_MD_CTX_free);
  const std::string signature = from_base64_url(parts[2]);
  const bool good =
      EVP_DigestVerifyInit(digest.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestVerify(digest.get(), bytes_of(signature), signature.size(), bytes_of(token),
                       token.rfind('.')) == 1;
  return good ? std::optional(from_base64_url(parts[1])) : std::nullopt;
}

}  // namespace perfsheriff
