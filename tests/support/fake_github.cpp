#include "tests/support/fake_github.h"

#include <algorithm>
#include <thread>

#include <fmt/core.h>
#include <httplib.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "tests/support/fake_github_routes.h"

namespace perfsheriff {

namespace {

// It holds what a client that decodes a redirect would garble.
constexpr const char* kSignature = "a+b/c=";
constexpr const char* kEncodedSignature = "a%2Bb%2Fc%3D";

// One port of loopback.
class Listener {
 public:
  Listener(const FakeGitHub::Options& options, const httplib::Server::Handler& handler)
      : http_(options.key_file.empty()
                  ? std::make_unique<httplib::Server>()
                  : std::make_unique<httplib::SSLServer>(options.certificate_file.c_str(),
                                                         options.key_file.c_str())) {
    http_->Get(".*", handler).Post(".*", handler).Patch(".*", handler).Delete(".*", handler);
    http_->Put(".*", handler).set_tcp_nodelay(true);
    // By default it shares its port, which tests that run side by side must not.
    http_->set_socket_options([](auto) {});
    port_ = http_->bind_to_any_port("127.0.0.1");
    if (port_ < 0) throw give_up("the stand-in for GitHub cannot listen");
    origin_ = fmt::format("http{}://127.0.0.1:{}", options.key_file.empty() ? "" : "s", port_);
    thread_ = std::thread([this] { http_->listen_after_bind(); });
    while (!http_->is_running()) std::this_thread::sleep_for(1ms);
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    http_->stop();
    thread_.join();
  }

  int port() const { return port_; }
  const std::string& origin() const { return origin_; }

 private:
  std::unique_ptr<httplib::Server> http_;
  int port_ = 0;
  std::string origin_;
  std::thread thread_;
};

}  // namespace

struct FakeGitHub::Server {
  Options options;
  std::mutex mutex;
  State state;
  std::optional<Listener> api;
  std::optional<Listener> storage;

  const std::string& origin() const { return api->origin(); }

  Request read(const httplib::Request& from) const {
    Request request{.method = from.method, .body = from.body, .time = options.clock->now()};
    // A client that takes us for its proxy sends a whole URL.
    const std::size_t start = from.path.starts_with("http://") ? from.path.find('/', 7) : 0;
    request.path = from.path.substr(start);
    request.path = request.path.starts_with(options.prefix)
                       ? request.path.substr(options.prefix.size())
                       : "/outside-the-api";
    request.query.insert(from.params.begin(), from.params.end());
    for (const auto& [name, value] : from.headers) request.headers[to_lower(name)] = value;
    return request;
  }

  std::string next_page(const Request& request) const {
    httplib::Params query(request.query.begin(), request.query.end());
    const int page = request.query.contains("page") ? std::stoi(request.query.at("page")) : 1;
    query.erase("page");
    query.emplace("page", std::to_string(page + 1));
    return httplib::append_query_params(origin() + options.prefix + request.path, query);
  }

  Reply reply_to(const Request& request) {
    const auto fault = std::ranges::find_if(state.faults, [&](const Fault& one) {
      return one.times > 0 && state.requests.size() >= one.skip &&
             glob_match(one.method, request.method) && glob_match(one.path, request.path);
    });
    if (fault != state.faults.end()) {
      --fault->times;
      if (fault->after_effect) fake_github::answer(state, request, options);
      return {fault->status, fault->body, fault->headers};
    }
    Reply reply = fake_github::answer(state, request, options);
    if (reply.has_next_page) {
      reply.headers["Link"] = fmt::format("<{}>; rel=\"next\"", next_page(request));
    }
    if (request.method != "GET" || reply.status != 200) return reply;
    const std::string tag =
        fmt::format("W/\"{}\"", short_hash(reply.body + (reply.has_next_page ? "+" : "")));
    reply.headers["ETag"] = tag;
    const auto known = request.headers.find("if-none-match");
    return known != request.headers.end() && known->second == tag ? Reply{.status = 304} : reply;
  }

