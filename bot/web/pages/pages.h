// The dashboard's pages. Each is built in the source file of its name, and is rendered by a
// template in bot/web/templates. pages.cpp has the layout and the components that they share.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "bot/model/case.h"
#include "bot/model/comparison.h"
#include "bot/store/cases.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "bot/web/request_context.h"
#include "bot/web/view.h"
#include "bot/web/views/series.h"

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

// Components that several pages share. Most return the data for a partial template in
// bot/web/templates, which their comment names.

// Each tone has its own symbol, so that a badge does not rely on colour.
enum class BadgeTone { Bad, Good, Warn, Busy, Calm };
constexpr auto names_of(BadgeTone) { return names("bad", "good", "warn", "busy", "calm"); }

// For badge.html.
View badge(BadgeTone tone, std::string_view text);
View case_badge(const Case& c);
View night_badge(const store::Night& night);
View verdict_badge(const Comparison& row);

// For time.html, which shows how long ago `time` was.
View time_view(Time time, Time now);
std::string iso_date(Time time);
// The usual noise as a percentage. Empty if it is not known yet.
std::string noise_text(const analysis::SeriesNoise& noise);
// Formats a count like "1,234".
std::string with_commas(std::size_t count);

// For build.html: the build's label, as a link if the repository has a web interface.
View build_view(const Config& config, const Revision& revision);
// Returns `url` if it is http or https, and otherwise an empty string.
std::string web_url(const std::string& url);

// For sparkline.html.
View sparkline(std::span<const std::optional<double>> values);
View sparkline(std::span<const Point> points);
// For series_name.html.
View series_name_view(Id id, const SeriesKey& key);
// The point's formatted value, or the reason why it has none.
std::string value_text(const Point& point, const Series& series);

// For case_rows.html.
View::List case_rows(const RequestContext& context,
                     const std::vector<store::CaseSummary>& summaries);
// One row of series_table.html.
View series_row(const store::WatchedSeries& watched, std::span<const Point> points,
                const analysis::SeriesNoise& noise);
// The link to the compare page. `query` may select series.
std::string compare_link(const Revision& before, const Revision& after,
                         std::multimap<std::string, std::string> query = {});
// For pager.html.
View pager(const RequestContext& context, const Pagination& pagination, std::size_t total);
// For filters.html: the values that occur in `all`, with the request's choices selected.
View filter_form(const RequestContext& context, std::span<const store::ListedSeries> all);
// For comparison_table.html. `series` has the id of each row's series. Sparklines end at `until`.
View::List comparison_rows(const RequestContext& context, const std::vector<Comparison>& rows,
                           std::span<const Id> series, const Nightly& until);

// Starts a chart's JSON. Its axis uses the multiple of the unit that suits `largest`.
nlohmann::ordered_json new_chart(const char* kind, const Series& series, double largest);
// The JSON that static/history.js draws.
std::string history_chart(const SeriesView& view, const Config& config);

}  // namespace perfsheriff::web
