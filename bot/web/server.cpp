#include "bot/web/server.h"

#include <atomic>
#include <mutex>
#include <thread>

#include <httplib.h>

#include "bot/web/connections.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

// Anybody can send a webhook body, because its signature can be checked only after it is read. So
// large bodies share a fixed memory budget. Small ones, such as a comment's, are always accepted.
constexpr std::size_t kSmallBody = 128U << 10U;
constexpr std::size_t kLargeBodyBudget = 4 * kMaxBodyBytes;

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'";

void check_address([[maybe_unused]] const ServerConfig& config) {
#ifdef PERFSHERIFF_OLD_HTTPLIB
  if (!is_loopback(config.host)) {
    throw bad_input(
        "server.listen: this build has a cpp-httplib that must not face a network. Listen on "
        "127.0.0.1, or build again with cpp-httplib 0.43.2 or newer");
  }
#endif
}

// Adapts a ClientConnection to cpp-httplib. Its versions differ in which methods are virtual, so
// none is marked `override`. NOLINTBEGIN(modernize-use-override)
class Stream final : public httplib::Stream {
 public:
  explicit Stream(ClientConnection& connection) : connection_(connection) {}

  bool is_readable() const { return true; }
  bool is_writable() const { return true; }
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  ssize_t read(char* data, std::size_t size) { return connection_.read({data, size}); }
  ssize_t write(const char* data, std::size_t size) { return connection_.write({data, size}); }
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const {}
  void get_remote_ip_and_port(std::string& ip, int& /*port*/) const {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    std::array<char, NI_MAXHOST> text{};
    auto* address = reinterpret_cast<sockaddr*>(&peer);
    if (::getpeername(socket(), address, &size) != 0) return;
    ::getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    ip = text.data();
  }
  socket_t socket() const { return connection_.socket(); }
  time_t duration() const { return 0; }

 private:
  ClientConnection& connection_;
};
// NOLINTEND(modernize-use-override)

// Replaces cpp-httplib's thread pool. The accepting thread passes each socket to ConnectionPool.
class InlineTaskQueue final : public httplib::TaskQueue {
  using Enqueued = decltype(std::declval<TaskQueue>().enqueue({}));

  Enqueued enqueue(std::function<void()> task) override {
    task();
    return static_cast<Enqueued>(true);
  }
  void shutdown() override {}
};

// One request body's share of kLargeBodyBudget, which it holds until it is destroyed.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::atomic<std::size_t>& used) : used_(used) {}
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget() { used_ -= own_; }

  bool grow_to(std::size_t size) {
    if (size <= kSmallBody) return true;
    return (used_ += size - std::exchange(own_, size)) <= kLargeBodyBudget;
  }

 private:
  std::atomic<std::size_t>& used_;
  std::size_t own_ = 0;
};

ServerResponse too_large(const Route& route) {
  return {413, fmt::format("The body may have at most {} bytes.\n", route.max_body_bytes)};
}

void send(const ServerResponse& answer, httplib::Response& response) {
  response.status = answer.status;
  for (const auto& [name, value] : answer.headers) response.set_header(name, value);
  if (!answer.headers.contains("Cache-Control")) response.set_header("Cache-Control", "no-store");
  response.set_content(answer.body, answer.content_type);
}

}  // namespace

