// The transport for GitHub's REST API: authentication, pagination, rate limits and errors.
//
// It follows GitHub's guidelines. It sends one request at a time, waits a second between writes,
// sends nothing while rate limited, and uses ETags for conditional GETs.
//
// It retries a request only if GitHub definitely rejected it. After a 5xx or a lost connection a
// write may still have succeeded, and only the caller can find out, by looking for its marker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "bot/github/http.h"
#include "core/base/clock.h"
#include "core/base/error.h"

namespace perfsheriff::github {

// An installation of the GitHub App on one owner's repositories.
struct Installation {
  std::string login;                               // "SLUG[bot]"
  std::map<std::string, std::string> permissions;  // Such as "issues": "write".
};

// Paths are relative to the API's root, as in "/repos/OWNER/NAME". All methods are thread-safe.
class Client {
 public:
  // Credentials are not read until the first request.
  Client(const GitHubConfig& config, Clock& clock);

  // Returns the response whatever its status, after handling redirects and rate limits. Throws if
  // no response arrives.
  HttpResponse attempt(const std::string& method, const std::string& path,
                       const std::string& body = {});
  // Returns the body of a 2xx response, and throws on any other.
  std::string request(const std::string& method, const std::string& path,
                      const std::string& body = {});
  // Returns the bodies of a paginated list, following its Link headers.
  std::vector<std::string> pages(const std::string& path, std::size_t max_pages);
  // Saves the body to `file` atomically. A redirect to another origin is followed without the
  // token. Returns false after a 404 or 410. For a release asset, `accept` must be
  // "application/octet-stream".
  bool download(const std::string& path, const std::filesystem::path& file, std::uint64_t limit,
                const std::string& accept = "application/vnd.github+json");

  // The token currently used for `repo`, so that git can use it too.
  std::string token_for(const std::string& repo);
  // The App's installation on the issue repository, or nullopt if a plain token is configured.
  std::optional<Installation> installation();
  // Also nullopt if the App is not installed on `repo`, where it can then read only public data.
  std::optional<Installation> installation_on(const std::string& repo);

 private:
  // An installation token is valid for one installation only, so each repository has its own.
  struct Credential {
    std::string token;  // If empty, the issue repository's token is used.
    Time renew_at;
    std::optional<Installation> installation;
  };

  net::Url api_url(const std::string& path) const;
  // Each of these five handles one concern and calls the next. `repo` is the repository that the
  // request is about, or empty.
  HttpResponse send(const HttpRequest& request, const std::string& repo);
  HttpResponse send_authorized(const HttpRequest& request, const std::string& repo);
  HttpResponse send_following_redirects(HttpRequest request, const std::string& token);
  HttpResponse send_within_rate_limit(const HttpRequest& request);
  HttpResponse send_conditional(HttpRequest request);
  Credential& credential_for(const std::string& repo);
  Credential& effective_credential(const std::string& repo);
  Credential fetch_installation_token(const std::string& repo);

  const GitHubConfig config_;
  Clock& clock_;

  std::mutex write_mutex_;  // Held while a write waits for its turn, without blocking reads.
  Time next_write_;

  std::mutex mutex_;  // Held during each request. Guards all members below.
  std::map<std::string, Credential> credentials_;  // Keyed by the repository's name in lower case.
  Time limited_until_;
  int consecutive_limits_ = 0;
  std::map<std::string, HttpResponse> etag_cache_;  // Keyed by path and query.
  std::size_t etag_cache_bytes_ = 0;
};

// Returns how long to wait if the response is a rate limit. GitHub uses 403 for rate limits,
// missing permissions and locked threads alike, so the status is not enough to tell. Without a
// stated time, the wait doubles with each of the `consecutive_limits` before this one.
std::optional<Duration> rate_limit_wait(const HttpResponse& response, Time now,
                                        int consecutive_limits);

// Converts any other failed response into an Error. Its kind is "try again" if the fault is
// GitHub's, bad input if the operator can fix it, and "give up" if the request can never succeed.
Error response_error(std::string_view action, const HttpResponse& response);

}  // namespace perfsheriff::github
