// The list of cases, and the page of one case with its charts: the bisection, and the differential
// flame graphs.

#include "bot/store/cases.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/report/history.h"
#include "bot/report/issue.h"
#include "bot/report/rows.h"
#include "bot/store/tasks.h"
#include "bot/web/pages/pages.h"
#include "bot/web/view.h"
#include "bot/web/views/cases.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

// What the bisection concluded about one of the builds that it measured.
enum class ProbeRole { None, Culprit, Candidate, OtherCulprit };
constexpr auto names_of(ProbeRole) { return names("", "culprit", "candidate", "another_culprit"); }

bool has_pin(const Revision& revision, const std::string& commit) {
  return std::ranges::count(revision.companions, commit, &Pin::commit) > 0 ||
         std::ranges::count(revision.submodules, commit, &Pin::commit) > 0;
}

// A culprit may name a rebuild, whose runs are in the probe of the same code.
bool is_probe_of(const Probe& probe, Revision revision) {
  revision.copy = probe.revision.copy;
  return revision == probe.revision;
}

// This and the next functions require the case to have a bisection.
ProbeRole probe_role(const Probe& probe, const Case& c) {
  const Revision& revision = probe.revision;
  if (is_published(revision) || !revision.overlay.commit.empty()) return ProbeRole::None;
  if (blames_a_commit(c) && is_probe_of(probe, c.culprit->after)) return ProbeRole::Culprit;
  const auto is_probe = [&](const Commit& commit) {
    return commit.sha == revision.commit || has_pin(revision, commit.sha);
  };
  if (c.culprit && !blames_a_commit(c) && std::ranges::any_of(c.culprit->commits, is_probe)) {
    return ProbeRole::Candidate;
  }
  const auto is_after = [&](const Culprit& other) {
    return other.commits.size() == 1 && is_probe_of(probe, other.after);
  };
  return std::ranges::any_of(c.bisection->culprits, is_after) ? ProbeRole::OtherCulprit
                                                              : ProbeRole::None;
}

// Labels a probe with its commit. If the previous probe has the same one, the label is the commit
// of the submodule or companion that differs.
std::string probe_label(const std::vector<Probe>& probes, std::size_t index) {
  const Revision& revision = probes[index].revision;
  if (index == 0 || is_published(revision) ||
      probes[index - 1].revision.commit != revision.commit) {
    return label_of(revision);
  }
  for (const auto pins : {&Revision::submodules, &Revision::companions}) {
    for (const Pin& pin : revision.*pins) {
      if (!has_pin(probes[index - 1].revision, pin.commit)) return short_sha(pin.commit);
    }
  }
  return label_of(revision);
}

// The median of the probe's runs, or the reason why it has none.
std::string probe_result(const Probe& probe, const Series& series) {
  if (!probe.values.empty()) return format_value(median_of(probe.values), series.unit);
  return probe.status == Status::Ok ? "no result" : "does not build";
}

// The JSON that static/bisection.js draws.
std::string bisection_chart(const Case& c, const ProbedSeries& probed) {
  double largest = 0;
  Json points = Json::array();
  for (const Probe& probe : probed.probes) {
    for (const double value : probe.values) largest = std::max(largest, std::abs(value));
    const std::string label = probe_label(probed.probes, points.size());
    points.push_back({{"label", label},
                      {"subject", probe.subject},
                      {"published", is_published(probe.revision)},
                      {"runs", probe.values},
                      {"value", probe.values.empty() ? Json() : Json(median_of(probe.values))},
                      {"text", probe_result(probe, probed.series)},
                      {"role", name_of(probe_role(probe, c))}});
  }
  Json chart = new_chart("bisection", probed.series, largest);
  chart["points"] = std::move(points);
  return dump_json(chart);
}

// The probes in the first of the case's own series that has any. Failing that, only the two levels
// on either side of the change are known.
ProbedSeries own_probes(const Case& c) {
  const Bisection& bisection = *c.bisection;
  std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  std::erase_if(findings, [](const analysis::CaseFinding& finding) { return !finding.own; });
  for (const analysis::CaseFinding& finding : findings) {
    if (finding.key() == bisection.probed.key) break;
    for (ProbedSeries other : bisection.also_probed) {
      if (other.series.key != finding.key()) continue;
      // These builds were run for other benchmarks only.
      std::erase_if(other.probes, [&](const Probe& probe) {
        return probe.values.empty() && probe.status == Status::Ok &&
               probe_role(probe, c) == ProbeRole::None;
      });
      return other;
    }
  }
  const bool is_own_series =
      std::ranges::count(findings, bisection.probed.key, &analysis::CaseFinding::key) > 0;
  if (is_own_series || findings.empty()) return {bisection.probed, bisection.probes};

  const Comparison& figures = findings.front().figures;
  const auto [before, after] = bracketing_revisions(c);
  ProbedSeries ends{figures.series, {{.revision = before}, {.revision = after}}};
  if (figures.before) ends.probes[0].values = {*figures.before};
  if (figures.after) ends.probes[1].values = {*figures.after};
  return ends;
}

