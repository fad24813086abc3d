// Who may read, and who may write.
//
// A browser shows the token once, and then holds a cookie: its end of life, signed with the token.
// So the daemon keeps no sessions, and a new token ends them all. The cookie only ever lets its
// holder read, so another site gains nothing by making a browser send it.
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

struct Denial {
  int status = 0;  // 401 if the token would help, else 403.
  std::string reason;
};

class AccessControl {
 public:
  // The token is empty if none is set.
  AccessControl(const Config& config, std::string token);

  std::optional<Denial> check_read(const ServerRequest& request, Time now) const;
  std::optional<Denial> check_write(const ServerRequest& request) const;

  bool is_token(std::string_view text) const;
  bool is_signed_in(const ServerRequest& request, Time now) const;
  // Values for Set-Cookie.
  std::string sign_in(Time now) const;
  std::string sign_out() const { return cookie("", 0s); }

 private:
  std::string cookie(std::string_view value, Duration lifetime) const;

  ServerConfig server_;
  std::string token_;
  std::string cookie_name_;
};

// Each address may send `kBurst` requests at once, and `kPerSecond` from then on.
class RateLimiter {
 public:
  static constexpr double kBurst = 600;
  static constexpr double kPerSecond = 20;

  // `now` is from any steady clock.
  bool allows(const std::string& client, Duration now);

 private:
  std::mutex mutex_;                            // Guards the map.
  std::map<std::string, Duration> drained_at_;  // When each client's past requests no longer count.
};

// Lets a few requests work at a time, and a few more wait for their turn.
class ConcurrencyLimiter {
 public:
  static constexpr std::size_t kMaxRunning = 4;
  static constexpr std::size_t kMaxWaiting = 100;

  // False, at once and with nothing done, if too many are waiting.
  bool try_run(const std::function<void()>& work);

 private:
  std::mutex mutex_;  // Guards this group.
  std::condition_variable slot_freed_;
  std::size_t admitted_ = 0;  // At work or waiting.
  std::size_t running_ = 0;
};

}  // namespace perfsheriff::web
