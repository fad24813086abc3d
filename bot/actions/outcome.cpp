#include "bot/actions/outcome.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "bot/report/comments.h"
#include "bot/report/comparison.h"
#include "bot/report/issue.h"
#include "bot/report/markdown.h"
#include "bot/report/pull_check.h"
#include "bot/report/rows.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/units.h"

namespace perfsheriff::actions {
namespace {

// The Actions runner truncates a message at 4,096 characters.
constexpr std::size_t kLongestMessage = 4'000;
constexpr std::size_t kLongestTitle = 250;

std::string escape_command_value(std::string_view text, std::size_t longest) {
  const std::string safe = redact(text);
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(first_bytes(safe, longest)), '\n')) {
    lines.push_back(replace_all(neutralize_commands(line), "%", "%25"));
  }
  return join(lines, "%0A");
}

}  // namespace

std::string neutralize_commands(std::string_view text) {
  return replace_all(printable(redact(text)), "##[", "## [");
}

std::string format_annotation(const Annotation& annotation) {
  const std::string title = replace_all(
      replace_all(escape_command_value(annotation.title, kLongestTitle), ":", "%3A"), ",", "%2C");
  return fmt::format("::{} title={}::{}", name_of(annotation.severity), title,
                     escape_command_value(annotation.text, kLongestMessage));
}

void Console::annotate(const Annotation& annotation) const {
  fmt::print(stream_, "{}\n", format_annotation(annotation));
  std::fflush(stream_);
}

void Console::set_output(std::string_view name, std::string_view value) const {
  if (job_.output_file.empty()) return;
  append_file(job_.output_file, fmt::format("{}={}\n", name, neutralize_commands(value)));
}

void Console::add_summary(std::string_view markdown) const {
  if (!job_.summary_file.empty()) append_file(job_.summary_file, redact(markdown) + '\n');
}

namespace {

// GitHub drops a summary of over 1 MiB, and shows only ten annotations of each severity.
constexpr std::size_t kLongestSummary = 1'000'000;
constexpr std::size_t kRowsAnnotated = 10;
constexpr std::size_t kLevelsShown = 20;
constexpr std::size_t kLongestProblem = 4'000;

std::string values_table(std::span<const LatestValue> values) {
  std::string table = report::markdown::heading({"Benchmark", "Previous:", "Now:", "Change"});
  for (const auto& [series, before, value] : values.first(std::min(values.size(), kLevelsShown))) {
    const SeriesKey& key = series.key;
    const std::string cell =
        key.cell.empty() ? "" : " " + report::markdown::code(label_of(key.cell));
    table += report::markdown::row(
        {fmt::format("{} {}{}", report::markdown::code(key.name),
                     report::markdown::text(key.metric), cell),
         before ? report::markdown::text(format_value(*before, series.unit)) : "",
         report::markdown::text(format_value(value, series.unit)),
         before ? report::markdown::text(describe_change(*before, value, series.unit)) : ""});
  }
  return table;
}

std::string summary_section(const NightlyResult& measured, const Config& config) {
  const auto& [revision, night, values] = measured;
  const std::string build = report::revision_link(config.project.repo, revision);
  return report::markdown::paragraphs(
      {fmt::format("### Nightly {} on {}", build, report::markdown::code(night.testbed)),
       values.empty() ? "It gave no results."
                      : report::markdown::details(pluralize(values.size(), "result") +
                                                      ". A change here is only a suspicion.",
                                                  values_table(values)),
       night.problem.empty() ? ""
                             : report::markdown::fenced(
                                   "", report::markdown::shorten(night.problem, kLongestProblem))});
}

std::string summary_section(const Case& c, const Config& config) {
  const std::string heading = fmt::format("### Case {}, {}", c.id, name_of(c.state));
  if (c.state == CaseState::Dismissed) {
    return report::markdown::paragraphs({heading, report::markdown::text(c.reason)});
  }
  const std::string issue =
      c.issue ? report::markdown::link(fmt::format("Issue {}", c.issue->number), c.issue->url) : "";
  return report::markdown::paragraphs({heading, issue, report::render_issue(c, config).body});
}

std::vector<std::string> summary_sections(const JobOutcome& outcome, const Config& config) {
  std::vector<std::string> sections{"## perfsheriff", report::markdown::text(outcome.note)};
  for (const Annotation& problem : outcome.problems) {
    sections.push_back(fmt::format("**{}:** {}", report::markdown::text(problem.title),
                                   report::markdown::text(problem.text)));
  }
  if (!outcome.unfinished.empty()) {
    std::string list = "The next job goes on with:\n";
    for (const std::string& work : outcome.unfinished)
      list += "\n- " + report::markdown::text(work);
    sections.push_back(list);
  }
  // A partial check is shown in the reply.
  if (outcome.check && outcome.check->scope != PullCheck::Scope::Partial) {
    sections.push_back(report::render_check(*outcome.check));
  }
  if (outcome.command && !report::render_reply(*outcome.command).empty()) {
    sections.push_back(
        report::markdown::paragraphs({"### The reply", report::render_reply(*outcome.command)}));
  }
  for (const CaseUpdate& update : outcome.cases)
    sections.push_back(summary_section(update.subject, config));
  for (const NightlyResult& night : outcome.nights)
    sections.push_back(summary_section(night, config));
  return sections;
}

void annotate_objections(const PullCheck& check, std::vector<Annotation>& annotations) {
  std::vector<Comparison> rows;
  for (const Objection& objection : check.objections) {
    if (objection.is_open() && objection.kind != Objection::Kind::NotRun) {
      rows.push_back(objection.row);
    }
  }
  std::size_t count = 0;
  for (const report::ComparisonCells& cells : report::comparison_cells(rows)) {
    if (count++ == kRowsAnnotated) break;
    annotations.push_back(
        {Severity::Warning, "Performance regression",
         fmt::format("{}: {}", cells.name, cells.change.empty() ? cells.note : cells.change),
         true});
  }
}

}  // namespace

