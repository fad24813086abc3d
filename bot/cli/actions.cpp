// `event` and `fetch-job`: the subcommands that GitHub Actions jobs run.

#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "bot/actions/event_handlers.h"
#include "bot/actions/job.h"
#include "bot/actions/state_artifact.h"
#include "bot/cli/command_line.h"
#include "bot/cli/options.h"
#include "bot/executors/dispatch_payload.h"
#include "bot/github/objects.h"
#include "bot/github/permissions.h"
#include "bot/net/url.h"
#include "bot/report/json.h"
#include "bot/report/markdown.h"
#include "bot/sources/git/mirrors.h"
#include "bot/sources/source.h"
#include "core/base/codec.h"
#include "core/base/environment.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/job.h"
#include "core/model/job_result.h"

namespace perfsheriff::cli {

// `event`: the subcommand that a GitHub Actions job runs. It restores the state, handles the job's
// event (see bot/actions/event_handlers.h), and reports the outcome to the Actions runner.

namespace {

using actions::EventType;
using actions::JobOutcome;
using actions::Severity;

struct EventArguments {
  bool check = false;
  // GitHub ends a job after six hours, and the job's other steps need some of that time.
  std::string time_limit = "5h30m";
  bool artifact = false;
  std::vector<std::string> trusted;
};

Time parse_deadline(const EventArguments& options) {
  try {
    return system_clock().now() + parse_duration(options.time_limit);
  } catch (const Error& error) {
    throw bad_input_at({"--time-limit"}, error.what());
  }
}

// Jobs on one self-hosted machine may share a state directory.
FileLock wait_for_other_jobs(const Config& config) {
  if (fs::create_directories(config.state_dir)) write_file(config.state_dir / ".gitignore", "*\n");
  const fs::path file = config.state_dir / "event.lock";
  if (std::optional<FileLock> lock = FileLock::try_acquire(file)) return *std::move(lock);
  log::info("waiting for another job that uses {}", config.state_dir.string());
  return FileLock::acquire(file);
}

// `check` gives this warning too, but nobody runs it with a job's own token.
void warn_if_teams_are_not_notified(const Config& config,
                                    std::vector<actions::Annotation>& notices) {
  try {
    for (const github::PermissionReport& access :
         github::check_team_mentions(config, system_clock())) {
      if (access.kind == github::PermissionReport::Kind::Granted) continue;
      notices.push_back({Severity::Warning, "Teams", access.text});
    }
  } catch (const Error& error) {
    log::warning("cannot tell whether teams will be notified: {}", error.what());
  }
}

JobOutcome restore_and_run_daemon(const EventArguments& options, const Config& config,
                                  const actions::WorkflowJob& job, const actions::Console& console,
                                  Time deadline) {
  if (actions::classify_event(job.event) == EventType::Nightly) {
    actions::require_full_history(config);
  }
  const FileLock lock = wait_for_other_jobs(config);
  std::vector<actions::Annotation> notices;
  if (options.artifact && !fs::exists(config.state_dir / "store.sqlite")) {
    const auto [restored, skipped] = actions::restore_state(config, job, options.trusted);
    for (const std::string& reason : skipped) {
      notices.push_back({Severity::Warning, "State", reason});
    }
    if (!restored) {
      notices.push_back({Severity::Notice, "State", "None was saved, so the history starts here."});
    }
  }
  // From here on the store is worth saving, however this process ends.
  if (options.artifact) console.set_output("artifact", actions::artifact_name(config));
  if (!config.github) {
    notices.push_back({Severity::Warning, "No token", "Without GITHUB_TOKEN nothing is posted."});
  } else {
    warn_if_teams_are_not_notified(config, notices);
  }
  JobOutcome outcome = actions::run_daemon_until(config, job, deadline);
  outcome.problems.insert(outcome.problems.end(), notices.begin(), notices.end());
  return outcome;
}

JobOutcome handle_job_event(const EventArguments& options, const Config& config,
                            const actions::WorkflowJob& job, const actions::Console& console,
                            Time deadline) {
  const EventType type = actions::classify_event(job.event);
  if (type == EventType::Ignored) {
    return {.note = fmt::format("A {} event calls for nothing.", job.event)};
  }
  const std::string& ref = job.payload.delivery.ref;
  if (job.event == "push" && !ref.empty() && ref != "refs/heads/" + config.project.branch) {
    return {.note = fmt::format("The push is not to {}.", config.project.branch)};
  }
  if (type == EventType::PullRequest) return actions::compare_pull_request(config, job, deadline);
  return restore_and_run_daemon(options, config, job, console, deadline);
}

void print_json(const actions::WorkflowJob& job, const JobOutcome& outcome) {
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
    json["comparison"] = report::comparison_as_json(*outcome.comparison);
  }
  // The escape leaves the JSON's value unchanged, and keeps the Actions runner from reading "##["
  // as a workflow command.
  fmt::print("{}\n", replace_all(redact(dump_json(json, 2)), "##[", "##\\u005b"));
}

ExitStatus run_event(const EventArguments& options, const CommonOptions& common,
                     actions::WorkflowJob& job, const actions::Console& console) {
  const Time deadline = parse_deadline(options);
  actions::add_payload(job);
  const fs::path file = config_file(common);
  if (job.workspace.empty()) job.workspace = fs::absolute(file).parent_path();
  const Config config = with_state_dir(actions::load_event_config(file, job), common);
  const JobOutcome outcome = handle_job_event(options, config, job, console, deadline);

  if (!outcome.note.empty()) log::info("{}", outcome.note);
  console.add_summary(actions::step_summary(outcome, config));
  for (const auto& [name, value] : actions::step_outputs(outcome)) console.set_output(name, value);
  const bool failed = options.check && actions::count_regressions(outcome) > 0;
  for (actions::Annotation& annotation : actions::step_annotations(outcome, config)) {
    if (failed && annotation.is_regression) annotation.severity = Severity::Error;
    console.annotate(annotation);
  }
  if (common.json) print_json(job, outcome);
  return failed ? ExitStatus::Regression : ExitStatus::Done;
}

ExitStatus run_in_job(const EventArguments& options, const CommonOptions& common) {
  actions::WorkflowJob job = actions::current_job();
  const actions::Console console(job, common.json ? stderr : stdout);
  try {
    return run_event(options, common, job, console);
  } catch (const std::exception& failure) {
    if (!job.event.empty()) {
      console.annotate({Severity::Error, "perfsheriff", failure.what()});
      console.add_summary("## perfsheriff failed\n\n" +
                          report::markdown::fenced("", failure.what()));
    }
    throw Error(error_kind(failure), actions::neutralize_commands(failure.what()));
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

// `fetch-job`: on an Actions runner, fetches the code for a job that the daemon has dispatched.
//
// This is the first step of .github/workflows/perfsheriff-job.yml. It is the only step that holds a
// token, and it ends before any measured code starts.

namespace {

std::string require_job_variable(const char* name) {
  if (std::string value = read_variable(name); !value.empty()) return value;
  throw bad_input("{} is not set. fetch-job is a step of the workflow perfsheriff-job.yml", name);
}

executors::DispatchPayload read_dispatch_payload() {
  const std::string file = require_job_variable("GITHUB_EVENT_PATH");
  return executors::decode_payload(
      github::text_at(parse_json(read_file(file), file), "/inputs/job"));
}

// The job's token works only over HTTPS. git's `insteadOf` also applies to the URLs of submodules.
void rewrite_ssh_urls_to_https(const std::string& server) {
  const std::optional<net::Url> url = net::parse_url(server);
  if (!url) return;
  int count = parse_integer<int>(read_variable("GIT_CONFIG_COUNT")).value_or(0);
  for (const std::string& prefix : {"git@" + url->host + ":", "ssh://git@" + url->host + "/",
                                    url->host + ":", "ssh://" + url->host + "/"}) {
    const std::string key = fmt::format("url.{}/.insteadOf", server);
    ::setenv(fmt::format("GIT_CONFIG_KEY_{}", count).c_str(), key.c_str(), 1);
    ::setenv(fmt::format("GIT_CONFIG_VALUE_{}", count++).c_str(), prefix.c_str(), 1);
  }
  ::setenv("GIT_CONFIG_COUNT", std::to_string(count).c_str(), 1);
}

Config config_from_payload(const executors::DispatchPayload& payload, const fs::path& state_dir,
                           const std::string& server) {
  const std::string own_repo = require_job_variable("GITHUB_REPOSITORY");
  Config config{.state_dir = state_dir,
                .project = {.repo = payload.repo,
                            .branch = payload.branch,
                            .cache_size = payload.job.cache_size,
                            .companions = payload.companions},
                .nightly = payload.nightly,
                .github = GitHubConfig{
                    .repo = own_repo,
                    .source_repo = payload.source_repo.empty() ? own_repo : payload.source_repo,
                    .api_url = require_job_variable("GITHUB_API_URL")}};
  if (!payload.repo.empty() && git::Remote{payload.repo}.is_local() && !fs::exists(payload.repo)) {
    config.project.repo = fmt::format("{}/{}", server, config.github->source_repo);
  }
  return config;
}

void write_config_files(const Config& config, const executors::DirectoryInGit& source,
                        const fs::path& directory) {
  const git::Mirror mirror(config.state_dir / "mirrors" / (short_hash(source.repo) + ".git"),
                           sources::remote_at(config, source.repo));
  if (!mirror.obtain(source.commit)) {
    throw bad_input("the configuration's directory is at commit {}, which {} lacks. Push it",
                    short_sha(source.commit), source.repo);
  }
  mirror.write_files(source.commit, source.prefix, directory);
}

void fetch_and_write_job(const JobDirectory& directory, const CommonOptions& options) {
  executors::DispatchPayload payload = read_dispatch_payload();
  const std::string server = require_job_variable("GITHUB_SERVER_URL");
  rewrite_ssh_urls_to_https(server);
  const bool keep_builds = payload.keeps_builds && options.state_dir;
  const fs::path state_dir = keep_builds ? fs::absolute(*options.state_dir) /
                                               short_hash(payload.repo + '\n' + payload.source_repo)
                                         : directory.root / "fetched";
  const Config config = config_from_payload(payload, state_dir, server);

  Job& job = payload.job;
  if (keep_builds) job.workspace = state_dir / "workspace";
  job.assets.state_dir = state_dir;
  job.config_dir = directory.root / "config";
  fs::create_directories(job.config_dir);
  if (payload.config_directory)
    write_config_files(config, *payload.config_directory, job.config_dir);
  sources::make_source(config)->supply(job);
  write_file(directory.job(), encode(job));
}

// A failure is written as the job's result, so the daemon learns of it as it does of a runner's
// failure.
ExitStatus fetch_job(const std::string& name, const CommonOptions& options) {
  const JobDirectory directory{fs::absolute(name)};
  try {
    fetch_and_write_job(directory, options);
  } catch (const std::exception& failure) {
    write_file(directory.result(), encode(JobResult{.fault = to_failure(failure)}));
    throw;
  }
  if (options.json) fmt::print("{}\n", dump_json({{"job", directory.job().string()}}));
  return ExitStatus::Done;
}

}  // namespace

Subcommand fetch_job_subcommand() {
  const auto directory = std::make_shared<std::string>();
  return {
      .name = "fetch-job",
      .summary = "On an Actions runner, fetch the code of the job that the daemon dispatched",
      .example = R"(perfsheriff fetch-job "$RUNNER_TEMP/job")",
      .options = {{"DIRECTORY", directory.get(), "Where the job goes, for perfsheriff-runner",
                   true}},
      .run = [directory](const CommonOptions& common) { return fetch_job(*directory, common); },
  };
}

}  // namespace perfsheriff::cli
