#include "bot/github/url.h"

#include <algorithm>
#include <cctype>

#include "core/base/digits.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/variables.h"

namespace perfsheriff::github {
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

// Takes "." and ".." out of a path that starts with "/".
std::string remove_dot_segments(std::string_view path) {
  std::string plain;
  const std::vector<std::string_view> segments = split(path.substr(1), '/');
  for (const std::string_view& segment : segments) {
    if (segment == ".." && !plain.empty()) plain.erase(plain.rfind('/'));
    if (segment != "." && segment != "..") {
      plain += fmt::format("/{}", segment);
    } else if (&segment == &segments.back()) {
      plain += '/';
    }
  }
  return plain.empty() ? "/" : plain;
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
  const std::size_t colon = text.find("://");
  Url url{.scheme = to_lower(text.substr(0, colon))};
  if (colon == kNpos || (url.scheme != "http" && url.scheme != "https")) return std::nullopt;
  if (printable(text) != text) return std::nullopt;  // A line break could inject a header.
  text = text.substr(colon + 3);
  text = text.substr(0, text.find('#'));
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(authority.size());

  if (const std::size_t at = authority.rfind('@'); at != kNpos) {
    const std::size_t end_of_user = std::min(authority.find(':'), at);
    url.user = percent_decode(authority.substr(0, end_of_user));
    if (end_of_user < at) {
      url.password = percent_decode(authority.substr(end_of_user + 1, at - end_of_user - 1));
    }
    authority.remove_prefix(at + 1);
  }
  std::uint16_t port = url.scheme == "https" ? 443 : 80;
  if (const std::size_t at = authority.rfind(':'); at != kNpos && !authority.ends_with(']')) {
    port = parse_integer<std::uint16_t>(authority.substr(at + 1)).value_or(0);
    authority = authority.substr(0, at);
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    authority = authority.substr(1, authority.size() - 2);
  } else if (authority.find(':') != kNpos) {
    return std::nullopt;
  }
  if (port == 0 || authority.find_first_of("[] ") != kNpos) return std::nullopt;
  url.port = port;
  url.host = to_lower(authority);
  if (url.host.empty()) return std::nullopt;
  return url;
}

std::optional<Url> resolve_url(const Url& base, std::string_view reference) {
  reference = reference.substr(0, reference.find('#'));
  if (reference.find(':') < reference.find_first_of("/?")) return parse_url(reference);
  if (reference.starts_with("//")) return parse_url(fmt::format("{}:{}", base.scheme, reference));
  if (reference.empty()) return parse_url(base.text());
  std::string path = base.target.substr(0, base.target.find('?'));
  if (path.empty()) path = "/";
  const std::string_view own = reference.substr(0, reference.find('?'));
  if (!own.empty()) path.erase(own.starts_with('/') ? 0 : path.rfind('/') + 1).append(own);
  return parse_url(fmt::format("{}{}{}", base.origin(), remove_dot_segments(path),
                               reference.substr(own.size())));
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").find(letter) != kNpos) {
      encoded += letter;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escaped = text[at] == '%' && at + 2 < text.size();
    const auto byte =
        escaped ? parse_integer<unsigned char>(text.substr(at + 1, 2), 16) : std::nullopt;
    if (byte) {
      decoded += static_cast<char>(*byte);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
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

}  // namespace perfsheriff::github
