// The page that shows each testbed's health, canaries and fingerprint, and the noisiest series.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bot/store/jobs.h"
#include "bot/web/pages/components.h"
#include "bot/web/pages/pages.h"
#include "bot/web/views/series.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kNightsShown = 30;
constexpr std::size_t kChangesShown = 3;
constexpr std::size_t kNoisyShown = 10;
constexpr std::size_t kMaxNightProblemBytes = 1500;

View canaries_view(const std::vector<Night>& nights) {
  std::map<std::string, std::vector<std::optional<double>>> histories;
  for (const Night& night : nights) {
    for (const Measurement& canary : night.canaries) {
      if (canary.metric == "time") histories[canary.name].push_back(canary.value);
    }
  }
  View::List rows;
  for (const auto& [name, values] : histories) {
    std::vector<double> earlier;
    for (const auto& value : std::span(values).first(values.size() - 1)) {
      if (value) earlier.push_back(*value);
    }
    const std::optional<double> latest = values.back();
    rows.push_back({{"name", name},
                    {"sparkline", sparkline(values)},
                    {"latest", latest ? format_value(*latest, kSeconds) : "failed"},
                    {"change", latest && !earlier.empty()
                                   ? describe_change(median_of(earlier), *latest, kSeconds)
                                   : ""}});
  }
  return rows.empty() ? View() : View{{"rows", std::move(rows)}};
}

View track_record_view(const RequestContext& context, const std::string& testbed) {
  const CaseCounts record = case_summaries::counts_on(context.store, testbed);
  std::vector<double> seconds;
  seconds.reserve(record.to_culprit.size());
  for (const Duration took : record.to_culprit) seconds.push_back(took.count());
  return {{"suspicions", with_commas(record.suspicions)},
          {"undecided", record.undecided > 0 ? with_commas(record.undecided) : ""},
          {"confirmed", with_commas(record.confirmed)},
          {"dismissed", with_commas(record.dismissed)},
          {"overruled", with_commas(record.overruled)},
          {"to_culprit", seconds.empty() ? "" : format_duration(Duration(median_of(seconds)))}};
}

View fingerprint_view(const std::vector<Night>& nights) {
  View::List rows;
  for (auto night = nights.rbegin(); night != nights.rend() && rows.empty(); ++night) {
    for (const auto& [name, value] : night->fingerprint) {
      rows.push_back({{"name", name}, {"value", value}});
    }
  }
  return rows.empty() ? View() : View{{"rows", std::move(rows)}};
}

View testbed_view(const RequestContext& context, const std::string& name, const std::string& kind) {
  std::vector<Id> ids = browse::nightlies_on(context.store, name, kNightsShown);
  std::ranges::reverse(ids);
  std::vector<Night> nights;
  View::List strip;
  for (const Id id : ids) {
    const Night& night = nights.emplace_back(nightlies::night(context.store, id, name).value());
    strip.push_back(night_badge(night)
                        .set("label", label_of(nightlies::get(context.store, id).revision))
                        .set("date", iso_date(night.updated_at)));
  }
  View::List changes;
  for (const auto& [nightly, text] : machine_changes(context, name, kChangesShown)) {
    changes.push_back({{"date", iso_date(nightly.seen_at)}, {"text", text}});
  }
  const auto queued =
      std::ranges::count(jobs::unfinished(context.store), name, &jobs::QueueEntry::testbed);
  View view{{"name", name},
            {"link", url_with_query("/series", {{"testbed", name}})},
            {"kind", kind},
            {"queue", queued > 0 ? pluralize(static_cast<std::size_t>(queued), "job") : ""},
            {"record", track_record_view(context, name)},
            {"canaries", canaries_view(nights)},
            {"facts", fingerprint_view(nights)},
            {"changes", std::move(changes)}};
  if (nights.empty()) return view;
  return view.set("health", {{"badge", night_badge(nights.back())},
                             {"when", time_view(nights.back().updated_at, context.now)},
                             {"problem", first_bytes(nights.back().problem, kMaxNightProblemBytes)},
                             {"nights", std::move(strip)}});
}

}  // namespace

Page testbeds_page(const RequestContext& context) {
  View::List testbeds;
  for (const TestbedConfig& testbed : context.config.testbeds) {
    const char* ephemeral = testbed.ephemeral ? ", ephemeral" : "";
    testbeds.push_back(testbed_view(
        context, testbed.name, fmt::format("{} executor{}", name_of(testbed.executor), ephemeral)));
  }
  for (const std::string& name : browse::testbeds(context.store)) {
    if (std::ranges::count(context.config.testbeds, name, &TestbedConfig::name) > 0) continue;
    testbeds.push_back(testbed_view(context, name, "not in the configuration"));
  }
  View::List noisy;
  for (const auto& [watched, points, noise] : noisiest_series(context, kNoisyShown)) {
    const Series& series = watched.stored.series;
    noisy.push_back({{"series", series_name_view(watched.stored.id, series.key)},
                     {"sparkline", sparkline(points)},
                     {"latest", value_text(points.back(), series)},
                     {"noise", percent(noise.usual.value())},
                     {"noisy", noise.too_noisy}});
  }
  return {"testbeds",
          "Testbeds",
          {{"testbeds", std::move(testbeds)}, {"any", !noisy.empty()}, {"rows", std::move(noisy)}}};
}

}  // namespace perfsheriff::web
