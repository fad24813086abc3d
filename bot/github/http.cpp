#include "bot/github/http.h"

#include <climits>
#include <csignal>
#include <fstream>
#include <locale>
#include <utility>

#include <httplib.h>

#include "bot/github/crypto.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::github {
namespace {

// GitHub itself ends a request after 10 s, so these timeouts are generous.
constexpr std::chrono::seconds kConnectTimeout{10};
constexpr std::chrono::seconds kIdleTimeout{30};
constexpr std::uint64_t kMaxErrorBodyBytes = 4 << 20;

// cpp-httplib compiles a regex in each thread, which makes libstdc++ fill a locale cache without a
// lock (GCC bug 77704). Fill that cache before any thread starts.
[[maybe_unused]] const bool kNarrowedAll = []() noexcept {
  const auto& letters = std::use_facet<std::ctype<char>>(std::locale::classic());
  for (int letter = 0; letter <= UCHAR_MAX; ++letter) letters.narrow(static_cast<char>(letter), 0);
  return true;
}();

void configure(httplib::Client& client, const std::optional<Url>& proxy) {
  client.set_connection_timeout(kConnectTimeout);
  client.set_read_timeout(kIdleTimeout);
  client.set_write_timeout(kIdleTimeout);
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

Error transport_error(const Url& url, const std::optional<Url>& proxy, httplib::Error error) {
  const std::string cause = httplib::to_string(error);
  if (cause.ends_with("Verification") ||  // As old versions of cpp-httplib name it.
      cause.find("verification") != std::string::npos) {
    return bad_input(
        "the certificate of {} is not trusted ({}). If a private authority signed it, put that "
        "authority's certificate in a file and name it in SSL_CERT_FILE",
        url.host, cause);
  }
  return try_again("no answer from {}{}: {}", url.origin(),
                   proxy ? " through the proxy " + proxy->origin() : "", cause);
}

// Receives a response body and enforces its size limit. A download is written to a ".part" file,
// which is renamed once it is complete. Any other body is kept in memory.
class BodySink {
 public:
  explicit BodySink(const HttpRequest& request) : request_(request) {}
  BodySink(const BodySink&) = delete;
  BodySink& operator=(const BodySink&) = delete;
  ~BodySink() {
    std::error_code ignored;
    if (!part_.empty()) std::filesystem::remove(part_, ignored);
  }

  bool begin(int status) {
    succeeded_ = status / 100 == 2;
    if (status != 200 || request_.file.empty()) return true;
    part_ = request_.file.string() + ".part";
    std::error_code seen_on_opening;
    std::filesystem::create_directories(part_.parent_path(), seen_on_opening);
    file_.open(part_, std::ios::binary);
    return file_.good();
  }

  bool take(const char* bytes, std::size_t size) {
    size_ += size;
    if (size_ > limit()) return false;
    if (!part_.empty()) return file_.write(bytes, static_cast<std::streamsize>(size)).good();
    body_.append(bytes, size);
    return true;
  }

  // Throws if the body was too large or could not be written.
  void close() {
    if (size_ > limit()) {
      throw bad_input("{} is larger than the limit of {} bytes", request_.url.for_display(),
                      limit());
    }
    if (part_.empty()) return;
    file_.close();
    if (!file_) throw system_failure("write " + request_.file.string());
  }

  std::string finish() {
    if (!part_.empty()) std::filesystem::rename(part_, request_.file);
    return std::move(body_);
  }

 private:
  std::uint64_t limit() const { return succeeded_ ? request_.limit : kMaxErrorBodyBytes; }

  const HttpRequest& request_;
  bool succeeded_ = false;
  std::uint64_t size_ = 0;
  std::string body_;
  std::filesystem::path part_;
  std::ofstream file_;
};

constexpr int kMaxDownloadRedirects = 10;

Error download_error(const Url& url, const HttpResponse& response) {
  const int status = response.status;
  const std::string cause = fmt::format("{} answered with {}", url.for_display(), status);
  if (status >= 500 || status == 408 || status == 429) {
    return {Error::Kind::TryAgain, cause, parse_number(response.header("retry-after")).value_or(0)};
  }
  const bool denied = status == 401 || status == 403;
  return bad_input("{}. Check the address{}", cause, denied ? " and its credentials" : "");
}

Document get_following_redirects(const DownloadRequest& download_request,
                                 const std::filesystem::path& file) {
  const std::optional<Url> first = parse_url(download_request.url);
  if (!first)
    throw bad_input("'{}' is no http or https URL", printable(redact(download_request.url)));
  HttpRequest request{.url = *first, .limit = download_request.limit, .file = file};
  for (int hops = 0; hops <= kMaxDownloadRedirects; ++hops) {
    request.headers = download_request.headers;
    request.headers.emplace("User-Agent", fmt::format("perfsheriff/{}", version()));
    if (request.url.origin() == first->origin() && !(first->user + first->password).empty()) {
      request.headers["Authorization"] =
          "Basic " + encode_base64(first->user + ':' + first->password);
    }
    HttpResponse response = exchange(request);
    if (response.is_gone()) return {.found = false};
    if (response.status == 200) {
      return {.url = request.url.text(),
              .content_type = response.header("content-type"),
              .body = std::move(response.body)};
    }
    if (!response.is_redirect()) throw download_error(request.url, response);
    request.url = redirect_target(request.url, response);
  }
  throw try_again("{} is redirected more than {} times", first->for_display(),
                  kMaxDownloadRedirects);
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

bool HttpResponse::is_redirect() const {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

Url redirect_target(const Url& from, const HttpResponse& response) {
  std::string location = response.header("location");
#ifdef PERFSHERIFF_OLD_HTTPLIB
  // It has percent-decoded the header. In a signed address, these were encoded.
  location = replace_all(replace_all(location, "+", "%2B"), " ", "%20");
  bool in_value = false;
  for (std::size_t at = location.find('?'); at < location.size(); ++at) {
    if (location[at] == '&') in_value = false;
    if (location[at] == '=' && std::exchange(in_value, true)) location.replace(at, 1, "%3D");
  }
#endif
  const std::optional<Url> next = resolve_url(from, location);
  if (!next || location.empty()) throw try_again("{} is redirected to no URL", from.for_display());
  if (from.scheme == "https" && next->scheme != "https") {
    throw bad_input("{} is redirected to {}, which is not encrypted", from.for_display(),
                    next->for_display());
  }
  return *next;
}

HttpResponse exchange(const HttpRequest& request) {
  // OpenSSL writes without MSG_NOSIGNAL, so a server that hangs up would raise SIGPIPE.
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
  BodySink sink(request);
  sent.response_handler = [&](const httplib::Response& head) { return sink.begin(head.status); };
  sent.content_receiver = [&](const char* bytes, std::size_t size, auto, auto) {
    return sink.take(bytes, size);
  };
  const httplib::Result result = client.send(sent);
  sink.close();
  if (!result) throw transport_error(request.url, proxy, result.error());

  HttpResponse response{.status = result->status, .body = sink.finish()};
  for (const auto& [name, value] : result->headers) response.headers[to_lower(name)] = value;
  return response;
}

Document get(const DownloadRequest& download_request) {
  return get_following_redirects(download_request, {});
}

bool download(const DownloadRequest& download_request, const std::filesystem::path& file) {
  return get_following_redirects(download_request, file).found;
}

}  // namespace perfsheriff::github
