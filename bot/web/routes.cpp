#include "bot/web/routes.h"

#include <algorithm>
#include <memory>
#include <string>

#include "bot/config/secrets.h"
#include "bot/github/url.h"
#include "bot/web/access.h"
#include "bot/web/api.h"
#include "bot/web/assets.h"
#include "bot/web/pages/pages.h"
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

// Makes routes of pages and API calls: each gets its check of access, its limits, its own
// connection to the store, and its errors in the form that its reader expects.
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

constexpr std::size_t kLargestBuildRequest = 4U << 10U;

// These are the same in every copy of the program, so anyone may have them.
HttpResponse static_file(const std::string& name) {
  static const std::map<std::filesystem::path, const char*> types{
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".json", api::kJsonType},
      {".svg", "image/svg+xml"}};
  const auto found = assets().find("static/" + name);
  if (found == assets().end()) return {404, "There is no such file.\n"};
  return {200, std::string(found->second), types.at(std::filesystem::path(name).extension())};
}

HttpResponse lasting_file(const HttpRequest& request) {
  HttpResponse response = static_file(request.captures.at("name"));
  if (response.status == 200) response.headers["Cache-Control"] = "max-age=2592000";
  return response;
}

}  // namespace

std::vector<Route> web_routes(const Config& config, const LoopHooks& loop) {
  using enum HttpMethod;
  const auto health = [is_healthy = loop.is_healthy](const HttpRequest&) {
    return is_healthy() ? HttpResponse{200, "ok\n"} : HttpResponse{503, "the loop is stuck\n"};
  };
  const auto site = std::make_shared<Site>(config, loop);
  return {
      {Get, "/healthz", health},
      webhook_route(config, loop.wake),
      {Get, "/static/{name}", lasting_file},
      {Get, "/api/v1/openapi.json", [](const HttpRequest&) { return static_file("openapi.json"); }},
      site->sign_in(),
      site->sign_out(),

      site->page("/", overview_page),
      site->page("/cases", case_list_page),
      site->page("/cases/{number}", case_page),
      site->page("/series", series_list_page),
      site->page("/series/{number}", series_page),
      site->page("/compare", compare_page),
      site->page("/testbeds", testbeds_page),
      site->page("/jobs/{number}", job_page),
      site->call(Get, "/series/{number}/history.csv", series_csv),
      site->call(Get, "/jobs/{number}/logs/{name}", job_log),

      site->call(Get, "/metrics", api::get_metrics),
      site->call(Get, "/api/v1/status", api::get_status),
      site->call(Get, "/api/v1/cases", api::list_cases),
      site->call(Get, "/api/v1/cases/{number}", api::get_case),
      site->call(Get, "/api/v1/series", api::list_series),
      site->call(Get, "/api/v1/series/{number}", api::get_series),
      site->call(Get, "/api/v1/jobs", api::list_jobs),
      site->call(Get, "/api/v1/compare", api::get_comparison),
      site->call(Post, "/api/v1/builds", api::post_build, kLargestBuildRequest),
      site->call(Post, "/api/v1/results", api::post_results),
  };
}

}  // namespace perfsheriff::web
