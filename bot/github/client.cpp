#include "bot/github/client.h"

#include <algorithm>
#include <cmath>

#include "bot/config/secrets.h"
#include "bot/config/value.h"
#include "bot/github/http.h"
#include "bot/github/objects.h"
#include "bot/net/crypto.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::github {
namespace {

constexpr Duration kWriteInterval = 1s;
// A longer wait throws "try again", since the caller may have other work or be asked to stop.
constexpr Duration kMaxSleep = 5s;
constexpr int kMaxRateLimitTries = 3;
constexpr int kMaxApiRedirects = 5;
constexpr std::size_t kMaxEtagCacheBytes = 16 << 20;
// An installation token lasts an hour. It is timed by the local clock, so clock skew is harmless.
constexpr Duration kTokenRenewalInterval = 50min;

bool succeeded(const HttpResponse& response) { return response.status / 100 == 2; }

std::string describe_request(const HttpRequest& request) {
  return request.method + ' ' + request.url.target.substr(0, request.url.target.find('?'));
}

// Returns the URL of the `<URL>; rel="next"` entry in a Link header, or an empty string.
std::string next_link(std::string_view header) {
  for (const std::string_view link : split(header, '<')) {
    const std::size_t end = link.find('>');
    if (end == std::string::npos || link.find("rel=\"next\"", end) == std::string::npos) continue;
    return std::string(link.substr(0, end));
  }
  return {};
}

// Returns "OWNER/NAME" for "/repos/OWNER/NAME/…", and an empty string for any other path.
std::string repo_in_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path.substr(0, path.find('?')), '/');
  return parts.size() > 3 && parts[1] == "repos" ? fmt::format("{}/{}", parts[2], parts[3]) : "";
}

std::string app_jwt(const GitHubAppConfig& app, Time now) {
  const auto seconds = [](Time time) {
    return static_cast<std::int64_t>(time.time_since_epoch().count());
  };
  // GitHub accepts a lifetime of ten minutes. A minute on each side allows for clock skew.
  const Json claims{{"iat", seconds(now - 1min)}, {"exp", seconds(now + 9min)}, {"iss", app.id}};
  return net::sign_jwt(dump_json(claims), app.private_key_file);
}

// The primary rate limit resets every hour, so a longer wait means that a clock is wrong.
constexpr Duration kMaxRateLimitWait = 1h;
constexpr std::size_t kMaxMessageBytes = 300;

// Returns the message in GitHub's JSON error. A gateway's HTML page adds nothing to its status.
std::string error_message(const HttpResponse& response) {
  try {
    const Json json = parse_json(response.body, "GitHub");
    std::string message = text_at(json, "/message");
    if (const Json& errors = at(json, "/errors"); !errors.empty())
      message += ' ' + dump_json(errors);
    return printable(first_bytes(redact(message), kMaxMessageBytes));
  } catch (const Error&) {
    return {};
  }
}

bool body_mentions(const HttpResponse& response, std::string_view words) {
  return to_lower(response.body).find(words) != std::string::npos;
}

std::string remedy_for(const HttpResponse& response) {
  if (response.status == 401)
    return "Check GITHUB_TOKEN, or github.app: it is wrong or has expired";
  if (response.status == 404) {
    return "Check github.repo and github.api_url, and that the token may see the repository";
  }
  if (response.status == 407) return "Put the proxy's user and password in its URL";
  if (response.status == 410) return "Switch issues on in the repository's settings";
  const std::string wanted = response.header("x-accepted-github-permissions");
  if (!wanted.empty()) return fmt::format("Grant the permission {}", printable(wanted));
  return "`perfsheriff check` names the permissions that are missing";
}

}  // namespace

Client::Client(const GitHubConfig& config, Clock& clock) : config_(config), clock_(clock) {}

HttpResponse Client::attempt(const std::string& method, const std::string& path,
                             const std::string& body) {
  return send({.method = method, .url = api_url(path), .body = body}, repo_in_path(path));
}

std::string Client::request(const std::string& method, const std::string& path,
                            const std::string& body) {
  const HttpRequest request{.method = method, .url = api_url(path), .body = body};
  HttpResponse response = send(request, repo_in_path(path));
  if (!succeeded(response)) throw response_error(describe_request(request), response);
  return std::move(response.body);
}

std::vector<std::string> Client::pages(const std::string& path, std::size_t max_pages) {
  HttpRequest request{.url = api_url(path)};
  std::vector<std::string> bodies;
  while (bodies.size() < max_pages) {
    HttpResponse response = send(request, repo_in_path(path));
    if (!succeeded(response)) throw response_error(describe_request(request), response);
    bodies.push_back(std::move(response.body));
    const std::string link = next_link(response.header("link"));
    if (link.empty()) break;
    const std::optional<net::Url> next = net::resolve_url(request.url, link);
    if (!next || next->origin() != request.url.origin()) {
      throw bad_input(
          "the next page of {} is said to be at {}, where the token is not sent. "
          "Set github.api_url to the address that the server knows itself by",
          describe_request(request), printable(link));
    }
    request.url = *next;
  }
  return bodies;
}

