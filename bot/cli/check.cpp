// `check`: validates the configuration, and tests everything that the daemon depends on. With --run
// it also makes a trial run: it builds the tip, runs each suite once, and estimates the machine
// time. A trial run records no history.

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "bot/analysis/compare.h"
#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/cli/run_task.h"
#include "bot/executors/executor.h"
#include "bot/github/permissions.h"
#include "bot/model/task.h"
#include "bot/report/json.h"
#include "bot/report/rows.h"
#include "bot/sources/git/git_source.h"
#include "bot/sources/git/submodules.h"
#include "bot/sources/source.h"
#include "bot/store/store.h"
#include "bot/tasks/suite_cells.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/state_directory.h"
#include "core/model/units.h"
#include "core/process/sandbox.h"

namespace perfsheriff::cli {
namespace {

// Estimated machine time on one testbed.
struct CostEstimate {
  Duration builds{0};  // Building one commit for all suites.
  Duration night{0};
  // This and `bisection` are for the most expensive suite, with no filter.
  Duration confirmation{0};
  Duration bisection{0};
  Duration backfill{0};
};

struct TrialRun {
  std::string testbed;
  Revision revision;
  MeasureAnswer answer;
  CostEstimate cost;
};

// The fewest rounds that can prove a change, each with one run of both builds.
constexpr int kConfirmationRuns = 2 * analysis::kInterimAnalyses[1];
// A typical search of 30 commits halves the range five times, and rebuilds both ends. The number of
// runs is the simulated average, rounded: docs/figures.md gives 74.
constexpr int kSearchedCommits = 30;
constexpr int kBisectionBuilds = 7;
constexpr int kBisectionRuns = 70;
constexpr int kBackfilledCommits = 20;
constexpr std::size_t kValuesShown = 40;  // The limit for each cell of a suite.

CostEstimate estimate_cost(const std::vector<SuiteCell>& cells, const MeasureAnswer& answer) {
  CostEstimate estimate;
  for (const std::vector<SuiteCell>& sharing_a_build : tasks::group_by_recipe(cells)) {
    Duration build{0};
    for (const SuiteCell& cell : sharing_a_build) {
      const auto cost = std::ranges::find_if(
          answer.costs, [&](const CellCost& one) { return is_same_cell(one, cell.workload); });
      if (cost == answer.costs.end()) continue;
      build = std::max(build, cost->build);
      estimate.night += cell.runs * cost->run;
      estimate.confirmation = std::max(estimate.confirmation, kConfirmationRuns * cost->run);
      estimate.bisection =
          std::max(estimate.bisection, kBisectionBuilds * cost->build + kBisectionRuns * cost->run);
    }
    estimate.builds += build;
  }
  estimate.night += estimate.builds;
  estimate.backfill = kBackfilledCommits * estimate.night;
  return estimate;
}

std::string values_text(const std::vector<Reading>& readings) {
  report::TextTable rows{{"Suite", "Benchmark", "Metric", "Value:"}};
  std::map<std::string, std::size_t> counts;
  std::size_t left_out = 0;
  for (const Reading& reading : readings) {
    const SeriesKey& key = reading.series.key;
    const std::string suite = key.suite + (key.cell.empty() ? "" : " (" + label_of(key.cell) + ")");
    if (reading.value && ++counts[suite] > kValuesShown) {
      ++left_out;
      continue;
    }
    rows.push_back({suite, key.name, key.metric,
                    reading.value ? format_value(*reading.value, reading.series.unit)
                                  : std::string(name_of(reading.status))});
  }
  return report::format_table(std::move(rows)) +
         (left_out > 0 ? fmt::format("and {} more, which --json lists\n", left_out) : "");
}

std::string cost_text(const CostEstimate& cost) {
  return report::format_table(
             {{"Machine time for", "About:", ""},
              {"a night", format_duration(cost.night),
               fmt::format("of which the build takes {}", format_duration(cost.builds))},
              {"a confirmation", format_duration(cost.confirmation),
               fmt::format("{} runs", kConfirmationRuns)},
              {fmt::format("a bisection of {} commits", kSearchedCommits),
               format_duration(cost.bisection),
               fmt::format("{} builds and {} runs", kBisectionBuilds, kBisectionRuns)},
              {fmt::format("backfill --last {}", kBackfilledCommits),
               format_duration(cost.backfill), ""}}) +
         "A command that uses $PERFSHERIFF_FILTER needs less for a confirmation and a bisection.\n";
}

bool has_values(const TrialRun& trial) {
  return std::ranges::any_of(trial.answer.readings,
                             [](const Reading& reading) { return reading.value.has_value(); });
}

// Throws if the machine or the source of builds fails. A failing suite is part of the result.
TrialRun run_suites_once(const Config& config, const std::string& testbed) {
  const std::vector<PlacedRevision> tip = sources::last_builds(config, 1);
  if (tip.empty()) throw bad_input("the source has no build to run");
  const std::vector<SuiteCell> cells = tasks::nightly_cells_on(config, testbed);
  Task task{.priority = Priority::Person,
            .testbed = testbed,
            .cells = cells,
            .request = MeasureRequest{.revision = tip[0].revision, .trial = true}};
  for (SuiteCell& cell : task.cells) cell.runs = 1;
  MeasureAnswer answer = std::get<MeasureAnswer>(run_task(config, task));
  const CostEstimate cost = estimate_cost(cells, answer);
  return {testbed, tip[0].revision, std::move(answer), cost};
}

std::string trial_run_text(const TrialRun& trial) {
  if (!has_values(trial)) return {};
  return redact(fmt::format("\n{} on {}:\n{}\n{}\n", label_of(trial.revision), trial.testbed,
                            values_text(trial.answer.readings), cost_text(trial.cost)));
}

Json trial_run_json(const TrialRun& trial) {
  Json values = Json::array();
  for (const Reading& reading : trial.answer.readings) {
    const SeriesKey& key = reading.series.key;
    values.push_back({{"suite", key.suite},
                      {"axes", key.cell},
                      {"name", redact(key.name)},
                      {"metric", key.metric},
                      {"unit", reading.series.unit},
                      {"status", name_of(reading.status)},
                      {"value", reading.value ? Json(*reading.value) : Json()}});
  }
  const CostEstimate& cost = trial.cost;
  const Json seconds{{"build", cost.builds.count()},
                     {"night", cost.night.count()},
                     {"confirmation", cost.confirmation.count()},
                     {"bisection", cost.bisection.count()},
                     {"backfill", cost.backfill.count()}};
  return {{"testbed", trial.testbed},
          {"commit", report::or_null(trial.revision.commit)},
          {"version", report::or_null(trial.revision.version)},
          {"values", values},
          {"cost_seconds", has_values(trial) ? seconds : Json()}};
}

enum class CheckOutcome { Ok, Warning, Failed };
constexpr auto names_of(CheckOutcome) { return names("ok", "warning", "failed"); }

struct SetupCheck {
  std::string subject;
  CheckOutcome outcome = CheckOutcome::Ok;
  std::string text;
  Error::Kind kind = Error::Kind::BadInput;  // The kind of error, if the check failed.
};

SetupCheck summarize_config(const Config& config) {
  std::size_t cells = 0;
  for (const SuiteConfig& suite : config.suites) cells += suite.workloads.size();
  return {"configuration", CheckOutcome::Ok,
          fmt::format("{}: {} with {} on {}, threshold {:g}%", config.project.name,
                      pluralize(config.suites.size(), "suite"), pluralize(cells, "cell"),
                      pluralize(config.testbeds.size(), "testbed"), config.threshold * 100)};
}

std::vector<SetupCheck> check_repository(const Config& config) {
  const std::string tip = sources::probe_repositories(config);
  if (tip.empty()) return {{.text = "none is set, so a change is narrowed to two versions"}};
  std::vector<SetupCheck> results{{.text = fmt::format("{} of {} is at {}", config.project.branch,
                                                       config.project.repo, short_sha(tip))}};
  for (std::string& text : sources::probe_submodules(config, tip)) {
    results.push_back({.outcome = CheckOutcome::Warning, .text = std::move(text)});
  }
  return results;
}

std::vector<SetupCheck> check_source(const Config& config) {
  if (config.nightly.source == SourceKind::Git) return {};
  const auto [newest, warnings] = sources::probe_catalog(config);
  std::string text = fmt::format("the newest version from {} is {}", name_of(config.nightly.source),
                                 newest.version);
  for (std::size_t i = 1; i < newest.packages.size(); ++i) {
    const auto& [name, version] = newest.packages[i];
    text += fmt::format(", with {} {}", name, version.empty() ? "as pip chooses" : version);
  }
  std::vector<SetupCheck> results{{.text = text}};
  for (const std::string& warning : warnings) {
    results.push_back({.outcome = CheckOutcome::Warning, .text = warning});
  }
  if (!config.project.repo.empty() && newest.commit.empty() &&
      config.project.recipe.commit_command.empty()) {
    results.push_back({.outcome = CheckOutcome::Warning,
                       .text = "without nightly.commit, a version leads to its commit only by a "
                               "tag or by a SHA in its name"});
  }
  return results;
}

std::vector<SetupCheck> check_github(const Config& config) {
  if (!config.github) return {{.text = "not configured, so issues stay in the store"}};
  std::vector<SetupCheck> results;
  for (const github::PermissionReport& access : github::check_permissions(config, system_clock())) {
    using enum github::PermissionReport::Kind;
    results.push_back({.outcome = access.kind == Granted   ? CheckOutcome::Ok
                                  : access.kind == Warning ? CheckOutcome::Warning
                                                           : CheckOutcome::Failed,
                       .text = access.text});
  }
  return results;
}

std::vector<SetupCheck> check_testbeds(const Config& config) {
  std::vector<SetupCheck> results;
  for (const TestbedConfig& testbed : config.testbeds) {
    try {
      std::string text = executors::probe_testbed(config, testbed);
      if (!text.empty()) results.push_back({.text = std::move(text)});
    } catch (const Error& error) {
      results.push_back(
          {.outcome = CheckOutcome::Failed, .text = error.what(), .kind = error.kind()});
    }
  }
  return results;
}

SetupCheck describe_sandbox(const TestbedConfig& testbed, bool holds_secret) {
  const Machine& machine = testbed.machine;
  if (!machine.sandbox) {
    return {.outcome = CheckOutcome::Warning,
            .text = "off, so measured code can do all that its account can"};
  }
  std::string extra_paths;
  if (!machine.writable.empty()) extra_paths += ". Also writable: " + join(machine.writable, ", ");
  if (!machine.readable.empty()) extra_paths += ". Also readable: " + join(machine.readable, ", ");
  if (testbed.executor != ExecutorKind::Local) {
    return {.text = "on. `perfsheriff doctor` on its machines says by which means" + extra_paths};
  }
  const sandbox::Support support = sandbox::detect(false);
  if (support.mechanism != sandbox::Mechanism::None) {
    return {.text = sandbox::describe(support) + extra_paths};
  }
  return {.outcome = holds_secret ? CheckOutcome::Failed : CheckOutcome::Warning,
          .text = fmt::format("{}, so {}. {}", sandbox::describe(support),
                              holds_secret ? "nothing is measured while perfsheriff holds a secret"
                                           : "measured code can do all that its account can",
                              sandbox::remedies())};
}

std::vector<SetupCheck> check_sandboxes(const Config& config) {
  std::vector<SetupCheck> results;
  const bool holds_secret = executors::find_assets(config).holds_secret;
  for (const TestbedConfig& testbed : config.testbeds) {
    results.push_back(describe_sandbox(testbed, holds_secret));
    results.back().text.insert(0, testbed.name + ": ");
  }
  return results;
}

std::vector<SetupCheck> list_withheld_variables(const Config& config) {
  const Environment ours = process::current_environment();
  Environment inherited = inherited_variables(ours, config.project.pass_env);
  for (const auto& [name, unset] : executors::without_secrets({}).environment)
    inherited.erase(name);
  std::vector<std::string> withheld;
  for (const auto& [name, value] : ours) {
    // Each shell sets these for itself.
    const bool set_by_shell = name == "_" || name == "PWD" || name == "OLDPWD" || name == "SHLVL";
    if (!inherited.contains(name) && !set_by_shell) withheld.push_back(name);
  }
  if (withheld.empty()) return {{.text = "none is withheld from commands"}};
  return {{.text = fmt::format("withheld from commands, unless project.pass_env names them: {}",
                               join(withheld, ", "))}};
}

// Opens the file as a Database, because opening it as a Store would migrate it.
std::vector<SetupCheck> check_store(const Config& config) {
  const fs::path file = store::store_file_in(config.state_dir);
  if (std::error_code unreadable; !fs::exists(file, unreadable)) return {};
  const int version =
      store::Database(file).one("PRAGMA user_version", {}, &store::Row::count).value_or(0);
  const int ours = store::store_format_version();
  SetupCheck result{.text = fmt::format("{} has format version {}", file.string(), version)};
  if (version > ours) {
    result.outcome = CheckOutcome::Failed;
    result.text += fmt::format(", and this perfsheriff reads up to {}. Upgrade perfsheriff", ours);
  } else if (version < ours) {
    result.outcome = CheckOutcome::Warning;
    result.text += fmt::format(", and its next use migrates it to {}. Run `backup` first", ours);
  }
  return {result};
}

// Runs every check, even if an earlier one has failed.
std::vector<SetupCheck> run_setup_checks(const Config& config) {
  std::vector<SetupCheck> results{summarize_config(config)};
  for (const auto& [subject, run_check] :
       {std::pair{"repository", &check_repository}, std::pair{"source", &check_source},
        std::pair{"github", &check_github}, std::pair{"testbed", &check_testbeds},
        std::pair{"sandbox", &check_sandboxes}, std::pair{"variables", &list_withheld_variables},
        std::pair{"store", &check_store}}) {
    try {
      for (SetupCheck& result : run_check(config)) {
        result.subject = subject;
        results.push_back(std::move(result));
      }
    } catch (const Error& error) {
      results.push_back({subject, CheckOutcome::Failed, error.what(), error.kind()});
    }
  }
  make_state_private(config.state_dir);  // Checking the source may have fetched into it.
  return results;
}

// A suite that fails only in part is a warning, because its other benchmarks are still watched.
std::vector<SetupCheck> check_trial_run(const TrialRun& trial) {
  const auto count_values = [&](const auto& is_wanted) {
    return static_cast<std::size_t>(std::ranges::count_if(
        trial.answer.readings,
        [&](const Reading& reading) { return reading.value && is_wanted(reading.series.key); }));
  };
  std::vector<SetupCheck> results;
  if (const std::size_t values = count_values([](const SeriesKey&) { return true; }); values > 0) {
    results.push_back({"run", CheckOutcome::Ok, trial.testbed + ": " + pluralize(values, "value")});
  }
  for (const CellCost& cost : trial.answer.costs) {
    if (cost.disturbance.empty()) continue;
    results.push_back({"run", CheckOutcome::Warning,
                       fmt::format("{}: suite {} was disturbed: {}. A night repeats such a run up "
                                   "to three times, which the estimates leave out",
                                   trial.testbed, cost.suite, cost.disturbance)});
    break;
  }
  for (const CellFailure& failure : trial.answer.failures) {
    const bool partial =
        count_values([&](const SeriesKey& key) { return is_same_cell(key, failure); }) > 0;
    const std::string text = trial.testbed + ": " + describe(failure);
    if (std::ranges::count(results, text, &SetupCheck::text) > 0) continue;
    results.push_back({"run", partial ? CheckOutcome::Warning : CheckOutcome::Failed, text});
  }
  return results;
}

// Prints each result as it arrives, or collects them all for --json. Failures are reported at the
// end.
class CheckReport {
 public:
  explicit CheckReport(bool json) : json_(json) {}

