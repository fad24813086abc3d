// `backfill`, `import`, `export` and `convert`: fill the history by measuring earlier builds or
// from outside results, print it, and print a result file in perfsheriff's own format.

#include "bot/report/history.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/config/rules.h"
#include "bot/nightly/importer.h"
#include "bot/nightly/recording.h"
#include "bot/report/json.h"
#include "bot/sources/source.h"
#include "bot/store/history.h"
#include "bot/store/nightlies.h"
#include "bot/store/queues.h"
#include "bot/store/series.h"
#include "bot/store/store.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/formats/metric.h"
#include "core/model/job_result.h"

namespace perfsheriff::cli {
namespace {

struct BackfillResult {
  Nightly nightly;
  store::Night night;
  bool measured_now = false;  // False if it had been measured before.
  bool unfit = false;         // A `strict` testbed refused to measure it.
};

// Measures one build unless that was done before. With `run_detection`, the daemon then checks it
// for changes, as it does any new nightly.
BackfillResult measure_nightly(const tasks::EventContext& context, const PlacedRevision& placed,
                               const std::string& testbed, bool run_detection) {
  const Nightly nightly = store::nightlies::ensure(context.store, placed, context.now);
  Task task{.priority = Priority::Background,
            .testbed = testbed,
            .cells = tasks::nightly_cells_on(context.config, testbed),
            .request = nightly::measure_request(context, nightly, testbed)};
  const std::optional<store::Night> known =
      store::nightlies::night(context.store, nightly.id, testbed);
  if (!nightly::needs_measuring(known, store::plan_hash(task.cells))) return {nightly, *known};

  log::info("measuring {} on {}", label_of(nightly.revision), testbed);
  task = run_task_to_end(context.config, task);
  const bool unfit = task.failure.kind == Error::Kind::UnfitMachine;
  if (!unfit) task.answer = answer_or_throw(task);
  store::Transaction transaction(context.store);
  nightly::record_night(context, nightly, task);
  if (run_detection && task.answer) {
    store::inbox::add(context.store, store::event::NightStored{nightly.id, testbed});
  }
  transaction.commit();
  return {store::nightlies::get(context.store, nightly.id),
          *store::nightlies::night(context.store, nightly.id, testbed), true, unfit};
}

std::vector<BackfillResult> backfill(const Config& config, std::size_t count) {
  const std::vector<PlacedRevision> revisions = sources::last_builds(config, count);
  store::Store store(config.state_dir);
  store::require_own_store(store, config);
  if (store::is_renamed(store, config)) {
    throw bad_input(
        "project.name or project.branch has changed. Run `perfsheriff serve --once` first");
  }
  const std::optional<store::WatchedRange> watched = store::nightlies::watched(store);
  std::vector<BackfillResult> done;
  std::set<std::string> unfit;
  for (const PlacedRevision& placed : revisions) {
    for (const TestbedConfig& testbed : config.testbeds) {
      if (tasks::nightly_cells_on(config, testbed.name).empty() || unfit.contains(testbed.name))
        continue;
      // A build that is newer than the daemon's last nightly is not history yet. It must go through
      // detection, or its regression would be missed.
      const bool run_detection = watched && placed.position > watched->last;
      done.push_back(measure_nightly({store, config, system_clock().now()}, placed, testbed.name,
                                     run_detection));
      if (done.back().unfit) unfit.insert(testbed.name);
    }
  }
  store::accept_history(store, config, watched ? watched->first : revisions.back().position);
  return done;
}

void print_json(const std::vector<BackfillResult>& done) {
  Json builds = Json::array();
  for (const auto& [nightly, night, measured_now, unfit] : done) {
    builds.push_back({{"commit", report::or_null(nightly.revision.commit)},
                      {"version", report::or_null(nightly.revision.version)},
                      {"testbed", night.testbed},
                      {"state", name_of(night.state)},
                      {"measured_now", measured_now},
                      {"problem", report::or_null(night.problem)}});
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

namespace {

struct ImportArguments {
  std::string path;
  nightly::ImportOptions place;
  std::string format = "auto";
};

ExitStatus run_import(const ImportArguments& arguments, const CommonOptions& common) {
  const auto [commits, points, skipped] = nightly::import_files(
      require_config(common), arguments.place, arguments.path, arguments.format);
  if (common.json) {
    fmt::print("{{\"commits\":{},\"points\":{},\"skipped\":{}}}\n", commits, points, skipped);
  } else {
    fmt::print("Imported {} at {} to the testbed '{}'.\n", pluralize(points, "point"),
               pluralize(commits, "commit"), printable(arguments.place.testbed));
  }
  return ExitStatus::Done;
}

}  // namespace

Subcommand import_subcommand() {
  const auto arguments = std::make_shared<ImportArguments>();
  return {
      .name = "import",
      .summary = "Add results that were measured elsewhere to the history",
      .example = "perfsheriff import results.json --commit 1a2b3c4 --suite ops",
      .options =
          {{"FILE", &arguments->path, "A result file, a directory of them, or a data.js", true},
           {"--commit", &arguments->place.commit,
            "What was measured (default: as each file or its name says)"},
           {"--suite", &arguments->place.suite,
            "The suite of the results (default: as a data.js says)"},
           {"--testbed", &arguments->place.testbed, "Where they were measured (default: imported)"},
           {"--axis", &arguments->place.axes, "NAME=VALUE, for each axis of the suite's matrix"},
           {"--format", &arguments->format, "Their format (default: found by content)"}},
      .run = [arguments](const CommonOptions& common) { return run_import(*arguments, common); },
  };
}

namespace {

struct ExportArguments {
  std::string tests = "*";
  std::string suite = "*";
  std::string testbed = "*";
};

// Keeps the series whose `part` matches the glob. Throws bad input if none is left.
void filter_series(std::vector<store::StoredSeries>& all, const char* flag, const std::string& glob,
                   std::string SeriesKey::* part) {
  constexpr std::size_t kMostListed = 20;
  if (glob == "*") return;
  std::set<std::string> rejected;
  std::erase_if(all, [&](const store::StoredSeries& stored) {
    const std::string& name = stored.series.key.*part;
    if (part == &SeriesKey::name ? matches_name(glob, stored.series.key) : glob_match(glob, name)) {
      return false;
    }
    rejected.insert(printable(name));
    return true;
  });
  if (!all.empty()) return;
  const std::vector<std::string_view> names(rejected.begin(), rejected.end());
  const std::optional<std::string_view> nearest = closest_match(glob, names);
  throw bad_input_at({flag}, fmt::format("no series matches '{}'", printable(glob)),
                     names.empty()                 ? "The history is empty"
                     : names.size() <= kMostListed ? suggest(glob, names)
                     : nearest                     ? fmt::format("Did you mean '{}'?", *nearest)
                               : "A glob must match the whole name, as '*sort*' does");
}

ExitStatus export_history(const ExportArguments& arguments, const CommonOptions& common) {
  store::Store store = store::Store::existing(require_config(common).state_dir);
  std::vector<store::StoredSeries> wanted = store::series::all(store);
  filter_series(wanted, "--testbed", arguments.testbed, &SeriesKey::testbed);
  filter_series(wanted, "--suite", arguments.suite, &SeriesKey::suite);
  filter_series(wanted, "--tests", arguments.tests, &SeriesKey::name);

  const auto format_row = common.json ? report::history_json_row : report::history_csv_row;
  std::map<Id, Revision> revisions;
  std::string_view separator = "\n";
  fmt::print("{}", common.json ? "[" : report::kHistoryHeader);
  for (const store::StoredSeries& stored : wanted) {
    for (const Point& point : store::series::points(store, stored.id)) {
      const auto [known, added] = revisions.try_emplace(point.nightly);
      if (added) known->second = store::nightlies::get(store, point.nightly).revision;
      fmt::print("{}{}", separator, format_row(stored.series, known->second, point));
      if (common.json) separator = ",\n";
    }
  }
  fmt::print("{}\n", common.json ? "]" : "");
  return ExitStatus::Done;
}

}  // namespace

Subcommand export_subcommand() {
  const auto arguments = std::make_shared<ExportArguments>();
  return {
      .name = "export",
      .summary = "Print the history as CSV",
      .example = "perfsheriff export --tests 'sort/*' > history.csv",
      .options = {{"--tests", &arguments->tests, "Only the benchmarks that match this glob"},
                  {"--suite", &arguments->suite, "Only this suite"},
                  {"--testbed", &arguments->testbed, "Only this testbed"}},
      .run =
          [arguments](const CommonOptions& common) { return export_history(*arguments, common); },
  };
}

Subcommand convert_subcommand() {
  struct ConvertArguments {
    std::string file;
    std::string format = "auto";
  };
  const auto arguments = std::make_shared<ConvertArguments>();
  return {
      .name = "convert",
      .summary = "Print any benchmark's result file as perfsheriff's JSON",
      .example = "perfsheriff convert results.json",
      .options = {{"FILE", &arguments->file, "The result file, or - for standard input", true},
                  {"--format", &arguments->format, "Its format (default: found by content)"}},
      .run =
          [arguments](const CommonOptions&) {
            const std::string file = arguments->file == "-" ? "/dev/stdin" : arguments->file;
            const Results results = formats::read_results_file(file, arguments->format);
            const auto unknown =
                std::ranges::find(results.measurements, Better::Unknown, &Measurement::better);
            if (unknown != results.measurements.end()) {
              log::warning("{}", formats::unknown_direction_warning(unknown->name, unknown->unit));
            }
            formats::write_results(stdout, results);
            return ExitStatus::Done;
          },
  };
}

}  // namespace perfsheriff::cli
