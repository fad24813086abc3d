#include "bot/pulls/check.h"

#include <algorithm>

#include <pwd.h>
#include <unistd.h>

#include "bot/analysis/ranking.h"
#include "bot/cases/triage.h"
#include "bot/model/command.h"
#include "bot/pulls/objections.h"
#include "bot/report/code.h"
#include "bot/report/markdown.h"
#include "bot/report/pull_check.h"
#include "bot/report/rows.h"
#include "bot/store/cases.h"
#include "bot/store/pull_checks.h"
#include "bot/store/queues.h"
#include "bot/store/tasks.h"
#include "bot/tasks/code.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff::pulls {
namespace {

using CheckState = PullCheck::State;

Owner owner_of(const PullCheck& check) { return {Owner::Kind::PullCheck, check.id}; }

// Throws Waiting until the answer has arrived, and Error if the lookup failed.
template <class Question>
typename Question::Answer look_up(const tasks::EventContext& context, const PullCheck& check,
                                  const Question& question) {
  const Lookup wanted = make_lookup(owner_of(check), question);
  const auto policy =
      check.job_budget ? store::lookups::RetryPolicy::Short : store::lookups::RetryPolicy::Long;
  return decode<typename Question::Answer>(tasks::await_lookup(context.store, wanted, policy));
}

// An Actions job starts without the store, so it learns of waivers only from the comments.
void read_recorded_waivers(const tasks::EventContext& context, PullCheck& check) {
  if (!context.config.github || check.pull_request == 0) return;
  try {
    adopt_recorded_waivers(context,
                           look_up(context, check, RecordedChecksQuestion{check.pull_request}));
    // A push takes a pull request out of the merge queue, so its present head is the queued one.
    if (check.scope == PullCheck::Scope::MergeGroup &&
        store::waivers::find(context.store, check.pull_request)) {
      check.queued_head = look_up(context, check, PullStateQuestion{check.pull_request}).head;
    }
  } catch (const Error& error) {
    log::warning("the waivers of #{} cannot be read: {}", check.pull_request, error.what());
  }
  check.waiver = store::waivers::find(context.store, check.pull_request);
}

void start_comparisons(const tasks::EventContext& context, PullCheck& check) {
  const auto resolve = [&](const std::string& commit) {
    return look_up(context, check,
                   RevisionQuestion{commit, check.base_branch, "", check.pull_request});
  };
  NamedRevision head = resolve(check.head);
  if (!head.merge_base) throw bad_input("the pull request shares no history with its base");
  const Revision base = check.base.empty() ? *head.merge_base : resolve(check.base).revision;
  if (base.commit == check.head) {
    check.counts = "Its base holds all of the pull request already.";
    check.state = CheckState::Done;
    return;
  }
  // Companions are chosen by date. Both sides get the same ones, so that only the project differs.
  head.revision.companions = base.companions;

  std::vector<Task> planned = plan_comparisons(context.config, check);
  if (planned.empty()) throw bad_input("no testbed has a suite to run");
  for (Task& task : planned) {
    auto& request = std::get<CompareRequest>(task.request);
    request.before = base;
    request.after = head.revision;
    task.id = check.comparisons.emplace_back(store::tasks::start(context.store, task));
    // An Actions job has its own rule for forks, which it applies before it starts a check.
    const auto testbed =
        std::ranges::find(context.config.testbeds, task.testbed, &TestbedConfig::name);
    if (!check.foreign || check.job_budget || may_run_forks(*testbed)) continue;
    store::tasks::fail(context.store, task,
                       {"this code comes from a fork, and the testbed has no `user` of its own"});
  }
  check.state = CheckState::Measuring;
}

void judge_comparisons(const tasks::EventContext& context, PullCheck& check) {
  for (const Id id : check.comparisons) {
    std::ranges::move(find_objections(store::tasks::get(context.store, id), context.config),
                      std::back_inserter(check.objections));
  }
  check.waiver = store::waivers::find(context.store, check.pull_request);
  apply_waiver(check);
}

void start_layout_tests(const tasks::EventContext& context, PullCheck& check) {
  for (const Id id : check.comparisons) {
    Task comparison = store::tasks::get(context.store, id);
    std::vector<ObservedChange> changes;
    for (const auto& [kind, row, threshold, excuse] : check.objections) {
      if (kind == Objection::Kind::Regressed && excuse == Objection::Excuse::None &&
          row.series.key.testbed == comparison.testbed) {
        changes.push_back({row.series, threshold, row.change.value_or(0)});
      }
    }
    if (changes.empty()) continue;
    comparison.budget =
        check.job_budget
            ? comparison.budget - std::get<CompareAnswer>(*comparison.answer).effort.time
            : context.config.report.budget.value_or(context.config.bisect.budget);
    const auto& request = std::get<CompareRequest>(comparison.request);
    const std::optional<Task> task =
        tasks::make_code_task(comparison, request.before, request.after, changes);
    if (task && task->budget > 0s && std::get<CodeRequest>(task->request).tests_layout) {
      check.layout_tests.push_back(store::tasks::start(context.store, *task));
    }
  }
  check.state = CheckState::TestingLayout;
}

void conclude_check(const tasks::EventContext& context, PullCheck& check) {
  std::vector<CodeFinding> findings;
  for (const Id id : check.layout_tests) {
    const Task task = store::tasks::get(context.store, id);
    if (!is_layout_effect(findings.emplace_back(tasks::finding_from(task)))) continue;
    for (Objection& objection : check.objections) {
      if (objection.is_open() &&
          std::ranges::count(std::get<CodeRequest>(task.request).changes, objection.row.series,
                             &ObservedChange::series)) {
        objection.excuse = Objection::Excuse::Layout;
      }
    }
  }
  const report::ComparisonReport report = report_of(context.store, context.config, check);
  // An empty table must not pass.
  if (report.rows.empty() && check.objections.empty()) {
    throw bad_input("no benchmark matches `{}`", check.selection.tests.value_or("*"));
  }
  check.counts = report::comparison_summary(report.rows);
  check.details = report::render_check_details(report, findings);
  check.noteworthy = !check.objections.empty() || !analysis::changed_rows(report.rows).empty();
  // A waiver may have come in during the layout tests.
  check.waiver = store::waivers::find(context.store, check.pull_request);
  apply_waiver(check);
  check.state = CheckState::Done;
}

void run_until_waiting(const tasks::EventContext& context, PullCheck& check) {
  if (check.state == CheckState::Starting) {
    read_recorded_waivers(context, check);
    start_comparisons(context, check);
  }
  if (check.state == CheckState::Measuring && active_tasks(context.store, check).empty()) {
    judge_comparisons(context, check);
    start_layout_tests(context, check);
  }
  if (check.state == CheckState::TestingLayout && active_tasks(context.store, check).empty()) {
    conclude_check(context, check);
  }
}

void end_check(const tasks::EventContext& context, PullCheck& check) {
  log::info("the check of {} on #{}: {}", short_sha(check.head), check.pull_request,
            report::check_description(check));
  check.progress.clear();
  store::lookups::remove_owned_by(context.store, owner_of(check));
  for (const Id request : check.requests)
    store::inbox::add(context.store, store::event::CommandReceived{request});
  save_and_publish(context, check);
}

}  // namespace

