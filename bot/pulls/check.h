// The life of a pull request's check. It is the same whether a push (watch.h), `/perf compare`, the
// merge queue or an Actions job starts it:
//
//   Starting       Reads the waivers that the pull request's comments record, and finds the base.
//   Measuring      One compare task runs on each testbed. objections.h judges their answers.
//   TestingLayout  If a regression may be only an effect of code layout, a code task tests that.
//   Done           A later waiver can still turn its status green.
//
// Each change is published through the outbox (bot/tracker/pull_checks.h).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bot/model/pull_check.h"
#include "bot/report/comparison.h"
#include "bot/tasks/event_context.h"

namespace perfsheriff::pulls {

// The testbed's cells that the selection leaves, with the variables of its variant.
std::vector<SuiteCell> selected_cells(const Config& config, const Selection& selection,
                                      const std::string& testbed);
// Whether the testbed has an account of its own, as a fork's code needs.
bool may_run_forks(const TestbedConfig& testbed);
// The compare tasks of a check, one for each testbed that has something to run. They lack the two
// revisions.
std::vector<Task> plan_comparisons(const Config& config, const PullCheck& check);

// Stores the check and starts it. It cancels the pull request's checks that it makes pointless.
Id start_check(const tasks::EventContext& context, PullCheck check);
// Runs the check until it ends or has to wait. Extra calls are harmless.
void advance_check(const tasks::EventContext& context, Id id);
void cancel_check(const tasks::EventContext& context, PullCheck& check, const std::string& reason);
// Stores the check, and queues the update of its status and comment.
void save_and_publish(const tasks::EventContext& context, const PullCheck& check);

// The check's tasks that have not ended.
std::vector<Task> active_tasks(store::Store& store, const PullCheck& check);
// What the check measured on all testbeds. Its comparisons must have ended.
report::ComparisonReport report_of(store::Store& store, const Config& config,
                                   const PullCheck& check);

// Adds the waivers that these comments record to the one in the store.
void adopt_recorded_waivers(const tasks::EventContext& context,
                            std::span<const PullCheck> recorded);

}  // namespace perfsheriff::pulls
