#include "bot/report/digest.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/report/issue.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

// Who fixed or waived the case, or how long it has been open.
std::string outcome_in_words(const Case& c, Time now, const Config& config) {
  if (c.state == CaseState::Fixed) {
    if (!c.fix) return "It has ended.";
    const std::string& repo = config.project.repo;
    return c.fix->commit ? fmt::format("Fixed by {}, {}.", commit_link(repo, c.fix->commit->sha),
                                       markdown::code(c.fix->commit->subject))
                         : fmt::format("Fixed as of {}.", revision_link(repo, c.fix->revision));
  }
  if (c.state == CaseState::Accepted && c.waiver) {
    return fmt::format("Waived by {}: {}", markdown::text(c.waiver->who),
                       markdown::text(c.waiver->reason));
  }
  const auto days = static_cast<std::size_t>(std::max(0.0, (now - c.raised_at) / 24h));
  return fmt::format("Open for {}{}.", days == 0 ? "less than a day" : pluralize(days, "day"),
                     c.waiver ? ", and waived in part" : "");
}

std::string digest_item(const Case& c, Time now, const Config& config) {
  const std::string name =
      c.issue ? issue_link(c.issue->number, c.issue->url) : fmt::format("Case {}", c.id);
  const std::string subject =
      has_single_culprit(c) ? fmt::format(" ({})", markdown::code(c.culprit->commits[0].subject))
                            : "";
  return fmt::format("- {}: {}{}. {}\n", name, case_title(c, config), subject,
                     outcome_in_words(c, now, config));
}

std::string digest_section(std::string_view heading, const std::vector<Case>& cases, Time now,
                           const Config& config) {
  if (cases.empty()) return {};
  std::string text = fmt::format("## {}\n\n", heading);
  for (const Case& c : cases) text += digest_item(c, now, config);
  return text;
}

std::string trends_section(const std::vector<store::SuiteTrend>& trends, const Config& config) {
  if (trends.empty()) return "No suite has timings from two nightlies in this period.";
  std::string table =
      markdown::heading({"Suite", "Testbed", "From", "To", "Series:", "Geometric mean"});
  for (const store::SuiteTrend& trend : trends) {
    table += markdown::row(
        {markdown::code(trend.suite), markdown::code(trend.testbed),
         revision_link(config.project.repo, trend.points.front().nightly.revision),
         revision_link(config.project.repo, trend.points.back().nightly.revision),
         std::to_string(trend.timings), describe_change(100 * trend.change(), kSeconds)});
  }
  return table;
}

}  // namespace

std::string digest_markdown(const Digest& digest, const Config& config) {
  return markdown::paragraphs(
             {fmt::format("# Performance of {} since {}", markdown::code(config.project.name),
                          markdown::code(digest.since)),
              fmt::format("Cases: {} new, {} fixed, {} waived, and {} still open from before.",
                          digest.opened.size(), digest.fixed.size(), digest.waived.size(),
                          digest.still_open.size()),
              digest_section("New", digest.opened, digest.now, config),
              digest_section("Fixed", digest.fixed, digest.now, config),
              digest_section("Waived", digest.waived, digest.now, config),
              digest_section("Still open", digest.still_open, digest.now, config), "## Trend",
              trends_section(digest.trends, config)}) +
         '\n';
}

std::string digest_json(const Digest& digest, const Config& config) {
  const auto list = [&](const std::vector<Case>& cases) {
    Json items = Json::array();
    for (const Case& c : cases) items.push_back(case_summary_json(c, config));
    return items;
  };
  Json json{{"since", digest.since},
            {"new", list(digest.opened)},
            {"fixed", list(digest.fixed)},
            {"waived", list(digest.waived)},
            {"still_open", list(digest.still_open)},
            {"trends", Json::array()}};
  for (const store::SuiteTrend& trend : digest.trends) {
    json["trends"].push_back({{"suite", trend.suite},
                              {"testbed", trend.testbed},
                              {"from", to_string(build_id(trend.points.front().nightly.revision))},
                              {"to", to_string(build_id(trend.points.back().nightly.revision))},
                              {"series", trend.timings},
                              {"change_pct", 100 * trend.change()}});
  }
  return dump_json(json, 2) + '\n';
}

}  // namespace perfsheriff::report
