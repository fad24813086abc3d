// Parsing, resolving and encoding of http and https URLs with libcurl, and the choice of a proxy.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfsheriff::net {

struct Url {
  std::string scheme;  // "http" or "https".
  std::string user;    // Percent-decoded, as is the password.
  std::string password;
  std::string host;  // In lower case. An IPv6 address has no brackets.
  int port = 0;
  std::string target;  // The path and the query, still encoded.

  // Such as "https://api.github.com:443". Compare origins before sending credentials.
  std::string origin() const;
  // The whole URL without its credentials.
  std::string text() const;
  // For messages. It also omits the query, which may hold a signature.
  std::string for_display() const;
};

// Returns nullopt unless `text` is an absolute http or https URL.
std::optional<Url> parse_url(std::string_view text);

// Resolves a link or a redirect against `base`. The result does not inherit its credentials.
std::optional<Url> resolve_url(const Url& base, std::string_view reference);

// These convert one path segment or one query value.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

// Returns the proxy for `url`, from https_proxy, http_proxy and no_proxy, or their upper-case
// forms. libcurl's own rules would ignore HTTP_PROXY, and entries of no_proxy with a port or a
// "*.".
std::optional<Url> proxy_for(const Url& url);

}  // namespace perfsheriff::net
