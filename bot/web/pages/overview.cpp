// What a sheriff asks each morning: is it alive, what needs me, what moved, what is running.

#include <set>

#include <fmt/core.h>

#include "bot/commands/requests.h"
#include "bot/report/comparison_rows.h"
#include "bot/report/status.h"
#include "bot/store/cases.h"
#include "bot/web/pages/components.h"
#include "bot/web/pages/pages.h"
#include "bot/web/view.h"
#include "bot/web/views/comparison.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff::web {
namespace {

constexpr std::size_t kOpenShown = 20;
constexpr std::size_t kOthersShown = 6;
constexpr std::size_t kMovesShown = 10;
constexpr std::size_t kLongestProblem = 1500;
// One failed try is often mended by the next, a second later.
constexpr int kTriesWorthTelling = 3;

View::List problems_of(const Visit& visit, const Overview& overview) {
  View::List problems;
  const auto add = [&](const std::string& what, std::optional<Time> time, std::string_view text) {
    problems.push_back({{"what", what},
                        {"when", time ? time_view(*time, visit.now) : View()},
                        {"text", trim(head_of(text, kLongestProblem))}});
  };
  if (!visit.loop.is_healthy()) {
    add("The loop is stuck", {}, "Nothing is being measured. The daemon's log may say why.");
  }
  for (const auto& [kind, time, text] : overview.troubles) {
    add(fmt::format("Trouble with the {}", name_of(kind)), time, text);
  }
  if (overview.poll && !overview.poll->text.empty()) {
    add("The last poll failed", overview.poll->time, overview.poll->text);
  }
  for (const Brief& brief : briefs::latest(visit.store, {CaseState::Open}, kOpenShown)) {
    if (brief.c.stall)
      add("The pipeline has stalled", brief.c.stall->since, brief.c.stall->problem);
  }
  std::set<std::string> seen;
  for (const auto& [revision, night] : overview.nights) {
    if (night.state == Night::State::Measuring || night.state == Night::State::Skipped ||
        !seen.insert(night.testbed).second)
      continue;
    if (night.problem.empty()) continue;
    add(fmt::format("Nightly {} on {}", label_of(revision), night.testbed), night.updated_at,
        night.problem);
  }
  for (const backlog::Setback& setback : overview.setbacks) {
    if (setback.attempts < kTriesWorthTelling || problems.size() >= kOpenShown) continue;
    add(fmt::format("Retrying {} ({}), after {} tries", setback.what, setback.queue,
                    setback.attempts),
        {}, setback.failure);
  }
  return problems;
}

View latest_night(const Visit& visit, const Overview& overview) {
  if (overview.nights.empty()) return {};
  const auto& [revision, night] = overview.nights.front();
  return {{"build", build_view(visit.config, revision)},
          {"badge", night_badge(night)},
          {"when", time_view(night.updated_at, visit.now)}};
}

// A nightly has no earlier job to go by, but takes about as long as the last one did.
std::string usual_length(const Visit& visit, const Task& task) {
  if (task.owner.kind != Owner::Kind::Nightly) return {};
  for (const Id id : survey::nightlies_on(visit.store, task.testbed, kOthersShown)) {
    const Night night = nightlies::night(visit.store, id, task.testbed).value();
    const Duration took = night.updated_at - nightlies::get(visit.store, id).seen_at;
    if (night.state == Night::State::Measured && took > 0s) return format_duration(took);
  }
  return {};
}

View::List queue_of(const Visit& visit, const Overview& overview) {
  View::List rows;
  for (const auto& [task, running] : overview.queue) {
    if (rows.size() == kOthersShown) break;
    rows.push_back(
        {{"what", label_of(task.request)},
         {"badge", running ? badge(Tone::Busy, "running") : badge(Tone::Calm, "waiting")},
         {"case", task.owner.kind == Owner::Kind::Case ? View(task.owner.id) : View()},
         {"stand", html_of_line(where_it_stands({visit.store, visit.config, visit.now}, task))},
         {"usual", usual_length(visit, task)}});
  }
  return rows;
}

View last_moves(const Visit& visit) {
  const std::vector<Nightly> latest = survey::measured_builds(visit.store, 2);
  if (latest.size() < 2) return {};
  const BuildComparison all = compare_builds(visit, {latest[1], latest[0]},
                                             survey::all_series(visit.store), SeriesFilter({}));
  std::vector<Comparison> moves;
  std::vector<Id> series;
  std::size_t moved = 0;
  for (const Comparison* row : worst_first(all.rows)) {
    const bool news = is_regression(*row) || row->verdict == Verdict::Improved ||
                      row->verdict == Verdict::Removed;
    if (!news || ++moved > kMovesShown) continue;
    moves.push_back(*row);
    series.push_back(all.series_of(*row));
  }
  return {{"from", build_view(visit.config, latest[1].revision)},
          {"to", build_view(visit.config, latest[0].revision)},
          {"link", url_of("/compare", {{"a", build_name(latest[1].revision)},
                                       {"b", build_name(latest[0].revision)}})},
          {"summary", summary_of(all.rows)},
          {"warnings", View::List(all.warnings.begin(), all.warnings.end())},
          {"any", !moves.empty()},
          {"rows", comparison_rows(visit, moves, series, latest[0])},
          {"more", moved > kMovesShown ? with_commas(moved - kMovesShown) : ""}};
}

}  // namespace

Page overview_page(const Visit& visit) {
  using enum CaseState;
  const Overview overview = overview_of(visit.store, visit.config, visit.now);
  View::List problems = problems_of(visit, overview);
  const std::size_t open = cases::count_in(visit.store, Open);
  const auto latest = [&](const std::vector<CaseState>& states, std::size_t count) {
    return case_rows(visit, briefs::latest(visit.store, states, count));
  };
  const auto list = [](View::List rows) {
    return rows.empty() ? View() : View{{"cases", std::move(rows)}};
  };
  const std::string headline =
      !problems.empty() ? "The pipeline needs attention"
      : open > 0 ? fmt::format("{} need{} a person", count_of(open, "case"), open == 1 ? "s" : "")
                 : "Nothing needs you";
  const bool alive = visit.loop.is_healthy();
  const std::size_t queued = overview.queue.size();
  return {"overview",
          "Overview",
          {{"headline", headline},
           {"loop", alive ? badge(Tone::Good, "running") : badge(Tone::Bad, "stuck")},
           {"poll", overview.poll ? time_view(overview.poll->time, visit.now) : View()},
           {"poll_failed", overview.poll && !overview.poll->text.empty()},
           {"night", latest_night(visit, overview)},
           {"series_total", with_commas(survey::count_series(visit.store))},
           {"unsent", overview.unsent > 0 ? count_of(overview.unsent, "message") : ""},
           {"problems", std::move(problems)},
           {"open", list(latest({Open}, kOpenShown))},
           {"more_open", open > kOpenShown ? with_commas(open) : ""},
           {"working", list(latest({Suspected, Confirming, Bisecting, Explaining}, kOthersShown))},
           {"closed", list(latest({Fixed, Accepted, Noise, Dismissed}, kOthersShown / 2))},
           {"moves", last_moves(visit)},
           {"queue", queue_of(visit, overview)},
           {"more_queued", queued > kOthersShown ? with_commas(queued - kOthersShown) : ""}}};
}

}  // namespace perfsheriff::web
