#include "bot/report/case_json.h"

#include "bot/report/closing.h"
#include "bot/report/issue.h"
#include "bot/report/result_json.h"
#include "bot/report/summary.h"

namespace perfsheriff {

std::string case_title(const Case& c, const Config& config) {
  return c.stall ? render_stall(c, config).title : title_of(c, explain(c, config).findings);
}

Json case_summary_json(const Case& c, const Config& config) {
  Json culprits = Json::array();
  if (c.culprit) {
    for (const Commit& commit : c.culprit->commits) culprits.push_back(commit.sha);
  }
  return {{"number", c.id},
          {"state", name_of(c.state)},
          {"dismissed_as", c.dismissal ? Json(name_of(*c.dismissal)) : Json()},
          {"title", case_title(c, config)},
          {"reason", c.reason},
          {"raised_at", iso_time(c.raised_at)},
          {"testbed", c.testbed},
          {"base", c.base.revision.commit},
          {"affected", c.affected.revision.commit},
          {"culprit_commits", culprits},
          {"waiver", c.waiver ? Json{{"who", c.waiver->who},
                                     {"reason", c.waiver->reason},
                                     {"time", iso_time(c.waiver->time)}}
                              : Json()},
          {"filed", c.filed},
          {"issue", c.issue ? Json{{"number", c.issue->number}, {"url", c.issue->url}} : Json()}};
}

Json case_json(const Case& c, const Config& config) {
  const IssueText text = render_issue(c, config);
  Json json = case_summary_json(c, config);
  json["body"] = text.body;
  json["labels"] = text.labels;
  json["cc"] = text.cc;
  const Explained explained = explain(c, config);
  json["signals"] = parse_json(signals_json(explained.findings), "the signals");
  json["also_moved"] = parse_json(rows_json(explained.also_moved), "the rows");
  json["timeline"] = Json::array();
  for (const auto& [time, what] : c.timeline) {
    json["timeline"].push_back({{"time", iso_time(time)}, {"text", what}});
  }
  return json;
}

}  // namespace perfsheriff
