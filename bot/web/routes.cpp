#include "bot/web/routes.h"

#include "bot/web/webhook.h"

namespace perfsheriff {

std::vector<Route> web_routes(const Config& config, const LoopHooks& loop) {
  const auto health = [is_healthy = loop.is_healthy](const HttpRequest&) {
    return is_healthy() ? HttpResponse{200, "ok\n"} : HttpResponse{503, "the loop is stuck\n"};
  };
  return {{HttpMethod::Get, "/healthz", health}, webhook_route(config, loop.wake)};
}

}  // namespace perfsheriff
