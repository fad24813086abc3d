// The handlers of the JSON API, which static/openapi.json describes, and of Prometheus's /metrics.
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

// Both may block while they fetch from the repository or the build source.
ServerResponse post_build(const RequestContext& context);
ServerResponse post_results(const RequestContext& context);

ServerResponse get_metrics(const RequestContext& context);

inline constexpr const char* kJsonType = "application/json";

// Serializes `json`, with secrets masked in all its strings.
ServerResponse json_response(int status, nlohmann::ordered_json json);
// Returns a response with the body {"error": TEXT}.
ServerResponse error(int status, std::string_view text);

}  // namespace perfsheriff::web::api
