// The dashboard's pages. Each is built in the source file of its name, and is rendered by a
// template in bot/web/templates. pages.cpp has the layout that they share.
#pragma once

#include <string>

#include "bot/web/request_context.h"
#include "bot/web/view.h"

namespace perfsheriff::web {

struct Page {
  std::string template_name;
  std::string title;
  View view;
  int status = 200;
  bool has_charts = false;    // Whether it needs the scripts.
  bool for_stranger = false;  // The visitor has no access, so the layout names no project.
};

Page overview_page(const RequestContext& context);
Page case_list_page(const RequestContext& context);
Page case_page(const RequestContext& context);
Page series_list_page(const RequestContext& context);
Page series_page(const RequestContext& context);
Page compare_page(const RequestContext& context);
Page testbeds_page(const RequestContext& context);
Page job_page(const RequestContext& context);

ServerResponse series_csv(const RequestContext& context);
ServerResponse job_log(const RequestContext& context);

// An error page.
Page problem_page(int status, const std::string& text);
// Renders the page inside the shared layout.
ServerResponse render_page(const Page& page, const Config& config, const ServerRequest& request,
                           bool signed_in);

}  // namespace perfsheriff::web