  void add(const SetupCheck& result) {
    const std::string text = redact(result.text);
    checks_.push_back(
        {{"subject", result.subject}, {"outcome", name_of(result.outcome)}, {"text", text}});
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
    const std::string shown = result.subject + ": " + join(lines, "\n    | ");
    if (result.outcome == CheckOutcome::Failed) {
      failures_.push_back(shown);
      if (result.kind == Error::Kind::BadInput) kind_ = result.kind;
    } else if (!json_) {
      fmt::print("{:8} {}\n", name_of(result.outcome), shown);
      std::fflush(stdout);
    }
  }

  void add(const TrialRun& trial) {
    runs_.push_back(trial_run_json(trial));
    if (!json_) fmt::print("{}", trial_run_text(trial));
    for (const SetupCheck& result : check_trial_run(trial)) add(result);
  }

  // Throws if a check has failed.
  void finish() const {
    Json json{{"ok", failures_.empty()}, {"checks", checks_}};
    if (!runs_.empty()) json["runs"] = runs_;
    if (json_) fmt::print("{}\n", dump_json(json, 2));
    std::fflush(stdout);
    if (failures_.empty()) return;
    throw Error(kind_, fmt::format("{} failed:\n  {}", pluralize(failures_.size(), "check"),
                                   join(failures_, "\n  ")));
  }

