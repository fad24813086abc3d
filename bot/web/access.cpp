#include "bot/web/access.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/net/crypto.h"
#include "bot/net/url.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr Duration kSessionLifetime = 30 * 24h;

std::string session_text(std::string_view end) { return fmt::format("signed in until {}", end); }

// Defends against DNS rebinding. A web page can make its own name resolve to 127.0.0.1, but its
// requests still carry that name in Host. A request without Host does not come from a browser.
bool is_addressed_to_loopback(const ServerRequest& request) {
  const std::string host = request.header("host");
  if (host.empty()) return true;
  const std::optional<net::Url> url = net::parse_url("http://" + host);
  return url && host.find_first_of("@/?#") == std::string::npos && is_loopback(url->host);
}

}  // namespace

AccessControl::AccessControl(const Config& config, std::string token)
    : server_(config.server),
      token_(std::move(token)),
      // Browsers share cookies among a host's ports, so each project needs its own cookie name.
      cookie_name_("perfsheriff-" + short_hash(config.project.name).substr(0, 8)) {}

std::optional<AccessDenial> AccessControl::check_read(const ServerRequest& request,
                                                      Time now) const {
  const bool only_local = is_loopback(server_.host) && server_.url.empty();
  if (server_.is_public || (only_local && is_addressed_to_loopback(request)) ||
      is_signed_in(request, now)) {
    return std::nullopt;
  }
  std::optional<AccessDenial> denial = check_write(request);
  if (denial && only_local) {
    denial = {403,
              "This daemon answers only under the names of loopback, such as localhost. To reach "
              "it by another, set server.url."};
  } else if (denial && token_.empty()) {
    denial->reason += " Or set server.public, to let anyone read.";
  }
  return denial;
}

std::optional<AccessDenial> AccessControl::check_write(const ServerRequest& request) const {
  if (token_.empty()) {
    return AccessDenial{403,
                        "This needs the API token, and the daemon has none. Start it with "
                        "PERFSHERIFF_API_TOKEN set."};
  }
  const std::string header = request.header("authorization");
  const std::size_t space = header.find(' ');
  const std::string scheme = to_lower(header.substr(0, space));
  if (space != std::string::npos && (scheme == "bearer" || scheme == "token") &&
      is_token(trim(std::string_view(header).substr(space)))) {
    return std::nullopt;
  }
  return AccessDenial{401, header.empty()
                               ? "This needs the API token, as 'Authorization: Bearer TOKEN'."
                               : "That is not the API token."};
}

// Compares HMACs, so that timing reveals neither the token nor its length.
bool AccessControl::is_token(std::string_view text) const {
  return !token_.empty() &&
         net::verify_signature(token_, text, net::hmac_signature(token_, token_));
}

bool AccessControl::is_signed_in(const ServerRequest& request, Time now) const {
  const std::string cookies = request.header("cookie");
  for (const std::string_view padded : split(cookies, ';')) {
    const std::string_view pair = trim(padded);
    if (!pair.starts_with(cookie_name_ + '=')) continue;
    const std::vector<std::string_view> parts = split(pair.substr(cookie_name_.size() + 1), '.');
    if (parts.size() == 2 && net::verify_signature(token_, session_text(parts[0]), parts[1]) &&
        parse_number(parts[0]) > now.time_since_epoch().count()) {
      return true;
    }
  }
  return false;
}

std::string AccessControl::sign_in(Time now) const {
  const std::string end =
      fmt::format("{:.0f}", (now + kSessionLifetime).time_since_epoch().count());
  return cookie(end + '.' + net::hmac_signature(token_, session_text(end)), kSessionLifetime);
}

// SameSite is Lax, so that a reader who follows a link from an issue is still signed in.
std::string AccessControl::cookie(std::string_view value, Duration lifetime) const {
  return fmt::format("{}={}; Path=/; Max-Age={:.0f}; HttpOnly; SameSite=Lax{}", cookie_name_, value,
                     lifetime.count(), server_.url.starts_with("https:") ? "; Secure" : "");
}

bool RateLimiter::allows(const std::string& client, Duration now) {
  constexpr Duration kCost(1 / kPerSecond);
  constexpr std::size_t kMaxClients = 10'000;
  const std::scoped_lock lock(mutex_);
  if (drained_at_.size() >= kMaxClients) {
    std::erase_if(drained_at_, [&](const auto& entry) { return entry.second <= now; });
    if (drained_at_.size() >= kMaxClients / 2) drained_at_.clear();
  }
  Duration& drained_at = drained_at_[client];
  const Duration backlog_time = std::max<Duration>(drained_at - now, 0s);
  if (backlog_time > (kBurst - 0.5) * kCost) return false;
  drained_at = now + backlog_time + kCost;
  return true;
}

bool ConcurrencyLimiter::try_run(const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (admitted_ == kMaxRunning + kMaxWaiting) return false;
  ++admitted_;
  slot_freed_.wait(lock, [&] { return running_ < kMaxRunning; });
  ++running_;
  lock.unlock();
  const auto leave = [&] {
    lock.lock();
    --admitted_;
    --running_;
    slot_freed_.notify_one();
  };
  try {
    work();
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return true;
}

}  // namespace perfsheriff::web
