#include "bot/github/client.h"

#include <algorithm>
#include <cmath>

#include "bot/config/secrets.h"
#include "bot/config/setting.h"
#include "bot/github/crypto.h"
#include "bot/github/http.h"
#include "bot/github/objects.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::github {
namespace {

constexpr Duration kBetweenWrites = 1s;
// A longer wait is left to the caller, who has other work and can be stopped.
constexpr Duration kLongestSleep = 5s;
constexpr int kTriesUnderLimit = 3;
constexpr int kMostRedirects = 5;
constexpr std::size_t kMostTaggedBytes = 16 << 20;
// An installation token lasts an hour. Counting from our own clock makes GitHub's irrelevant.
constexpr Duration kTokenUse = 50min;

bool succeeded(const HttpResponse& response) { return response.status / 100 == 2; }

std::string action_of(const HttpRequest& request) {
  return request.method + ' ' + request.url.target.substr(0, request.url.target.find('?'));
}

// The target of `<URL>; rel="next"`, or nothing.
std::string next_link(std::string_view header) {
  for (const std::string_view link : split(header, '<')) {
    const std::size_t end = link.find('>');
    if (end == std::string::npos || link.find("rel=\"next\"", end) == std::string::npos) continue;
    // cpp-httplib has percent-decoded the header. Our queries hold no spaces, so this was "%2B".
    return replace_all(link.substr(0, end), "+", "%2B");
  }
  return {};
}

// "OWNER/NAME" of "/repos/OWNER/NAME/…", or nothing.
std::string repo_in(std::string_view path) {
  const std::vector<std::string_view> parts = split(path.substr(0, path.find('?')), '/');
  return parts.size() > 3 && parts[1] == "repos" ? fmt::format("{}/{}", parts[2], parts[3]) : "";
}

std::string app_token(const GitHubAppConfig& app, Time now) {
  const auto seconds = [](Time time) {
    return static_cast<std::int64_t>(time.time_since_epoch().count());
  };
  // GitHub allows ten minutes. A minute on each side is for clocks that differ.
  const Json claims{{"iat", seconds(now - 1min)}, {"exp", seconds(now + 9min)}, {"iss", app.id}};
  return signed_token(dump_json(claims), app.private_key_file);
}

// The primary limit is counted by the hour, so a longer wait is a wrong clock.
constexpr Duration kLongestWait = 1h;
constexpr std::size_t kLongestMessage = 300;

// GitHub's own words. A gateway answers in HTML, which says no more than its status does.
std::string message_of(const HttpResponse& response) {
  try {
    const Json json = parse_json(response.body, "GitHub");
    std::string message = text_at(json, "/message");
    if (const Json& errors = at(json, "/errors"); !errors.empty())
      message += ' ' + dump_json(errors);
    return printable(head_of(redact(message), kLongestMessage));
  } catch (const Error&) {
    return {};
  }
}

bool says(const HttpResponse& response, std::string_view words) {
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
  return send({.method = method, .url = locate(path), .body = body}, repo_in(path));
}

std::string Client::request(const std::string& method, const std::string& path,
                            const std::string& body) {
  const HttpRequest request{.method = method, .url = locate(path), .body = body};
  HttpResponse response = send(request, repo_in(path));
  if (!succeeded(response)) throw refusal_of(action_of(request), response);
  return std::move(response.body);
}

std::vector<std::string> Client::pages(const std::string& path, std::size_t most) {
  HttpRequest request{.url = locate(path)};
  std::vector<std::string> bodies;
  while (bodies.size() < most) {
    HttpResponse response = send(request, repo_in(path));
    if (!succeeded(response)) throw refusal_of(action_of(request), response);
    bodies.push_back(std::move(response.body));
    const std::string link = next_link(response.header("link"));
    if (link.empty()) break;
    const std::optional<Url> next = resolve_url(request.url, link);
    if (!next || next->origin() != request.url.origin()) {
      throw bad_input(
          "the next page of {} is said to be at {}, where the token is not sent. "
          "Set github.api_url to the address that the server knows itself by",
          action_of(request), printable(link));
    }
    request.url = *next;
  }
  return bodies;
}

bool Client::download(const std::string& path, const std::filesystem::path& file,
                      std::uint64_t limit, const std::string& accept) {
  const HttpRequest request{
      .url = locate(path), .headers = {{"Accept", accept}}, .limit = limit, .file = file};
  const HttpResponse response = send(request, repo_in(path));
  if (response.is_gone()) return false;
  if (response.status == 200) return true;
  if (!response.is_redirect()) throw refusal_of(action_of(request), response);
  return github::download({.url = redirected(request.url, response).text(), .limit = limit}, file);
}

std::optional<Installation> Client::installation() { return installation_on(config_.repo); }

std::optional<Installation> Client::installation_on(const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  return grant_on(repo).installation;
}

Url Client::locate(const std::string& path) const {
  const std::string root = config_.api_url.substr(0, config_.api_url.find_last_not_of('/') + 1);
  const std::optional<Url> url = parse_url(root + path);
  if (!url) throw bad_input("github.api_url is no URL. Write it as https://HOST/api/v3");
  return *url;
}

HttpResponse Client::send(const HttpRequest& request, const std::string& repo) {
  if (request.method == "GET") return authorized(request, repo);
  const std::scoped_lock turn(write_mutex_);
  const Duration early = std::min(next_write_ - clock_.now(), kBetweenWrites);
  if (early > 0s) clock_.sleep(early);
  next_write_ = clock_.now() + kBetweenWrites;  // In case no answer comes.
  HttpResponse response = authorized(request, repo);
  next_write_ = clock_.now() + kBetweenWrites;
  return response;
}

std::string Client::token_for(const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  return grant_to_use(repo).token;
}

HttpResponse Client::authorized(const HttpRequest& request, const std::string& repo) {
  const std::scoped_lock lock(mutex_);
  Grant& grant = grant_to_use(repo);
  HttpResponse response = follow(request, grant.token);
  if (response.status != 401) return response;
  // The installation token was revoked, or the token's file has been given a new one.
  const std::string refused = std::exchange(grant, {}).token;
  const std::string& token = grant_to_use(repo).token;
  return token == refused ? response : follow(request, token);
}

HttpResponse Client::follow(HttpRequest request, const std::string& token) {
  const std::string home = request.url.origin();
  request.headers.insert({{"Accept", "application/vnd.github+json"},
                          {"User-Agent", fmt::format("perfsheriff/{}", version())},
                          {"X-GitHub-Api-Version", "2022-11-28"}});
  if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
  if (!request.body.empty()) request.headers["Content-Type"] = "application/json";
  for (int hops = 0; hops <= kMostRedirects; ++hops) {
    HttpResponse response = within_limits(request);
    if (!response.is_redirect()) return response;
    const Url next = redirected(request.url, response);
    if (next.origin() != home) {
      if (!request.file.empty()) return response;  // A download goes on without the token.
      throw bad_input("{} is redirected to {}, where the token is not sent. Check github.api_url",
                      action_of(request), printable(next.origin()));
    }
    request.url = next;
  }
  throw try_again("{} is redirected more than {} times", action_of(request), kMostRedirects);
}

HttpResponse Client::within_limits(const HttpRequest& request) {
  for (int tries = 0;; ++tries) {
    if (limited_until_ > clock_.now() + 1h) limited_until_ = {};  // The clock was put back.
    const Duration left = limited_until_ - clock_.now();
    if (left > kLongestSleep || tries == kTriesUnderLimit) {
      throw Error(Error::Kind::TryAgain,
                  fmt::format("GitHub's rate limit holds until {}", iso_time(limited_until_)),
                  left.count());
    }
    if (left > 0s) clock_.sleep(left);
    HttpResponse response = conditionally(request);
    const auto wait = rate_limit_wait(response, clock_.now(), limit_streak_);
    limit_streak_ = wait ? limit_streak_ + 1 : 0;
    if (!wait) return response;
    limited_until_ = clock_.now() + *wait;
  }
}

HttpResponse Client::conditionally(HttpRequest request) {
  log::debug("GitHub: {}", action_of(request));
  if (request.method != "GET" || !request.file.empty()) return exchange(request);
  const auto known = tagged_.find(request.url.target);
  if (known != tagged_.end()) request.headers["If-None-Match"] = known->second.header("etag");
  HttpResponse response = exchange(request);
  if (response.status == 304 && known != tagged_.end()) return known->second;
  if (known != tagged_.end()) {
    tagged_bytes_ -= known->second.body.size();
    tagged_.erase(known);
  }
  if (response.status == 200 && !response.header("etag").empty()) {
    if (tagged_bytes_ > kMostTaggedBytes) {
      tagged_.clear();
      tagged_bytes_ = 0;
    }
    tagged_bytes_ += response.body.size();
    tagged_[request.url.target] = response;
  }
  return response;
}

Client::Grant& Client::grant_on(const std::string& repo) {
  if (config_.app) {
    const std::vector<std::string_view> parts = split(repo, '/');
    const bool is_name =
        parts.size() == 2 && is_made_of(parts[0], "-_.") && is_made_of(parts[1], "-_.");
    const std::string& named = is_name ? repo : config_.repo;
    Grant& grant = grants_[to_lower(named)];
    if (grant.renew_at == Time() || clock_.now() >= grant.renew_at) grant = ask_for_grant(named);
    return grant;
  }
  Grant& grant = grants_[to_lower(config_.repo)];
  if (grant.token.empty()) grant.token = read_secret("GITHUB_TOKEN").value_or("");
  // With no repository to write to, a client can do without: it reads what is public.
  if (grant.token.empty() && !config_.repo.empty()) {
    throw bad_input("there is no token for GitHub. Set GITHUB_TOKEN, or github.app");
  }
  return grant;
}

Client::Grant& Client::grant_to_use(const std::string& repo) {
  Grant& own = grant_on(repo);
  return own.token.empty() ? grant_on(config_.repo) : own;
}

Client::Grant Client::ask_for_grant(const std::string& repo) {
  const Time now = clock_.now();
  const std::string proof = app_token(*config_.app, now);
  const auto as_app = [&](const std::string& method, const std::string& path) {
    const HttpRequest request{.method = method, .url = locate(path)};
    const HttpResponse response = follow(request, proof);
    if (response.status == 404 && to_lower(repo) != to_lower(config_.repo)) return Json();
    if (response.status == 404) {
      throw bad_input("the App {} is not installed on {}. Install it there, or check github.app.id",
                      config_.app->id, repo);
    }
    if (!succeeded(response)) throw refusal_of(action_of(request), response);
    return read_answer(response.body);
  };
  Grant grant{.renew_at = now + kTokenUse};
  const Json found = as_app("GET", "/repos/" + repo + "/installation");
  if (found.is_null()) return grant;
  Installation installation{.login = text_at(as_app("GET", "/app"), "/slug") + "[bot]"};
  const Json answer =
      as_app("POST", fmt::format("/app/installations/{}/access_tokens", number_at(found, "/id")));
  for (const auto& entry : at(answer, "/permissions").items()) {
    if (entry.value().is_string()) installation.permissions[entry.key()] = entry.value();
  }
  grant.token = text_at(answer, "/token");
  if (grant.token.empty()) throw try_again("GitHub granted the App no token");
  register_secret(grant.token);
  grant.installation = std::move(installation);
  return grant;
}

std::optional<Duration> rate_limit_wait(const HttpResponse& response, Time now, int streak) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  const auto bounded = [](Duration wait) { return std::clamp<Duration>(wait, 1s, kLongestWait); };
  if (const auto seconds = parse_number(response.header("retry-after"))) {
    return bounded(Duration(*seconds));
  }
  const auto reset = parse_number(response.header("x-ratelimit-reset"));
  if (reset && response.header("x-ratelimit-remaining") == "0") {
    return bounded(Time(Duration(*reset)) - now + 1s);  // The time is rounded down.
  }
  if (response.status == 429 || says(response, "rate limit") || says(response, "abuse")) {
    return bounded(1min * std::exp2(streak));
  }
  return std::nullopt;
}

Error refusal_of(std::string_view action, const HttpResponse& response) {
  const int status = response.status;
  const std::string message = message_of(response);
  const std::string cause = fmt::format("GitHub answered {} with {}{}", action, status,
                                        message.empty() ? "" : " (" + message + ")");
  if (status >= 500 || status == 408 || status == 409) {
    return {Error::Kind::TryAgain, cause, parse_number(response.header("retry-after")).value_or(0)};
  }
  // Locked, or full at 2,500 comments.
  const bool thread_closed =
      says(response, "is locked") || says(response, "commenting is disabled");
  if (status == 401 || status == 404 || status == 407 || (status == 403 && !thread_closed) ||
      (status == 410 && says(response, "disabled"))) {
    return bad_input("{}. {}", cause, remedy_for(response));
  }
  return give_up("{}", cause);
}

}  // namespace perfsheriff::github
