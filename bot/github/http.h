// One HTTP exchange. cpp-httplib takes over ten seconds to compile, so it stays behind this header.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "bot/github/url.h"

namespace perfsheriff::github {

struct HttpRequest {
  std::string method = "GET";
  Url url;
  std::map<std::string, std::string> headers;
  std::string body;
  std::uint64_t limit = 100 << 20;  // Of the answer's body, in bytes.
  // If set, the body of a 200 goes there, whole or not at all.
  std::filesystem::path file;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;

  std::string header(const std::string& name) const;  // Empty if it is absent.
  bool is_redirect() const;
  bool is_gone() const { return status == 404 || status == 410; }
};

// Where a redirect from `from` leads. Throws if that is nowhere, or from https to http.
Url redirect_target(const Url& from, const HttpResponse& response);

// Verifies the server against the system's certificates, or those in SSL_CERT_FILE, and goes
// through the environment's proxy. Follows no redirect. Throws if no answer comes.
HttpResponse exchange(const HttpRequest& request);

struct DownloadRequest {
  std::string url;          // Its "USER:PASSWORD@" is sent to its own origin, and to no other.
  std::uint64_t limit = 0;  // In bytes. More is bad input.
  std::map<std::string, std::string> headers;  // Such as Accept. Every origin gets them.
};

struct Document {
  bool found = true;  // False after a 404 or a 410.
  std::string url;    // Where the redirects ended, without credentials: the base of its links.
  std::string content_type;
  std::string body;
};

// Both throw "try again" if the fault may be the server's, and bad input if it refuses.
Document get(const DownloadRequest& download_request);
// The file appears whole or not at all. False after a 404 or a 410.
bool download(const DownloadRequest& download_request, const std::filesystem::path& file);

}  // namespace perfsheriff::github
