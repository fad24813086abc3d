#include "bot/report/comments.h"

#include <algorithm>

#include <fmt/core.h>

#include "bot/analysis/case_report.h"
#include "bot/model/case.h"
#include "bot/model/ledger.h"
#include "bot/report/issue.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kMostClosingRows = 30;
constexpr std::size_t kMostDuplicatesNamed = 5;

// The case's own regressions. Those that a fix has not removed completely come first.
std::vector<analysis::CaseFinding> regression_findings(const Case& c) {
  std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  std::erase_if(findings,
                [](const analysis::CaseFinding& one) { return !one.own || !one.signal->worse; });
  std::ranges::stable_partition(
      findings, [](const analysis::CaseFinding& one) { return one.signal->remains != 1.0; });
  return findings;
}

std::string remains_table(const Case& c, const Config& config, std::size_t rows) {
  std::vector<analysis::CaseFinding> findings = regression_findings(c);
  for (const Duplicate& duplicate : c.duplicates) {
    for (const Signal& signal : duplicate.regressions) {
      if (signal.rerun) findings.push_back({.signal = &signal, .figures = *signal.rerun});
    }
  }
  std::ranges::stable_partition(
      findings, [](const analysis::CaseFinding& one) { return one.signal->remains != 1.0; });
  std::string table = markdown::heading({"Series", "The regression", "The latest fix", "Remains"});
  for (const analysis::CaseFinding& finding : first_of(findings, rows)) {
    const std::optional<Comparison>& fix = finding.signal->fix;
    table +=
        markdown::row({full_series_name(finding.key(), config), change_in_words(finding.figures),
                       fix ? fmt::format("{} → {}", value_in_words(fix->before, fix->series),
                                         value_in_words(fix->after, fix->series))
                           : "",
                       remains_in_words(c, *finding.signal, finding.figures)});
  }
  return findings.size() > rows
             ? fmt::format("{}\nAnd {} more series.", table, findings.size() - rows)
             : table;
}

// " by 1a2b3c4, `Sort in place`", or " as of `2.1.0`" if the fixing commit is unknown.
std::string fixed_by(const Fix& fix, const Config& config) {
  const std::string& repo = config.project.repo;
  if (!fix.commit) return " as of " + revision_link(repo, fix.revision);
  return fmt::format(" by {}, {}", commit_link(repo, fix.commit->sha),
                     markdown::code(fix.commit->subject));
}

// Null if all of the duplicate's regressions are fixed.
const Signal* worst_that_stands(const Duplicate& duplicate) {
  const Signal* worst = nullptr;
  for (const Signal& signal : duplicate.regressions) {
    if (!signal.rerun || signal.remains == 1.0) continue;
    if (worst == nullptr || harm_factor(*signal.rerun) > harm_factor(*worst->rerun))
      worst = &signal;
  }
  return worst;
}

// Whether a fix has removed part of the regression, but not all of it.
bool is_partly_fixed(const Case& c) {
  const auto stands = [&](const Signal& signal) {
    return signal.worse && is_own(c, signal) && signal.remains != 1.0;
  };
  return c.fix && c.state != CaseState::Fixed &&
         (std::ranges::any_of(c.signals, stands) ||
          std::ranges::any_of(c.duplicates, worst_that_stands));
}

// "#12 (`sort` is 30.0% slower since 1a2b3c4)"
std::string describe_duplicate(const Duplicate& duplicate) {
  std::string link = case_link(duplicate.source);
  if (duplicate.regressions.empty()) return link;
  const Signal* worst = worst_that_stands(duplicate);
  if (worst == nullptr) return link + " (fixed)";
  const std::size_t others = duplicate.regressions.size() - 1;
  return fmt::format("{} ({}{}{}{})", link, change_headline(*worst->rerun),
                     duplicate.commit.empty() ? "" : " since " + short_sha(duplicate.commit),
                     worst->remains ? ", partly fixed" : "",
                     others == 0 ? "" : fmt::format(", with {} more series", others));
}

std::string decision_in(const OriginalIssue& original, const std::string& repo) {
  if (original.state == CaseState::Accepted) {
    return fmt::format("was accepted by {}: {}", markdown::text(original.waived_by),
                       markdown::code(original.waiver_reason));
  }
  if (original.state == CaseState::Fixed) {
    return original.fixed_by.empty() ? "is fixed"
                                     : "was fixed by " + commit_link(repo, original.fixed_by);
  }
  if (original.state == CaseState::Noise) return "was closed as noise";
  return original.state == CaseState::Dismissed ? "is closed" : "is still open";
}

std::string original_sentence(const Case& c, const Config& config) {
  const OriginalIssue& original = *c.original;
  const std::string& repo = c.culprit ? culprit_remote(*c.culprit, config) : config.project.repo;
  return fmt::format(
      "{} {}{}. Its issue, {}, {}.{}",
      original.same_diff ? "It is the same change as" : "Its message calls it a cherry-pick of",
      commit_link(repo, original.commit),
      original.branch.empty() ? "" : " on " + markdown::code(original.branch),
      issue_link(original.number, original.url), decision_in(original, config.project.repo),
      original.state == CaseState::Accepted && !is_closed(c) ? " That waiver does not apply here."
                                                             : "");
}

}  // namespace

bool is_settled_in_part(const Case& c) {
  return c.state != CaseState::Fixed && (is_partly_fixed(c) || (c.waiver && c.waiver->partial));
}

