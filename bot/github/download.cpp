#include "bot/github/download.h"

#include "bot/github/crypto.h"
#include "bot/github/http.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::github {
namespace {

constexpr int kMostDownloadRedirects = 10;

Error refusal(const Url& url, const HttpResponse& response) {
  const int status = response.status;
  const std::string cause = fmt::format("{} answered with {}", url.shown(), status);
  if (status >= 500 || status == 408 || status == 429) {
    return {Error::Kind::TryAgain, cause, parse_number(response.header("retry-after")).value_or(0)};
  }
  const bool denied = status == 401 || status == 403;
  return bad_input("{}. Check the address{}", cause, denied ? " and its credentials" : "");
}

Page follow(const Fetch& fetch, const std::filesystem::path& file) {
  const std::optional<Url> first = parse_url(fetch.url);
  if (!first) throw bad_input("'{}' is no http or https URL", printable(redact(fetch.url)));
  HttpRequest request{.url = *first, .limit = fetch.limit, .file = file};
  for (int hops = 0; hops <= kMostDownloadRedirects; ++hops) {
    request.headers = fetch.headers;
    request.headers.emplace("User-Agent", fmt::format("perfsheriff/{}", version()));
    if (request.url.origin() == first->origin() && !(first->user + first->password).empty()) {
      request.headers["Authorization"] =
          "Basic " + encode_base64(first->user + ':' + first->password);
    }
    HttpResponse response = exchange(request);
    if (response.is_gone()) return {.found = false};
    if (response.status == 200) {
      return {.url = request.url.text(),
              .content_type = response.header("content-type"),
              .body = std::move(response.body)};
    }
    if (!response.is_redirect()) throw refusal(request.url, response);
    request.url = redirected(request.url, response);
  }
  throw try_again("{} is redirected more than {} times", first->shown(), kMostDownloadRedirects);
}

}  // namespace

Page get(const Fetch& fetch) { return follow(fetch, {}); }

bool download(const Fetch& fetch, const std::filesystem::path& file) {
  return follow(fetch, file).found;
}

}  // namespace perfsheriff::github
