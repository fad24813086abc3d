// Access control and rate limits for the dashboard and the API.
//
// A program sends the API token with each request. A browser submits it once and gets a cookie,
// which holds an expiry time signed with the token. So the daemon stores no sessions, and changing
// the token signs everyone out. The cookie allows only reading, so cross-site request forgery gains
// nothing.
//
// The daemon may share its machine with the benchmarks, so the two limiters keep a crawler from
// using much of it. Webhooks and /healthz bypass both.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/web/http.h"
#include "core/base/clock.h"

namespace perfsheriff::web {

struct AccessDenial {
  int status = 0;  // 401 if the token would grant access, otherwise 403.
  std::string reason;
};

class AccessControl {
 public:
  // `token` is empty if none is configured.
  AccessControl(const Config& config, std::string token);

  // Both return nullopt if the request is allowed.
  std::optional<AccessDenial> check_read(const ServerRequest& request, Time now) const;
  std::optional<AccessDenial> check_write(const ServerRequest& request) const;

  bool is_token(std::string_view text) const;
  bool is_signed_in(const ServerRequest& request, Time now) const;
  // Both return a value for the Set-Cookie header.
  std::string sign_in(Time now) const;
  std::string sign_out() const { return cookie("", 0s); }

 private:
  std::string cookie(std::string_view value, Duration lifetime) const;

  ServerConfig server_;
  std::string token_;
  std::string cookie_name_;
};

// A leaky bucket for each address. It allows `kBurst` requests at once, and then `kPerSecond`.
class RateLimiter {
 public:
  static constexpr double kBurst = 600;
  static constexpr double kPerSecond = 20;

  // `now` can come from any steady clock.
  bool allows(const std::string& client, Duration now);

 private:
  std::mutex mutex_;                            // Guards the map.
  std::map<std::string, Duration> drained_at_;  // When each client's bucket will be empty.
};

// Limits how many requests run at once, and how many more may wait for their turn.
class ConcurrencyLimiter {
 public:
  static constexpr std::size_t kMaxRunning = 4;
  static constexpr std::size_t kMaxWaiting = 100;

  // Waits for a turn and runs `work`. Returns false immediately if too many are already waiting.
  bool try_run(const std::function<void()>& work);

 private:
  std::mutex mutex_;  // Guards all members below.
  std::condition_variable slot_freed_;
  std::size_t admitted_ = 0;  // Running or waiting.
  std::size_t running_ = 0;
};

}  // namespace perfsheriff::web