std::string settled_in_part_line(const Case& c, const Config& config) {
  if (!is_settled_in_part(c)) return {};
  std::vector<std::string> sentences;
  if (is_partly_fixed(c)) {
    sentences.push_back(fmt::format("**Partly fixed**{}.", fixed_by(*c.fix, config)));
  }
  if (c.waiver && c.waiver->partial) {
    sentences.push_back(fmt::format("**Partly accepted** by {}: {}", markdown::text(c.waiver->who),
                                    markdown::text(c.waiver->reason)));
  }
  return join(sentences, " ");
}

std::string remains_in_words(const Case& c, const Signal& signal, const Comparison& figures) {
  if (signal.remains == 1.0) return "nothing";
  const std::string words =
      signal.remains ? describe_change(100 * change_for(signal.series.better, *signal.remains),
                                       signal.series.unit)
                     : change_in_words(figures);
  return is_waived(c, signal) ? words + ", accepted" : "**" + words + "**";
}

std::string remains_section(const Case& c, const Config& config, std::size_t rows) {
  return is_settled_in_part(c) ? remains_table(c, config, std::min(rows, kMostClosingRows)) : "";
}

std::string render_fix(const Case& c, const Config& config) {
  const Fix& fix = *c.fix;
  const std::string& repo = config.project.repo;
  const Revision& reference = last_unaffected(c, fix.revision);
  // A version's commit may be known on one side only. A commit must also have the same companions.
  if (is_published(reference) ? build_id(fix.revision) == build_id(reference)
                              : fix.revision == reference) {
    return is_published(reference)
               ? fmt::format("**Fixed**: every version after {} was withdrawn.",
                             revision_link(repo, reference))
               : fmt::format("**Fixed**: the branch was reset to {}, the last unaffected commit.",
                             commit_link(repo, reference.commit));
  }
  return markdown::paragraphs(
      {fmt::format("**Fixed**{}. In interleaved runs, nothing of this regression remains{}.",
                   fixed_by(fix, config),
                   c.state == CaseState::Fixed ? "" : " but what was accepted"),
       remains_table(c, config, kMostClosingRows)});
}

std::string render_returned(const Case& now, const Case& earlier, const Config& config) {
  const std::vector<analysis::CaseFinding> findings = regression_findings(now);
  const bool named = blames_a_commit(now) && blames_a_commit(earlier);
  return fmt::format(
      "**It has returned.** {}{}.", change_headline(findings.at(0).figures),
      named ? fmt::format(" since {}, {}, which lands {} again", culprit_link(now, config),
                          markdown::code(now.culprit->commits[0].subject),
                          culprit_link(earlier, config))
            : "");
}

std::string render_reopened(const Case& c, const Config& config) {
  return markdown::paragraphs({"**Reopened.** In interleaved runs, some of this regression stands.",
                               remains_table(c, config, kMostClosingRows)});
}

std::string render_not_fixed(const Case& c, const Config& config) {
  return markdown::paragraphs(
      {fmt::format("**Not fixed yet.** {} closed this as completed, but interleaved runs of the "
                   "newest build do not show that the regression is gone.",
                   markdown::text(c.claim->who)),
       remains_table(c, config, kMostClosingRows),
       "If what remains is acceptable, reply `/perf accept REASON`, or close this as not "
       "planned."});
}

std::string render_reminder(const Case& c, Duration waited) {
  return fmt::format(
      "**Reminder:** this issue is open, and has had no response for {}. {} This is the only "
      "reminder.",
      format_duration(waited),
      c.stall ? "Until the pipeline runs again, a regression would go unnoticed."
              : "If the change is expected, reply `/perf accept REASON`.");
}

std::string render_joined(const Duplicate& duplicate) {
  return fmt::format(
      "**Joined:** {} is a duplicate of this issue, which stays open until both are fixed or "
      "accepted.",
      describe_duplicate(duplicate));
}

std::string linked_issues_line(const Case& c, const Config& config) {
  std::vector<std::string> sentences;
  if (c.duplicate_of) {
    sentences.push_back(
        fmt::format("**Duplicate of {}**, which tracks it now. Reopen this issue to undo that.",
                    case_link(*c.duplicate_of)));
  }
  if (!c.duplicates.empty()) {
    std::vector<std::string> duplicates;
    std::ranges::transform(c.duplicates, std::back_inserter(duplicates), describe_duplicate);
    sentences.push_back(fmt::format("This issue also tracks {}.",
                                    list_in_words(duplicates, "and", kMostDuplicatesNamed)));
  }
  if (c.original) sentences.push_back(original_sentence(c, config));
  return join(sentences, " ");
}

std::string render_case_list(std::span<const Case> cases, const Config& config) {
  std::string list;
  for (const Case& c : cases) {
    const analysis::CaseReport report = analysis::make_case_report(c, config);
    list += "- " + case_title(c, config);
    if (c.issue) list += fmt::format(" ({})", issue_link(c.issue->number, c.issue->url));
    const std::string when =
        conditions_in_words({.only_when = report.conditions.only_when}, markdown::code);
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

std::string render_reply(const CommandRequest& request) {
  return markdown::paragraphs({markdown::paragraphs(request.answers), request.progress});
}

std::string render_pull_request_note(const Case& c, const IssueRef& issue, const Config& config) {
  const std::vector<analysis::CaseFinding> findings =
      analysis::make_case_report(c, config).findings;
  const std::string commit = culprit_link(c, config);
  return fmt::format(
      "{} since {}, from this pull request{}. {} has the figures.",
      findings.empty() ? "Performance changed" : change_headline(findings[0].figures), commit,
      c.culprit->named_by.empty() ? "" : ", according to " + markdown::text(c.culprit->named_by),
      markdown::link(fmt::format("Issue {}", issue.number), issue.url));
}

}  // namespace perfsheriff::report