std::size_t count_regressions(const JobOutcome& outcome) {
  auto count = std::ranges::count(outcome.cases, true, &CaseUpdate::regression);
  if (outcome.check) count += std::ranges::count_if(outcome.check->objections, &Objection::is_open);
  return static_cast<std::size_t>(count);
}

std::string step_summary(const JobOutcome& outcome, const Config& config) {
  std::string summary;
  for (const std::string& section : summary_sections(outcome, config)) {
    if (summary.size() + section.size() > kLongestSummary) {
      return report::markdown::paragraphs({summary, "The rest does not fit. The log has it."});
    }
    summary = report::markdown::paragraphs({summary, section});
  }
  return summary;
}

std::vector<Annotation> step_annotations(const JobOutcome& outcome, const Config& config) {
  std::vector<Annotation> annotations;
  for (const auto& [c, regression] : outcome.cases) {
    if (!regression && !c.filed) continue;
    annotations.push_back(
        {regression ? Severity::Warning : Severity::Notice,
         fmt::format("Case {}, {}", c.id, name_of(c.state)),
         fmt::format("{}\n{}", report::render_issue(c, config).title, c.issue ? c.issue->url : ""),
         regression});
  }
  if (outcome.check) annotate_objections(*outcome.check, annotations);
  for (const auto& [revision, night, values] : outcome.nights) {
    if (night.problem.empty()) continue;
    annotations.push_back({Severity::Warning, "Nightly " + label_of(revision), night.problem});
  }
  annotations.insert(annotations.end(), outcome.problems.begin(), outcome.problems.end());
  if (!outcome.unfinished.empty()) {
    annotations.push_back(
        {Severity::Notice, "Left for the next job", join(outcome.unfinished, "\n")});
  }
  return annotations;
}

std::map<std::string, std::string> step_outputs(const JobOutcome& outcome) {
  std::vector<std::string> issues;
  std::vector<std::string> culprits;
  for (const auto& [c, regression] : outcome.cases) {
    if (!regression) continue;
    if (c.issue) issues.push_back(std::to_string(c.issue->number));
    if (blames_a_commit(c)) culprits.push_back(c.culprit->commits.front().sha);
  }
  return {{"regressions", std::to_string(count_regressions(outcome))},
          {"issues", join(issues, " ")},
          {"culprits", join(culprits, " ")},
          {"unfinished", outcome.unfinished.empty() ? "false" : "true"}};
}

}  // namespace perfsheriff::actions
