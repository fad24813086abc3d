#include "bot/web/site.h"

#include <algorithm>

#include "bot/config/secrets.h"
#include "bot/github/url.h"
#include "bot/web/api/api.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kLargestForm = 32U << 10U;

HttpResponse try_later(int status, std::string_view text) {
  HttpResponse response = api::error(status, text);
  response.headers["Retry-After"] = "1";
  return response;
}

std::string form_field(const HttpRequest& request, std::string_view name) {
  for (const std::string_view pair : split(request.body, '&')) {
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return github::percent_decode(replace_all(pair.substr(name.size() + 1), "+", " "));
    }
  }
  return {};
}

// A browser takes "//HOST" and "/\HOST" for another site, and drops tabs and line breaks first.
bool is_own_path(std::string_view path) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter < 0x7F && letter != '\\'; };
  return path.starts_with('/') && !path.starts_with("//") && std::ranges::all_of(path, is_plain);
}

HttpResponse redirect(const std::string& to, const std::string& cookie) {
  return {.status = 303, .headers = {{"Location", to}, {"Set-Cookie", cookie}}};
}

}  // namespace

Site::Site(const Config& config, LoopHooks loop)
    : config_(config),
      loop_(std::move(loop)),
      access_(config, read_secret("PERFSHERIFF_API_TOKEN").value_or("")) {}

Route Site::page(std::string path, Page (*make)(const Visit&)) {
  return route(HttpMethod::Get, std::move(path), Reader::Person,
               [this, make](const Visit& visit) { return show(make(visit), visit.request); });
}

Route Site::call(HttpMethod method, std::string path, Handler handle, std::size_t largest_body) {
  Route made = route(method, std::move(path), Reader::Program, handle);
  made.largest_body = largest_body;
  return made;
}

Route Site::sign_in() {
  const auto self = shared_from_this();
  return {HttpMethod::Post, "/sign-in",
          [self](const HttpRequest& request) { return self->take_token(request); },
          [self](const HttpRequest& request) { return self->refuse_if_hasty(request); },
          kLargestForm};
}

Route Site::sign_out() {
  return {.method = HttpMethod::Post,
          .path = "/sign-out",
          .handle =
              [self = shared_from_this()](const HttpRequest&) {
                return redirect(root_of(self->config_.server.url) + '/', self->access_.sign_out());
              },
          .largest_body = kLargestForm};
}

Route Site::route(HttpMethod method, std::string path, Reader reader,
                  std::function<HttpResponse(const Visit&)> handle) {
  const auto self = shared_from_this();
  return {method, std::move(path),
          [=, handle = std::move(handle)](const HttpRequest& request) {
            HttpResponse response;
            Turnstile& turnstile = method == HttpMethod::Get ? self->readers_ : self->writers_;
            const bool passed =
                turnstile.pass([&] { response = self->visit(request, method, reader, handle); });
            return passed ? response : try_later(503, "Too many requests are waiting. Try again.");
          },
          [=](const HttpRequest& request) { return self->refuse(request, method, reader); }};
}

std::optional<HttpResponse> Site::refuse(const HttpRequest& request, HttpMethod method,
                                         Reader reader) {
  if (auto hasty = refuse_if_hasty(request)) return hasty;
  const std::optional<Refusal> refusal = method == HttpMethod::Get
                                             ? access_.refuse_reading(request, system_clock().now())
                                             : access_.refuse_writing(request);
  if (!refusal) return std::nullopt;
  HttpResponse response =
      reader == Reader::Program
          ? api::error(refusal->status, refusal->reason)
          : ask_for_token(request, {refusal->status, refusal->status == 401 ? "" : refusal->reason},
                          url_of(request.path, request.query));
  if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

std::optional<HttpResponse> Site::refuse_if_hasty(const HttpRequest& request) {
  if (rate_.allows(request.client, age_.elapsed())) return std::nullopt;
  return try_later(429, fmt::format("Too many requests. An address may send {} a second.",
                                    RateLimit::kPerSecond));
}

HttpResponse Site::visit(const HttpRequest& request, HttpMethod method, Reader reader,
                         const std::function<HttpResponse(const Visit&)>& handle) const {
  try {
    Store store(config_.state_dir);
    if (method == HttpMethod::Get) store.run_script("BEGIN");  // It ends with the connection.
    return handle({store, config_, request, loop_, system_clock().now()});
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::GiveUp) throw;
    const int status = error.kind() == Error::Kind::BadInput ? 400 : 503;
    return reader == Reader::Person ? show(problem_page(status, error.what()), request)
                                    : api::error(status, error.what());
  }
}

HttpResponse Site::ask_for_token(const HttpRequest& request, const Refusal& refusal,
                                 const std::string& next) const {
  const bool may_sign_in = refusal.status == 401;
  return show({"sign_in",
               may_sign_in ? "Sign in" : "No access",
               {{"form", may_sign_in}, {"reason", refusal.reason}, {"next", next}},
               refusal.status},
              request);
}

HttpResponse Site::take_token(const HttpRequest& request) const {
  const std::string next = form_field(request, "next");
  if (!access_.is_token(trim(form_field(request, "token")))) {
    return ask_for_token(request, {401, "That is not the API token."}, next);
  }
  return redirect(root_of(config_.server.url) + (is_own_path(next) ? next : "/"),
                  access_.sign_in(system_clock().now()));
}

HttpResponse Site::show(const Page& page, const HttpRequest& request) const {
  return respond_with(page, config_, request, access_.is_signed_in(request, system_clock().now()));
}

}  // namespace perfsheriff::web
