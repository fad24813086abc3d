#include "bot/report/pull_check.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "bot/model/derived_series.h"
#include "bot/report/code.h"
#include "bot/report/markdown.h"
#include "core/base/text.h"

namespace perfsheriff::report {
namespace {

// "2 regressed, 1 removed", counting each benchmark or suite once.
std::string count_objections(const PullCheck& check, Objection::Excuse excuse) {
  // In the order of Objection::Kind.
  constexpr std::array kWords{"regressed", "broken", "removed", "unclear", "not run"};
  std::map<Objection::Kind, std::set<std::pair<std::string, std::string>>> subjects;
  for (const Objection& objection : check.objections) {
    const SeriesKey& key = objection.row.series.key;
    if (objection.excuse == excuse) subjects[objection.kind].insert({key.suite, key.name});
  }
  std::vector<std::string> counts;
  for (auto& [kind, names] : subjects) {
    // "(geomean)" and "(suite)" are about a whole suite, and count only where no benchmark does.
    const auto benchmarks = static_cast<std::size_t>(std::ranges::count_if(names, [](auto& one) {
      return !one.second.empty() && one.second != kGeomeanName && one.second != kSuiteName;
    }));
    std::set<std::string> suites;
    for (const auto& name : names) suites.insert(name.first);
    counts.push_back(fmt::format(
        "{} {}",
        benchmarks > 0 ? pluralize(benchmarks, "benchmark") : pluralize(suites.size(), "suite"),
        kWords.at(static_cast<std::size_t>(kind))));
  }
  return join(counts, ", ");
}

// The sentences about a check that is done. `quote` escapes other people's text.
template <class Quote>
std::string describe_objections(const PullCheck& check, const Quote& quote, bool with_reason) {
  std::vector<std::string> sentences;
  const std::string open = count_objections(check, Objection::Excuse::None);
  if (!open.empty()) sentences.push_back(open + '.');
  const std::string waived = count_objections(check, Objection::Excuse::Waived);
  if (check.waiver && (!waived.empty() || check.is_waived_at_any_size())) {
    sentences.push_back(fmt::format("Accepted by {}{}{}.", quote(check.waiver->who),
                                    with_reason ? " (" + quote(check.waiver->reason) + ")" : "",
                                    waived.empty() ? "" : ": " + waived));
  }
  const std::string layout = count_objections(check, Objection::Excuse::Layout);
  if (!layout.empty()) sentences.push_back(fmt::format("Only through code layout: {}.", layout));
  return join(sentences, " ");
}

std::string verdict_line(const PullCheck& check) {
  const std::string what =
      fmt::format("The {}performance check of {}{}",
                  check.scope == PullCheck::Scope::Partial ? "partial " : "", short_sha(check.head),
                  check.scope == PullCheck::Scope::MergeGroup ? " in the merge queue" : "");
  if (check.is_active()) return fmt::format("**{} is running.**", what);
  if (check.state == PullCheck::State::AwaitsMaintainer) {
    return fmt::format(
        "**{} has not started.** The code comes from a fork, so a maintainer must look it over and "
        "comment `/perf compare`.",
        what);
  }
  if (check.state != PullCheck::State::Done) {
    return fmt::format("**{} did not finish:** {}. `/perf compare` runs it again.", what,
                       markdown::text(check.reason));
  }
  std::string found = describe_objections(check, markdown::text, true);
  if (result_of(check) == CheckResult::Success) {
    if (found.empty()) found = check.details.empty() ? check.counts : "Nothing regressed.";
    return fmt::format("**{} passed.** {}", what, found);
  }
  const bool waivable = check.scope != PullCheck::Scope::MergeGroup && !check.selection.variant;
  return fmt::format("**{} failed.** {}{}", what, found,
                     waivable ? " If that is intended, comment `/perf accept REASON`." : "");
}

}  // namespace

std::string check_description(const PullCheck& check) {
  if (check.is_active()) return "Measuring";
  if (check.state == PullCheck::State::AwaitsMaintainer) {
    return "From a fork: a maintainer must comment /perf compare";
  }
  if (check.state != PullCheck::State::Done) return "Did not finish: " + check.reason;
  const std::string found = describe_objections(check, printable, false);
  return found.empty() ? check.counts : found;
}

std::string render_check(const PullCheck& check) {
  return markdown::paragraphs({verdict_line(check), check.progress, check.details});
}

std::string render_check_comment(const PullCheck& check) {
  if (check.is_active() || check.cc.empty()) return render_check(check);
  // GitHub notifies of an edit only if it adds a mention.
  return markdown::paragraphs(
      {fmt::format("{} cc @{}", verdict_line(check), join(check.cc, " @")), check.details});
}

std::string render_check_details(const ComparisonReport& report,
                                 std::span<const CodeFinding> findings) {
  constexpr std::size_t kFunctionsShown = 10;
  std::vector<std::string> parts;
  if (!findings.empty()) parts.push_back(code_summary(findings.front()));
  // Its first line is a verdict that knows nothing of waivers, so verdict_line() replaces it.
  const std::string comparison = comparison_comment(report);
  parts.push_back(comparison.substr(comparison.find('\n') + 1));
  for (const CodeFinding& finding : findings) {
    parts.push_back(code_section(finding, kFunctionsShown));
  }
  return markdown::paragraphs(parts);
}

std::vector<std::string> describe_cells_not_run(const PullCheck& check) {
  constexpr std::size_t kCellsNamed = 5;
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Objection& objection : check.objections) {
    if (objection.kind != Objection::Kind::NotRun) continue;
    const SeriesKey& key = objection.row.series.key;
    by_reason[objection.row.reason].push_back(fmt::format(
        "suite '{}'{}{}", key.suite, key.cell.empty() ? "" : " (" + label_of(key.cell) + ")",
        check.comparisons.size() > 1 ? " on " + key.testbed : ""));
  }
  std::vector<std::string> lines;
  for (auto& [reason, cells] : by_reason) {
    const std::size_t unnamed = cells.size() - std::min(cells.size(), kCellsNamed);
    cells.resize(cells.size() - unnamed);
    if (unnamed > 0) cells.push_back(fmt::format("and {} more", unnamed));
    lines.push_back(fmt::format("{} gave no result: {}", join(cells, ", "), reason));
  }
  return lines;
}

}  // namespace perfsheriff::report