// The JSON that static/flame.js draws. Its first node stands for the whole program.
std::string flame_chart(const ProfileDifference& profile) {
  CallNodeChange all{.name = "all", .depth = -1};
  for (const CallNodeChange& node : profile.call_tree) {
    if (node.depth > 0) continue;
    all.before += node.before;
    all.after += node.after;
  }
  Json nodes = Json::array();
  const auto add = [&](const CallNodeChange& node) {
    const double change = node.after - node.before;
    nodes.push_back(
        {{"name", node.name},
         {"depth", node.depth + 1},
         {"before", node.before},
         {"after", node.after},
         {"change",
          change == 0 ? "" : (change > 0 ? "+" : "−") + format_value(std::abs(change), kSeconds)},
         {"times",
          format_value(node.before, kSeconds) + " → " + format_value(node.after, kSeconds)}});
  };
  add(all);
  std::ranges::for_each(profile.call_tree, add);
  return dump_json(nodes);
}

// The search as one of the case's own series saw it. A range with several culprits has one
// bisection and a case for each, and those may be about different benchmarks.
View bisection_view(const Case& c) {
  if (!c.bisection || c.bisection->probes.empty()) return {};
  const Bisection& bisection = *c.bisection;
  const ProbedSeries probed = own_probes(c);
  View::List probes;
  for (const Probe& probe : probed.probes) {
    const ProbeRole role = probe_role(probe, c);
    const std::string label = probe_label(probed.probes, probes.size());
    probes.push_back(
        {{"label", label},
         {"subject", probe.subject},
         {"runs", probe.values.size()},
         {"result", probe_result(probe, probed.series)},
         {"badge", role == ProbeRole::None
                       ? View()
                       : badge(role == ProbeRole::Culprit ? BadgeTone::Bad : BadgeTone::Warn,
                               name_of(role))}});
  }
  return {{"name", probed.series.key.name},
          {"chart", bisection_chart(c, probed)},
          {"effort", fmt::format("{} measured, {}, {}", pluralize(bisection.probes.size(), "build"),
                                 pluralize(static_cast<std::size_t>(bisection.effort.runs), "run"),
                                 format_duration(bisection.effort.time))},
          {"probes", std::move(probes)}};
}

// One for each of the case's profiles that has call stacks.
View::List flame_graphs(const Case& c) {
  View::List graphs;
  for (const ProfileDifference& profile : c.explanation.profiles) {
    if (profile.call_tree.empty()) continue;
    graphs.push_back({{"suite", profile.suite},
                      {"cell", label_of(profile.cell)},
                      {"scaled", profile.scaled},
                      {"chart", flame_chart(profile)}});
  }
  return graphs;
}

constexpr std::size_t kCasesOnPage = 50;
constexpr std::size_t kSeriesShown = 8;
constexpr std::size_t kJobsShown = 200;
// How many points around the change are drawn for each series.
constexpr std::size_t kPointsAfter = 20;
constexpr std::size_t kPointsInAll = 60;

// Renders the case's issue without its chart, which this page draws itself, and without its links
// to the dashboard, which would lead to this page.
report::IssueText issue_text(const RequestContext& context, Case c) {
  c.related = store::cases::of_same_night(context.store, c);
  c.explanation.chart.reset();
  Config config = context.config;
  config.server.url.clear();
  return report::render_issue(c, config, std::numeric_limits<std::size_t>::max());
}

