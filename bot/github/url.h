#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perfsheriff::github {

struct Url {
  std::string scheme;  // "http" or "https".
  std::string user;    // Decoded, like the password.
  std::string password;
  std::string host;  // In lower case; an IPv6 address without its brackets.
  int port = 0;
  std::string target;  // The path and the query, still encoded.

  // "https://api.github.com:443". Credentials go only to the origin that they are for.
  std::string origin() const;
  // All of it but the credentials.
  std::string text() const;
  // For a message: without the query too, which may hold a signature.
  std::string for_display() const;
};

// Unset unless it is an absolute http or https URL.
std::optional<Url> parse_url(std::string_view text);

// Where a link or a redirect on the page at `base` leads. It takes no credentials from `base`.
std::optional<Url> resolve_url(const Url& base, std::string_view reference);

// For one segment of a path, or one value of a query.
std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

// The proxy that https_proxy, http_proxy and no_proxy (or the same in capitals) choose for `url`.
std::optional<Url> proxy_for(const Url& url);

}  // namespace perfsheriff::github
