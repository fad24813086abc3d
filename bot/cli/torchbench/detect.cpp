// `torchbench detect`: replaces TorchBench's regression_detector.py. It compares two runs, and
// writes the regression YAML and an issue's body.

#include <algorithm>
#include <cctype>
#include <memory>

#include "bot/cli/command_line.h"
#include "bot/cli/torchbench/regression.h"
#include "bot/cli/torchbench/results.h"
#include "bot/cli/torchbench/workflow.h"
#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::cli {
namespace torchbench {
namespace {

// How far back TorchBench looks for a control.
constexpr std::chrono::days kControlLookback{7};

struct DetectFlags {
  std::optional<std::string> control;
  std::optional<std::string> treatment;
  std::optional<std::string> output;
  std::string issue_path = "gh-issue.md";
  std::string errors_path = "errors.txt";
  std::vector<std::string> owners;
  std::vector<std::string> more_owners;
  std::optional<std::string> threshold;
  std::optional<std::string> reference;
  std::optional<std::string> branch;
  std::optional<std::string> name;
  std::optional<std::string> platform;
  std::optional<std::string> start_date;
  std::optional<std::string> end_date;
  bool download = false;
};

struct Scores {
  double control = 0;
  double treatment = 0;
};

struct ComparedRuns {
  MetricsFile control;
  MetricsFile treatment;
  RunDifferences differences;
  std::optional<Scores> scores;
  bool has_errors = false;
};

Day utc_day(Time time) { return std::chrono::floor<std::chrono::days>(time); }

std::string default_output(const MetricsFile& file, Time now) {
  // The name comes from an untrusted file, and must not lead out of the directory.
  std::string directory = file.name.empty() ? "v2" : file.name;
  const auto unsafe = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-';
  };
  std::ranges::replace_if(directory, unsafe, '_');
  std::string time = iso_time(now);
  std::erase_if(time, [](unsigned char letter) { return std::isdigit(letter) == 0; });
  return fmt::format(".userbenchmark/{}/regression-{}.yaml", directory, time);
}

std::string describe(const Scores& scores) {
  return fmt::format("TorchBench score: {:.2f} -> {:.2f}", scores.control, scores.treatment);
}

// An issue has three such sections, so each is cut at a quarter of the size limit.
std::string section(std::string_view title, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : fmt::format("{}:", title);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (text.size() > report::markdown::kBodyLimit / 4) {
      return text + fmt::format("\n- and {} more, in the regression file", items.size() - i);
    }
    text += "\n- " + items[i];
  }
  return text;
}

std::string section(std::string_view title, const RawValues& entries) {
  std::vector<std::string> items;
  items.reserve(entries.size());
  for (const RawValue& entry : entries) {
    items.push_back(issue_text(entry.key) + ": " + issue_text(entry.text));
  }
  return section(title, items);
}

std::string build_lines(std::string_view side, const MetricsFile& file) {
  std::string commit = fmt::format("{} PyTorch commit: {}", side, issue_text(file.commit));
  if (file.pytorch_version.empty()) return commit;
  return fmt::format("{} PyTorch version: {}\n\n{}", side, issue_text(file.pytorch_version),
                     commit);
}

std::string issue_body(const ComparedRuns& found, const std::vector<std::string>& owners) {
  std::vector<std::string> affected;
  affected.reserve(found.differences.changes.size());
  for (const MetricChange& change : found.differences.changes) {
    affected.push_back(issue_text(change.control.key) + ": " +
                       (change.delta ? fmt::format("{:+.5f}%", 100 * *change.delta)
                                     : issue_text(change.control.text) + " -> " +
                                           issue_text(change.treatment.text)));
  }
  return report::markdown::paragraphs(
             {"A performance signal or a runtime error was found in TorchBench's results.",
              build_lines("Base", found.control), build_lines("Affected", found.treatment),
              found.scores ? describe(*found.scores) : "", section("Affected Tests", affected),
              section("Tests that no longer run", found.differences.control_only),
              section("Tests that are new", found.differences.treatment_only),
              found.has_errors ? "An errors log was found: see the logs of the run." : "",
              issue_footer(owners)}) +
         "\n";
}

std::string detection_json(const ComparedRuns& found, const Json& output, const Json& issue) {
  Json json = Json::object();
  json["detected"] = !issue.is_null();
  json["output"] = output;
  json["issue"] = issue;
  json["details"] = Json::object();
  for (const MetricChange& change : found.differences.changes) {
    json["details"][change.control.key] =
        change.delta ? Json(*change.delta) : Json(change.transition());
  }
  if (found.scores) {
    json["score"] = {{"control", found.scores->control}, {"treatment", found.scores->treatment}};
  }
  return dump_json(json, 2);
}

const std::string& required(const std::optional<std::string>& value, std::string_view flag,
                            std::string_view when) {
  if (!value) throw bad_input("{} is required {}", flag, when);
  return *value;
}

MetricsFile read_latest(const RunArchive& archive, Day first, Day last) {
  RunArchive::File file = archive.latest(RunArchive::Kind::Metrics, first, last);
  log::info("reading {}", file.name);
  return read_metrics(std::move(file.content), file.name);
}

