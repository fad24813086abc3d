// Prometheus's text format.

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/status.h"
#include "bot/store/cases.h"
#include "bot/store/jobs.h"
#include "bot/store/survey.h"
#include "bot/web/api/api.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::web::api {
namespace {

std::string label(std::string_view name, std::string_view value) {
  const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
  return fmt::format("{}=\"{}\"", name, replace_all(escaped, "\n", "\\n"));
}

class Gauges {
 public:
  Gauges& start(std::string_view name, std::string_view help) {
    name_ = fmt::format("perfsheriff_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
    return *this;
  }

  void add(std::integral auto value, const std::string& labels = {}) {
    text_ += fmt::format("{}{} {:d}\n", name_, labels.empty() ? "" : '{' + labels + '}', value);
  }
  // What has never happened has no sample.
  void add(const std::optional<Mark>& mark) {
    if (mark) add(static_cast<std::int64_t>(mark->time.time_since_epoch().count()));
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace

HttpResponse get_metrics(const Visit& visit) {
  Store& store = visit.store;
  const Overview overview = overview_of(store, visit.config, visit.now);
  Gauges gauges;
  gauges.start("build_info", "The version, and the project that is watched.")
      .add(1, label("version", version()) + ',' + label("project", overview.project));
  gauges.start("healthy", "Whether the loop is taking its turns.").add(visit.loop.is_healthy());
  gauges.start("last_good_poll_timestamp_seconds", "When a poll last succeeded.")
      .add(overview.good_poll);
  gauges.start("last_new_build_timestamp_seconds", "When a new build was last seen.")
      .add(marks::find(store, Mark::Name::NewBuild));
  gauges.start("last_good_night_timestamp_seconds", "When a nightly last gave results.")
      .add(marks::find(store, Mark::Name::GoodNight));

  gauges.start("cases", "Cases, by state.");
  for (const std::string_view state : names_of(CaseState{})) {
    gauges.add(cases::count_in(store, parse_name<CaseState>(state)), label("state", state));
  }
  gauges.start("jobs", "Unfinished jobs, by testbed and state.");
  const std::vector<jobs::Ticket> tickets = jobs::unfinished(store);
  for (const TestbedConfig& testbed : visit.config.testbeds) {
    for (const jobs::State state : {jobs::State::Queued, jobs::State::Running}) {
      const auto counts = [&](const jobs::Ticket& one) {
        return one.testbed == testbed.name && one.state == state;
      };
      gauges.add(std::ranges::count_if(tickets, counts),
                 label("testbed", testbed.name) + ',' + label("state", name_of(state)));
    }
  }
  gauges.start("tasks", "Tasks that are running or waiting.").add(overview.queue.size());
  gauges.start("unsent_messages", "Posts in the outbox.").add(overview.unsent);
  gauges.start("retries", "Things that have failed, and wait for their next try.")
      .add(overview.setbacks.size());
  gauges.start("troubles", "Troubles that `status` shows.").add(overview.troubles.size());
  gauges.start("series", "Series in the history.").add(survey::count_series(store));
  return {200, gauges.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace perfsheriff::web::api
