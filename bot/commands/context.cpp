#include "bot/commands/context.h"

#include <algorithm>
#include <set>

#include "bot/analysis/case_report.h"
#include "bot/pulls/check.h"
#include "bot/report/rows.h"
#include "bot/store/cases.h"
#include "bot/store/queues.h"
#include "bot/store/tasks.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/text.h"

namespace perfsheriff::commands {
namespace {

void require_one_of(const std::optional<std::string>& name,
                    const std::vector<std::string_view>& valid, std::string_view kind) {
  if (!name || std::ranges::count(valid, *name) > 0) return;
  throw bad_input("there is no {} `{}`. {}", kind, *name,
                  valid.empty() ? "The configuration has none" : suggest(*name, valid));
}

}  // namespace

void check_names(const CommandOptions& options, const Config& config) {
  const auto names_in = [](const auto& list, auto name) {
    std::vector<std::string_view> found;
    found.reserve(list.size());
    for (const auto& entry : list) found.emplace_back(entry.*name);
    return found;
  };
  using Variant = decltype(config.variants)::value_type;
  require_one_of(options.suite, names_in(config.suites, &SuiteConfig::name), "suite");
  require_one_of(options.testbed, names_in(config.testbeds, &TestbedConfig::name), "testbed");
  require_one_of(options.variant, names_in(config.variants, &Variant::first), "variant");
}

Selection selection_of(const CommandOptions& options) {
  return {options.tests, options.suite, options.testbed, options.variant};
}

void refuse_fork_in_actions(const Config& config) {
  if (config.run_url.empty()) return;
  throw bad_input(
      "this code comes from a fork, and is not run in an Actions job that holds a write token. "
      "A workflow on `pull_request` can compare it; or push the commit to a branch here");
}

Error fork_needs_account() {
  return bad_input(
      "this code comes from a fork, and runs only on a testbed that has its own "
      "`user`, neither root nor the daemon's. Give one that key in the configuration, or push "
      "the commit to a branch here");
}

Answer CommandContext::await(Task task) const {
  if (request.task == 0) {
    task.owner = {Owner::Kind::CommandRequest, request.id};
    task.priority = Priority::Person;
    task.budget = context.config.bisect.budget;
    request.task = store::tasks::start(context.store, task);
  }
  task = store::tasks::get(context.store, request.task);
  if (task.state == TaskState::Active) throw tasks::Waiting{};
  if (!task.answer) throw task.failure.to_error();
  return *std::move(task.answer);
}

Case CommandContext::thread_case() const {
  if (request.case_id == 0) {
    throw bad_input("`/perf {}` is for an issue that perfsheriff has filed for {}",
                    name_of(parsed.verb), context.config.project.name);
  }
  Case c = store::cases::get(context.store, request.case_id);
  if (c.stall && parsed.verb != Verb::Status && parsed.verb != Verb::Cc) {
    throw bad_input("this issue is about a stalled pipeline, and has no builds");
  }
  return c;
}

NamedRevision resolve_revision(const CommandContext& command, const std::string& name,
                               const std::string& ancestor) {
  return command.look_up(RevisionQuestion{name, command.context.config.project.branch, ancestor});
}

NamedRevision pull_request_head(const CommandContext& command, std::int64_t pull_request,
                                const std::string& ancestor) {
  if (!command.context.config.github) {
    throw bad_input("pull requests need `github` in the configuration. Name a commit instead");
  }
  const Time written_at = command.request.comment.written_at;
  const PullFacts pull = command.look_up(PullQuestion{pull_request, written_at});
  if (!pull.merge_commit.empty() && command.parsed.verb == Verb::Verify) {
    return resolve_revision(command, pull.merge_commit, ancestor);
  }
  const auto moved = [&] {
    return bad_input(
        "the pull request has been pushed to since you wrote, and its head is now {}. "
        "Look it over, then ask again",
        short_sha(pull.head));
  };
  if (pull.pushed_since) throw moved();
  NamedRevision head =
      command.look_up(RevisionQuestion{pull.head, pull.base_branch, ancestor, pull_request});
  // A commit dated after the command was pushed after it. A date in the future shows only that the
  // committer's clock is wrong.
  if (command.request.task == 0 && head.committed_at > written_at &&
      head.committed_at <= command.context.now) {
    throw moved();
  }
  // Do not rely on the lookup's `foreign`: a working clone may have a fork's head on a local
  // branch.
  head.foreign = pull.from_fork && !head.on_branch;
  head.on_branch = head.on_branch && pull.base_branch == command.context.config.project.branch;
  return head;
}

Task plan_task(const CommandContext& command, SeriesFilter& filter, bool foreign,
               const std::string& preferred_testbed) {
  const Config& config = command.context.config;
  const CommandOptions& options = command.parsed.options;
  check_names(options, config);
  if (foreign) refuse_fork_in_actions(config);
  if (options.tests) filter = {.tests = *options.tests};

  std::vector<TestbedConfig> testbeds = config.testbeds;
  std::ranges::stable_partition(testbeds,
                                [&](const auto& one) { return one.name == preferred_testbed; });
  bool unsafe = false;
  for (const TestbedConfig& testbed : testbeds) {
    Task task{
        .testbed = testbed.name,
        .cells = tasks::narrow_to(
            pulls::selected_cells(config, selection_of(options), testbed.name), filter.targets),
        .foreign = foreign};
    if (task.cells.empty()) continue;
    if (foreign && !pulls::may_run_forks(testbed)) {
      unsafe = true;
      continue;
    }
    // A case may have the same signal on several testbeds, and signals from suites that do not run
    // on this one. Keep each series once, and only if this testbed runs it.
    for (SeriesThreshold& target : filter.targets) target.series.key.testbed = testbed.name;
    std::set<SeriesKey> seen;
    std::erase_if(filter.targets, [&](const SeriesThreshold& target) {
      const SeriesKey& key = target.series.key;
      const auto runs_it = [&](const SuiteCell& cell) { return is_same_cell(key, cell.workload); };
      return std::ranges::none_of(task.cells, runs_it) || !seen.insert(key).second;
    });
    return task;
  }
  if (unsafe) throw fork_needs_account();
  throw bad_input("no testbed runs those benchmarks. Name others with `tests=GLOB`");
}

SeriesFilter case_filter(const Case& c) {
  const std::vector<analysis::CaseFinding> findings = analysis::case_findings(c);
  SeriesFilter filter;
  for (const analysis::CaseFinding& finding : findings) {
    // Take the case's own findings, which come first. A case closed as noise has none, so take all.
    if (finding.own != findings.front().own) break;
    filter.targets.push_back({finding.signal->series, finding.signal->threshold});
  }
  return filter;
}

}  // namespace perfsheriff::commands
