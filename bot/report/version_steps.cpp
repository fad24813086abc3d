#include "bot/report/version_steps.h"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "bot/domain/version_steps.h"
#include "bot/report/first_of.h"
#include "bot/report/links.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

// More than this is read on GitHub's own page, or in the JSON.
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
                     count_of(step.skipped.size(), "version"), join(names, ", "));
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
                  count_of(step.commits.size(), "commit"), range_link(remote, step));
  // Any few of a long range would look like suspects.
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
  const VersionStep* step = own_step(c);
  if (step == nullptr || c.culprit) return {};
  rows = std::min(rows, kMostChangesListed);
  return markdown::paragraphs(
      {skipped_versions(*step, rows), step->verdict == BisectVerdict::OnlyPublished
                                          ? packages_that_differ(*step, rows)
                                          : commits_between(*step, config.project.repo, rows)});
}

}  // namespace perfsheriff
