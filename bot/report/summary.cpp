#include "bot/report/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/report/cc.h"
#include "bot/report/conditions.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kLongestTitle = 256;
constexpr std::size_t kLongestVersion = 40;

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
    const bool alike = finding.signal->worse == first.signal->worse;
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
  const Commit& commit = culprit.commits.front();
  std::string text = "since " + commit_link(remote_of(culprit, config), commit.sha);
  if (!culprit.repository.empty()) text += " in " + markdown::code(culprit.repository);
  text += ", " + markdown::code(commit.subject);
  if (c.people.pull_request && !c.people.pull_request_url.empty()) {
    const std::string number = fmt::format("#{}", *c.people.pull_request);
    text += " (" + markdown::link(number, c.people.pull_request_url) + ")";
  }
  if (is_mentionable(c.people.author)) {
    text += ", by " + c.people.author;
  } else if (!commit.author_name.empty()) {
    text += ", by " + markdown::text(commit.author_name);
  }
  text += '.';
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
  const bool creep = !findings.empty() && findings.front().signal->kind == SignalKind::Creep;
  if (creep || (c.bisection && c.bisection->verdict == BisectVerdict::Gradual)) {
    return "It is a gradual creep with no single culprit. Nobody is blamed.";
  }
  const bool at_work = c.state < CaseState::Open;
  return at_work ? "No commit is blamed so far." : "No commit is blamed.";
}

std::string where(const Case& c, const std::vector<Finding>& findings, const Config& config) {
  if (blames_a_commit(c)) return blame(c, config);
  const auto end = [&](const Revision& revision) {
    return revision.version.empty() ? commit_link(config.project.repo, revision.commit)
                                    : markdown::code(revision.version);
  };
  return fmt::format("between {} and {}. {}", end(c.base.revision), end(c.affected.revision),
                     why_nobody(c, findings));
}

std::string whole_suite(const Case& c) {
  std::vector<Comparison> speeds;
  std::map<std::string, int> counts;
  for (const Comparison& row : c.whole_suite) {
    if (!is_speed(row.series)) continue;
    speeds.push_back(row);
    ++counts[std::string(name_of(row.verdict))];
  }
  const std::optional<double> change = geomean_change(speeds);
  if (!change) return {};
  const bool rates = std::ranges::all_of(speeds, [](const Comparison& row) {
    return row.series.better == Better::Higher || row.before.value_or(0) <= 0 ||
           row.after.value_or(0) <= 0;
  });
  std::string text =
      fmt::format("Whole suite: geometric mean {}; {} slower, {} faster, {} unchanged",
                  describe_change(100 * *change, rates ? kPerSecond : kSeconds),
                  counts["regressed"], counts["improved"], counts["unchanged"]);
  for (const char* verdict : {"inconclusive", "failed", "added", "removed", "incomparable"}) {
    if (counts[verdict] > 0) text += fmt::format(", {} {}", counts[verdict], verdict);
  }
  return text + '.';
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

std::string title_of(const Case& c, const std::vector<Finding>& findings) {
  std::string title = findings.empty() ? "Performance changed" : headline_of(findings[0].figures);
  if (blames_a_commit(c)) {
    title += " since " + short_sha(c.culprit->commits.front().sha);
    const Revision& nightly = c.affected.revision;
    if (!nightly.version.empty()) title += fmt::format(" (nightly {})", name_in_title(nightly));
  } else {
    title += fmt::format(" between {} and {}", name_in_title(c.base.revision),
                         name_in_title(c.affected.revision));
  }
  return markdown::shorten(title, kLongestTitle);
}

std::string summary_of(const Case& c, const std::vector<Finding>& findings, const Config& config) {
  std::vector<std::string> lines{what_changed(findings) + ' ' + where(c, findings, config),
                                 only_when(c, findings), whole_suite(c)};
  std::erase(lines, "");
  if (is_closed(c)) return markdown::paragraphs({state_of(c), join(lines, "\n")});
  return markdown::paragraphs({join(lines, "\n"), state_of(c)});
}

const std::string& remote_of(const Culprit& culprit, const Config& config) {
  return culprit.repository.empty() ? config.project.repo : culprit.repository_url;
}

}  // namespace perfsheriff
