// The JSON routes, which static/openapi.json describes, and the figures for Prometheus.
#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "bot/web/request_context.h"

namespace perfsheriff::web::api {

ServerResponse get_status(const RequestContext& context);
ServerResponse list_cases(const RequestContext& context);
ServerResponse get_case(const RequestContext& context);
ServerResponse list_series(const RequestContext& context);
ServerResponse get_series(const RequestContext& context);
ServerResponse list_jobs(const RequestContext& context);
ServerResponse get_comparison(const RequestContext& context);

// Both may block while they fetch.
ServerResponse post_build(const RequestContext& context);
ServerResponse post_results(const RequestContext& context);

ServerResponse get_metrics(const RequestContext& context);

inline constexpr const char* kJsonType = "application/json";

// Secrets are masked in each of its strings.
ServerResponse json_response(int status, nlohmann::ordered_json json);
// {"error": TEXT}
ServerResponse error(int status, std::string_view text);

}  // namespace perfsheriff::web::api
