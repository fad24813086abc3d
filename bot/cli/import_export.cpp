// `import`, `export` and `convert`: add outside results to the history, print the history, and
// print a result file in perfsheriff's own format.

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "bot/cli/options.h"
#include "bot/cli/subcommands.h"
#include "bot/config/rules.h"
#include "bot/nightly/importer.h"
#include "bot/report/history.h"
#include "bot/store/nightlies.h"
#include "bot/store/series.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/formats/metric.h"

namespace perfsheriff {
namespace {

struct ImportArguments {
  std::string path;
  ImportOptions place;
  std::string format = "auto";
};

ExitStatus run_import(const ImportArguments& arguments, const CommonOptions& common) {
  const auto [commits, points, skipped] =
      import_files(require_config(common), arguments.place, arguments.path, arguments.format);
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
void filter_series(std::vector<StoredSeries>& all, const char* flag, const std::string& glob,
                   std::string SeriesKey::* part) {
  constexpr std::size_t kMostListed = 20;
  if (glob == "*") return;
  std::set<std::string> rejected;
  std::erase_if(all, [&](const StoredSeries& stored) {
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
  Store store = Store::existing(require_config(common).state_dir);
  std::vector<StoredSeries> wanted = series::all(store);
  filter_series(wanted, "--testbed", arguments.testbed, &SeriesKey::testbed);
  filter_series(wanted, "--suite", arguments.suite, &SeriesKey::suite);
  filter_series(wanted, "--tests", arguments.tests, &SeriesKey::name);

  const auto format_row = common.json ? history_json_row : history_csv_row;
  std::map<Id, Revision> revisions;
  std::string_view separator = "\n";
  fmt::print("{}", common.json ? "[" : kHistoryHeader);
  for (const StoredSeries& stored : wanted) {
    for (const Point& point : series::points(store, stored.id)) {
      const auto [known, added] = revisions.try_emplace(point.nightly);
      if (added) known->second = nightlies::get(store, point.nightly).revision;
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
  struct Arguments {
    std::string file;
    std::string format = "auto";
  };
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "convert",
      .summary = "Print any benchmark's result file as perfsheriff's JSON",
      .example = "perfsheriff convert results.json",
      .options = {{"FILE", &arguments->file, "The result file, or - for standard input", true},
                  {"--format", &arguments->format, "Its format (default: found by content)"}},
      .run =
          [arguments](const CommonOptions&) {
            const std::string file = arguments->file == "-" ? "/dev/stdin" : arguments->file;
            const Results results = read_results_file(file, arguments->format);
            const auto unknown =
                std::ranges::find(results.measurements, Better::Unknown, &Measurement::better);
            if (unknown != results.measurements.end()) {
              log::warning("{}", unknown_direction_warning(unknown->name, unknown->unit));
            }
            write_results(stdout, results);
            return ExitStatus::Done;
          },
  };
}

}  // namespace perfsheriff
