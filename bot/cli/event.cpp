#include <memory>

#include <fmt/core.h>

#include "bot/actions/event_handlers.h"
#include "bot/actions/job.h"
#include "bot/actions/state_artifact.h"
#include "bot/cli/options.h"
#include "bot/cli/subcommands.h"
#include "bot/github/access.h"
#include "bot/report/markdown.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/quantity.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

using actions::Occasion;
using actions::Outcome;
using actions::Severity;

struct EventArguments {
  bool check = false;
  // Actions ends a job after six hours, which also pay for its other steps.
  std::string time_limit = "5h30m";
  bool artifact = false;
  std::vector<std::string> trusted;
};

Time deadline_of(const EventArguments& options) {
  try {
    return system_clock().now() + parse_duration(options.time_limit);
  } catch (const Error& error) {
    throw bad_input_at({"--time-limit"}, error.what());
  }
}

// Jobs on one self-hosted machine may share a state folder.
FileLock wait_for_other_jobs(const Config& config) {
  if (fs::create_directories(config.state_dir)) write_file(config.state_dir / ".gitignore", "*\n");
  const fs::path file = config.state_dir / "event.lock";
  if (std::optional<FileLock> lock = FileLock::try_acquire(file)) return *std::move(lock);
  log::info("waiting for another job that uses {}", config.state_dir.string());
  return FileLock::acquire(file);
}

// Nobody runs `check` with a job's own token, so the job itself has to say this.
void warn_of_silent_teams(const Config& config, std::vector<actions::Annotation>& remarks) {
  try {
    for (const github::Access& access : github::check_team_mentions(config, system_clock())) {
      if (access.kind == github::Access::Kind::Granted) continue;
      remarks.push_back({Severity::Warning, "Teams", access.text});
    }
  } catch (const Error& error) {
    log::warning("cannot tell whether teams will be notified: {}", error.what());
  }
}

Outcome take_a_shift(const EventArguments& options, const Config& config, const actions::Job& job,
                     const actions::Console& console, Time deadline) {
  if (actions::occasion_of(job.event) == Occasion::Nightly) actions::require_whole_history(config);
  const FileLock lock = wait_for_other_jobs(config);
  std::vector<actions::Annotation> remarks;
  if (options.artifact && !fs::exists(config.state_dir / "store.sqlite")) {
    const auto [restored, passed_over] = actions::restore_state(config, job, options.trusted);
    for (const std::string& reason : passed_over) {
      remarks.push_back({Severity::Warning, "State", reason});
    }
    if (!restored) {
      remarks.push_back({Severity::Notice, "State", "None was saved, so the history starts here."});
    }
  }
  // From here on the store is worth saving, however this process ends.
  if (options.artifact) console.set_output("artifact", actions::artifact_name(config));
  if (!config.github) {
    remarks.push_back({Severity::Warning, "No token", "Without GITHUB_TOKEN nothing is posted."});
  } else {
    warn_of_silent_teams(config, remarks);
  }
  Outcome outcome = actions::work_a_shift(config, job, deadline);
  outcome.troubles.insert(outcome.troubles.end(), remarks.begin(), remarks.end());
  return outcome;
}

Outcome handle(const EventArguments& options, const Config& config, const actions::Job& job,
               const actions::Console& console, Time deadline) {
  const Occasion occasion = actions::occasion_of(job.event);
  if (occasion == Occasion::Nothing) {
    return {.remark = fmt::format("A {} event calls for nothing.", job.event)};
  }
  const std::string& ref = job.payload.delivery.ref;
  if (job.event == "push" && !ref.empty() && ref != "refs/heads/" + config.project.branch) {
    return {.remark = fmt::format("The push is not to {}.", config.project.branch)};
  }
  if (occasion == Occasion::PullRequest)
    return actions::compare_pull_request(config, job, deadline);
  return take_a_shift(options, config, job, console, deadline);
}

void print_json(const actions::Job& job, const Outcome& outcome) {
  Json json{{"event", job.event},
            {"regressions", actions::count_regressions(outcome)},
            {"cases", Json::array()},
            {"comparison", nullptr},
            {"unfinished", outcome.unfinished}};
  for (const auto& [c, regression] : outcome.cases) {
    json["cases"].push_back(
        {{"case", c.id},
         {"state", name_of(c.state)},
         {"regression", regression},
         {"culprit", blames_a_commit(c) ? Json(c.culprit->commits[0].sha) : Json()},
         {"issue", c.issue ? Json(c.issue->number) : Json()}});
  }
  if (outcome.comparison) {
    json["comparison"] = parse_json(comparison_json(*outcome.comparison), "the comparison");
  }
  // The same JSON, with nothing that the runner would take for a command.
  fmt::print("{}\n", replace_all(redact(dump_json(json, 2)), "##[", "##\\u005b"));
}

ExitStatus run_event(const EventArguments& options, const CommonOptions& common, actions::Job& job,
                     const actions::Console& console) {
  const Time deadline = deadline_of(options);
  actions::add_payload(job);
  const fs::path file = config_file(common);
  if (job.workspace.empty()) job.workspace = fs::absolute(file).parent_path();
  const Config config = with_state_dir(actions::load_event_config(file, job), common);
  const Outcome outcome = handle(options, config, job, console, deadline);

  if (!outcome.remark.empty()) log::info("{}", outcome.remark);
  console.add_summary(actions::step_summary(outcome, config));
  for (const auto& [name, value] : actions::outputs_of(outcome)) console.set_output(name, value);
  const bool failed = options.check && actions::count_regressions(outcome) > 0;
  for (actions::Annotation& annotation : actions::annotations_of(outcome, config)) {
    if (failed && annotation.is_regression) annotation.severity = Severity::Error;
    console.annotate(annotation);
  }
  if (common.json) print_json(job, outcome);
  return failed ? ExitStatus::Regression : ExitStatus::Done;
}

ExitStatus run_in_job(const EventArguments& options, const CommonOptions& common) {
  actions::Job job = actions::current_job();
  const actions::Console console(job, common.json ? stderr : stdout);
  try {
    return run_event(options, common, job, console);
  } catch (const std::exception& failure) {
    if (!job.event.empty()) {
      console.annotate({Severity::Error, "perfsheriff", failure.what()});
      console.add_summary("## perfsheriff failed\n\n" + markdown::fenced("", failure.what()));
    }
    throw Error(kind_of(failure), actions::harmless(failure.what()));
  }
}

}  // namespace

Subcommand event_subcommand() {
  const auto options = std::make_shared<EventArguments>();
  return {.name = "event",
          .summary = "Handle the event of the GitHub Actions job that this runs in",
          .example = "perfsheriff event --check",
          .options = {{"--check", &options->check, "Exit with 1 if a regression is confirmed"},
                      {"--time-limit", &options->time_limit,
                       "Stop after this long, and leave the rest to the next job (default: 5h30m)"},
                      {"--artifact", &options->artifact,
                       "Start from the state that this workflow last saved as an artifact"},
                      {"--trust", &options->trusted,
                       "The file of another workflow whose saved state is taken too"}},
          .run = [options](const CommonOptions& common) { return run_in_job(*options, common); }};
}

}  // namespace perfsheriff
