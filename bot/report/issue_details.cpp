// The sections of an issue that help to follow it up: the commits or versions in question, links,
// the command that reproduces it, the bisection and the machine. See issue_sections.h.
#include <algorithm>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "bot/config/portable.h"
#include "bot/model/case.h"
#include "bot/report/bisection.h"
#include "bot/report/issue_sections.h"
#include "bot/report/markdown.h"
#include "bot/report/rows.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

// Longer lists are left to GitHub's comparison page and to the JSON.
constexpr std::size_t kMostChangesListed = 40;

std::string skipped_versions(const VersionStep& step, std::size_t rows) {
  if (step.skipped.empty()) return {};
  std::vector<std::string> names;
  for (const std::string& version : first_of(step.skipped, rows)) {
    names.push_back(markdown::code(version));
  }
  if (step.skipped.size() > rows)
    names.push_back(fmt::format("{} more", step.skipped.size() - rows));
  return fmt::format("Between {} and {}, {} could not be installed or measured: {}.",
                     markdown::code(step.before.version), markdown::code(step.after.version),
                     pluralize(step.skipped.size(), "version"), join(names, ", "));
}

std::string range_link(std::string_view remote, const VersionStep& step) {
  std::string label =
      markdown::code(short_sha(step.before.commit) + ".." + short_sha(step.after.commit));
  const std::optional<HostedRepository> hosted = hosted_repository(remote);
  if (!hosted) return label;
  return markdown::link(label, fmt::format("https://{}/{}/compare/{}...{}", hosted->host,
                                           hosted->name, step.before.commit, step.after.commit));
}

std::string commits_between(const VersionStep& step, std::string_view remote, std::size_t rows) {
  if (step.commits.empty()) return {};
  std::string list =
      fmt::format("From {} to {} there {} {} ({})", markdown::code(step.before.version),
                  markdown::code(step.after.version), step.commits.size() == 1 ? "is" : "are",
                  pluralize(step.commits.size(), "commit"), range_link(remote, step));
  // A long range is not listed in part, because the listed commits would look like suspects.
  if (step.commits.size() > rows) return list + '.';
  list += ":\n";
  for (const Commit& commit : step.commits) {
    list +=
        fmt::format("- {} {}\n", commit_link(remote, commit.sha), markdown::code(commit.subject));
  }
  return list;
}

std::string packages_that_differ(const VersionStep& step, std::size_t rows) {
  if (step.packages.empty()) return "No package is known to differ between the two.";
  std::string table =
      markdown::heading({"Packages that differ", markdown::code(step.before.version),
                         markdown::code(step.after.version)});
  for (const auto& [name, before, after] : first_of(step.packages, rows)) {
    table += markdown::row({markdown::code(name), markdown::code(before), markdown::code(after)});
  }
  if (step.packages.size() <= rows) return table;
  return fmt::format("{}\nAnd {} more.", table, step.packages.size() - rows);
}

}  // namespace

std::string version_step_section(const Case& c, const Config& config, std::size_t rows) {
  const VersionStep* step = own_version_step(c);
  if (step == nullptr || c.culprit) return {};
  rows = std::min(rows, kMostChangesListed);
  return markdown::paragraphs(
      {skipped_versions(*step, rows), step->verdict == BisectVerdict::OnlyPublished
                                          ? packages_that_differ(*step, rows)
                                          : commits_between(*step, config.project.repo, rows)});
}

std::string dashboard_links(const Case& c, const Config& config) {
  const std::string& dashboard = config.server.url;
  std::vector<std::string> links;
  if (const std::optional<Chart>& chart = c.explanation.chart; chart && !dashboard.empty()) {
    links.push_back(markdown::link("History of " + short_series_name(chart->series.key),
                                   fmt::format("{}/series/{}", dashboard, chart->series_id)));
  }
  if (!dashboard.empty() && c.id != 0) {
    links.push_back(markdown::link(fmt::format("Case {} on the dashboard", c.id),
                                   fmt::format("{}/cases/{}", dashboard, c.id)));
  }
  if (!c.run_url.empty()) links.push_back(markdown::link("The run that found it", c.run_url));
  return join(links, " · ");
}