  void serve(const httplib::Request& from, httplib::Response& to) {
    const std::scoped_lock lock(mutex);
    Request request = read(from);
    const Reply reply = reply_to(request);
    request.status = reply.status;
    state.requests.push_back(std::move(request));
    if (reply.status == 0) {
      to.set_content_provider(1, "application/json", [](auto, auto, auto&) { return false; });
      return;
    }
    to.status = reply.status;
    for (const auto& [name, value] : reply.headers) to.set_header(name, value);
    to.body = reply.body;
    if (!to.body.empty() && !to.has_header("Content-Type")) {
      to.set_header("Content-Type", "application/json");
    }
  }

  void serve_stored(const httplib::Request& from, httplib::Response& to) {
    const std::scoped_lock lock(mutex);
    Request request = read(from);
    request.path = from.path;
    if (from.has_header("Authorization") || from.get_param_value("sig") != kSignature) {
      to.status = 403;
    } else if (state.stored.contains(from.path)) {
      to.status = 200;
      to.set_content(state.stored.at(from.path), "application/octet-stream");
    } else {
      to.status = 404;
    }
    request.status = to.status;
    state.storage_requests.push_back(std::move(request));
  }
};

FakeGitHub::FakeGitHub() : FakeGitHub(Options{}) {}

FakeGitHub::FakeGitHub(Options options) : server_(std::make_unique<Server>()) {
  Server& server = *server_;
  server.options = std::move(options);
  server.storage.emplace(server.options,
                         [&server](const auto& from, auto& to) { server.serve_stored(from, to); });
  server.state.storage_url = server.storage->origin();
  server.api.emplace(server.options,
                     [&server](const auto& from, auto& to) { server.serve(from, to); });
}

FakeGitHub::~FakeGitHub() = default;

int FakeGitHub::port() const { return server_->api->port(); }

std::string FakeGitHub::api_url() const { return server_->origin() + server_->options.prefix; }

FakeGitHub::State FakeGitHub::state() const {
  const std::scoped_lock lock(server_->mutex);
  return server_->state;
}

FakeGitHub::Editing FakeGitHub::edit() {
  return {std::unique_lock(server_->mutex), &server_->state};
}

void FakeGitHub::fail(Fault fault) { edit()->faults.push_back(std::move(fault)); }

std::int64_t FakeGitHub::add_issue(Issue issue) {
  return fake_github::add_issue(*edit().state, std::move(issue), server_->options.clock->now());
}

std::int64_t FakeGitHub::add_comment(std::int64_t thread, const std::string& author,
                                     const std::string& body) {
  return fake_github::add_comment(*edit().state, {thread, author, body},
                                  server_->options.clock->now());
}

std::string FakeGitHub::comment_event(std::int64_t id, const std::string& action) const {
  const std::scoped_lock lock(server_->mutex);
  const Comment& comment = server_->state.comments.at(id);
  return fake_github::event(server_->state, comment.thread, id, action, comment.author);
}

std::string FakeGitHub::issue_event(std::int64_t number, const std::string& action,
                                    const std::string& sender) const {
  const std::scoped_lock lock(server_->mutex);
  return fake_github::event(server_->state, number, 0, action, sender);
}

FakeGitHub::Reply FakeGitHub::State::redirect_to_storage(const std::string& content) {
  const std::string path = '/' + short_hash(content);
  stored[path] = content;
  return {.status = 302,
          .headers = {{"Location", storage_url + path + "?sig=" + kEncodedSignature}}};
}

std::vector<FakeGitHub::Comment> FakeGitHub::State::comments_on(std::int64_t thread) const {
  std::vector<Comment> found;
  for (const auto& entry : comments) {
    if (entry.second.thread == thread) found.push_back(entry.second);
  }
  return found;
}

std::size_t FakeGitHub::State::count_requests(const std::string& method,
                                              const std::string& path_glob) const {
  return static_cast<std::size_t>(std::ranges::count_if(requests, [&](const Request& request) {
    return glob_match(method, request.method) && glob_match(path_glob, request.path);
  }));
}

}  // namespace perfsheriff
