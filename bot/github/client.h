// Requests to GitHub's REST API, made the way that GitHub asks for: one at a time, a second
// between writes, none at all under a rate limit, and conditional where it can be.
//
// It repeats a request only if GitHub has refused it outright. After a 5xx or a lost connection a
// write may have worked, and only the caller can tell, by its marker.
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

// What GitHub has granted an App on one owner's repositories.
struct Installation {
  std::string login;                               // "SLUG[bot]"
  std::map<std::string, std::string> permissions;  // Such as "issues": "write".
};

// Paths start below the API's root, as "/repos/OWNER/NAME" does. Safe to call from any thread.
class Client {
 public:
  // Reads no credential until the first request.
  Client(const GitHubConfig& config, Clock& clock);

  // Any answer but a redirect or a rate limit. Throws if there is none.
  HttpResponse attempt(const std::string& method, const std::string& path,
                       const std::string& body = {});
  // The body of a success. Throws on anything else.
  std::string request(const std::string& method, const std::string& path,
                      const std::string& body = {});
  // The bodies of a list's first pages.
  std::vector<std::string> pages(const std::string& path, std::size_t max_pages);
  // Writes the body to `file`, whole or not at all. It follows a redirect to another origin, but
  // the token does not. False if it is gone. A release's asset needs "application/octet-stream".
  bool download(const std::string& path, const std::filesystem::path& file, std::uint64_t limit,
                const std::string& accept = "application/vnd.github+json");

  // The token that requests about a repository carry now, for git.
  std::string token_for(const std::string& repo);
  // That of the issues' repository. Unset if we use a token and no App.
  std::optional<Installation> installation();
  // Also unset if the App is not installed there. It can then read only what is public.
  std::optional<Installation> installation_on(const std::string& repo);

 private:
  // An installation's token covers that installation alone, so each repository has a grant.
  struct Credential {
    std::string token;  // Empty where that of the issues' repository is to be used.
    Time renew_at;
    std::optional<Installation> installation;
  };

  Url api_url(const std::string& path) const;
  // `repo` is the one that the request is about, if any.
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

  std::mutex write_mutex_;  // Held while a write waits for its turn, so that reads go on.
  Time next_write_;

  std::mutex mutex_;                               // Held throughout a request. Guards all below.
  std::map<std::string, Credential> credentials_;  // By their repositories' names, in lower case.
  Time limited_until_;
  int consecutive_limits_ = 0;
  std::map<std::string, HttpResponse> etag_cache_;  // By their URL.
  std::size_t etag_cache_bytes_ = 0;
};

// How long to wait, if this is a rate limit. `streak` counts the limits just before it.
std::optional<Duration> rate_limit_wait(const HttpResponse& response, Time now,
                                        int consecutive_limits);

// Any other failure of `action`: try again if the fault is GitHub's, bad input if the operator can
// mend it, and give up if the request can never work.
Error response_error(std::string_view action, const HttpResponse& response);

}  // namespace perfsheriff::github
