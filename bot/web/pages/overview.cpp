// The front page: whether the daemon is healthy, what needs attention, what changed, and what is
// running.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bot/commands/requests.h"
#include "bot/report/comparison.h"
#include "bot/report/rows.h"
#include "bot/report/status.h"
#include "bot/store/cases.h"
#include "bot/store/history.h"
#include "bot/web/pages/pages.h"
#include "bot/web/view.h"
#include "bot/web/views/builds.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kOpenShown = 20;
constexpr std::size_t kOthersShown = 6;
constexpr std::size_t kMovesShown = 10;
constexpr std::size_t kTrendsShown = 30;
constexpr std::size_t kTrendBuilds = 30;
// As many as can be read in a few tens of milliseconds.
constexpr std::size_t kTrendPoints = 120'000;
constexpr std::size_t kMaxProblemBytes = 1500;
// A single failure is not worth showing, since a retry a second later often succeeds.
constexpr int kMinAttemptsShown = 3;

View::List problem_rows(const RequestContext& context, const store::StatusReport& overview) {
  View::List problems;
  const auto add = [&](const std::string& what, std::optional<Time> time, std::string_view text) {
    problems.push_back({{"what", what},
                        {"when", time ? time_view(*time, context.now) : View()},
                        {"text", trim(first_bytes(text, kMaxProblemBytes))}});
  };
  if (!context.loop.is_healthy()) {
    add("The loop is stuck", {}, "Nothing is being measured. The daemon's log may say why.");
  }
  for (const auto& [kind, time, text] : overview.alerts) {
    add(fmt::format("Trouble with the {}", name_of(kind)), time, text);
  }
  if (overview.poll && !overview.poll->text.empty()) {
    add("The last poll failed", overview.poll->time, overview.poll->text);
  }
  for (const store::CaseSummary& summary :
       store::case_summaries::latest(context.store, {CaseState::Open}, kOpenShown)) {
    if (summary.c.stall)
      add("The pipeline has stalled", summary.c.stall->since, summary.c.stall->problem);
  }
  std::set<std::string> seen;
  for (const auto& [revision, night] : overview.nights) {
    if (night.state == store::Night::State::Measuring ||
        night.state == store::Night::State::Skipped || !seen.insert(night.testbed).second)
      continue;
    if (night.problem.empty()) continue;
    add(fmt::format("Nightly {} on {}", label_of(revision), night.testbed), night.updated_at,
        night.problem);
  }
  for (const store::backlog::PendingRetry& retry : overview.retries) {
    if (retry.attempts < kMinAttemptsShown || problems.size() >= kOpenShown) continue;
    add(fmt::format("Retrying {} ({}), after {} tries", store::plain_kind(retry.what), retry.queue,
                    retry.attempts),
        {}, retry.failure);
  }
  return problems;
}

View latest_night(const RequestContext& context, const store::StatusReport& overview) {
  if (overview.nights.empty()) return {};
  const auto& [revision, night] = overview.nights.front();
  return {{"build", build_view(context.config, revision)},
          {"badge", night_badge(night)},
          {"when", time_view(night.updated_at, context.now)}};
}

// Estimates a nightly's duration from the last one, since its task has no earlier job to go by.
std::string typical_duration(const RequestContext& context, const Task& task) {
  if (task.owner.kind != Owner::Kind::Nightly) return {};
  for (const Id id : store::browse::nightlies_on(context.store, task.testbed, kOthersShown)) {
    const store::Night night = store::nightlies::night(context.store, id, task.testbed).value();
    const Duration took = night.updated_at - store::nightlies::get(context.store, id).seen_at;
    if (night.state == store::Night::State::Measured && took > 0s) return format_duration(took);
  }
  return {};
}

View::List queue_rows(const RequestContext& context, const store::StatusReport& overview) {
  View::List rows;
  for (const auto& [task, running] : overview.queue) {
    if (rows.size() == kOthersShown) break;
    rows.push_back(
        {{"what", label_of(task.request)},
         {"badge", running ? badge(BadgeTone::Busy, "running") : badge(BadgeTone::Calm, "waiting")},
         {"case", task.owner.kind == Owner::Kind::Case ? View(task.owner.id) : View()},
         {"stand", inline_markdown_to_html(
                       commands::queue_status({context.store, context.config, context.now}, task))},
         {"usual", typical_duration(context, task)}});
  }
  return rows;
}

