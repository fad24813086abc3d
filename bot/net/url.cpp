#include "bot/net/url.h"

#include <algorithm>
#include <memory>

#include <curl/curl.h>

#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::net {
namespace {

constexpr auto kNpos = std::string_view::npos;

std::string variable(const char* name, const char* in_capitals) {
  return std::string(trim(read_variable(name, read_variable(in_capitals))));
}

// Whether one entry of no_proxy matches `url`. An entry is "*", or a host or domain with an
// optional port.
bool exempts(std::string_view entry, const Url& url) {
  if (entry == "*") return true;
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const std::string port = fmt::format(":{}", url.port);
  if (entry != url.host && entry.ends_with(port)) entry.remove_suffix(port.size());
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  return !entry.empty() && (url.host == entry || url.host.ends_with(fmt::format(".{}", entry)));
}

using UrlHandle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;
using CurlString = std::unique_ptr<char, decltype(&curl_free)>;

// Replaces the handle's URL, or resolves a relative `text` against it. Spaces are encoded.
bool set_url(const UrlHandle& handle, const std::string& text, unsigned flags = 0) {
  if (printable(text) != text) return false;  // A line break could inject a header.
  return curl_url_set(handle.get(), CURLUPART_URL, text.c_str(),
                      flags | CURLU_ALLOW_SPACE | CURLU_URLENCODE) == CURLUE_OK;
}

// Returns an empty string if the URL lacks that part.
std::string url_part(const UrlHandle& handle, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(handle.get(), part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  return CurlString(text, curl_free).get();
}

std::optional<Url> to_url(const UrlHandle& handle) {
  Url url{.scheme = to_lower(url_part(handle, CURLUPART_SCHEME)),
          .user = percent_decode(url_part(handle, CURLUPART_USER)),
          .password = percent_decode(url_part(handle, CURLUPART_PASSWORD)),
          .host = to_lower(url_part(handle, CURLUPART_HOST)),
          .port = parse_integer<int>(url_part(handle, CURLUPART_PORT)).value_or(0),
          .target = url_part(handle, CURLUPART_PATH)};
  if ((url.scheme != "http" && url.scheme != "https") || url.port == 0) return std::nullopt;
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  const std::string query = url_part(handle, CURLUPART_QUERY);
  if (!query.empty()) url.target += '?' + query;
  return url;
}

}  // namespace

std::string Url::origin() const {
  const bool ipv6 = host.find(':') != kNpos;
  return fmt::format("{}://{}:{}", scheme, ipv6 ? '[' + host + ']' : host, port);
}

std::string Url::text() const {
  const std::string root = origin();
  const bool usual_port = port == (scheme == "https" ? 443 : 80);
  return root.substr(0, usual_port ? root.rfind(':') : kNpos) + target;
}

std::string Url::for_display() const {
  const std::string whole = text();
  return printable(whole.substr(0, whole.find('?')));
}

std::optional<Url> parse_url(std::string_view text) {
  // libcurl would take "api" for the host of "https:///api" or "https:/api".
  const std::size_t colon = text.find(':');
  if (colon == kNpos || text.find_first_not_of('/', colon + 1) != colon + 3) return std::nullopt;
  // pip and git accept an unescaped "@" in credentials, as in an e-mail address. libcurl does not.
  std::string escaped(text);
  const std::size_t authority_end = text.find_first_of("/?#", colon + 3);
  if (const std::size_t at = text.rfind('@', authority_end); at != kNpos) {
    escaped.replace(0, at, replace_all(text.substr(0, at), "@", "%40"));
  }
  const UrlHandle handle(curl_url(), curl_url_cleanup);
  return set_url(handle, escaped, CURLU_PATH_AS_IS) ? to_url(handle) : std::nullopt;
}

std::optional<Url> resolve_url(const Url& base, std::string_view reference) {
  // libcurl 7.88 drops the base's last segment if the reference is empty or only a fragment.
  const std::string link(reference.substr(0, reference.find('#')));
  const UrlHandle handle(curl_url(), curl_url_cleanup);
  const bool valid = set_url(handle, base.text()) && (link.empty() || set_url(handle, link));
  return valid ? to_url(handle) : std::nullopt;
}

std::string percent_encode(std::string_view text) {
  if (text.empty()) return {};  // To libcurl, a length of 0 means a C string.
  const CurlString encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())),
                           curl_free);
  if (!encoded) throw give_up("libcurl cannot encode {} bytes for a URL", text.size());
  return encoded.get();
}

std::string percent_decode(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const CurlString decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  if (!decoded) throw give_up("libcurl cannot decode {} bytes of a URL", text.size());
  return {decoded.get(), static_cast<std::size_t>(size)};
}

std::optional<Url> proxy_for(const Url& url) {
  const std::string proxy = url.scheme == "https" ? variable("https_proxy", "HTTPS_PROXY")
                                                  : variable("http_proxy", "HTTP_PROXY");
  if (proxy.empty()) return std::nullopt;
  const std::string exempt = replace_all(to_lower(variable("no_proxy", "NO_PROXY")), " ", ",");
  for (const std::string_view entry : split(exempt, ',')) {
    if (exempts(entry, url)) return std::nullopt;
  }
  auto parsed = parse_url(fmt::format("{}{}", proxy.find("://") == kNpos ? "http://" : "", proxy));
  if (!parsed || parsed->scheme != "http") {
    throw bad_input("{}_proxy names no HTTP proxy. Set it to http://HOST:PORT", url.scheme);
  }
  return parsed;
}

}  // namespace perfsheriff::net
