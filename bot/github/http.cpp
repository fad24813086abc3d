#include "bot/github/http.h"

#include <csignal>

#include <httplib.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

// GitHub itself cuts a request off after 10 s.
constexpr std::chrono::seconds kConnectTimeout{10};
constexpr std::chrono::seconds kSilenceTimeout{30};

void configure(httplib::Client& client, const std::optional<Url>& proxy) {
  client.set_connection_timeout(kConnectTimeout);
  client.set_read_timeout(kSilenceTimeout);
  client.set_write_timeout(kSilenceTimeout);
  client.set_tcp_nodelay(true);
  client.enable_server_certificate_verification(true);
#ifdef PERFSHERIFF_OLD_HTTPLIB
  client.set_url_encode(false);
#else
  client.set_path_encode(false);
#endif
  if (proxy) {
    client.set_proxy(proxy->host, proxy->port);
    if (!proxy->user.empty()) client.set_proxy_basic_auth(proxy->user, proxy->password);
  }
}

Error failure(const Url& url, const std::optional<Url>& proxy, httplib::Error error) {
  const std::string cause = httplib::to_string(error);
  if (cause.find("verification") != std::string::npos) {
    return bad_input(
        "the certificate of {} is not trusted ({}). If a private authority signed it, put that "
        "authority's certificate in a file and name it in SSL_CERT_FILE",
        url.host, cause);
  }
  return try_again("no answer from {}{}: {}", url.origin(),
                   proxy ? " through the proxy " + proxy->origin() : "", cause);
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpResponse exchange(const HttpRequest& request) {
  // OpenSSL writes to its socket in the plain way, so a server that hangs up would kill us.
  std::signal(SIGPIPE, SIG_IGN);
  httplib::Client client(request.url.origin());
  const std::optional<Url> proxy = proxy_for(request.url);
  configure(client, proxy);

  httplib::Request sent;
  sent.method = request.method;
  sent.path = request.url.target.starts_with('/') ? request.url.target : '/' + request.url.target;
  sent.headers.insert(request.headers.begin(), request.headers.end());
  // Else cpp-httplib repeats the proxy's password inside the tunnel, for the server to read.
  if (proxy && !proxy->user.empty() && request.url.scheme == "https") {
    sent.headers.emplace("Proxy-Authorization", "none");
  }
  sent.body = request.body;
  httplib::Result result = client.send(sent);
  if (!result) throw failure(request.url, proxy, result.error());

  HttpResponse response{.status = result->status, .body = std::move(result->body)};
  for (const auto& [name, value] : result->headers) response.headers[to_lower(name)] = value;
  return response;
}

}  // namespace perfsheriff::github
