#include "bot/web/routes.h"

#include "bot/web/api/api.h"
#include "bot/web/assets.h"
#include "bot/web/site.h"
#include "bot/web/webhook.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLargestBuildRequest = 4U << 10U;

// These are the same in every copy of the program, so anyone may have them.
HttpResponse static_file(const std::string& name) {
  static const std::map<std::filesystem::path, const char*> types{
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".json", web::api::kJsonType},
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
  using namespace web;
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

}  // namespace perfsheriff
