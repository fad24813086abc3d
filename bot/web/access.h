// Who may read, and who may write.
//
// A browser shows the token once, and then holds a cookie: its end of life, signed with the token.
// So the daemon keeps no sessions, and a new token ends them all. The cookie only ever lets its
// holder read, so another site gains nothing by making a browser send it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bot/config/config.h"
#include "bot/web/http.h"

namespace perfsheriff::web {

struct Refusal {
  int status = 0;  // 401 if the token would help, else 403.
  std::string reason;
};

class Access {
 public:
  // The token is empty if none is set.
  Access(const Config& config, std::string token);

  std::optional<Refusal> refuse_reading(const HttpRequest& request, Time now) const;
  std::optional<Refusal> refuse_writing(const HttpRequest& request) const;

  bool is_token(std::string_view text) const;
  bool is_signed_in(const HttpRequest& request, Time now) const;
  // Values for Set-Cookie.
  std::string sign_in(Time now) const;
  std::string sign_out() const { return cookie("", 0s); }

 private:
  std::string cookie(std::string_view value, Duration life) const;

  ServerConfig server_;
  std::string token_;
  std::string cookie_name_;
};

}  // namespace perfsheriff::web
