// `torchbench detect`, in place of regression_detector.py.
#include <algorithm>
#include <cctype>
#include <memory>

#include "bot/cli/subcommands.h"
#include "bot/cli/torchbench/regression.h"
#include "bot/cli/torchbench/results.h"
#include "bot/cli/torchbench/workflow.h"
#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace torchbench {
namespace {

// How far back TorchBench looks for a control.
constexpr std::chrono::days kControlReach{7};

struct DetectArguments {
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

struct Detection {
  MetricsFile control;
  MetricsFile treatment;
  Signals signals;
  std::optional<Scores> scores;
  bool has_errors = false;
};

Day day_of_time(Time time) { return std::chrono::floor<std::chrono::days>(time); }

std::string default_output(const MetricsFile& file, Time now) {
  // The name comes from the file, and must not lead out of the folder.
  std::string folder = file.name.empty() ? "v2" : file.name;
  const auto unsafe = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-';
  };
  std::ranges::replace_if(folder, unsafe, '_');
  std::string time = iso_time(now);
  std::erase_if(time, [](unsigned char letter) { return std::isdigit(letter) == 0; });
  return fmt::format(".userbenchmark/{}/regression-{}.yaml", folder, time);
}

std::string describe(const Scores& scores) {
  return fmt::format("TorchBench score: {:.2f} -> {:.2f}", scores.control, scores.treatment);
}

// Three of these must fit in an issue.
std::string section(std::string_view title, const std::vector<std::string>& items) {
  std::string text = items.empty() ? "" : fmt::format("{}:", title);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (text.size() > markdown::kBodyLimit / 4) {
      return text + fmt::format("\n- and {} more, in the regression file", items.size() - i);
    }
    text += "\n- " + items[i];
  }
  return text;
}

