#include "bot/web/pages/charts.h"

#include <algorithm>
#include <cmath>

#include "bot/report/history.h"
#include "bot/report/links.h"
#include "bot/report/or_null.h"
#include "bot/web/pages/parts.h"
#include "core/base/json.h"
#include "core/base/median.h"
#include "core/model/units.h"

namespace perfsheriff::web {
namespace {

// The axis is in the multiple that suits the largest value.
Json chart_for(const char* kind, const Series& series, double largest) {
  const auto [name, scale] = multiple_for(largest, series.unit);
  return {{"kind", kind}, {"unit", name}, {"scale", scale}};
}

bool has_pin(const Revision& revision, const std::string& commit) {
  return std::ranges::count(revision.companions, commit, &Pin::commit) > 0 ||
         std::ranges::count(revision.submodules, commit, &Pin::commit) > 0;
}

}  // namespace

std::string history_chart(const Story& story, const Config& config) {
  double largest = 0;
  Json points = Json::array();
  for (std::size_t at = 0; at < story.points.size(); ++at) {
    const Point& point = story.points[at];
    const Revision& revision = story.builds[at].revision;
    largest = std::max(largest, std::abs(point.value.value_or(0)));
    Json& json = points.emplace_back();
    json["label"] = label_of(revision);
    json["name"] = build_name(revision);
    json["url"] = revision.commit.empty() ? "" : commit_url(config.project.repo, revision.commit);
    json["date"] = date_of(story.builds[at].seen_at);
    json["value"] = or_null(point.value);
    json["text"] = value_text(point, story.series);
    json["level"] = or_null(story.levels[at]);
  }
  Json chart = chart_for("history", story.series, largest);
  chart["threshold"] = story.threshold;
  chart["noise"] = or_null(story.noise.usual);
  chart["points"] = std::move(points);
  chart["incidents"] = Json::array();
  for (const auto& [kind, index, text, case_id] : story.incidents) {
    chart["incidents"].push_back(
        {{"kind", name_of(kind)}, {"index", index}, {"text", text}, {"case", case_id}});
  }
  return dump_json(chart);
}

Role role_of(const Probe& probe, const Case& c) {
  const Revision& revision = probe.revision;
  if (is_published(revision) || !revision.overlay.commit.empty()) return Role::None;
  if (blames_a_commit(c) && revision == c.culprit->after) return Role::Culprit;
  const auto is_probe = [&](const Commit& commit) {
    return commit.sha == revision.commit || has_pin(revision, commit.sha);
  };
  if (c.culprit && !blames_a_commit(c) && std::ranges::any_of(c.culprit->commits, is_probe)) {
    return Role::Candidate;
  }
  const auto is_after = [&](const Culprit& other) {
    return other.commits.size() == 1 && other.after == revision;
  };
  return std::ranges::any_of(c.bisection->culprits, is_after) ? Role::OtherCulprit : Role::None;
}

std::string probe_label(const Case& c, std::size_t index) {
  const std::vector<Probe>& probes = c.bisection->probes;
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

std::string probe_result(const Probe& probe, const Series& series) {
  if (!probe.values.empty()) return format_value(median_of(probe.values), series.unit);
  return probe.status == Status::Ok ? "no result" : "does not build";
}

std::string bisection_chart(const Case& c) {
  const Bisection& bisection = *c.bisection;
  double largest = 0;
  Json points = Json::array();
  for (const Probe& probe : bisection.probes) {
    for (const double value : probe.values) largest = std::max(largest, std::abs(value));
    const std::string label = probe_label(c, points.size());
    points.push_back({{"label", label},
                      {"subject", probe.subject},
                      {"published", is_published(probe.revision)},
                      {"runs", probe.values},
                      {"value", probe.values.empty() ? Json() : Json(median_of(probe.values))},
                      {"text", probe_result(probe, bisection.probed)},
                      {"role", name_of(role_of(probe, c))}});
  }
  Json chart = chart_for("bisection", bisection.probed, largest);
  chart["points"] = std::move(points);
  return dump_json(chart);
}

}  // namespace perfsheriff::web
