// `compare`: compares two result files, or measures two commits or versions in interleaved runs.

#include "bot/analysis/compare.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <unistd.h>

#include "bot/analysis/aggregates.h"
#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/config/config.h"
#include "bot/config/rules.h"
#include "bot/report/comparison.h"
#include "bot/report/rows.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/git/submodules.h"
#include "bot/sources/source.h"
#include "bot/tasks/renames.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/formats/metric.h"
#include "core/model/job_result.h"

namespace perfsheriff::cli {
namespace {

struct CompareArguments {
  std::string before;
  std::string after;
  MeasureOptions measure;
  std::optional<std::string> geomean_threshold;
  bool check = false;
  bool markdown = false;
  std::vector<std::string> old_pins;  // NAME=SHA
  std::vector<std::string> new_pins;
  bool rebuild = false;
  bool same_sources = false;
};

struct CompareOutcome {
  report::ComparisonReport report;
  bool build_failed = false;
  bool unfit = false;  // Whether a `strict` testbed refused to measure on its machine.
};

bool is_file(const std::string& name) {
  std::error_code absent;
  return fs::exists(name, absent) && !fs::is_directory(name, absent);
}

// Comparing files needs no configuration. One that does not load is ignored, since config.yaml may
// belong to another program.
Config config_for_files(const CommonOptions& common) {
  if (common.config) return require_config(common);
  try {
    if (const std::optional<fs::path> file = find_config()) return load_config(*file);
  } catch (const Error& error) {
    log::warning("comparing without the configuration's rules: {}", error.what());
  }
  return {};
}

SeriesFilter filter_for(const CompareArguments& arguments) {
  SeriesFilter filter = make_series_filter(arguments.measure);
  if (const std::optional<std::string>& text = arguments.geomean_threshold) {
    try {
      filter.geomean_threshold = *text == "off" ? 0 : parse_threshold(*text);
    } catch (const Error& error) {
      throw bad_input_at({"--geomean-threshold"}, error.what());
    }
  }
  return filter;
}

void add_geomean_row(report::ComparisonReport& report, double threshold) {
  const std::optional<Comparison> row = analysis::compare_geomean(report.rows, threshold);
  if (!row) {
    report.warnings.push_back(fmt::format(
        "--geomean-threshold needs {} timings that both files have", analysis::kMinGeomeanTimings));
  } else if (row->verdict == Verdict::Unchanged ||
             !analysis::is_explained(*row, threshold, report.rows)) {
    report.rows.push_back(*row);
  }
}

CompareOutcome compare_files(const CompareArguments& arguments, const CommonOptions& common) {
  const Config config = config_for_files(common);
  const SeriesFilter filter = filter_for(arguments);
  const std::string format = arguments.measure.format.value_or("auto");
  const auto read = [&](const std::string& file) {
    Results results = formats::read_results_file(file, format);
    if (results.measurements.empty()) {
      throw bad_input_at({file}, "there are no results in it", "Check that the benchmark ran");
    }
    return results;
  };
  Results before = read(arguments.before);
  Results after = read(arguments.after);
  const Workload workload{.suite = arguments.measure.suite.value_or("")};
  report::ComparisonReport report{arguments.before, arguments.after};
  report.warnings = tasks::pair_results(config, workload.suite, before, after);
  report.rows = analysis::compare_results(before, after, [&](const Measurement& measurement) {
    const Series series = tasks::series_of(config, "", workload, measurement);
    const std::optional<double> threshold = tasks::threshold_in(filter, config, series.key);
    return threshold ? std::optional(SeriesThreshold{series, *threshold}) : std::nullopt;
  });
  if (filter.geomean_threshold > 0.0) add_geomean_row(report, *filter.geomean_threshold);
  report.controls = analysis::find_controls(report.rows, config);
  const bool same_commit =
      before.commit.starts_with(after.commit) || after.commit.starts_with(before.commit);
  if (same_commit && !before.commit.empty() && !after.commit.empty()) {
    report.warnings.push_back(
        fmt::format("both files name the same commit, {}, so a change is noise, the machine or "
                    "uncommitted work",
                    short_sha(after.commit)));
  }
  return {std::move(report)};
}

// Returns the commit that a published version was built from. A published build is never compared
// with a compiled one, so if one side is compiled, both are.
Revision source_revision_to_compile(const Config& config, const Task& task,
                                    const Revision& published) {
  const auto compiles = [](const SuiteCell& cell) { return !cell.recipe.command.empty(); };
  Revision source;
  if (std::ranges::all_of(task.cells, compiles))
    source = sources::find_version_commit(config, published);
  if (source.commit.empty()) {
    throw bad_input(
        "a published build is never compared with a compiled one, and {} cannot be compiled: that "
        "needs a build command, and a commit that is known. Give two versions, or two commits",
        published.version);
  }
  log::info("the other side is compiled, so {} is too, from {}", published.version,
            label_of(source));
  return source;
}

// Applies pins of the form NAME=SHA. NAME is a companion's name, or else a submodule's path.
void apply_pins(const Config& config, const std::string& flag, const std::vector<std::string>& pins,
                Revision& revision) {
  for (const std::string& text : pins) {
    const std::size_t sign = text.rfind('=');
    if (sign == std::string::npos || sign == 0 || !git::is_full_sha(text.substr(sign + 1))) {
      throw bad_input_at({flag}, fmt::format("'{}' names no commit", printable(text)),
                         "Write COMPANION=SHA or SUBMODULE_PATH=SHA, with the full SHA");
    }
    const Pin pin{text.substr(0, sign), text.substr(sign + 1)};
    const bool is_companion =
        std::ranges::count(config.project.companions, pin.name, &CompanionConfig::name) > 0;
    if (!is_companion &&
        (is_published(revision) || !sources::may_hold_submodule(config, revision, pin.name))) {
      throw bad_input_at({flag}, fmt::format("'{}' is neither a companion nor a submodule of {}",
                                             printable(pin.name), label_of(revision)));
    }
    std::vector<Pin>& list = is_companion ? revision.companions : revision.submodules;
    const auto earlier = std::ranges::find(list, pin.name, &Pin::name);
    (earlier != list.end() ? *earlier : list.emplace_back()) = pin;
  }
}

void apply_build_options(const CompareArguments& arguments, const Config& config,
                         CompareRequest& request) {
  apply_pins(config, "--old-pin", arguments.old_pins, request.before);
  apply_pins(config, "--new-pin", arguments.new_pins, request.after);
  if (arguments.same_sources) {
    request.before.overlay.commit = request.after.commit;
    for (const SuiteConfig& suite : config.suites) {
      std::ranges::copy(suite.sources, std::back_inserter(request.before.overlay.globs));
    }
    if (is_published(request.before) || request.before.overlay.globs.empty()) {
      throw bad_input_at({"--same-sources"}, "it needs two commits, and the benchmarks' own files",
                         "Name those with --sources, or a suite's `sources`");
    }
  }
  if (arguments.rebuild) {
    const std::string now =
        short_hash(fmt::format("{}", system_clock().now().time_since_epoch().count()));
    request.before.copy = "old-" + now;
    request.after.copy = "new-" + now;
  }
}

CompareOutcome compare_builds(const CompareArguments& arguments, const CommonOptions& common) {
  if (!arguments.measure.run && !arguments.measure.config_text && !common.config &&
      !find_config()) {
    throw bad_input(
        "neither '{}' nor '{}' is a file. To compare them as commits, give a benchmark command "
        "with --run, or write a configuration with `perfsheriff init`",
        arguments.before, arguments.after);
  }
  const Config config = make_config(arguments.measure, common);
  Task task = make_task(arguments.measure, config);
  CompareRequest request{.filter = filter_for(arguments)};
  request.before = sources::resolve_build(config, arguments.before).revision;
  request.after = sources::resolve_build(config, arguments.after).revision;
  if (!is_same_kind(request.before, request.after)) {
    Revision& published = is_published(request.before) ? request.before : request.after;
    published = source_revision_to_compile(config, task, published);
  }
  apply_build_options(arguments, config, request);
  task.request = request;

  Task ended = run_task_to_end(config, task);
  // An unfit machine is reported as a result. Under --check it is an error, so that it cannot pass.
  if (const auto reason = unfit_machine_reason(ended); reason && !arguments.check) {
    return {.report = report::make_comparison_report(request, {.warnings = {*reason}}, config),
            .unfit = true};
  }
  const auto answer = std::get<CompareAnswer>(answer_or_throw(std::move(ended)));
  CompareOutcome outcome{report::make_comparison_report(request, answer, config),
                         std::ranges::any_of(answer.failures, &CellFailure::at_build)};
  if (answer.rows.empty() && !answer.failures.empty()) {
    throw give_up("nothing could be compared: {}",
                  outcome.report.warnings.at(answer.warnings.size()));
  }
  outcome.report.profiles = profile_changes(config, task, answer.rows);
  return outcome;
}

report::Colour colour_of_output() {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  const bool plain = (no_color != nullptr && *no_color != '\0') ||
                     (terminal != nullptr && std::string_view(terminal) == "dumb");
  return ::isatty(STDOUT_FILENO) == 1 && !plain ? report::Colour::On : report::Colour::Off;
}

bool was_compared(const Comparison& row) {
  return row.before && row.after && row.verdict != Verdict::Incomparable;
}

ExitStatus compare(const CompareArguments& arguments, const CommonOptions& common) {
  if (arguments.markdown && common.json) throw bad_input("give either --markdown or --json");
  const MeasureOptions& given = arguments.measure;
  const bool files = !given.run && !given.build && !given.repo && !given.config_text &&
                     (is_file(arguments.before) || is_file(arguments.after));
  auto [report, build_failed, unfit] =
      files ? compare_files(arguments, common) : compare_builds(arguments, common);
  // An empty table must not pass a check.
  if (report.rows.empty() && !unfit) {
    throw bad_input(
        "no benchmark is left to compare. Check the results, --tests ('{}') and the "
        "rules that ignore benchmarks",
        given.tests);
  }
  const auto lacks_direction = [](const Comparison& row) {
    return row.series.better == Better::Unknown;
  };
  if (const auto row = std::ranges::find_if(report.rows, lacks_direction);
      row != report.rows.end()) {
    report.warnings.push_back(
        formats::unknown_direction_warning(row->series.key.name, row->series.unit));
  }
  for (const std::string& warning : report.warnings) log::warning("{}", warning);
  fmt::print("{}", common.json          ? report::comparison_json(report)
                   : arguments.markdown ? report::comparison_markdown(report)
                                        : report::comparison_text(report, colour_of_output()));
  const bool regressed = build_failed || std::ranges::any_of(report.rows, analysis::is_regression);
  if (!regressed && !unfit && std::ranges::none_of(report.rows, was_compared)) {
    constexpr std::string_view kNoPairs =
        "no benchmark could be compared. If they were renamed, add a rule with renamed_from";
    if (arguments.check) throw bad_input("{}", kNoPairs);
    log::warning("{}", kNoPairs);
  }
  return arguments.check && regressed ? ExitStatus::Regression : ExitStatus::Done;
}

}  // namespace

Subcommand compare_subcommand() {
  const auto arguments = std::make_shared<CompareArguments>();
  std::vector<Option> options{
      {"OLD", &arguments->before, "A result file, or a version, a SHA, a tag or a branch", true},
      {"NEW", &arguments->after, "The same, to compare with it", true},
      {"--check", &arguments->check, "Exit with 1 if a benchmark regressed or stopped working"},
      {"--geomean-threshold", &arguments->geomean_threshold,
       "The threshold of the geometric mean, or `off` (default: 2%, and off for files)"},
      {"--markdown", &arguments->markdown, "Print a table for GitHub"},
      {"--old-pin", &arguments->old_pins, "Build OLD with this companion or submodule: NAME=SHA"},
      {"--new-pin", &arguments->new_pins, "The same for NEW"},
      {"--rebuild", &arguments->rebuild, "Build both anew, even if they are the same commit"},
      {"--same-sources", &arguments->same_sources, "Give OLD the benchmarks' own files of NEW"}};
  add_measure_options(arguments->measure, options);
  return {
      .name = "compare",
      .summary = "Compare two result files, or two commits or versions in interleaved runs",
      .example = "perfsheriff compare old.json new.json --check",
      .options = std::move(options),
      .run = [arguments](const CommonOptions& common) { return compare(*arguments, common); },
  };
}

}  // namespace perfsheriff::cli
