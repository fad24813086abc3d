#include "bot/github/refusal.h"

#include <algorithm>
#include <cmath>

#include "bot/github/fields.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff::github {
namespace {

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
