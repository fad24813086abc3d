// The title of an issue, and the sentences that show before any section is opened. See
// issue_sections.h.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/model/derived_series.h"
#include "bot/report/code.h"
#include "bot/report/comments.h"
#include "bot/report/issue_sections.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::report {
namespace {

constexpr std::size_t kLongestTitle = 256;
constexpr std::size_t kLongestVersion = 40;
constexpr std::size_t kWarningsShown = 2;
constexpr std::size_t kMostRelatedLinks = 30;

std::string name_in_title(const Revision& revision) {
  return markdown::text(markdown::shorten(label_of(revision), kLongestVersion));
}

// "`unet` is 13.2% slower", or "`unet` and 1 other benchmark are slower".
std::string what_changed(const Case& c, const analysis::CaseReport& report) {
  if (report.findings.empty())
    return c.compared_all_series ? "The machine changed" : "Performance changed";
  const analysis::CaseFinding& first = report.findings.front();
  const auto is_speed_change = [](const Comparison& row) {
    return analysis::is_speed(row.series) && row.change;
  };
  const bool speed = is_speed_change(first.figures);
  std::vector<const Comparison*> alike{&first.figures};
  const auto add_if_alike = [&](const Comparison& row, bool worse, bool discounted) {
    if (worse != first.signal->worse || discounted != first.discounted) return;
    if (is_speed_change(row) || !speed) alike.push_back(&row);
  };
  for (const analysis::CaseFinding& finding : report.findings) {
    if (finding.own) add_if_alike(finding.figures, finding.signal->worse, finding.discounted);
  }
  for (const Comparison& row : report.also_moved) {
    const SeriesKey& key = row.series.key;
    add_if_alike(row, analysis::is_regression(row),
                 report.controls.discounts.contains(key) || report.controls.series.contains(key));
  }
  const std::size_t others = analysis::count_benchmarks(alike) - 1;
  if (others == 0) return change_headline(first.figures);
  return fmt::format(
      "{} and {} are {}", markdown::code(first.key().name), pluralize(others, "other benchmark"),
      first.signal->worse ? (speed ? "slower" : "worse") : (speed ? "faster" : "better"));
}

std::string blame_sentence(const Case& c, const Config& config) {
  const Culprit& culprit = *c.culprit;
  const People people = culprit.pin_update ? People() : c.people;
  std::string text =
      fmt::format("since {}.", commit_in_words(culprit.commits.front(), people, culprit, config));
  if (culprit.pin_update) {
    text += fmt::format(" The pin was moved in {}.",
                        commit_in_words(*culprit.pin_update, c.people, Culprit(), config));
  } else if (!culprit.via.empty()) {
    text += fmt::format(" It came in with {}.", commit_link(config.project.repo, culprit.via));
  }
  if (!culprit.named_by.empty()) {
    return fmt::format("{} Named by {}, and not by a measurement.", text,
                       markdown::text(culprit.named_by));
  }
  if (culprit.confidence <= 0) return text;
  // Rounded down and capped, so that it never reads 100%.
  const double percent = std::min(std::floor(culprit.confidence * 1000 + 1e-6) / 10, 99.9);
  return fmt::format("{} Confidence {:.1f}%.", text, percent);
}

std::string why_nobody_is_blamed(const Case& c,
                                 const std::vector<analysis::CaseFinding>& findings) {
  if (c.culprit) {
    return fmt::format(
        "It is one of {}, which cannot be told apart because some do not build. "
        "Nobody is blamed.",
        pluralize(c.culprit->commits.size(), "commit"));
  }
  if (has_verdict(c, BisectVerdict::Dependency)) {
    return "The cause is a dependency of the build, and no commit. Nobody is blamed.";
  }
  if (has_verdict(c, BisectVerdict::UnstableBuild)) {
    return "Builds of one commit differ by about as much. Nobody is blamed.";
  }
  if (has_verdict(c, BisectVerdict::OnlyPublished)) {
    return "It is only in the published builds. Nobody is blamed.";
  }
  if (has_verdict(c, BisectVerdict::BetweenVersions)) {
    return "Nothing between these versions could be measured. Nobody is blamed.";
  }
  const bool creep = !findings.empty() && findings.front().signal->kind == SignalKind::Creep;
  if (creep || has_verdict(c, BisectVerdict::Gradual)) {
    return "It is a gradual creep with no single culprit. Nobody is blamed.";
  }
  const bool in_progress = c.state < CaseState::Open;
  return in_progress ? "No commit is blamed so far." : "No commit is blamed.";
}

// The range to name when no single commit is blamed.
RevisionPair unblamed_range(const Case& c) {
  return c.culprit ? RevisionPair{c.base.revision, c.affected.revision} : bracketing_revisions(c);
}

std::string cause_sentence(const Case& c, const std::vector<analysis::CaseFinding>& findings,
                           const Config& config) {
  if (blames_a_commit(c)) return blame_sentence(c, config);
  if (has_single_culprit(c)) {
    return fmt::format(
        "since {}. {}", culprit_link(c, config),
        is_layout_effect(c.explanation.code) ? "It is an effect of code layout. Nobody is blamed."
        : is_layout_undecided(c)
            ? "Nobody is blamed, because code layout could not be ruled out as the cause."
            : "Nobody is blamed until code layout is ruled out as the cause.");
  }
  return fmt::format("between {} and {}. {}",
                     revision_link(config.project.repo, unblamed_range(c).before),
                     revision_link(config.project.repo, unblamed_range(c).after),
                     why_nobody_is_blamed(c, findings));
}

// In which cells the change shows. A condition says nothing about cells without a result, so those
// are counted.
std::string conditions_line(const Case& c, const analysis::CaseReport& report) {
  std::string line = conditions_in_words(report.conditions, markdown::code);
  const std::size_t unknown = c.explanation.unmeasured.size() + report.conditions.unclear.size();
  if (line.empty() || unknown == 0) return line;
  return fmt::format("{} {}, named below, gave no answer.", line, pluralize(unknown, "cell"));
}

// Why it is slower, in one line of plain words. The evidence for it is folded.
std::string why_line(const Case& c) {
  return std::string(
      trim(profile_summary(c.explanation.profiles) + ' ' + code_summary(c.explanation.code)));
}

// A real regression that no commit accounts for has no other issue, so it must not be folded away.
std::string unexplained_line(const analysis::CaseReport& report) {
  std::vector<const Comparison*> rows;
  for (const analysis::CaseFinding& finding : report.findings) {
    const Signal& signal = *finding.signal;
    if (!finding.own && signal.worse && signal.cause == SignalCause::Unexplained) {
      rows.push_back(&finding.figures);
    }
  }
  if (rows.empty()) return {};
  return fmt::format(
      "Over the same range, {}{}, which no commit accounts for.", change_headline(*rows.front()),
      rows.size() == 1 ? "" : fmt::format(" and {} more series changed", rows.size() - 1));
}

std::string whole_suite_line(const analysis::MetricSummary& speed) {
  return speed.counts.empty() && speed.discounted == 0
             ? ""
             : fmt::format("Whole suite: {}.", tally_in_words(speed));
}

// Whether the culprit does more work, or does the same work more slowly.
std::string instructions_line(const analysis::CaseReport& report) {
  if (report.findings.empty() || !analysis::is_speed(report.findings.front().signal->series))
    return {};
  const CellKey cell = report.findings.front().key().cell_key();
  for (const Comparison& row : report.rows) {
    const SeriesKey& key = row.series.key;
    if (usage_of(key) != Usage::Instructions || key.cell_key() != cell || !row.change) continue;
    return fmt::format("Instructions of the whole run: {}.",
                       describe_change(100 * *row.change, ""));
  }
  return {};
}

// The branch is named because several instances of the bot can file in one repository. A case that
// was made at a terminal (id 0) may be about any branch, so it names none.
std::string on_branch(const Case& c, const Config& config) {
  if (c.id == 0 || config.project.repo.empty()) return {};
  return " on " + markdown::code(config.project.branch);
}

// What the reader should do about a regression.
std::string advice(const Case& c) {
  if (has_verdict(c, BisectVerdict::UnstableBuild)) return "make the build reproducible.";
  if (is_layout_effect(c.explanation.code)) return "no commit needs to be reverted.";
  if (c.state < CaseState::Open && !blames_a_commit(c)) {
    return "wait for the investigation, which updates this issue.";
  }
  if (is_layout_undecided(c)) {
    return fmt::format("read the commit. If it is at fault, `/perf blame {}` calls its author.",
                       short_sha(c.culprit->commits.front().sha));
  }
  const char* action = blames_a_commit(c) ? "fix or revert it"
                       : has_verdict(c, BisectVerdict::Dependency)
                           ? "pin the dependency or adapt to it"
                           : "find the cause and fix it";
  return fmt::format("{}, and this issue closes when that is measured.", action);
}

std::string next_step(const Case& c, const analysis::CaseReport& report, const Config& config) {
  // A case that was made at a terminal has id 0. It is not stored, so it takes no commands.
  if (is_closed(c) || c.id == 0) return {};
  const std::string help =
      config.github
          ? "`/perf help` lists the commands."
          : fmt::format("`perfsheriff comment {} '/perf help'` lists the commands.", c.id);
  const auto is_own_regression = [&](const Signal& signal) {
    return signal.worse && is_own(c, signal);
  };
  if (std::ranges::none_of(c.signals, is_own_regression)) {
    const bool costs = std::ranges::any_of(report.also_moved, analysis::is_regression);
    return fmt::format(
        "**Next:** {} No fix is awaited, since the nightlies show no regression from it. {}",
        costs ? "decide whether the gain is worth its cost." : "nothing.", help);
  }
  return fmt::format(
      "**Next:** {} {}{}", advice(c),
      config.github ? "`/perf verify #PR` tests a fix first, and `/perf accept REASON` waives it. "
                    : "",
      help);
}

std::string related_sentence(const Case& c) {
  std::vector<std::string> links;
  std::ranges::transform(c.related, std::back_inserter(links), case_link);
  if (links.empty()) return {};
  return fmt::format("The same night also brought {}.",
                     list_in_words(links, "and", kMostRelatedLinks));
}

// Most important first.
std::vector<std::string> issue_warnings(const Case& c, const analysis::CaseReport& report) {
  std::vector<std::string> warnings;
  if (blames_a_commit(c) && !c.culprit->benchmark_files.empty()) {
    std::vector<std::string> files = c.culprit->benchmark_files;
    std::ranges::transform(files, files.begin(), markdown::code);
    warnings.push_back(fmt::format(
        "It changes {}, so it may have changed the benchmark and not the code. A suite's `sources` "
        "tell the two apart.",
        join(files, ", ")));
  }
  std::ranges::transform(c.explanation.warnings, std::back_inserter(warnings), markdown::text);
  if (const std::string unknown = unknown_controls_warning(report.controls); !unknown.empty()) {
    warnings.push_back(markdown::text(unknown));
  }
  return warnings;
}

// An open case with a culprit is the usual kind, and gets no such line.
std::string state_line(const Case& c) {
  if (c.state == CaseState::Open && has_single_culprit(c)) return {};
  static const std::map<CaseState, std::string_view> words{
      {CaseState::Suspected, "Suspected, not yet confirmed"},
      {CaseState::Confirming, "Being confirmed"},
      {CaseState::Bisecting, "Being bisected"},
      {CaseState::Explaining, "Measuring the whole suite"},
      {CaseState::Open, "Open"},
      {CaseState::Fixed, "Fixed"},
      {CaseState::Accepted, "Accepted"},
      {CaseState::Noise, "Closed as noise"},
      {CaseState::Dismissed, "Dismissed"}};
  const std::string dismissal =
      c.dismissal ? " (" + replace_all(name_of(*c.dismissal), "_", " ") + ")" : "";
  return fmt::format("> **{}{}{}** {}", words.at(c.state), dismissal, c.reason.empty() ? "." : ":",
                     markdown::text(c.reason));
}

// "The newest nightly, `2.4.0.dev20240427`, still has it."
std::string latest_summary(const Case& c, const Config& config) {
  const std::optional<LatestNightly>& latest = c.explanation.latest;
  // After a fix the issue shows what remains of the regression instead.
  if (!latest || latest->rows.empty() || c.state == CaseState::Fixed || c.fix) return {};
  // A closed case is no longer kept up to date.
  const std::string nightly =
      fmt::format("The newest nightly{}, {},", is_closed(c) ? " while this was open" : "",
                  revision_link(config.project.repo, latest->revision));
  if (latest->affected == 0) return nightly + " no longer shows it.";
  if (latest->affected < latest->rows.size()) {
    return fmt::format("{} still has it in {} of {} series.", nightly, latest->affected,
                       latest->rows.size());
  }
  const Comparison& lead = latest->rows.front();
  if (latest->revision == c.affected.revision || !lead.change) return nightly + " still has it.";
  return fmt::format("{} still has it: {} than at {}.", nightly, change_headline(lead),
                     revision_link(config.project.repo, c.base.revision));
}

}  // namespace

