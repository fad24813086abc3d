#include "bot/web/server.h"

#include <thread>

#include <httplib.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLargestBody = 25U << 20U;  // GitHub sends no larger webhook.

void check_address([[maybe_unused]] const ServerConfig& config) {
#ifdef PERFSHERIFF_OLD_HTTPLIB
  if (!config.host.starts_with("127.") && config.host != "::1" && config.host != "localhost") {
    throw bad_input(
        "server.listen: this build has a cpp-httplib that must not face a network. Listen on "
        "127.0.0.1, or build again with cpp-httplib 0.43.2 or newer");
  }
#endif
}

void respond(const Route& route, const httplib::Request& request, std::string body,
             httplib::Response& response) {
  HttpRequest ours{.body = std::move(body)};
  for (const auto& [name, value] : request.headers) ours.headers[to_lower(name)] = value;
  HttpResponse answer{500, "internal error\n"};
  try {
    answer = route.handle(ours);
  } catch (const std::exception& failure) {
    log::error("{} failed: {}", route.path, failure.what());
  }
  response.status = answer.status;
  response.set_content(answer.body, answer.content_type);
}

void add_route(httplib::Server& server, const Route& route) {
  if (route.method == HttpMethod::Get) {
    server.Get(route.path, [route](const httplib::Request& request, httplib::Response& response) {
      respond(route, request, {}, response);
    });
    return;
  }
  // Through a reader, since the library would refuse a form-encoded body of over 8 KB.
  server.Post(route.path, [route](const httplib::Request& request, httplib::Response& response,
                                  const httplib::ContentReader& read) {
    std::string body;
    const auto take = [&](const char* data, std::size_t size) {
      return body.append(data, size).size() <= kLargestBody;
    };
    if (request.is_multipart_form_data()) {
      response.status = 415;
    } else if (read(take)) {
      respond(route, request, std::move(body), response);
    }
  });
}

}  // namespace

struct Server::Listener {
  httplib::Server http;
  int socket = -1;
  std::jthread thread;
};

Server::Server(const ServerConfig& config, const std::vector<Route>& routes)
    : listener_(std::make_unique<Listener>()) {
  check_address(config);
  httplib::Server& http = listener_->http;
  // Not the library's SO_REUSEPORT, with which two daemons would share a port unawares.
  http.set_socket_options([listener = listener_.get()](int socket) {
    listener->socket = socket;
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  http.set_tcp_nodelay(true);
  http.set_payload_max_length(kLargestBody);
  http.set_keep_alive_max_count(1);  // An idle connection would hold a thread.
  http.set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  for (const Route& route : routes) add_route(http, route);

  const int port = config.port == 0 ? http.bind_to_any_port(config.host)
                   : http.bind_to_port(config.host, config.port) ? config.port
                                                                 : -1;
  if (port < 0) {
    throw give_up("cannot listen on {}:{}. It may be in use: name another with server.listen",
                  config.host, config.port);
  }
  // The library's queue holds five connections, and one that finds it full waits for a second.
  ::listen(listener_->socket, SOMAXCONN);
  listener_->thread = std::jthread([&http] { http.listen_after_bind(); });
  while (!http.is_running()) std::this_thread::sleep_for(1ms);  // Until then, `stop` does nothing.
  log::info("listening on http://{}:{}", config.host, port);
}

Server::~Server() { listener_->http.stop(); }

}  // namespace perfsheriff