// Reads the two runs. One that is not given as a file comes from the platform's archive: the
// treatment is the last run on the end date, and the control is the last run of the week before.
ComparedRuns read_runs(const DetectFlags& arguments) {
  if (arguments.control) {
    return {read_metrics_file(*arguments.control),
            read_metrics_file(required(arguments.treatment, "--treatment", "with --control"))};
  }
  const std::string& platform = required(arguments.platform, "--platform", "without --control");
  ComparedRuns found;
  std::optional<Day> end;
  std::vector<fs::path> directories;
  if (arguments.treatment) {
    found.treatment = read_metrics_file(*arguments.treatment);
    end = day_in_file_name(*arguments.treatment);
    directories.push_back(fs::absolute(*arguments.treatment).parent_path());
  }
  if (!end) {
    end = parse_day(required(arguments.end_date, "--end-date",
                             "unless --treatment is named as metrics-20240131180000.json"),
                    "--end-date");
  }
  const RunArchive archive(arguments.treatment
                               ? found.treatment.name
                               : required(arguments.name, "--name", "without --treatment"),
                           platform, std::move(directories));
  if (!arguments.treatment) found.treatment = read_latest(archive, *end, *end);
  if (arguments.start_date) {
    const Day start = parse_day(*arguments.start_date, "--start-date");
    found.control = read_latest(archive, start, start);
  } else {
    found.control = read_latest(archive, *end - kControlLookback, *end - std::chrono::days(1));
  }
  return found;
}

ExitStatus download_regression(const DetectFlags& arguments, const CommonOptions& common) {
  constexpr std::string_view kWhen = "with --download-from-s3";
  const std::string& output = required(arguments.output, "--output", kWhen);
  const Day end = parse_day(required(arguments.end_date, "--end-date", kWhen), "--end-date");
  const std::string& name = required(arguments.name, "--name", kWhen);
  const RunArchive archive(name, required(arguments.platform, "--platform", kWhen), {});
  const RunArchive::File file =
      archive.latest(RunArchive::Kind::Regression, end - std::chrono::days(1), end);
  write_file(output, file.content);
  log::info("wrote {} to {}", file.name, output);
  if (common.json) fmt::print("{}\n", dump_json({{"output", output}}, 2));
  return ExitStatus::Done;
}

ExitStatus detect(DetectFlags arguments, const CommonOptions& common) {
  if (arguments.download) return download_regression(arguments, common);
  if (arguments.owners.empty() && !arguments.more_owners.empty()) {
    throw bad_input("'{}' follows no flag", printable(arguments.more_owners.front()));
  }
  std::ranges::copy(arguments.more_owners, std::back_inserter(arguments.owners));
  std::optional<double> threshold;
  if (arguments.threshold) threshold = parse_threshold(*arguments.threshold);

  const Branch branch = arguments.branch ? parse_name<Branch>(*arguments.branch) : detect_branch();

  ComparedRuns found = read_runs(arguments);
  found.differences = find_differences(found.control, found.treatment, branch, threshold);
  found.has_errors = fs::exists(arguments.errors_path);
  if (arguments.reference) {
    found.scores = {compute_score(found.control, *arguments.reference),
                    compute_score(found.treatment, *arguments.reference)};
  }
  if (!found.control.commit.empty() && found.control.commit == found.treatment.commit) {
    log::warning("both files name the same commit, {}", found.control.commit);
  }

  const Time now = system_clock().now();
  Json output;
  Json issue;
  std::string report = "No performance signal.\n";
  if (!found.differences.empty()) {
    const std::string path = arguments.output.value_or(default_output(found.control, now));
    write_file(path, regression_yaml(found.control, found.treatment, found.differences, threshold));
    log::info("wrote {}", path);
    output = path;
  }
  if (!found.differences.empty() || found.has_errors) {
    report = issue_body(found, arguments.owners);
    write_file(arguments.issue_path, report);
    issue = arguments.issue_path;
    // The bisection's workflow fetches the regression file by this date, which is in the file's
    // name.
    export_variable("TORCHBENCH_REGRESSION_DETECTED", format_day(utc_day(now)));
    if (found.control.version == Version::V2) {
      export_variable("TORCHBENCH_PERF_SIGNAL", found.treatment.pytorch_version);
    }
  } else if (found.scores) {
    report += describe(*found.scores) + "\n";
  }
  fmt::print("{}", common.json ? detection_json(found, output, issue) + "\n" : report);
  return ExitStatus::Done;
}

}  // namespace
}  // namespace torchbench

Subcommand torchbench_detect_subcommand() {
  const auto arguments = std::make_shared<torchbench::DetectFlags>();
  std::vector<Option> options{
      {"--control", &arguments->control, "The earlier run's metrics file"},
      {"--treatment", &arguments->treatment, "The later run's"},
      {"--output", &arguments->output, "The regression YAML (default: under .userbenchmark/)"},
      {"--gh-issue-path", &arguments->issue_path, "The issue's body (default: gh-issue.md)"},
      {"--errors-path", &arguments->errors_path, "A log whose existence is a signal (errors.txt)"},
      {"--owner", &arguments->owners, "Whom the issue should cc"},
      {"OWNER", &arguments->more_owners, "More owners, after --owner"},
      {"--threshold", &arguments->threshold, "In place of the userbenchmark's own, such as 7%"},
      {"--score-reference", &arguments->reference, "TorchBench's reference YAML, for the score"},
      {"--branch", &arguments->branch,
       "Whose rule for torch-nightly: main or v3.0 (the checkout's)"},
      {"--platform", &arguments->platform, "Without --control: whose earlier run to take"},
      {"--name", &arguments->name, "Without --treatment: the userbenchmark"},
      {"--start-date", &arguments->start_date, "The control's day (default: the last before)"},
      {"--end-date", &arguments->end_date, "The treatment's day, as 2024-01-31"},
      {"--download-from-s3", &arguments->download, "Only fetch the end date's regression YAML"}};
  return {
      .name = "torchbench detect",
      .summary = "Stand in for TorchBench's tools: compare two runs as regression_detector.py does",
      .example = "perfsheriff torchbench detect --control old.json --treatment new.json",
      .options = std::move(options),
      .run = [arguments](
                 const CommonOptions& common) { return torchbench::detect(*arguments, common); },
  };
}

}  // namespace perfsheriff::cli