std::string issue_title(const Case& c, const std::vector<analysis::CaseFinding>& findings) {
  std::string title = !findings.empty()       ? change_headline(findings[0].figures)
                      : c.compared_all_series ? "The machine changed"
                                              : "Performance changed";
  if (has_single_culprit(c)) {
    title += " since " + short_sha(c.culprit->commits.front().sha);
    if (is_layout_effect(c.explanation.code)) {
      title += ", which only moved the code";
    } else if (const std::optional<Reverted>& reverted = c.explanation.reverted) {
      title += ", which reverts " + short_sha(reverted->commit.sha);
    }
    const Revision& nightly =
        own_version_step(c) != nullptr ? own_version_step(c)->after : c.affected.revision;
    if (!nightly.version.empty()) title += fmt::format(" (nightly {})", name_in_title(nightly));
  } else if (has_verdict(c, BisectVerdict::Dependency)) {
    title += " since a dependency changed, seen at " + name_in_title(c.affected.revision);
  } else if (has_verdict(c, BisectVerdict::UnstableBuild)) {
    title += " in some builds, by chance";
  } else {
    title += fmt::format(" between {} and {}", name_in_title(unblamed_range(c).before),
                         name_in_title(unblamed_range(c).after));
  }
  if (c.fix && c.state == CaseState::Open) title += ", partly fixed";
  return markdown::shorten(title, kLongestTitle);
}