std::vector<SuiteCell> selected_cells(const Config& config, const Selection& selection,
                                      const std::string& testbed) {
  if (testbed != selection.testbed.value_or(testbed)) return {};
  std::vector<SuiteCell> cells = tasks::all_cells_on(config, testbed);
  std::erase_if(cells, [&](const SuiteCell& cell) {
    return cell.workload.suite != selection.suite.value_or(cell.workload.suite);
  });
  if (!selection.variant) return cells;
  const auto variant = config.variants.find(*selection.variant);
  if (variant == config.variants.end()) return {};
  for (SuiteCell& cell : cells) {
    for (const auto& [name, value] : variant->second) cell.workload.env[name] = value;
  }
  return cells;
}

// Root and the daemon's own account could read the secrets. An unknown account is accepted here,
// because the job will fail on it.
bool may_run_forks(const TestbedConfig& testbed) {
  if (testbed.machine.user.empty()) return false;
  const passwd* account = getpwnam(testbed.machine.user.c_str());
  return account == nullptr || (account->pw_uid != 0 && account->pw_uid != geteuid());
}

std::vector<Task> plan_comparisons(const Config& config, const PullCheck& check) {
  // Automatic checks take turns with nightlies, so that a busy day starves neither those nor cases.
  const bool awaited = !check.requests.empty() || check.scope == PullCheck::Scope::MergeGroup;
  std::vector<Task> planned;
  for (const TestbedConfig& testbed : config.testbeds) {
    Task task{.owner = owner_of(check),
              .priority = awaited ? Priority::Person : Priority::Nightly,
              .testbed = testbed.name,
              .budget = config.bisect.budget,
              .cells = check.scope == PullCheck::Scope::Partial
                           ? selected_cells(config, check.selection, testbed.name)
                           : tasks::nightly_cells_on(config, testbed.name),
              .request = CompareRequest{.filter = {.tests = check.selection.tests.value_or("*")},
                                        .shares_builds = true},
              .foreign = check.foreign};
    if (!task.cells.empty()) planned.push_back(std::move(task));
  }
  if (!check.job_budget) return planned;
  // A job runs its testbeds one after the other.
  for (Task& task : planned) {
    task.budget = std::min(task.budget, *check.job_budget / static_cast<double>(planned.size()));
  }
  return planned;
}