View latest_changes(const RequestContext& context) {
  const std::vector<Nightly> latest = store::browse::measured_builds(context.store, 2);
  if (latest.size() < 2) return {};
  const BuildComparison all = compare_builds(
      context, {latest[1], latest[0]}, store::browse::all_series(context.store), SeriesQuery({}));
  std::vector<Comparison> moves;
  std::vector<Id> series;
  std::size_t moved = 0;
  for (const Comparison* row : analysis::worst_first(all.rows)) {
    const bool is_notable = analysis::is_regression(*row) || row->verdict == Verdict::Improved ||
                            row->verdict == Verdict::Removed;
    if (!is_notable || ++moved > kMovesShown) continue;
    moves.push_back(*row);
    series.push_back(all.series_id(*row));
  }
  return {{"from", build_view(context.config, latest[1].revision)},
          {"to", build_view(context.config, latest[0].revision)},
          {"link", compare_link(latest[1].revision, latest[0].revision)},
          {"summary", report::comparison_summary(all.rows)},
          {"warnings", View::List(all.warnings.begin(), all.warnings.end())},
          {"any", !moves.empty()},
          {"rows", comparison_rows(context, moves, series, latest[0])},
          {"more", moved > kMovesShown ? with_commas(moved - kMovesShown) : ""}};
}

View trends_view(const RequestContext& context) {
  const std::vector<Nightly> latest = store::browse::measured_builds(context.store, kTrendBuilds);
  if (latest.empty()) return {};
  std::vector<store::SuiteTrend> trends =
      store::suite_trends(context.store, context.config, latest.back().position, kTrendPoints);
  if (trends.empty()) return {};
  std::ranges::stable_sort(trends, std::greater(), &store::SuiteTrend::change);
  View::List rows;
  for (const store::SuiteTrend& trend :
       std::span(trends).first(std::min(trends.size(), kTrendsShown))) {
    std::vector<std::optional<double>> levels;
    levels.reserve(trend.points.size());
    for (const store::TrendPoint& point : trend.points) levels.emplace_back(point.level);
    rows.push_back({{"suite", trend.suite},
                    {"testbed", trend.testbed},
                    {"timings", pluralize(trend.timings, "timing")},
                    {"sparkline", sparkline(levels)},
                    {"change", describe_change(100 * trend.change(), kSeconds)},
                    {"link", compare_link(trend.points.front().nightly.revision,
                                          trend.points.back().nightly.revision,
                                          {{"suite", trend.suite}, {"testbed", trend.testbed}})}});
  }
  return {{"builds", latest.size()},
          {"rows", std::move(rows)},
          {"more", trends.size() > kTrendsShown ? with_commas(trends.size() - kTrendsShown) : ""}};
}

}  // namespace

Page overview_page(const RequestContext& context) {
  using enum CaseState;
  const store::StatusReport overview =
      store::read_status_report(context.store, context.config, context.now);
  View::List problems = problem_rows(context, overview);
  const std::size_t open = store::cases::count_in(context.store, Open);
  const auto latest = [&](const std::vector<CaseState>& states, std::size_t count) {
    return case_rows(context, store::case_summaries::latest(context.store, states, count));
  };
  const auto list = [](View::List rows) {
    return rows.empty() ? View() : View{{"cases", std::move(rows)}};
  };
  const std::string headline =
      !problems.empty() ? "The pipeline needs attention"
      : open > 0 ? fmt::format("{} need{} a person", pluralize(open, "case"), open == 1 ? "s" : "")
                 : "Nothing needs you";
  const bool alive = context.loop.is_healthy();
  const std::size_t queued = overview.queue.size();
  return {"overview",
          "Overview",
          {{"headline", headline},
           {"loop", alive ? badge(BadgeTone::Good, "running") : badge(BadgeTone::Bad, "stuck")},
           {"poll", overview.poll ? time_view(overview.poll->time, context.now) : View()},
           {"poll_failed", overview.poll && !overview.poll->text.empty()},
           {"night", latest_night(context, overview)},
           {"series_total", with_commas(store::browse::count_series(context.store))},
           {"unsent", overview.unsent > 0 ? pluralize(overview.unsent, "message") : ""},
           {"problems", std::move(problems)},
           {"open", list(latest({Open}, kOpenShown))},
           {"more_open", open > kOpenShown ? with_commas(open) : ""},
           {"working", list(latest({Suspected, Confirming, Bisecting, Explaining}, kOthersShown))},
           {"closed", list(latest({Fixed, Accepted, Noise, Dismissed}, kOthersShown / 2))},
           {"moves", latest_changes(context)},
           {"trends", trends_view(context)},
           {"queue", queue_rows(context, overview)},
           {"more_queued", queued > kOthersShown ? with_commas(queued - kOthersShown) : ""}}};
}

}  // namespace perfsheriff::web
