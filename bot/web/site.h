// Makes routes of pages and API calls: each gets its check of access, its limits, its own
// connection to the store, and its errors in the form that its reader expects.
#pragma once

#include <memory>
#include <string>

#include "bot/web/access.h"
#include "bot/web/pages/pages.h"
#include "bot/web/routes.h"
#include "bot/web/throttle.h"

namespace perfsheriff::web {

// Its routes keep it alive.
class Site : public std::enable_shared_from_this<Site> {
 public:
  using Handler = HttpResponse (*)(const Visit&);

  Site(const Config& config, LoopHooks loop);

  Route page(std::string path, Page (*make)(const Visit&));
  // For programs. A POST needs the token itself.
  Route call(HttpMethod method, std::string path, Handler handle,
             std::size_t largest_body = kLargestBody);
  Route sign_in();
  Route sign_out();

 private:
  enum class Reader { Person, Program };

  Route route(HttpMethod method, std::string path, Reader reader,
              std::function<HttpResponse(const Visit&)> handle);
  std::optional<HttpResponse> refuse(const HttpRequest& request, HttpMethod method, Reader reader);
  std::optional<HttpResponse> refuse_if_hasty(const HttpRequest& request);
  HttpResponse visit(const HttpRequest& request, HttpMethod method, Reader reader,
                     const std::function<HttpResponse(const Visit&)>& handle) const;
  HttpResponse ask_for_token(const HttpRequest& request, const Refusal& refusal,
                             const std::string& next) const;
  HttpResponse take_token(const HttpRequest& request) const;
  HttpResponse show(const Page& page, const HttpRequest& request) const;

  const Config& config_;
  LoopHooks loop_;
  Access access_;
  Stopwatch age_;
  RateLimit rate_;
  Turnstile readers_;
  Turnstile writers_;  // They may wait for a remote, and must not hold up the pages.
};

}  // namespace perfsheriff::web