std::string issue_summary(const Case& c, const analysis::CaseReport& report, const Config& config) {
  const std::string lines = join_present(
      {fmt::format("**{}**{} {}", what_changed(c, report), on_branch(c, config),
                   cause_sentence(c, report.findings, config)),
       conditions_line(c, report), why_line(c), whole_suite_line(report.trade_off.speed),
       instructions_line(report), revert_summary(c, report, config), latest_summary(c, config),
       linked_issues_line(c, config), unexplained_line(report)},
      "\n");
  const std::string state = state_line(c);
  return markdown::paragraphs({is_closed(c) ? state : "", lines, is_closed(c) ? "" : state,
                               settled_in_part_line(c, config)});
}

std::string next_line(const Case& c, const analysis::CaseReport& report, const Config& config) {
  return std::string(trim(next_step(c, report, config) + ' ' + related_sentence(c)));
}

std::string first_warnings(const Case& c, const analysis::CaseReport& report) {
  std::vector<std::string> warnings = issue_warnings(c, report);
  warnings.resize(std::min(warnings.size(), kWarningsShown));
  for (std::string& warning : warnings) warning.insert(0, "> **Warning:** ");
  return markdown::paragraphs(warnings);
}

std::string more_warnings(const Case& c, const analysis::CaseReport& report, std::size_t rows) {
  const std::vector<std::string> warnings = issue_warnings(c, report);
  const std::size_t end = std::min(warnings.size(), kWarningsShown + rows);
  std::string list;
  for (std::size_t at = kWarningsShown; at < end; ++at) list += fmt::format("- {}\n", warnings[at]);
  if (end < warnings.size()) list += fmt::format("- and {} more\n", warnings.size() - end);
  return list;
}

}  // namespace perfsheriff::report
