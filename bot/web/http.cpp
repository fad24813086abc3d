#include "bot/web/http.h"

#include "bot/net/url.h"
#include "core/base/text.h"

namespace perfsheriff::web {

std::string ServerRequest::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string ServerRequest::parameter(const std::string& name) const {
  const std::vector<std::string> all = parameters(name);
  return all.empty() ? "" : all.back();
}

std::vector<std::string> ServerRequest::parameters(const std::string& name) const {
  std::vector<std::string> values;
  for (auto [at, end] = query.equal_range(name); at != end; ++at) {
    if (!at->second.empty()) values.push_back(at->second);
  }
  return values;
}

std::optional<std::map<std::string, std::string>> match_path(std::string_view pattern,
                                                             std::string_view path) {
  const std::vector<std::string_view> wanted = split(pattern, '/');
  const std::vector<std::string_view> given = split(path, '/');
  if (wanted.size() != given.size()) return std::nullopt;
  std::map<std::string, std::string> captures;
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    if (wanted[at].starts_with('{') && !given[at].empty()) {
      captures.emplace(wanted[at].substr(1, wanted[at].size() - 2), given[at]);
    } else if (wanted[at] != given[at]) {
      return std::nullopt;
    }
  }
  return captures;
}

std::string url_with_query(std::string_view path,
                           const std::multimap<std::string, std::string>& query) {
  std::string url(path);
  char mark = '?';
  for (const auto& [name, value] : query) {
    if (value.empty()) continue;
    url += mark + net::percent_encode(name) + '=' + net::percent_encode(value);
    mark = '&';
  }
  return url;
}

std::string base_path(std::string_view server_url) {
  const std::optional<net::Url> url = net::parse_url(server_url);
  std::string root = url ? url->target.substr(0, url->target.find('?')) : "";
  while (root.ends_with('/')) root.pop_back();
  return root;
}

bool is_loopback(std::string_view host) {
  const bool numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return (numeric && host.starts_with("127.")) || host == "::1" || host == "localhost";
}

}  // namespace perfsheriff::web