 private:
  bool json_;
  Json checks_ = Json::array();
  Json runs_ = Json::array();
  std::vector<std::string> failures_;
  Error::Kind kind_ = Error::Kind::GiveUp;
};

ExitStatus check(bool run_suites, const CommonOptions& options) {
  const Config config = require_config(options);
  CheckReport report(options.json);
  for (const SetupCheck& result : run_setup_checks(config)) {
    report.add(result);
    // A problem with GitHub does not keep the benchmarks from running.
    if (result.outcome == CheckOutcome::Failed && result.subject != "github") run_suites = false;
  }
  for (const TestbedConfig& testbed : config.testbeds) {
    if (!run_suites || tasks::nightly_cells_on(config, testbed.name).empty()) continue;
    try {
      report.add(run_suites_once(config, testbed.name));
    } catch (const Error& error) {
      report.add(SetupCheck{"run", CheckOutcome::Failed, testbed.name + ": " + error.what(),
                            error.kind()});
    }
  }
  report.finish();
  return ExitStatus::Done;
}

}  // namespace

Subcommand check_subcommand() {
  const auto run_suites = std::make_shared<bool>();
  return {
      .name = "check",
      .summary = "Validate the configuration, then try the repository, the source and the token",
      .example = "perfsheriff check --run",
      .options = {{"--run", run_suites.get(),
                   "Also build the tip, run each suite once, and estimate the machine time"}},
      .run = [run_suites](const CommonOptions& common) { return check(*run_suites, common); },
  };
}

}  // namespace perfsheriff::cli
