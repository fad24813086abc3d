// The JSON routes, which static/openapi.json describes, and the figures for Prometheus.
#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "bot/web/request_context.h"

namespace perfsheriff::web::api {

HttpResponse get_status(const Visit& visit);
HttpResponse list_cases(const Visit& visit);
HttpResponse get_case(const Visit& visit);
HttpResponse list_series(const Visit& visit);
HttpResponse get_series(const Visit& visit);
HttpResponse list_jobs(const Visit& visit);
HttpResponse get_comparison(const Visit& visit);

// Both may block while they fetch.
HttpResponse post_build(const Visit& visit);
HttpResponse post_results(const Visit& visit);

HttpResponse get_metrics(const Visit& visit);

inline constexpr const char* kJsonType = "application/json";

// Secrets are masked in each of its strings.
HttpResponse json_response(int status, nlohmann::ordered_json json);
// {"error": TEXT}
HttpResponse error(int status, std::string_view text);

}  // namespace perfsheriff::web::api
