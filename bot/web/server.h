// The HTTP server. cpp-httplib takes ten seconds to compile, so only server.cpp includes it.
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

  // Replaces the routes after the configuration is reloaded. Requests in progress finish on the old
  // routes. The set of POST paths must not change.
  void set_routes(std::vector<Route> routes);
  int port() const { return port_; }

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
  int port_ = 0;
};

}  // namespace perfsheriff::web
