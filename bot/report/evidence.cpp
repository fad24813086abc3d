#include "bot/report/evidence.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "bot/domain/ends.h"
#include "bot/report/bisection.h"
#include "bot/report/first_of.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "bot/report/summary.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

std::string end_of_range(std::string_view name, const Revision& revision) {
  std::vector<std::string> words;
  if (!revision.version.empty()) words.push_back("version " + markdown::code(revision.version));
  if (!revision.commit.empty()) words.push_back("commit " + markdown::code(revision.commit));
  return fmt::format("- {}: {}\n", name, join(words, ", "));
}

std::string bisection_of(const Bisection& bisection, const Config& config, std::size_t rows) {
  const Effort& effort = bisection.effort;
  std::string text = fmt::format("- Bisection: {}, {}, {}, {}. {}\n", size_of_search(bisection),
                                 count_of(static_cast<std::size_t>(effort.builds), "build"),
                                 count_of(static_cast<std::size_t>(effort.runs), "run"),
                                 format_duration(effort.time), markdown::text(bisection.reason));
  if (bisection.culprits.empty() && !bisection.narrowed_bad.empty()) {
    text += fmt::format("- Narrowed to {} after {}, up to {}\n",
                        count_of(bisection.narrowed_commits, "commit"),
                        commit_link(config.project.repo, bisection.narrowed_good),
                        commit_link(config.project.repo, bisection.narrowed_bad));
  }
  for (const Culprit& change : first_of(bisection.benchmark_changes, rows)) {
    if (change.commits.empty()) continue;
    text += fmt::format("- The benchmark itself changed in {}\n",
                        commit_link(remote_of(change, config), change.commits.back().sha));
  }
  for (const Culprit& undone : first_of(bisection.undone, rows)) {
    text += fmt::format("- Undone within the range: {} at {}\n", headline_of(undone.effects.at(0)),
                        commit_link(remote_of(undone, config), undone.commits.back().sha));
  }
  std::vector<std::string> failed;
  for (const Probe& probe : bisection.probes) {
    if (!probe.failure.empty() && failed.size() < rows)
      failed.push_back(markdown::code(label_of(probe.revision)));
  }
  if (!failed.empty()) text += fmt::format("- Failed to build: {}\n", join(failed, ", "));
  for (const Comparison& rest : first_of(bisection.unexplained, rows)) {
    text += fmt::format("- Unexplained: {}\n", headline_of(rest));
  }
  return replace_all(text, " \n", "\n");
}

// The runner refuses results that name another commit than that of their build.
std::string build_check(const Case& c) {
  if (c.whole_suite.empty() || !c.explanation.warnings.empty()) return {};
  return std::ranges::count(c.explanation.versions, kReportedCommit, &FactChange::name) > 0
             ? "Build check: each build's results name a commit of their own, as they should."
             : "Build check: the results name no commit that tells the two builds apart.";
}

}  // namespace

std::string candidate_list(const Case& c, const Config& config, std::size_t rows) {
  if (!c.culprit || blames_a_commit(c)) return {};
  const std::vector<Commit>& commits = c.culprit->commits;
  std::string list = "The candidates, oldest first:\n";
  for (const Commit& commit : first_of(commits, rows)) {
    list += fmt::format("- {} {}\n", commit_link(remote_of(*c.culprit, config), commit.sha),
                        markdown::code(commit.subject));
  }
  if (commits.size() > rows) list += fmt::format("- and {} more\n", commits.size() - rows);
  return list;
}

std::string range_and_bisection(const Case& c, const Config& config, std::size_t rows) {
  std::string text =
      end_of_range("Base", c.base.revision) + end_of_range("Affected", c.affected.revision);
  if (blames_a_commit(c)) {
    text += fmt::format("- Culprit: commit {}\n", markdown::code(c.culprit->commits.front().sha));
  }
  if (c.bisection) text += bisection_of(*c.bisection, config, rows);
  if (!c.timeline.empty()) text += '\n' + markdown::heading({"When (UTC)", "What"});
  for (const Happening& happening : std::span(c.timeline).last(std::min(rows, c.timeline.size()))) {
    text += markdown::row({git_time(happening.time).substr(0, 16), markdown::text(happening.text)});
  }
  return markdown::details("Range and bisection", text);
}

std::string machine_and_versions(const Case& c, std::size_t rows) {
  const std::vector<FactChange> changes = differences_of(c);
  Facts facts = c.fingerprint;
  for (const Pin& pin : c.affected.revision.companions) facts[pin.name] = short_sha(pin.commit);
  for (const Package& package : c.affected.revision.packages) facts[package.name] = package.version;
  std::string table = markdown::heading({"Testbed", markdown::code(c.testbed)});
  for (const FactChange& change : first_of(changes, rows)) {
    facts.erase(change.name);
    table += markdown::row(
        {"**" + markdown::text(change.name) + "**",
         fmt::format("**{} → {}**", markdown::code(change.before), markdown::code(change.after))});
  }
  std::size_t listed = std::min(rows, changes.size());
  for (const auto& [name, value] : facts) {
    if (++listed <= rows) table += markdown::row({markdown::text(name), markdown::code(value)});
  }
  if (listed > rows) table += fmt::format("\nAnd {} more.", listed - rows);
  return markdown::details("Machine and versions", markdown::paragraphs({table, build_check(c)}));
}

}  // namespace perfsheriff