Id start_check(const tasks::EventContext& context, PullCheck check) {
  check.started_at = context.now;
  check.waiver = store::waivers::find(context.store, check.pull_request);
  if (check.scope == PullCheck::Scope::Whole) {
    for (PullCheck& other : store::pull_checks::active(context.store)) {
      if (other.pull_request != check.pull_request || other.scope != check.scope) continue;
      cancel_check(context, other, "a newer check has replaced it");
    }
  }
  store::pull_checks::add(context.store, check);
  if (check.is_active()) {
    advance_check(context, check.id);
  } else {
    save_and_publish(context, check);
  }
  return check.id;
}

void advance_check(const tasks::EventContext& context, Id id) {
  PullCheck check = store::pull_checks::get(context.store, id);
  if (!check.is_active()) return;
  const bool starting = check.state == CheckState::Starting;
  try {
    run_until_waiting(context, check);
  } catch (const tasks::Waiting&) {
    return;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::TryAgain) throw;
    check.state = CheckState::Failed;
    check.reason = error.what();
  }
  if (!check.is_active()) return end_check(context, check);
  starting ? save_and_publish(context, check) : store::pull_checks::save(context.store, check);
}

void cancel_check(const tasks::EventContext& context, PullCheck& check, const std::string& reason) {
  if (!check.is_active()) return;
  for (const Task& task : active_tasks(context.store, check)) {
    store::tasks::cancel(context.store, task, reason);
  }
  check.state = CheckState::Cancelled;
  check.reason = reason;
  end_check(context, check);
}

void save_and_publish(const tasks::EventContext& context, const PullCheck& check) {
  store::pull_checks::save(context.store, check);
  if (check.job_budget) return;
  store::outbox::add(context.store, {.kind = store::Message::Kind::Check, .check_id = check.id});
}

std::vector<Task> active_tasks(store::Store& store, const PullCheck& check) {
  return store::tasks::active_of(store, owner_of(check));
}

report::ComparisonReport report_of(store::Store& store, const Config& config,
                                   const PullCheck& check) {
  CompareRequest request;
  CompareAnswer all;
  for (const Id id : check.comparisons) {
    Task task = store::tasks::get(store, id);
    request = std::get<CompareRequest>(task.request);
    if (!task.answer) continue;
    auto& answer = std::get<CompareAnswer>(*task.answer);
    std::ranges::move(answer.rows, std::back_inserter(all.rows));
    for (std::string& warning : answer.warnings) {
      if (std::ranges::count(all.warnings, warning) == 0)
        all.warnings.push_back(std::move(warning));
    }
    for (FactChange& version : answer.versions) {
      if (std::ranges::count(all.versions, version.name, &FactChange::name) > 0) continue;
      all.versions.push_back(std::move(version));
    }
  }
  report::ComparisonReport report = report::make_comparison_report(request, all, config);
  const std::vector<std::string> not_run = report::describe_cells_not_run(check);
  report.warnings.insert(report.warnings.begin(), not_run.begin(), not_run.end());
  return report;
}

void adopt_recorded_waivers(const tasks::EventContext& context,
                            std::span<const PullCheck> recorded) {
  for (const PullCheck& check : recorded) {
    if (check.waiver) cases::waive_in_advance(context, check.pull_request, *check.waiver);
  }
}

}  // namespace perfsheriff::pulls