bool Client::download(const std::string& path, const std::filesystem::path& file,
                      std::uint64_t limit, const std::string& accept) {
  const HttpRequest request{
      .url = api_url(path), .headers = {{"Accept", accept}}, .limit = limit, .file = file};
  const HttpResponse response = send(request, repo_in_path(path));
  if (response.is_gone()) return false;
  if (response.status == 200) return true;
  if (!response.is_redirect()) throw response_error(describe_request(request), response);
  return github::download({.url = redirect_target(request.url, response).text(), .limit = limit},
                          file);
}

std::optional<Installation> Client::installation() { return installation_on(config_.repo); }

std::optional<Installation> Client::installation_on(const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  return credential_for(repo).installation;
}

net::Url Client::api_url(const std::string& path) const {
  const std::string root = config_.api_url.substr(0, config_.api_url.find_last_not_of('/') + 1);
  const std::optional<net::Url> url = net::parse_url(root + path);
  if (!url) throw bad_input("github.api_url is no URL. Write it as https://HOST/api/v3");
  return *url;
}

HttpResponse Client::send(const HttpRequest& request, const std::string& repo) {
  if (request.method == "GET") return send_authorized(request, repo);
  const std::scoped_lock write_lock(write_mutex_);
  const Duration early = std::min(next_write_ - clock_.now(), kWriteInterval);
  if (early > 0s) clock_.sleep(early);
  next_write_ = clock_.now() + kWriteInterval;  // Set now too, in case the request throws.
  HttpResponse response = send_authorized(request, repo);
  next_write_ = clock_.now() + kWriteInterval;
  return response;
}

std::string Client::token_for(const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  return effective_credential(repo).token;
}

HttpResponse Client::send_authorized(const HttpRequest& request, const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  Credential& credential = effective_credential(repo);
  HttpResponse response = send_following_redirects(request, credential.token);
  if (response.status != 401) return response;
  // Retry with a fresh token: an installation token may be revoked, or a token's file rewritten.
  const std::string refused = std::exchange(credential, {}).token;
  const std::string& token = effective_credential(repo).token;
  return token == refused ? response : send_following_redirects(request, token);
}

HttpResponse Client::send_following_redirects(HttpRequest request, const std::string& token) {
  const std::string origin = request.url.origin();
  request.headers.insert({{"Accept", "application/vnd.github+json"},
                          {"User-Agent", fmt::format("perfsheriff/{}", version())},
                          {"X-GitHub-Api-Version", "2022-11-28"}});
  if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
  if (!request.body.empty()) request.headers["Content-Type"] = "application/json";
  for (int hops = 0; hops <= kMaxApiRedirects; ++hops) {
    HttpResponse response = send_within_rate_limit(request);
    if (!response.is_redirect()) return response;
    const net::Url next = redirect_target(request.url, response);
    if (next.origin() != origin) {
      if (!request.file.empty()) return response;  // download() continues without the token.
      throw bad_input("{} is redirected to {}, where the token is not sent. Check github.api_url",
                      describe_request(request), printable(next.origin()));
    }
    request.url = next;
  }
  throw try_again("{} is redirected more than {} times", describe_request(request),
                  kMaxApiRedirects);
}

HttpResponse Client::send_within_rate_limit(const HttpRequest& request) {
  for (int tries = 0;; ++tries) {
    if (limited_until_ > clock_.now() + 1h) limited_until_ = {};  // The clock was set back.
    const Duration left = limited_until_ - clock_.now();
    if (left > kMaxSleep || tries == kMaxRateLimitTries) {
      throw Error(Error::Kind::TryAgain,
                  fmt::format("GitHub's rate limit holds until {}", iso_time(limited_until_)),
                  left.count());
    }
    if (left > 0s) clock_.sleep(left);
    HttpResponse response = send_conditional(request);
    const auto wait = rate_limit_wait(response, clock_.now(), consecutive_limits_);
    consecutive_limits_ = wait ? consecutive_limits_ + 1 : 0;
    if (!wait) return response;
    limited_until_ = clock_.now() + *wait;
  }
}

HttpResponse Client::send_conditional(HttpRequest request) {
  log::debug("GitHub: {}", describe_request(request));
  if (request.method != "GET" || !request.file.empty()) return exchange(request);
  const auto known = etag_cache_.find(request.url.target);
  if (known != etag_cache_.end()) request.headers["If-None-Match"] = known->second.header("etag");
  HttpResponse response = exchange(request);
  if (response.status == 304 && known != etag_cache_.end()) return known->second;
  if (known != etag_cache_.end()) {
    etag_cache_bytes_ -= known->second.body.size();
    etag_cache_.erase(known);
  }
  if (response.status == 200 && !response.header("etag").empty()) {
    if (etag_cache_bytes_ > kMaxEtagCacheBytes) {
      etag_cache_.clear();
      etag_cache_bytes_ = 0;
    }
    etag_cache_bytes_ += response.body.size();
    etag_cache_[request.url.target] = response;
  }
  return response;
}

