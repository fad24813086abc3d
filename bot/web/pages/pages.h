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
};

Page overview_page(const Visit& visit);
Page case_list_page(const Visit& visit);
Page case_page(const Visit& visit);
Page series_list_page(const Visit& visit);
Page series_page(const Visit& visit);
Page compare_page(const Visit& visit);
Page testbeds_page(const Visit& visit);
Page job_page(const Visit& visit);

HttpResponse series_csv(const Visit& visit);
HttpResponse job_log(const Visit& visit);

// A page that says only what is wrong.
Page problem_page(int status, const std::string& text);
// The page within the layout that all share.
HttpResponse respond_with(const Page& page, const Config& config, const HttpRequest& request,
                          bool signed_in);

}  // namespace perfsheriff::web
