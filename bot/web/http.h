// The server's requests, responses and routes, independent of the HTTP library.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff::web {

enum class HttpMethod { Get, Post };

struct ServerRequest {
  std::string client;  // The peer's address.
  std::string path;    // Decoded, and without the path of `server.url`.
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> captures;  // The value of each "{NAME}" in the route's path.
  std::map<std::string, std::string> headers;   // Their names are in lower case.
  std::string body;                             // Exactly as it was sent.

  // Each returns an empty value if nothing has that name. parameter() returns the last of several.
  std::string header(const std::string& name) const;
  std::string parameter(const std::string& name) const;
  std::vector<std::string> parameters(const std::string& name) const;
};

struct ServerResponse {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

inline constexpr std::size_t kMaxBodyBytes = 25U << 20U;  // GitHub's limit for a webhook.

// A route's functions are called from several threads at once. An exception becomes a 500.
struct Route {
  HttpMethod method = HttpMethod::Get;
  std::string path;  // In a GET route, "{NAME}" matches any one segment.
  std::function<ServerResponse(const ServerRequest&)> handle;
  // Optional. Runs before the body is read, and rejects the request by returning a response.
  std::function<std::optional<ServerResponse>(const ServerRequest&)> reject;
  std::size_t max_body_bytes = kMaxBodyBytes;
};

// Returns the captures if `path` matches `pattern`.
std::optional<std::map<std::string, std::string>> match_path(std::string_view pattern,
                                                             std::string_view path);

// Appends the encoded query to `path`. Parameters with empty values are omitted.
std::string url_with_query(std::string_view path,
                           const std::multimap<std::string, std::string>& query);

// The prefix of every link: "/perf" if `server.url` is "https://HOST/perf/". It is usually empty.
std::string base_path(std::string_view server_url);

bool is_loopback(std::string_view host);

}  // namespace perfsheriff::web
