// Requests, answers and routes, free of the HTTP library.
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
  std::map<std::string, std::string> captures;  // What stood for each "{NAME}" of the route.
  std::map<std::string, std::string> headers;   // Their names are in lower case.
  std::string body;                             // As it was sent.

  // Each is empty if there is none.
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

inline constexpr std::size_t kMaxBodyBytes = 25U << 20U;  // GitHub sends no larger webhook.

// Its functions are called from several threads at once. An exception becomes a 500.
struct Route {
  HttpMethod method = HttpMethod::Get;
  std::string path;  // In that of a GET, "{NAME}" stands for any one segment.
  std::function<ServerResponse(const ServerRequest&)> handle;
  // If set, it is asked before the body is read.
  std::function<std::optional<ServerResponse>(const ServerRequest&)> reject;
  std::size_t max_body_bytes = kMaxBodyBytes;
};

// The captures, if the path is one of the pattern's.
std::optional<std::map<std::string, std::string>> match_path(std::string_view pattern,
                                                             std::string_view path);

// The path with its query, encoded. Empty values are left out.
std::string url_with_query(std::string_view path,
                           const std::multimap<std::string, std::string>& query);

// What leads every link: "/perf" for the `server.url` "https://HOST/perf/", and mostly nothing.
std::string base_path(std::string_view server_url);

bool is_loopback(std::string_view host);

}  // namespace perfsheriff::web
