// `bisect`: finds the commits or versions that changed a benchmark, without a daemon or a case.

#include <algorithm>
#include <cmath>
#include <memory>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/daemon/foreground.h"
#include "bot/report/bisection.h"
#include "bot/sources/source.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/job_result.h"

namespace perfsheriff::cli {
namespace {

struct BisectArguments {
  std::string good;
  std::string bad;
  MeasureOptions measure;
  std::optional<double> build_cost;
  std::optional<double> run_cost;
  bool issue = false;
  bool first = false;
  bool again = false;
};

std::optional<Duration> parse_cost(std::string_view flag, std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  if (!std::isfinite(*seconds) || *seconds < 0) {
    throw bad_input("{} {}: this is no time. Give seconds, such as 600", flag, *seconds);
  }
  return Duration(*seconds);
}

// Hashes the settings that decide which changes count and are not part of the task. A stored search
// is reused only if they are the same.
std::string hash_thresholds_and_rules(const Config& config) {
  std::string text = fmt::format("{}", config.threshold);
  for (const Rule& rule : config.rules) {
    text += fmt::format("\n{} {} {} {} {} {} {} {}", rule.tests.value_or(""),
                        rule.suite.value_or(""), rule.metric.value_or(""), label_of(rule.axes),
                        rule.threshold.value_or(-1), rule.ignore.value_or(false),
                        rule.better ? name_of(*rule.better) : "", rule.renamed_from.value_or(""));
  }
  return short_hash(text);
}

// Returns the result of an equal earlier search. An unresolved search is not reused if it measured
// fewer than two builds, or had a smaller budget.
std::optional<Bisection> stored_bisection(const Config& config, const Task& task) {
  const std::optional<Task> stored = daemon::find_completed_task(config, task);
  if (!stored) return std::nullopt;
  const auto& bisection = std::get<Bisection>(*stored->answer);
  const auto measured =
      std::ranges::count_if(bisection.probes, [](auto& probe) { return !probe.values.empty(); });
  const bool unresolved =
      bisection.verdict == BisectVerdict::Inconclusive || !bisection.narrowed_bad.empty();
  if (unresolved && (measured < 2 || stored->budget < task.budget)) return std::nullopt;
  log::info("this search was made before, so nothing is run. --again searches anew");
  return bisection;
}

Bisection run_bisection(const Config& config, const Task& task) {
  Task ended = run_task_to_end(config, task);
  if (const auto reason = unfit_machine_reason(ended))
    return {.reason = "The search was stopped at " + *reason};
  return std::get<Bisection>(answer_or_throw(std::move(ended)));
}

std::string issues_text(const std::vector<report::IssueText>& issues) {
  std::vector<std::string> pages;
  pages.reserve(issues.size());
  for (const report::IssueText& issue : issues)
    pages.push_back("# " + issue.title + "\n\n" + issue.body);
  return report::markdown::paragraphs(pages) + "\n";
}

ExitStatus bisect(const BisectArguments& arguments, const CommonOptions& options) {
  const Config config = make_config(arguments.measure, options);
  Task task = make_task(arguments.measure, config);
  task.request = BisectRequest{.filter = make_series_filter(arguments.measure),
                               .confidence = config.bisect.confidence,
                               .build_cost = parse_cost("--build-cost", arguments.build_cost),
                               .run_cost = parse_cost("--run-cost", arguments.run_cost),
                               .first = arguments.first,
                               .settings = hash_thresholds_and_rules(config)};
  auto& request = std::get<BisectRequest>(task.request);
  request.good = sources::resolve_build(config, arguments.good).revision;
  request.bad = sources::resolve_build(config, arguments.bad).revision;

  const std::optional<Bisection> stored =
      arguments.again ? std::nullopt : stored_bisection(config, task);
  const Bisection bisection = stored ? *stored : run_bisection(config, task);
  std::vector<report::IssueText> issues;
  if (arguments.issue) issues = explain_bisection(config, task, bisection, stored.has_value());
  fmt::print("{}", options.json     ? report::bisection_json(bisection, issues, config.state_dir)
                   : issues.empty() ? report::bisection_text(bisection) +
                                          fmt::format("The search is stored in {}.\n",
                                                      printable(config.state_dir.string()))
                                    : issues_text(issues));
  return ExitStatus::Done;
}

}  // namespace

Subcommand bisect_subcommand() {
  const auto arguments = std::make_shared<BisectArguments>();
  std::vector<Option> options{
      {"--good", &arguments->good, "The older end: a version, a SHA, a tag, a branch or HEAD~20",
       true},
      {"--bad", &arguments->bad, "The end at which the change is seen", true},
      {"--issue", &arguments->issue, "Go on to explain what is found, and print it as an issue"},
      {"--first", &arguments->first, "Stop at the largest regression that stands at the bad end"},
      {"--again", &arguments->again, "Search anew, though the same search was made before"}};
  add_measure_options(arguments->measure, options);
  options.push_back({"--build-cost", &arguments->build_cost,
                     "Plan and charge a build at these seconds (default: as measured)"});
  options.push_back({"--run-cost", &arguments->run_cost, "The same for a run"});
  return {
      .name = "bisect",
      .summary = "Find the commits or the versions that changed a benchmark",
      .example = "perfsheriff bisect --repo . --good v1.0 --bad main --build make --run ./bench",
      .options = std::move(options),
      .run = [arguments](const CommonOptions& common) { return bisect(*arguments, common); },
  };
}

}  // namespace perfsheriff::cli
