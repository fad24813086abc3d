#include "bot/report/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "bot/domain/version_steps.h"
#include "bot/report/cc.h"
#include "bot/report/conditions.h"
#include "bot/report/controls.h"
#include "bot/report/history.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/profile.h"
#include "bot/report/revert.h"
#include "bot/report/trade_off.h"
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
std::string what_changed(const std::vector<Finding>& findings) {
  if (findings.empty()) return "**Performance changed**";
  const Finding& first = findings.front();
  const auto is_pace = [](const Finding& finding) {
    return is_speed(finding.signal->series) && finding.figures.change;
  };
  std::set<std::string> names;
  for (const Finding& finding : findings) {
    const bool alike =
        finding.signal->worse == first.signal->worse && finding.discounted == first.discounted;
    if (finding.own && alike && (is_pace(finding) || !is_pace(first)))
      names.insert(finding.key().name);
  }
  if (names.size() <= 1) return "**" + headline_of(first.figures) + "**";
  const char* how = first.signal->worse ? (is_pace(first) ? "slower" : "worse")
                                        : (is_pace(first) ? "faster" : "better");
  return fmt::format("**{} benchmarks are {}**", names.size(), how);
}

std::string blame(const Case& c, const Config& config) {
  const Culprit& culprit = *c.culprit;
  std::string text =
      fmt::format("since {}.", commit_in_words(culprit.commits.front(), c.people, culprit, config));
  if (!culprit.via.empty()) {
    text += fmt::format(" It came in with {}.", commit_link(config.project.repo, culprit.via));
  }
  if (culprit.confidence <= 0) return text;
  // Rounded down, and never to a certainty.
  const double percent = std::min(std::floor(culprit.confidence * 1000 + 1e-6) / 10, 99.9);
  return fmt::format("{} Confidence {:.1f}%.", text, percent);
}

std::string why_nobody(const Case& c, const std::vector<Finding>& findings) {
  if (c.culprit) {
    return fmt::format(
        "It is one of {}, which cannot be told apart because some do not build. "
        "Nobody is blamed.",
        count_of(c.culprit->commits.size(), "commit"));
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
  const bool at_work = c.state < CaseState::Open;
  return at_work ? "No commit is blamed so far." : "No commit is blamed.";
}

// Of a case that blames no commit.
Ends range_of(const Case& c) {
  return c.culprit ? Ends{c.base.revision, c.affected.revision} : ends_of(c);
}

std::string where(const Case& c, const std::vector<Finding>& findings, const Config& config) {
  if (blames_a_commit(c)) return blame(c, config);
  return fmt::format(
      "between {} and {}. {}", revision_link(config.project.repo, range_of(c).before),
      revision_link(config.project.repo, range_of(c).after), why_nobody(c, findings));
}

// When it happens, and where the time goes. A condition says nothing of cells that did not run.
std::string circumstances(const Case& c, const Explained& explained) {
  std::vector<std::string> sentences{conditions_in_words(explained.conditions, markdown::code),
                                     profile_summary(c.explanation.profiles)};
  const std::size_t unknown = c.explanation.unmeasured.size() + explained.conditions.unclear.size();
  if (!sentences[0].empty() && unknown > 0) {
    sentences.insert(sentences.begin() + 1,
                     fmt::format("{}, named below, gave no answer.", count_of(unknown, "cell")));
  }
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::string whole_suite(const Tally& speed) {
  return speed.counts.empty() && speed.discounted == 0
             ? ""
             : fmt::format("Whole suite: {}.", tally_in_words(speed));
}

std::string warnings_of(const Case& c, const Explained& explained) {
  std::vector<std::string> warnings = c.explanation.warnings;
  if (const std::string unknown = unknown_controls(explained.controls); !unknown.empty()) {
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

// Several instances can share a repository. A case from a terminal may be about any branch.
std::string branch_of(const Case& c, const Config& config) {
  if (c.id == 0 || config.project.repo.empty()) return {};
  return fmt::format("Branch: {}.", markdown::code(config.project.branch));
}

// A plain open case needs no word on its state.
std::string state_of(const Case& c) {
  if (c.state == CaseState::Open && blames_a_commit(c)) return {};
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

}  // namespace

bool is_partly_fixed(const Case& c) {
  return c.fix && c.state != CaseState::Fixed &&
         std::ranges::any_of(c.signals, [&](const Signal& signal) {
           return signal.worse && is_own(c, signal) && signal.remains != 1.0;
         });
}

std::string title_of(const Case& c, const std::vector<Finding>& findings) {
  std::string title = !findings.empty() ? headline_of(findings[0].figures)
                      : c.swept         ? "The machine changed"
                                        : "Performance changed";
  if (blames_a_commit(c)) {
    title += " since " + short_sha(c.culprit->commits.front().sha);
    if (const std::optional<Reverted>& reverted = c.explanation.reverted) {
      title += ", which reverts " + short_sha(reverted->commit.sha);
    }
    const Revision& nightly = own_step(c) != nullptr ? own_step(c)->after : c.affected.revision;
    if (!nightly.version.empty()) title += fmt::format(" (nightly {})", name_in_title(nightly));
  } else if (has_verdict(c, BisectVerdict::Dependency)) {
    title += " since a dependency changed, seen at " + name_in_title(c.affected.revision);
  } else if (has_verdict(c, BisectVerdict::UnstableBuild)) {
    title += " in some builds, by chance";
  } else {
    title += fmt::format(" between {} and {}", name_in_title(range_of(c).before),
                         name_in_title(range_of(c).after));
  }
  if (c.fix && c.state == CaseState::Open) title += ", partly fixed";
  return markdown::shorten(title, kLongestTitle);
}

std::string summary_of(const Case& c, const Explained& explained, const Config& config) {
  const std::vector<Finding>& findings = explained.findings;
  std::vector<std::string> lines{
      (findings.empty() && c.swept ? "**The machine changed**" : what_changed(findings)) + ' ' +
          where(c, findings, config),
      circumstances(c, explained),
      whole_suite(explained.trade_off.speed),
      revert_summary(c, explained, config),
      latest_summary(c, config),
      branch_of(c, config)};
  std::erase(lines, "");
  const std::string state = state_of(c);
  return markdown::paragraphs({is_closed(c) ? state : "", join(lines, "\n"),
                               is_closed(c) ? "" : state, warnings_of(c, explained)});
}

std::string commit_in_words(const Commit& commit, const People& people, const Culprit& culprit,
                            const Config& config) {
  std::string text = commit_link(remote_of(culprit, config), commit.sha);
  if (!culprit.repository.empty()) text += " in " + markdown::code(culprit.repository);
  text += ", " + markdown::code(commit.subject);
  if (people.pull_request && !people.pull_request_url.empty()) {
    const std::string number = fmt::format("#{}", *people.pull_request);
    text += " (" + markdown::link(number, people.pull_request_url) + ")";
  }
  if (is_mentionable(people.author)) return text + ", by " + people.author;
  return commit.author_name.empty() ? text : text + ", by " + markdown::text(commit.author_name);
}

std::string culprit_link(const Case& c, const Config& config) {
  return commit_link(remote_of(*c.culprit, config), c.culprit->commits.front().sha);
}

const std::string& remote_of(const Culprit& culprit, const Config& config) {
  return culprit.repository.empty() ? config.project.repo : culprit.repository_url;
}

}  // namespace perfsheriff