namespace {

constexpr std::size_t kLongestGlob = 200;
constexpr std::size_t kVariantsNamed = 5;
// A quarter of an issue's body. Beyond that, the room is better spent on the signal table.
constexpr std::size_t kLongestCommand = 16'000;

// A glob that matches the name and is safe in a code span and in a shell.
std::string glob_for(std::string_view name) {
  std::string glob(first_bytes(name, kLongestGlob));
  std::ranges::replace_if(
      glob, [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }, '?');
  return glob.size() < name.size() ? glob + '*' : glob;
}

std::string revision_argument(const Revision& revision) {
  const std::string name = abbreviate(build_id(revision));
  return is_published(revision) ? shell_quote(name) : name;
}

// Flags that pin the revision's companions and submodules, whose commits do not follow from the
// project's commit.
std::string pin_flags(std::string_view flag, const Revision& revision) {
  std::string words;
  for (const auto* pins : {&revision.companions, &revision.submodules}) {
    for (const Pin& pin : *pins) {
      words += fmt::format(" {} {}", flag, shell_quote(pin.name + "=" + pin.commit));
    }
  }
  return words;
}

// For the verdicts `dependency` and `unstable_build`, the change is between two builds of one
// commit. Null for any other verdict.
const BuildDifference* difference_of_builds(const Case& c) {
  if (!c.bisection) return nullptr;
  const bool unstable = has_verdict(c, BisectVerdict::UnstableBuild);
  if (!unstable && !has_verdict(c, BisectVerdict::Dependency)) return nullptr;
  const auto& difference = unstable ? c.bisection->unstable_build : c.bisection->dependency;
  return difference ? &*difference : nullptr;
}

std::string what_to_expect(const Case& c) {
  if (has_verdict(c, BisectVerdict::UnstableBuild)) {
    return "It builds one commit twice. Two builds agree at times, so run it more than once.";
  }
  if (has_verdict(c, BisectVerdict::Dependency)) {
    return "It builds one commit twice, with the dependencies of today, so both sides show the new "
           "figure. The old one takes the old dependencies.";
  }
  return {};
}

std::string what_to_supply(const PortableConfig& portable) {
  std::vector<std::string> sentences;
  if (!portable.secrets.empty()) {
    std::vector<std::string> names;
    names.reserve(portable.secrets.size());
    for (const std::string& name : portable.secrets) names.push_back(markdown::code(name));
    sentences.push_back(fmt::format("First set {} in your environment.", join(names, ", ")));
  }
  if (portable.is_masked) sentences.emplace_back("Put your own secret in place of `***`.");
  if (portable.directory && portable.directory->repo.empty()) {
    sentences.emplace_back(
        "It needs files from the configuration's directory that cannot be cloned. On another "
        "machine, "
        "give a copy as `--config-dir`.");
  }
  return join(sentences, " ");
}

}  // namespace

std::string reproduce_section(const Case& c, const analysis::CaseFinding& finding,
                              const Config& config) {
  const std::optional<PortableConfig> portable = portable_config(config, finding.key());
  if (!portable) return {};
  const BuildDifference* builds = difference_of_builds(c);
  const RevisionPair ends = builds != nullptr ? RevisionPair{builds->revision, builds->revision}
                                              : bracketing_revisions(c);
  std::string command =
      fmt::format("perfsheriff compare {} {} --tests {}{}{}", revision_argument(ends.before),
                  revision_argument(ends.after), shell_quote(glob_for(finding.key().name)),
                  pin_flags("--old-pin", ends.before), pin_flags("--new-pin", ends.after));
  if (builds != nullptr) command += " --rebuild";
  if (!ends.before.overlay.commit.empty()) command += " --same-sources";

  std::string configured = command;
  if (const std::optional<ConfigDirectory>& directory = portable->directory) {
    if (!directory->repo.empty()) {
      command += " --config-repo " + shell_quote(directory->repo + "@" + directory->commit);
    }
    if (!directory->path.empty()) command += " --config-dir " + shell_quote(directory->path);
  }
  command += " --config-text " + shell_quote(portable->text);
  if (!config.report.quote_config || command.size() > kLongestCommand) {
    configured += fmt::format(" --suite {} --testbed {}", shell_quote(finding.key().suite),
                              shell_quote(finding.key().testbed));
    return fmt::format("Reproduce: {} It needs the configuration{}.", markdown::command(configured),
                       config.report.quote_config ? ", which is too long to quote" : "");
  }
  return markdown::paragraphs({"Reproduce: " + markdown::command(command),
                               what_to_expect(c) + ' ' + what_to_supply(*portable)});
}

std::string variants_sentence(const Case& c, const Config& config) {
  if (is_closed(c) || c.id == 0 || !config.github || config.variants.empty()) return {};
  std::vector<std::string> reruns;
  for (const auto& variant : config.variants) {
    if (reruns.size() == kVariantsNamed) break;
    reruns.push_back(markdown::code("/perf rerun variant=" + variant.first));
  }
  return "To compare in another environment: " + join(reruns, ", ") + '.';
}