class Server::Listener final : public httplib::Server {
 public:
  Listener(const ServerConfig& config, const std::vector<Route>& routes)
      : root_(base_path(config.url)) {
    set_routes(routes);
    new_task_queue = [] { return new InlineTaskQueue; };
    // cpp-httplib's default is SO_REUSEPORT, which would silently let two daemons share a port.
    set_socket_options([](int socket) {
      const int yes = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    set_tcp_nodelay(true);
    set_default_headers({{"X-Content-Type-Options", "nosniff"},
                         {"Content-Security-Policy", kContentSecurityPolicy},
                         {"Referrer-Policy", "same-origin"}});
    // cpp-httplib routes with std::regex, which a long path can make overflow the stack. Bypass it.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      const std::optional<ServerResponse> answer = respond(request, nullptr);
      if (answer) send(*answer, response);
      return answer ? HandlerResponse::Handled : HandlerResponse::Unhandled;
    });
    // Use a ContentReader, since cpp-httplib otherwise rejects a form-encoded body over 8 KB.
    const auto post = [this](const httplib::Request& request, httplib::Response& response,
                             const httplib::ContentReader& read) {
      send(respond(request, &read).value(), response);
    };
    for (const Route& route : routes) {
      if (route.method == HttpMethod::Post) Post(route.path, post).Post(root_ + route.path, post);
    }
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override { stop(); }

  void set_routes(std::vector<Route> routes) {
    const std::scoped_lock lock(mutex_);
    routes_ = std::make_shared<const std::vector<Route>>(std::move(routes));
  }

  void start() {
    // Enlarge cpp-httplib's listen backlog of five. A client that finds it full waits for a second.
    ::listen(svr_sock_, SOMAXCONN);
    thread_ = std::jthread([this] { listen_after_bind(); });
    while (!is_running()) std::this_thread::sleep_for(1ms);  // `stop` works only after this.
  }

 private:
  bool process_and_close_socket(socket_t socket) override {
    connections_.admit(FileDescriptor(socket));
    return true;
  }

  // This is a template because process_request's signature differs among cpp-httplib's versions.
  template <class Self>
  static void serve(Self& self, ClientConnection& connection) {
    Stream stream(connection);
    bool closed = false;
    const auto setup = [&](httplib::Request& request) {
      stream.get_remote_ip_and_port(request.remote_addr, request.remote_port);
      connection.finish_headers();
    };
    if constexpr (requires { self.process_request(stream, true, closed, setup); }) {
      self.process_request(stream, true, closed, setup);
    } else {
      self.process_request(stream, "", 0, "", 0, true, closed, setup);
    }
  }

  std::shared_ptr<const std::vector<Route>> current_routes() {
    const std::scoped_lock lock(mutex_);
    return routes_;
  }

  ServerRequest convert_request(const httplib::Request& request) const {
    ServerRequest ours{.client = request.remote_addr,
                       .path = request.path,
                       .query = {request.params.begin(), request.params.end()}};
    // A reverse proxy may either keep or strip the path of `server.url`. Accept both.
    if (!root_.empty() && (ours.path + '/').starts_with(root_ + '/')) {
      ours.path = ours.path == root_ ? "/" : ours.path.substr(root_.size());
    }
    for (const auto& [name, value] : request.headers) ours.headers[to_lower(name)] = value;
    return ours;
  }

  // Returns nullopt if the body must be read first. cpp-httplib then calls again with a reader.
  std::optional<ServerResponse> respond(const httplib::Request& request,
                                        const httplib::ContentReader* read) {
    ServerRequest ours = convert_request(request);
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    std::vector<std::string> allowed;
    const auto routes = current_routes();
    for (const Route& route : *routes) {
      auto captures = match_path(route.path, ours.path);
      if (!captures) continue;
      allowed.emplace_back(route.method == HttpMethod::Get ? "GET" : "POST");
      if (allowed.back() != method) continue;
      ours.captures = *std::move(captures);
      try {
        return read ? respond_with_body(route, ours, *read) : respond_from_headers(route, ours);
      } catch (const std::exception& failure) {
        log::error("{} failed: {}", route.path, failure.what());
        return ServerResponse{500, "Something failed. The daemon's log says what.\n"};
      }
    }
    if (allowed.empty()) return ServerResponse{404, "There is no such page.\n"};
    return ServerResponse{.status = 405,
                          .body = fmt::format("Use {}.\n", join(allowed, " or ")),
                          .headers = {{"Allow", join(allowed, ", ")}}};
  }

  static std::optional<ServerResponse> respond_from_headers(const Route& route,
                                                            const ServerRequest& request) {
    if (auto denial = route.reject ? route.reject(request) : std::nullopt) return denial;
    const auto length = std::strtoull(request.header("content-length").c_str(), nullptr, 10);
    if (length > route.max_body_bytes) return too_large(route);
    const bool has_body = length > 0 || request.headers.contains("transfer-encoding");
    if (route.method == HttpMethod::Get || !has_body) return route.handle(request);
    if (to_lower(request.header("content-type")).starts_with("multipart/")) {
      return ServerResponse{415, "Send the body as it is, and not as a multipart form.\n"};
    }
    return std::nullopt;
  }

  ServerResponse respond_with_body(const Route& route, ServerRequest& request,
                                   const httplib::ContentReader& read) {
    MemoryBudget budget(large_body_bytes_);
    ServerResponse denial{400, "The body is cut short, or its encoding is wrong.\n"};
    const bool whole = read([&](const char* data, std::size_t size) {
      if (request.body.size() + size > route.max_body_bytes) {
        denial = too_large(route);
      } else if (!budget.grow_to(request.body.size() + size)) {
        denial = {.status = 503,
                  .body = "Too many large bodies are arriving at once. Try again.\n",
                  .headers = {{"Retry-After", "5"}}};
      } else {
        request.body.append(data, size);
        return true;
      }
      return false;
    });
    return whole ? route.handle(request) : denial;
  }

  std::string root_;
  std::mutex mutex_;  // Guards routes_.
  std::shared_ptr<const std::vector<Route>> routes_;
  std::atomic<std::size_t> large_body_bytes_ = 0;
  ConnectionPool connections_{[this](ClientConnection& connection) { serve(*this, connection); }};
  std::jthread thread_;
};

Server::Server(const ServerConfig& config, const std::vector<Route>& routes)
    : listener_(std::make_unique<Listener>(config, routes)) {
  check_address(config);
  port_ = config.port == 0 ? listener_->bind_to_any_port(config.host)
          : listener_->bind_to_port(config.host, config.port) ? config.port
                                                              : -1;
  if (port_ < 0) {
    throw give_up("cannot listen on {}:{}. It may be in use: name another with server.listen",
                  config.host, config.port);
  }
  listener_->start();
  log::info("listening on http://{}:{}", config.host, port_);
}

Server::~Server() = default;

void Server::set_routes(std::vector<Route> routes) { listener_->set_routes(std::move(routes)); }

}  // namespace perfsheriff::web
