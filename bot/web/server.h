// The HTTP server. Only server.cpp sees cpp-httplib, which takes ten seconds to compile.
#pragma once

#include <memory>
#include <vector>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff::web {

// Listens from its construction to its destruction.
class Server {
 public:
  Server(const ServerConfig& config, const std::vector<Route>& routes);
  ~Server();

  // For a new configuration. Requests that have begun end on the old routes. The paths that take
  // a POST must be the same.
  void set_routes(std::vector<Route> routes);
  int port() const { return port_; }

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
  int port_ = 0;
};

}  // namespace perfsheriff::web