namespace {

std::string range_end_line(std::string_view name, const Revision& revision) {
  std::vector<std::string> words;
  if (!revision.version.empty()) words.push_back("version " + markdown::code(revision.version));
  if (!revision.commit.empty()) words.push_back("commit " + markdown::code(revision.commit));
  return fmt::format("- {}: {}\n", name, join(words, ", "));
}

std::string bisection_lines(const Bisection& bisection, const Config& config, std::size_t rows) {
  const Effort& effort = bisection.effort;
  std::string text =
      fmt::format("- Bisection: {}, {}, {}, {}. {}\n", search_size_in_words(bisection),
                  pluralize(static_cast<std::size_t>(effort.builds), "build"),
                  pluralize(static_cast<std::size_t>(effort.runs), "run"),
                  format_duration(effort.time), markdown::text(bisection.reason));
  if (bisection.culprits.empty() && !bisection.narrowed_bad.empty()) {
    text += fmt::format("- Narrowed to {} after {}, up to {}\n",
                        pluralize(bisection.narrowed_commits, "commit"),
                        commit_link(config.project.repo, bisection.narrowed_good),
                        commit_link(config.project.repo, bisection.narrowed_bad));
  }
  for (const Culprit& change : first_of(bisection.benchmark_changes, rows)) {
    if (change.commits.empty()) continue;
    text += fmt::format("- The benchmark itself changed in {}\n",
                        commit_link(culprit_remote(change, config), change.commits.back().sha));
  }
  for (const Culprit& undone : first_of(bisection.undone, rows)) {
    text +=
        fmt::format("- Undone within the range: {} at {}\n", change_headline(undone.effects.at(0)),
                    commit_link(culprit_remote(undone, config), undone.commits.back().sha));
  }
  std::vector<std::string> failed;
  for (const Probe& probe : bisection.probes) {
    if (!probe.failure.empty() && failed.size() < rows)
      failed.push_back(markdown::code(label_of(probe.revision)));
  }
  if (!failed.empty()) text += fmt::format("- Failed to build: {}\n", join(failed, ", "));
  for (const Comparison& rest : first_of(bisection.unexplained, rows)) {
    text += fmt::format("- Unexplained: {}\n", change_headline(rest));
  }
  return replace_all(text, " \n", "\n");
}

// Says whether the results themselves prove that two different builds ran. The runner refuses
// results that name a commit other than their build's.
std::string build_check(const Case& c) {
  if (c.whole_suite.empty() || !c.explanation.warnings.empty()) return {};
  return std::ranges::count(c.explanation.versions, kReportedCommit, &FactChange::name) > 0
             ? "Build check: each build's results name a commit of their own, as they should."
             : "Build check: the results name no commit that tells the two builds apart.";
}

}  // namespace

std::string candidate_list(const Case& c, const Config& config, std::size_t rows) {
  if (!c.culprit || has_single_culprit(c)) return {};
  const std::vector<Commit>& commits = c.culprit->commits;
  std::string list = "The candidates, oldest first:\n";
  for (const Commit& commit : first_of(commits, rows)) {
    list += fmt::format("- {} {}\n", commit_link(culprit_remote(*c.culprit, config), commit.sha),
                        markdown::code(commit.subject));
  }
  if (commits.size() > rows) list += fmt::format("- and {} more\n", commits.size() - rows);
  return list;
}

std::string range_and_bisection(const Case& c, const Config& config, std::size_t rows) {
  std::string text =
      range_end_line("Base", c.base.revision) + range_end_line("Affected", c.affected.revision);
  if (blames_a_commit(c)) {
    text += fmt::format("- Culprit: commit {}\n", markdown::code(c.culprit->commits.front().sha));
  }
  if (c.bisection) text += bisection_lines(*c.bisection, config, rows);
  if (!c.timeline.empty()) text += '\n' + markdown::heading({"When (UTC)", "What"});
  for (const TimelineEntry& entry : std::span(c.timeline).last(std::min(rows, c.timeline.size()))) {
    text += markdown::row({git_time(entry.time).substr(0, 16), markdown::text(entry.text)});
  }
  return text;
}

std::string machine_and_versions(const Case& c, std::size_t rows) {
  const std::vector<FactChange> changes = known_differences(c);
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
  return markdown::paragraphs({table, build_check(c)});
}

}  // namespace perfsheriff::report
