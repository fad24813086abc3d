// The HTTP server. Only server.cpp sees cpp-httplib, which takes ten seconds to compile.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bot/config/config.h"

namespace perfsheriff {

enum class HttpMethod { Get, Post };

struct HttpRequest {
  std::map<std::string, std::string> headers;  // Their names are in lower case.
  std::string body;                            // As it was sent.
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

struct Route {
  HttpMethod method = HttpMethod::Get;
  std::string path;
  // Called from several threads at once. An exception becomes a 500.
  std::function<HttpResponse(const HttpRequest&)> handle;
};

// Listens from its construction to its destruction.
class Server {
 public:
  Server(const ServerConfig& config, const std::vector<Route>& routes);
  ~Server();

 private:
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace perfsheriff