// Adds a row for each of the leading series, and a chart for the first.
void add_series(const RequestContext& context, const Case& c, View& view) {
  View::List rows;
  std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  if (std::ranges::any_of(findings, &analysis::CaseFinding::own)) {
    std::erase_if(findings, [](const analysis::CaseFinding& finding) { return !finding.own; });
  }
  for (const analysis::CaseFinding& finding :
       std::span(findings).first(std::min(findings.size(), kSeriesShown))) {
    const std::optional<store::StoredSeries> stored =
        store::series::find(context.store, finding.key());
    if (!stored) continue;
    const std::vector<Point> later = store::series::points(
        context.store, stored->id,
        {.from = c.affected.position, .count = kPointsAfter, .earliest = true});
    const store::PointWindow around{
        .to = later.empty() ? c.affected.position : later.back().position, .count = kPointsInAll};
    const View series = series_name_view(stored->id, finding.key());
    if (rows.empty()) {
      const SeriesView series_view = load_series_view(context, *stored, around);
      if (!series_view.points.empty()) {
        view.set("history",
                 {{"series", series}, {"chart", history_chart(series_view, context.config)}});
      }
    }
    rows.push_back(
        {{"series", series},
         {"sparkline", sparkline(store::series::points(context.store, stored->id, around))},
         {"change", inline_markdown_to_html(report::change_in_words(finding.figures))}});
  }
  if (!rows.empty()) view.set("signals", {{"rows", std::move(rows)}});
}

View::List timeline_rows(const Case& c) {
  View::List rows;
  for (const auto& [time, text] : c.timeline) {
    rows.push_back(
        {{"iso", iso_time(time)}, {"when", git_time(time).substr(0, 16)}, {"text", text}});
  }
  return rows;
}

// The case's jobs, grouped by task, oldest first.
View::List log_rows(const RequestContext& context, const Case& c) {
  std::map<Id, std::pair<std::string, View::List>> tasks;
  const std::vector<store::jobs::Summary> found =
      store::jobs::list(context.store, {.owner = Owner{Owner::Kind::Case, c.id}}, kJobsShown);
  for (auto job = found.rbegin(); job != found.rend(); ++job) {
    tasks[job->task].first = job->task_kind;
    tasks[job->task].second.push_back({{"job", job->id}});
  }
  View::List rows;
  for (auto& [id, task] : tasks)
    rows.push_back({{"kind", task.first}, {"jobs", std::move(task.second)}});
  return rows;
}

}  // namespace

Page case_list_page(const RequestContext& context) {
  const std::optional<CaseState> chosen = enum_parameter<CaseState>(context.request, "state");
  const Pagination pagination(context.request, kCasesOnPage);
  View::List tabs;
  std::size_t all = 0;
  for (const std::string_view name : names_of(CaseState{})) {
    const auto state = parse_name<CaseState>(name);
    const std::size_t count = store::cases::count_in(context.store, state);
    all += count;
    if (count == 0 && state != chosen) continue;
    tabs.push_back({{"state", name},
                    {"link", context.link_with("state", std::string(name))},
                    {"count", with_commas(count)},
                    {"current", state == chosen}});
  }
  View::List orders;
  for (const std::string_view name : names_of(CaseOrder{})) {
    orders.push_back({{"name", name}, {"selected", name == context.request.parameter("sort")}});
  }
  const FoundCases found = find_cases(context, pagination);
  return {"cases",
          "Cases",
          {{"tabs", std::move(tabs)},
           {"all", with_commas(all)},
           {"all_link", context.link_with("state", "")},
           {"chosen", chosen ? name_of(*chosen) : ""},
           {"q", context.request.parameter("q")},
           {"found", pluralize(found.total, "case")},
           {"orders", std::move(orders)},
           {"any", !found.page.empty()},
           {"cases", case_rows(context, found.page)},
           {"pager", pager(context, pagination, found.total)}}};
}

Page case_page(const RequestContext& context) {
  const std::optional<Case> found = store::cases::find(context.store, context.number());
  if (!found) return problem_page(404, "There is no such case.");
  const Case& c = *found;
  const report::IssueText issue = issue_text(context, c);
  const FoldedHtml body = split_markdown_to_html(issue.body);
  View view{{"id", c.id},
            {"heading", inline_markdown_to_html(issue.title)},
            {"badge", case_badge(c)},
            {"testbed", c.testbed},
            {"raised", time_view(c.raised_at, context.now)},
            {"issue",
             c.issue ? View{{"number", c.issue->number}, {"url", web_url(c.issue->url)}} : View()},
            {"compare", c.stall ? "" : compare_link(c.base.revision, c.affected.revision)},
            {"summary", body.visible},
            {"evidence", body.folded},
            {"bisection", bisection_view(c)},
            {"flame_graphs", flame_graphs(c)},
            {"timeline", timeline_rows(c)},
            {"logs", log_rows(context, c)}};
  add_series(context, c, view);
  return {.template_name = "case",
          .title = fmt::format("Case {}: {}", c.id, inline_markdown_to_text(issue.title)),
          .view = std::move(view),
          .has_charts = true};
}

}  // namespace perfsheriff::web
