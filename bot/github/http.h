// The HTTP client, built on libcurl. exchange() sends one request. get() and download() fetch any
// URL, such as a package index or GitHub's artifact storage. They follow redirects themselves, so
// that each hop gets its own proxy and credentials, and none leads from https to http.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "bot/net/url.h"

namespace perfsheriff::github {

struct HttpRequest {
  std::string method = "GET";
  net::Url url;
  std::map<std::string, std::string> headers;
  std::string body;
  std::uint64_t limit = 100 << 20;  // The largest response body accepted, in bytes.
  // If set, the body of a 200 response is saved atomically to this file.
  std::filesystem::path file;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // The names are in lower case.
  std::string body;

  std::string header(const std::string& name) const;  // Empty if the header is absent.
  bool is_redirect() const;
  bool is_gone() const { return status == 404 || status == 410; }
};

// Resolves a redirect's Location header. Throws if it is invalid, or leads from https to http.
net::Url redirect_target(const net::Url& from, const HttpResponse& response);

// Sends one request, through the environment's proxy, and follows no redirect. The server's
// certificate is verified against the system's authorities or those in SSL_CERT_FILE. Throws bad
// input if it is not trusted, and "try again" if no response arrives.
HttpResponse exchange(const HttpRequest& request);

struct DownloadRequest {
  std::string url;          // Any "USER:PASSWORD@" in it is sent only to its own origin.
  std::uint64_t limit = 0;  // In bytes. A larger body throws bad input.
  std::map<std::string, std::string> headers;  // Sent to every origin, so they must hold no secret.
};

struct Document {
  bool found = true;  // False after a 404 or a 410.
  std::string url;    // The URL after redirects, without credentials. Links are relative to it.
  std::string content_type;
  std::string body;
};

// Both functions throw "try again" if the server may be at fault, and bad input if it refuses.
Document get(const DownloadRequest& download_request);
// Saves the body to `file` atomically. Returns false after a 404 or a 410.
bool download(const DownloadRequest& download_request, const std::filesystem::path& file);

}  // namespace perfsheriff::github
