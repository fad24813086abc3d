// Requests to a server on loopback that the test has started.
#pragma once

#include <map>
#include <string>

#include <fmt/core.h>

#include "bot/github/http.h"
#include "tests/support/variables.h"

namespace perfsheriff {

class WebClient {
 public:
  using Headers = std::map<std::string, std::string>;

  explicit WebClient(int port) : origin_(fmt::format("http://127.0.0.1:{}", port)) {
    variables_.unset_proxies();
  }

  const std::string& origin() const { return origin_; }

  github::HttpResponse send(const std::string& method, const std::string& target,
                            const std::string& body = {}, const Headers& headers = {}) const {
    return github::exchange({method, net::parse_url(origin_ + target).value(), headers, body});
  }
  github::HttpResponse get(const std::string& target, const Headers& headers = {}) const {
    return send("GET", target, {}, headers);
  }

 private:
  Variables variables_;
  std::string origin_;
};

}  // namespace perfsheriff
