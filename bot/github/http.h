// One HTTP exchange. cpp-httplib takes over ten seconds to compile, so it stays behind this header.
#pragma once

#include <map>
#include <string>

#include "bot/github/url.h"

namespace perfsheriff::github {

struct HttpRequest {
  std::string method = "GET";
  Url url;
  std::map<std::string, std::string> headers;
  std::string body;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;

  std::string header(const std::string& name) const;  // Empty if it is absent.
};

// Verifies the server against the system's certificates, or those in SSL_CERT_FILE, and goes
// through the environment's proxy. Follows no redirect. Throws if no answer comes.
HttpResponse exchange(const HttpRequest& request);

}  // namespace perfsheriff::github
