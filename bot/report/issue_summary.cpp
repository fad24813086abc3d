// The title and the opening lines of an issue. See issue_sections.h.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/model/case.h"
#include "bot/report/code.h"
#include "bot/report/issue_sections.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/rows.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestTitle = 256;
constexpr std::size_t kLongestVersion = 40;
constexpr std::size_t kMostWarnings = 5;

std::string name_in_title(const Revision& revision) {
  return markdown::text(markdown::shorten(label_of(revision), kLongestVersion));
}

// "**`unet` is 13.2% slower**", or "**2 benchmarks are slower**".
std::string what_changed(const std::vector<CaseFinding>& findings) {
  if (findings.empty()) return "**Performance changed**";
  const CaseFinding& first = findings.front();
  const auto is_speed_change = [](const CaseFinding& finding) {
    return is_speed(finding.signal->series) && finding.figures.change;
  };
  std::set<std::string> names;
  for (const CaseFinding& finding : findings) {
    const bool alike =
        finding.signal->worse == first.signal->worse && finding.discounted == first.discounted;
    if (finding.own && alike && (is_speed_change(finding) || !is_speed_change(first)))
      names.insert(finding.key().name);
  }
  if (names.size() <= 1) return "**" + change_headline(first.figures) + "**";
  const char* how = first.signal->worse ? (is_speed_change(first) ? "slower" : "worse")
                                        : (is_speed_change(first) ? "faster" : "better");
  return fmt::format("**{} benchmarks are {}**", names.size(), how);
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
  if (culprit.confidence <= 0) return text;
  // Rounded down and capped, so that it never reads 100%.
  const double percent = std::min(std::floor(culprit.confidence * 1000 + 1e-6) / 10, 99.9);
  return fmt::format("{} Confidence {:.1f}%.", text, percent);
}

std::string why_nobody_is_blamed(const Case& c, const std::vector<CaseFinding>& findings) {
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

std::string cause_sentence(const Case& c, const std::vector<CaseFinding>& findings,
                           const Config& config) {
  if (blames_a_commit(c)) return blame_sentence(c, config);
  if (has_single_culprit(c)) {
    return fmt::format("since {}. {}", culprit_link(c, config),
                       is_layout_effect(c.explanation.code)
                           ? "It is an effect of code layout. Nobody is blamed."
                           : "Nobody is blamed until code layout is ruled out as the cause.");
  }
  return fmt::format("between {} and {}. {}",
                     revision_link(config.project.repo, unblamed_range(c).before),
                     revision_link(config.project.repo, unblamed_range(c).after),
                     why_nobody_is_blamed(c, findings));
}

// In which cells the change shows, and where the time went. A condition says nothing about cells
// without a result, so those are counted.
std::string conditions_and_profile(const Case& c, const CaseReport& report) {
  std::vector<std::string> sentences{conditions_in_words(report.conditions, markdown::code),
                                     profile_summary(c.explanation.profiles)};
  const std::size_t unknown = c.explanation.unmeasured.size() + report.conditions.unclear.size();
  if (!sentences[0].empty() && unknown > 0) {
    sentences.insert(sentences.begin() + 1,
                     fmt::format("{}, named below, gave no answer.", pluralize(unknown, "cell")));
  }
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string whole_suite_line(const MetricSummary& speed) {
  return speed.counts.empty() && speed.discounted == 0
             ? ""
             : fmt::format("Whole suite: {}.", tally_in_words(speed));
}

std::string warning_lines(const Case& c, const CaseReport& report) {
  std::vector<std::string> warnings = c.explanation.warnings;
  if (const std::string unknown = unknown_controls_warning(report.controls); !unknown.empty()) {
    warnings.push_back(unknown);
  }
  warnings.resize(std::min(warnings.size(), kMostWarnings));
  for (std::string& warning : warnings) warning = "> **Warning:** " + markdown::text(warning);
  if (blames_a_commit(c) && !c.culprit->benchmark_files.empty()) {
    std::vector<std::string> files = c.culprit->benchmark_files;
    std::ranges::transform(files, files.begin(), markdown::code);
    warnings.push_back(fmt::format(
        "> **Warning:** It changes {}, so it may have changed the benchmark and not the code. A "
        "suite's `sources` tell the two apart.",
        join(files, ", ")));
  }
  return markdown::paragraphs(warnings);
}

// The branch is named because several instances of the bot can file in one repository. A case that
// was made at a terminal (id 0) may be about any branch, so it names none.
std::string branch_line(const Case& c, const Config& config) {
  if (c.id == 0 || config.project.repo.empty()) return {};
  return fmt::format("Branch: {}.", markdown::code(config.project.branch));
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
  const std::optional<LatestCheck>& latest = c.explanation.latest;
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

std::string issue_title(const Case& c, const std::vector<CaseFinding>& findings) {
  std::string title = !findings.empty() ? change_headline(findings[0].figures)
                      : c.swept         ? "The machine changed"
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

std::string issue_summary(const Case& c, const CaseReport& report, const Config& config) {
  const std::vector<CaseFinding>& findings = report.findings;
  std::vector<std::string> lines{
      (findings.empty() && c.swept ? "**The machine changed**" : what_changed(findings)) + ' ' +
          cause_sentence(c, findings, config),
      conditions_and_profile(c, report),
      code_summary(c.explanation.code),
      whole_suite_line(report.trade_off.speed),
      revert_summary(c, report, config),
      latest_summary(c, config),
      branch_line(c, config)};
  std::erase(lines, "");
  const std::string state = state_line(c);
  return markdown::paragraphs({is_closed(c) ? state : "", join(lines, "\n"),
                               is_closed(c) ? "" : state, warning_lines(c, report)});
}

}  // namespace perfsheriff