std::string section(std::string_view title, const Entries& entries) {
  std::vector<std::string> items;
  items.reserve(entries.size());
  for (const Entry& entry : entries) {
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

std::string issue_body(const Detection& found, const std::vector<std::string>& owners) {
  std::vector<std::string> affected;
  affected.reserve(found.signals.changes.size());
  for (const Change& change : found.signals.changes) {
    affected.push_back(issue_text(change.control.key) + ": " +
                       (change.delta ? fmt::format("{:+.5f}%", 100 * *change.delta)
                                     : issue_text(change.control.text) + " -> " +
                                           issue_text(change.treatment.text)));
  }
  return markdown::paragraphs(
             {"A performance signal or a runtime error was found in TorchBench's results.",
              build_lines("Base", found.control), build_lines("Affected", found.treatment),
              found.scores ? describe(*found.scores) : "", section("Affected Tests", affected),
              section("Tests that no longer run", found.signals.control_only),
              section("Tests that are new", found.signals.treatment_only),
              found.has_errors ? "An errors log was found: see the logs of the run." : "",
              issue_footer(owners)}) +
         "\n";
}

std::string json_of(const Detection& found, const Json& output, const Json& issue) {
  Json json = Json::object();
  json["detected"] = !issue.is_null();
  json["output"] = output;
  json["issue"] = issue;
  json["details"] = Json::object();
  for (const Change& change : found.signals.changes) {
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

MetricsFile read_latest(const Archive& archive, Day first, Day last) {
  Archive::File file = archive.latest(Archive::Kind::Metrics, first, last);
  log::info("reading {}", file.name);
  return read_metrics(std::move(file.content), file.name);
}

// A run that is not named is the platform's: the treatment is its last of the end date, and the
// control its last of the week before.
Detection read_runs(const DetectArguments& arguments) {
  if (arguments.control) {
    return {read_metrics_file(*arguments.control),
            read_metrics_file(required(arguments.treatment, "--treatment", "with --control"))};
  }
  const std::string& platform = required(arguments.platform, "--platform", "without --control");
  Detection found;
  std::optional<Day> end;
  std::vector<fs::path> folders;
  if (arguments.treatment) {
    found.treatment = read_metrics_file(*arguments.treatment);
    end = day_of_file(*arguments.treatment);
    folders.push_back(fs::absolute(*arguments.treatment).parent_path());
  }
  if (!end) {
    end = parse_day(required(arguments.end_date, "--end-date",
                             "unless --treatment is named as metrics-20240131180000.json"),
                    "--end-date");
  }
  const Archive archive(arguments.treatment
                            ? found.treatment.name
                            : required(arguments.name, "--name", "without --treatment"),
                        platform, std::move(folders));
  if (!arguments.treatment) found.treatment = read_latest(archive, *end, *end);
  if (arguments.start_date) {
    const Day start = parse_day(*arguments.start_date, "--start-date");
    found.control = read_latest(archive, start, start);
  } else {
    found.control = read_latest(archive, *end - kControlReach, *end - std::chrono::days(1));
  }
  return found;
}

ExitStatus download_regression(const DetectArguments& arguments, const CommonOptions& common) {
  constexpr std::string_view kWhen = "with --download-from-s3";
  const std::string& output = required(arguments.output, "--output", kWhen);
  const Day end = parse_day(required(arguments.end_date, "--end-date", kWhen), "--end-date");
  const std::string& name = required(arguments.name, "--name", kWhen);
  const Archive archive(name, required(arguments.platform, "--platform", kWhen), {});
  const Archive::File file =
      archive.latest(Archive::Kind::Regression, end - std::chrono::days(1), end);
  write_file(output, file.content);
  log::info("wrote {} to {}", file.name, output);
  if (common.json) fmt::print("{}\n", dump_json({{"output", output}}, 2));
  return ExitStatus::Done;
}

ExitStatus detect(DetectArguments arguments, const CommonOptions& common) {
  if (arguments.download) return download_regression(arguments, common);
  if (arguments.owners.empty() && !arguments.more_owners.empty()) {
    throw bad_input("'{}' follows no flag", printable(arguments.more_owners.front()));
  }
  std::ranges::copy(arguments.more_owners, std::back_inserter(arguments.owners));
  std::optional<double> threshold;
  if (arguments.threshold) threshold = parse_threshold(*arguments.threshold);

  const Branch branch =
      arguments.branch ? parse_name<Branch>(*arguments.branch) : branch_of_checkout();

  Detection found = read_runs(arguments);
  found.signals = find_signals(found.control, found.treatment, branch, threshold);
  found.has_errors = fs::exists(arguments.errors_path);
  if (arguments.reference) {
    found.scores = {score_of(found.control, *arguments.reference),
                    score_of(found.treatment, *arguments.reference)};
  }
  if (!found.control.commit.empty() && found.control.commit == found.treatment.commit) {
    log::warning("both files name the same commit, {}", found.control.commit);
  }

  const Time now = system_clock().now();
  Json output;
  Json issue;
  std::string report = "No performance signal.\n";
  if (!found.signals.empty()) {
    const std::string path = arguments.output.value_or(default_output(found.control, now));
    write_file(path, regression_yaml(found.control, found.treatment, found.signals, threshold));
    log::info("wrote {}", path);
    output = path;
  }
  if (!found.signals.empty() || found.has_errors) {
    report = issue_body(found, arguments.owners);
    write_file(arguments.issue_path, report);
    issue = arguments.issue_path;
    // The bisection's workflow fetches the regression file by this date, which is in its name.
    export_variable("TORCHBENCH_REGRESSION_DETECTED", text_of_day(day_of_time(now)));
    if (found.control.version == Version::V2) {
      export_variable("TORCHBENCH_PERF_SIGNAL", found.treatment.pytorch_version);
    }
  } else if (found.scores) {
    report += describe(*found.scores) + "\n";
  }
  fmt::print("{}", common.json ? json_of(found, output, issue) + "\n" : report);
  return ExitStatus::Done;
}

}  // namespace
}  // namespace torchbench

Subcommand torchbench_detect_subcommand() {
  const auto arguments = std::make_shared<torchbench::DetectArguments>();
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

}  // namespace perfsheriff
