#include "bot/github/http.h"

#include <array>
#include <csignal>
#include <fstream>
#include <memory>
#include <utility>

#include <curl/curl.h>
#include <sys/socket.h>

#include "bot/net/crypto.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::github {
namespace {

// The first covers name lookup, a proxy's tunnel and the TLS handshake. GitHub itself ends a
// request after 10 s, so the second is generous.
constexpr std::chrono::seconds kConnectTimeout{30};
constexpr std::chrono::seconds kIdleTimeout{30};
constexpr std::uint64_t kMaxErrorBodyBytes = 4 << 20;

using CurlHandle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

template <class Value>
void set_option(const CurlHandle& curl, CURLoption option, Value value) {
  const CURLcode code = curl_easy_setopt(curl.get(), option, value);
  if (code != CURLE_OK) throw give_up("libcurl refuses an option: {}", curl_easy_strerror(code));
}

// libcurl's own sockets lack SOCK_CLOEXEC, so a child process could inherit a connection.
curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

// Returns a handle with the timeouts, the proxy and the certificate authorities set.
CurlHandle new_handle(const std::optional<net::Url>& proxy) {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CurlHandle curl(initialized == CURLE_OK ? curl_easy_init() : nullptr, curl_easy_cleanup);
  if (!curl) throw give_up("libcurl cannot be initialized");
  // OpenSSL writes without MSG_NOSIGNAL, so a server that hangs up would raise SIGPIPE.
  std::signal(SIGPIPE, SIG_IGN);
  set_option(curl, CURLOPT_NOSIGNAL, 1L);
  set_option(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
  set_option(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  set_option(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  // Asks for no compression, but decodes a body that a storage bucket sends compressed anyway.
  set_option(curl, CURLOPT_ACCEPT_ENCODING, "identity");
  set_option(curl, CURLOPT_CONNECTTIMEOUT, long{kConnectTimeout.count()});
  set_option(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);  // In bytes a second.
  set_option(curl, CURLOPT_LOW_SPEED_TIME, long{kIdleTimeout.count()});

  // Setting both, even to "", keeps libcurl from reading the proxy variables by its own rules.
  set_option(curl, CURLOPT_PROXY, proxy ? proxy->origin().c_str() : "");
  set_option(curl, CURLOPT_NOPROXY, "");
  if (proxy && !proxy->user.empty()) {
    // libcurl percent-decodes these two.
    set_option(curl, CURLOPT_PROXYUSERNAME, net::percent_encode(proxy->user).c_str());
    set_option(curl, CURLOPT_PROXYPASSWORD, net::percent_encode(proxy->password).c_str());
  }

  // libcurl does not read OpenSSL's variables. Like OpenSSL, ignore a file that does not exist.
  const std::string file = read_variable("SSL_CERT_FILE");
  const std::string directories = read_variable("SSL_CERT_DIR");
  std::error_code ignored;
  if (std::filesystem::exists(file, ignored)) set_option(curl, CURLOPT_CAINFO, file.c_str());
  if (!directories.empty()) set_option(curl, CURLOPT_CAPATH, directories.c_str());
  return curl;
}

HeaderList header_list(const HttpRequest& request) {
  // A header without a value removes one that libcurl would add.
  std::map<std::string, std::string> lines{{"content-type", "Content-Type:"},
                                           {"expect", "Expect:"}};
  for (const auto& [name, value] : request.headers) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      throw bad_input("the header {} for {} holds a line break", name, request.url.host);
    }
    lines[to_lower(name)] = fmt::format("{}: {}", name, value);
  }
  HeaderList list(nullptr, curl_slist_free_all);
  for (const auto& [name, line] : lines)
    list.reset(curl_slist_append(list.release(), line.c_str()));
  return list;
}

int response_status(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

// An untrusted certificate needs the operator. Any other failure may be an outage.
Error transport_error(const net::Url& url, const std::optional<net::Url>& proxy, CURLcode code,
                      std::string_view detail) {
  const std::string cause = printable(detail.empty() ? curl_easy_strerror(code) : detail);
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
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
  BodySink(const HttpRequest& request, CURL* curl) : request_(request), curl_(curl) {}
  BodySink(const BodySink&) = delete;
  BodySink& operator=(const BodySink&) = delete;
  ~BodySink() {
    std::error_code ignored;
    if (!part_.empty()) std::filesystem::remove(part_, ignored);
  }

  // libcurl's write callback. Returning less than `size` ends the transfer.
  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* sink) {
    try {
      return static_cast<BodySink*>(sink)->append(bytes, size) ? size : 0;
    } catch (const std::bad_alloc&) {  // No exception may pass through libcurl.
      return 0;
    }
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

  // Returns false if the body is too large or cannot be written.
  bool append(const char* bytes, std::size_t size) {
    if (status_ == 0) begin();
    size_ += size;
    if (size_ > limit()) return false;
    if (!part_.empty()) return file_.write(bytes, static_cast<std::streamsize>(size)).good();
    body_.append(bytes, size);
    return true;
  }

 private:
  void begin() {
    status_ = response_status(curl_);
    if (status_ != 200 || request_.file.empty()) return;
    part_ = request_.file.string() + ".part";
    std::error_code seen_on_opening;
    std::filesystem::create_directories(part_.parent_path(), seen_on_opening);
    file_.open(part_, std::ios::binary);
  }

  std::uint64_t limit() const { return status_ / 100 == 2 ? request_.limit : kMaxErrorBodyBytes; }

  const HttpRequest& request_;
  CURL* curl_;
  int status_ = 0;  // Zero until the body begins.
  std::uint64_t size_ = 0;
  std::string body_;
  std::filesystem::path part_;
  std::ofstream file_;
};

constexpr int kMaxDownloadRedirects = 10;

Error download_error(const net::Url& url, const HttpResponse& response) {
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
  const std::optional<net::Url> first = net::parse_url(download_request.url);
  if (!first)
    throw bad_input("'{}' is no http or https URL", printable(redact(download_request.url)));
  HttpRequest request{.url = *first, .limit = download_request.limit, .file = file};
  for (int hops = 0; hops <= kMaxDownloadRedirects; ++hops) {
    request.headers = download_request.headers;
    request.headers.emplace("User-Agent", fmt::format("perfsheriff/{}", version()));
    if (request.url.origin() == first->origin() && !(first->user + first->password).empty()) {
      request.headers["Authorization"] =
          "Basic " + net::encode_base64(first->user + ':' + first->password);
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

net::Url redirect_target(const net::Url& from, const HttpResponse& response) {
  const std::string location = response.header("location");
  const std::optional<net::Url> next = net::resolve_url(from, location);
  if (!next || location.empty()) throw try_again("{} is redirected to no URL", from.for_display());
  if (from.scheme == "https" && next->scheme != "https") {
    throw bad_input("{} is redirected to {}, which is not encrypted", from.for_display(),
                    next->for_display());
  }
  return *next;
}

HttpResponse exchange(const HttpRequest& request) {
  const std::optional<net::Url> proxy = net::proxy_for(request.url);
  const HeaderList headers = header_list(request);
  std::array<char, CURL_ERROR_SIZE> detail{};
  const CurlHandle curl = new_handle(proxy);
  BodySink sink(request, curl.get());
  set_option(curl, CURLOPT_URL, request.url.text().c_str());
  set_option(curl, CURLOPT_PATH_AS_IS, 1L);
  set_option(curl, CURLOPT_HTTPHEADER, headers.get());
  set_option(curl, CURLOPT_ERRORBUFFER, detail.data());
  set_option(curl, CURLOPT_WRITEFUNCTION, BodySink::receive);
  set_option(curl, CURLOPT_WRITEDATA, &sink);
  if (request.method == "HEAD") {
    set_option(curl, CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET") {
    set_option(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set_option(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set_option(curl, CURLOPT_POSTFIELDS, request.body.data());
  }

  const CURLcode code = curl_easy_perform(curl.get());
  if (code == CURLE_OK) sink.append("", 0);  // An empty download still creates its file.
  sink.close();
  // libcurl reports a proxy that wants a password as a failed connection.
  long tunnel_status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
  if (tunnel_status == 407) return {.status = 407};
  if (code != CURLE_OK) throw transport_error(request.url, proxy, code, detail.data());

  HttpResponse response{.status = response_status(curl.get()), .body = sink.finish()};
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl.get(), CURLH_HEADER, -1, header)) != nullptr) {
    response.headers[to_lower(header->name)] = trim(header->value);
  }
  return response;
}

Document get(const DownloadRequest& download_request) {
  return get_following_redirects(download_request, {});
}

bool download(const DownloadRequest& download_request, const std::filesystem::path& file) {
  return get_following_redirects(download_request, file).found;
}

}  // namespace perfsheriff::github
