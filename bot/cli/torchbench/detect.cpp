// `torchbench detect`, in place of regression_detector.py.
#include <algorithm>
#include <cctype>
#include <memory>

#include "bot/cli/subcommand.h"
#include "bot/cli/torchbench/score.h"
#include "bot/cli/torchbench/signals.h"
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
  RefusedFlags refused;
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

std::string default_output(const MetricsFile& file) {
  // The name comes from the file, and must not lead out of the folder.
  std::string folder = file.name.empty() ? "v2" : file.name;
  const auto unsafe = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-';
  };
  std::ranges::replace_if(folder, unsafe, '_');
  std::string time = iso_time(system_clock().now());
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

ExitStatus detect(DetectArguments arguments, const CommonOptions& common) {
  arguments.refused.check();
  if (!arguments.control || !arguments.treatment) {
    throw bad_input("{} is required: results are not fetched from S3",
                    arguments.control ? "--treatment" : "--control");
  }
  if (arguments.owners.empty() && !arguments.more_owners.empty()) {
    throw bad_input("'{}' follows no flag", printable(arguments.more_owners.front()));
  }
  std::ranges::copy(arguments.more_owners, std::back_inserter(arguments.owners));
  std::optional<double> threshold;
  if (arguments.threshold) threshold = parse_threshold(*arguments.threshold);

  Detection found{read_metrics_file(*arguments.control), read_metrics_file(*arguments.treatment)};
  found.signals = find_signals(found.control, found.treatment, threshold);
  found.has_errors = fs::exists(arguments.errors_path);
  if (arguments.reference) {
    found.scores = {score_of(found.control, *arguments.reference),
                    score_of(found.treatment, *arguments.reference)};
  }
  if (!found.control.commit.empty() && found.control.commit == found.treatment.commit) {
    log::warning("both files name the same commit, {}", found.control.commit);
  }

  Json output;
  Json issue;
  std::string report = "No performance signal.\n";
  if (!found.signals.empty()) {
    const std::string path = arguments.output.value_or(default_output(found.control));
    write_file(path, regression_yaml(found.control, found.treatment, found.signals, threshold));
    log::info("wrote {}", path);
    output = path;
  }
  if (!found.signals.empty() || found.has_errors) {
    report = issue_body(found, arguments.owners);
    write_file(arguments.issue_path, report);
    issue = arguments.issue_path;
    export_variable("TORCHBENCH_REGRESSION_DETECTED", found.treatment.commit);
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
  using Takes = torchbench::RefusedFlags::Takes;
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
      {"--score-reference", &arguments->reference, "TorchBench's reference YAML, for the score"}};
  const std::string why = "Nothing is fetched from S3: give files with --control and --treatment";
  for (const char* flag : {"--name", "--platform", "--start-date", "--end-date"}) {
    options.push_back(arguments->refused.add(flag, Takes::Value, why));
  }
  options.push_back(arguments->refused.add("--download-from-s3", Takes::Nothing, why));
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