Client::Credential& Client::credential_for(const std::string& repo) {
  if (config_.app) {
    const std::vector<std::string_view> parts = split(repo, '/');
    const bool is_name =
        parts.size() == 2 && is_made_of(parts[0], "-_.") && is_made_of(parts[1], "-_.");
    const std::string& named = is_name ? repo : config_.repo;
    Credential& credential = credentials_[to_lower(named)];
    if (credential.renew_at == Time() || clock_.now() >= credential.renew_at)
      credential = fetch_installation_token(named);
    return credential;
  }
  Credential& credential = credentials_[to_lower(config_.repo)];
  if (credential.token.empty()) credential.token = read_secret("GITHUB_TOKEN").value_or("");
  // A client with no issue repository only reads public data, so it needs no token.
  if (credential.token.empty() && !config_.repo.empty()) {
    throw bad_input("there is no token for GitHub. Set GITHUB_TOKEN, or github.app");
  }
  return credential;
}

Client::Credential& Client::effective_credential(const std::string& repo) {
  Credential& own = credential_for(repo);
  return own.token.empty() ? credential_for(config_.repo) : own;
}

Client::Credential Client::fetch_installation_token(const std::string& repo) {
  const Time now = clock_.now();
  const std::string jwt = app_jwt(*config_.app, now);
  const auto as_app = [&](const std::string& method, const std::string& path) {
    const HttpRequest request{.method = method, .url = api_url(path)};
    const HttpResponse response = send_following_redirects(request, jwt);
    if (response.status == 404 && to_lower(repo) != to_lower(config_.repo)) return Json();
    if (response.status == 404) {
      throw bad_input("the App {} is not installed on {}. Install it there, or check github.app.id",
                      config_.app->id, repo);
    }
    if (!succeeded(response)) throw response_error(describe_request(request), response);
    return parse_response(response.body);
  };
  Credential credential{.renew_at = now + kTokenRenewalInterval};
  const Json found = as_app("GET", "/repos/" + repo + "/installation");
  if (found.is_null()) return credential;
  Installation installation{.login = text_at(as_app("GET", "/app"), "/slug") + "[bot]"};
  const Json answer =
      as_app("POST", fmt::format("/app/installations/{}/access_tokens", number_at(found, "/id")));
  for (const auto& entry : at(answer, "/permissions").items()) {
    if (entry.value().is_string()) installation.permissions[entry.key()] = entry.value();
  }
  credential.token = text_at(answer, "/token");
  if (credential.token.empty()) throw try_again("GitHub granted the App no token");
  register_secret(credential.token);
  credential.installation = std::move(installation);
  return credential;
}

std::optional<Duration> rate_limit_wait(const HttpResponse& response, Time now,
                                        int consecutive_limits) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  const auto bounded = [](Duration wait) {
    return std::clamp<Duration>(wait, 1s, kMaxRateLimitWait);
  };
  if (const auto seconds = parse_number(response.header("retry-after"))) {
    return bounded(Duration(*seconds));
  }
  const auto reset = parse_number(response.header("x-ratelimit-reset"));
  if (reset && response.header("x-ratelimit-remaining") == "0") {
    return bounded(Time(Duration(*reset)) - now + 1s);  // The reset time is rounded down.
  }
  if (response.status == 429 || body_mentions(response, "rate limit") ||
      body_mentions(response, "abuse")) {
    return bounded(1min * std::exp2(consecutive_limits));
  }
  return std::nullopt;
}

Error response_error(std::string_view action, const HttpResponse& response) {
  const int status = response.status;
  const std::string message = error_message(response);
  const std::string cause = fmt::format("GitHub answered {} with {}{}", action, status,
                                        message.empty() ? "" : " (" + message + ")");
  if (status >= 500 || status == 408 || status == 409) {
    return {Error::Kind::TryAgain, cause, parse_number(response.header("retry-after")).value_or(0)};
  }
  // The thread is locked, or has reached GitHub's limit of 2,500 comments.
  const bool thread_closed =
      body_mentions(response, "is locked") || body_mentions(response, "commenting is disabled");
  if (status == 401 || status == 404 || status == 407 || (status == 403 && !thread_closed) ||
      (status == 410 && body_mentions(response, "disabled"))) {
    return bad_input("{}. {}", cause, remedy_for(response));
  }
  return give_up("{}", cause);
}

}  // namespace perfsheriff::github
