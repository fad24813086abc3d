#include "bot/report/closing.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/domain/version_steps.h"
#include "bot/report/cc.h"
#include "bot/report/conditions.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/summary.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kMostClosingRows = 30;
constexpr std::size_t kLongestProblem = 4000;

std::string name_of_row(const Comparison& row) {
  const SeriesKey& key = row.series.key;
  const std::string cell = key.cell.empty() ? "" : " " + markdown::text(label_of(key.cell));
  return fmt::format("{}{}, {}", markdown::code(key.name), cell, markdown::text(key.metric));
}

std::string fix_table(std::span<const Comparison> rows) {
  std::string table = markdown::heading({"Benchmark", "Before the regression:", "Now:", "Change"});
  for (const Comparison& row : rows.first(std::min(rows.size(), kMostClosingRows))) {
    table += markdown::row({name_of_row(row), value_in_words(row.before, row.series),
                            value_in_words(row.after, row.series), change_in_words(row)});
  }
  return rows.size() > kMostClosingRows
             ? fmt::format("{}\n{} more.", table, rows.size() - kMostClosingRows)
             : table;
}

}  // namespace

std::string render_fix(const Case& c, const Config& config) {
  const Fix& fix = *c.fix;
  const std::string& repo = config.project.repo;
  const std::string by = fix.commit ? fmt::format(" by {}, {}", commit_link(repo, fix.commit->sha),
                                                  markdown::code(fix.commit->subject))
                                    : "";
  const Revision& reference = last_unaffected(c, fix.revision);
  if (is_same_build(fix.revision, reference)) {
    return is_published(reference)
               ? fmt::format("**Fixed**: every version after {} was withdrawn.",
                             revision_link(repo, reference))
               : fmt::format("**Fixed**: the branch was reset to {}, the last unaffected commit.",
                             commit_link(repo, reference.commit));
  }
  return markdown::paragraphs(
      {fmt::format("**Fixed**{}. In interleaved runs, {} is back at the level of {}.", by,
                   revision_link(repo, fix.revision), revision_link(repo, reference)),
       fix_table(fix.rows)});
}

std::string render_return(const Case& now, const Case& earlier, const Config& config) {
  const std::string first =
      blames_a_commit(earlier)
          ? fmt::format("The first time it came with {}.", culprit_link(earlier, config))
          : "";
  return markdown::paragraphs(
      {"**It has returned.** " + summary_of(now, explain(now, config), config), first});
}

std::string render_case_list(std::span<const Case> cases, const Config& config) {
  std::string list;
  for (const Case& c : cases) {
    const Explained explained = explain(c, config);
    list += "- " + (c.stall ? render_stall(c, config).title : title_of(c, explained.findings));
    if (c.issue)
      list +=
          fmt::format(" ({})", markdown::link(fmt::format("#{}", c.issue->number), c.issue->url));
    const std::string when =
        conditions_in_words({.only_when = explained.conditions.only_when}, markdown::code);
    if (!when.empty() || c.waiver) list += '.';
    if (!when.empty()) list += ' ' + when;
    if (c.waiver) {
      list += fmt::format(" Accepted by {}: {}", markdown::text(c.waiver->who),
                          markdown::text(c.waiver->reason));
    }
    list += '\n';
  }
  return list;
}

IssueText render_stall(const Case& c, const Config& config) {
  const Stall& stall = *c.stall;
  const std::string what =
      stall.no_builds ? "no new nightly has been seen" : "no nightly has been measured";
  IssueText issue{.title = fmt::format("The benchmark pipeline has stalled: {} since {}", what,
                                       iso_time(stall.since).substr(0, 10)),
                  .labels = labels_of(c, config),
                  .cc = cc_of(c, config)};
  issue.body = markdown::paragraphs(
      {c.state == CaseState::Fixed ? "> **Resolved:** a new nightly has been measured." : "",
       fmt::format("For {}, {} since {}. Until that changes, a regression would go unnoticed.",
                   markdown::code(config.project.name), what, git_time(stall.since)),
       stall.problem.empty()
           ? ""
           : markdown::fenced("text", markdown::shorten(stall.problem, kLongestProblem)),
       "`perfsheriff status` shows the last poll and the latest nightlies.",
       "If the branch is often this quiet, raise `nightly.stale_after`. This issue closes itself.",
       issue.cc.empty() ? "" : "cc " + join(issue.cc, " ")});
  return issue;
}

}  // namespace perfsheriff
