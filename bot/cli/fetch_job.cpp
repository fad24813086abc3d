// `fetch-job`: on an Actions runner, fetches the code for a job that the daemon has dispatched.
//
// This is the first step of .github/workflows/perfsheriff-job.yml. It is the only step that holds a
// token, and it ends before any measured code starts.

#include <cstdlib>
#include <memory>

#include "bot/cli/subcommands.h"
#include "bot/executors/dispatch_payload.h"
#include "bot/github/objects.h"
#include "bot/net/url.h"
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

namespace perfsheriff {
namespace {

std::string require_job_variable(const char* name) {
  if (std::string value = read_variable(name); !value.empty()) return value;
  throw bad_input("{} is not set. fetch-job is a step of the workflow perfsheriff-job.yml", name);
}

DispatchPayload read_dispatch_payload() {
  const std::string file = require_job_variable("GITHUB_EVENT_PATH");
  return decode_payload(github::text_at(parse_json(read_file(file), file), "/inputs/job"));
}

// The job's token works only over HTTPS. git's `insteadOf` also applies to the URLs of submodules.
void rewrite_ssh_urls_to_https(const std::string& server) {
  const std::optional<Url> url = parse_url(server);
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

Config config_from_payload(const DispatchPayload& payload, const fs::path& state_dir,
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
  if (!payload.repo.empty() && Remote{payload.repo}.is_local() && !fs::exists(payload.repo)) {
    config.project.repo = fmt::format("{}/{}", server, config.github->source_repo);
  }
  return config;
}

void write_config_files(const Config& config, const DirectoryInGit& source,
                        const fs::path& directory) {
  const Mirror mirror(config.state_dir / "mirrors" / (short_hash(source.repo) + ".git"),
                      remote_at(config, source.repo));
  if (!mirror.obtain(source.commit)) {
    throw bad_input("the configuration's directory is at commit {}, which {} lacks. Push it",
                    short_sha(source.commit), source.repo);
  }
  mirror.write_files(source.commit, source.prefix, directory);
}

void fetch_and_write_job(const JobDirectory& directory, const CommonOptions& options) {
  DispatchPayload payload = read_dispatch_payload();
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
  make_source(config)->supply(job);
  write_file(directory.job(), encode(job));
}

// A failure is written as the job's result, so the daemon learns of it as it does of a runner's
// failure.
ExitStatus fetch_job(const std::string& name, const CommonOptions& options) {
  const JobDirectory directory{fs::absolute(name)};
  try {
    fetch_and_write_job(directory, options);
  } catch (const std::exception& failure) {
    write_file(directory.result(),
               encode(JobResult{.fault = redact(failure.what()),
                                .fault_may_pass = error_kind(failure) == Error::Kind::TryAgain}));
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

}  // namespace perfsheriff
