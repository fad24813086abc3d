// The pieces that several pages show. Most have a template of their own, which is named here.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "bot/domain/case.h"
#include "bot/domain/comparison.h"
#include "bot/store/briefs.h"
#include "bot/store/nightlies.h"
#include "bot/store/survey.h"
#include "bot/web/request_context.h"
#include "bot/web/view.h"
#include "bot/web/views/series.h"

namespace perfsheriff::web {

// Each has a sign of its own, besides its colour.
enum class BadgeTone { Bad, Good, Warn, Busy, Calm };
constexpr auto names_of(BadgeTone) { return names("bad", "good", "warn", "busy", "calm"); }

// For "badge".
View badge(BadgeTone tone, std::string_view text);
View case_badge(const Case& c);
View night_badge(const Night& night);
View verdict_badge(const Comparison& row);

// For "time": how long ago it was.
View time_view(Time time, Time now);
std::string iso_date(Time time);
std::string percent(double fraction);
// "1,234".
std::string with_commas(std::size_t count);

// For "build": its label, as a link if the repository has pages on the web.
View build_view(const Config& config, const Revision& revision);
// What the parameters of the compare page call it.
std::string build_name(const Revision& revision);
// Empty unless it is on the web.
std::string web_url(const std::string& url);

// For "sparkline".
View sparkline(std::span<const std::optional<double>> values);
View sparkline(std::span<const Point> points);
// For "series_name".
View series_name_view(Id id, const SeriesKey& key);
// The value, or why there is none.
std::string value_text(const Point& point, const Series& series);

// For "case_rows".
View::List case_rows(const RequestContext& context, const std::vector<Brief>& summaries);
// For "pager".
View pager(const RequestContext& context, const Pagination& pagination, std::size_t total);
// For "filters": the choices that these series offer, with the request's own selected.
View filter_form(const RequestContext& context, std::span<const ListedSeries> all);
// For "comparison_table". `series` has the number of each row's, and `until` ends its sparkline.
View::List comparison_rows(const RequestContext& context, const std::vector<Comparison>& rows,
                           std::span<const Id> series, const Nightly& until);

// The axis is in the multiple that suits the largest value.
nlohmann::ordered_json new_chart(const char* kind, const Series& series, double largest);
std::string history_chart(const SeriesView& view, const Config& config);

}  // namespace perfsheriff::web
