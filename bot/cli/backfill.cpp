// `backfill`: measures earlier builds as nightlies, to give the detector a history.

#include <memory>
#include <set>

#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/cli/subcommands.h"
#include "bot/nightly/recording.h"
#include "bot/report/json.h"
#include "bot/sources/source.h"
#include "bot/store/history.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/store.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/model/job_result.h"

namespace perfsheriff {
namespace {

struct BackfillResult {
  Nightly nightly;
  Night night;
  bool measured_now = false;  // False if it had been measured before.
  bool unfit = false;         // A `strict` testbed refused to measure it.
};

// Measures one build unless that was done before. With `run_detection`, the daemon then checks it
// for changes, as it does any new nightly.
BackfillResult measure_nightly(const EventContext& context, const PlacedRevision& placed,
                               const std::string& testbed, bool run_detection) {
  const Nightly nightly = nightlies::ensure(context.store, placed, context.now);
  Task task{.priority = Priority::Background,
            .testbed = testbed,
            .cells = nightly_cells_on(context.config, testbed),
            .request = measure_request(context, nightly, testbed)};
  const std::optional<Night> known = nightlies::night(context.store, nightly.id, testbed);
  if (!needs_measuring(known, plan_hash(task.cells))) return {nightly, *known};

  log::info("measuring {} on {}", label_of(nightly.revision), testbed);
  task = run_task_to_end(context.config, task);
  const bool unfit = task.failure.kind == Error::Kind::UnfitMachine;
  if (!unfit) task.answer = answer_or_throw(task);
  Transaction transaction(context.store);
  record_night(context, nightly, task);
  if (run_detection && task.answer) {
    inbox::add(context.store, event::NightStored{nightly.id, testbed});
  }
  transaction.commit();
  return {nightlies::get(context.store, nightly.id),
          *nightlies::night(context.store, nightly.id, testbed), true, unfit};
}

std::vector<BackfillResult> backfill(const Config& config, std::size_t count) {
  const std::vector<PlacedRevision> revisions = last_builds(config, count);
  Store store(config.state_dir);
  require_own_store(store, config);
  if (is_renamed(store, config)) {
    throw bad_input(
        "project.name or project.branch has changed. Run `perfsheriff serve --once` first");
  }
  const std::optional<WatchedRange> watched = nightlies::watched(store);
  std::vector<BackfillResult> done;
  std::set<std::string> unfit;
  for (const PlacedRevision& placed : revisions) {
    for (const TestbedConfig& testbed : config.testbeds) {
      if (nightly_cells_on(config, testbed.name).empty() || unfit.contains(testbed.name)) continue;
      // A build that is newer than the daemon's last nightly is not history yet. It must go through
      // detection, or its regression would be missed.
      const bool run_detection = watched && placed.position > watched->last;
      done.push_back(measure_nightly({store, config, system_clock().now()}, placed, testbed.name,
                                     run_detection));
      if (done.back().unfit) unfit.insert(testbed.name);
    }
  }
  accept_history(store, config, watched ? watched->first : revisions.back().position);
  return done;
}

void print_json(const std::vector<BackfillResult>& done) {
  Json builds = Json::array();
  for (const auto& [nightly, night, measured_now, unfit] : done) {
    builds.push_back({{"commit", or_null(nightly.revision.commit)},
                      {"version", or_null(nightly.revision.version)},
                      {"testbed", night.testbed},
                      {"state", name_of(night.state)},
                      {"measured_now", measured_now},
                      {"problem", or_null(night.problem)}});
  }
  fmt::print("{}\n", dump_json({{"builds", builds}}, 2));
}

void print_text(const std::vector<BackfillResult>& done) {
  for (const auto& [nightly, night, measured_now, unfit] : done) {
    fmt::print("{} on {}: {}{}\n", label_of(nightly.revision), night.testbed,
               replace_all(name_of(night.state), "_", " "), measured_now ? "" : " (from before)");
    if (unfit) fmt::print("Nothing more was tried there: {}\n", night.problem);
  }
  fmt::print("`perfsheriff detect` shows the changes in this history.\n");
}

}  // namespace

Subcommand backfill_subcommand() {
  const auto last = std::make_shared<std::optional<int>>();
  return {.name = "backfill",
          .summary = "Measure earlier builds, to give the detector a history",
          .example = "perfsheriff backfill --last 30",
          .options = {{"--last", last.get(), "How many of the last commits or versions", true}},
          .run = [last](const CommonOptions& common) {
            if (**last < 1) throw bad_input_at({"--last"}, "this must be 1 or more", "Try 30");
            const std::vector<BackfillResult> done =
                backfill(require_config(common), static_cast<std::size_t>(**last));
            common.json ? print_json(done) : print_text(done);
            return ExitStatus::Done;
          }};
}

}  // namespace perfsheriff
