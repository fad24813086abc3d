#include <cmath>
#include <memory>

#include "bot/cli/bench_options.h"
#include "bot/cli/context.h"
#include "bot/cli/explaining.h"
#include "bot/report/bisection.h"
#include "bot/sources/builds.h"
#include "core/base/error.h"
#include "core/model/unfit.h"

namespace perfsheriff {
namespace {

struct BisectArguments {
  std::string good;
  std::string bad;
  BenchOptions benches;
  std::optional<double> build_cost;
  std::optional<double> run_cost;
  bool issue = false;
};

std::optional<Duration> cost_of(std::string_view flag, std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  if (!std::isfinite(*seconds) || *seconds < 0) {
    throw bad_input("{} {}: this is no time. Give seconds, such as 600", flag, *seconds);
  }
  return Duration(*seconds);
}

Bisection bisection_of(const Config& config, const Task& task) {
  Task ended = run_to_end(config, task);
  if (says_unfit(ended.failure)) return {.reason = "The search was stopped at " + ended.failure};
  return std::get<Bisection>(answer_of(std::move(ended)));
}

std::string issues_text(const std::vector<IssueText>& issues) {
  std::vector<std::string> pages;
  pages.reserve(issues.size());
  for (const IssueText& issue : issues) pages.push_back("# " + issue.title + "\n\n" + issue.body);
  return markdown::paragraphs(pages) + "\n";
}

ExitStatus bisect(const BisectArguments& arguments, const CommonOptions& options) {
  const Config config = config_for(arguments.benches, options);
  Task task = task_for(arguments.benches, config);
  task.request = BisectRequest{.focus = focus_of(arguments.benches),
                               .confidence = config.bisect.confidence,
                               .build_cost = cost_of("--build-cost", arguments.build_cost),
                               .run_cost = cost_of("--run-cost", arguments.run_cost)};
  auto& request = std::get<BisectRequest>(task.request);
  request.good = resolve_build(config, arguments.good).revision;
  request.bad = resolve_build(config, arguments.bad).revision;

  const Bisection bisection = bisection_of(config, task);
  std::vector<IssueText> issues;
  if (arguments.issue) issues = issues_of(config, task, bisection);
  fmt::print("{}", options.json     ? bisection_json(bisection, issues)
                   : issues.empty() ? bisection_text(bisection)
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
      {"--issue", &arguments->issue, "Go on to explain what is found, and print it as an issue"}};
  add_options(arguments->benches, options);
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

}  // namespace perfsheriff
