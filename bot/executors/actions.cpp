#include "bot/github/actions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "bot/executors/dispatch_payload.h"
#include "bot/executors/remote.h"
#include "bot/github/api.h"
#include "core/base/archive.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::executors {
namespace {

// A cached list of the runs of a testbed's workflow. One list serves all jobs. Requests are
// rate-limited, so most of GitHub's hourly quota is left for the rest of the bot, however many
// slots the testbed has.
class WorkflowRunCache {
 public:
  WorkflowRunCache(github::Actions& actions, std::string repo, std::string workflow,
                   const Clock& clock);

  // Fetches the list again if it is older than `age` and the rate limit allows. `sought` is the
  // number of active runs. An error is stored in failure(), and not thrown.
  void refresh(Duration age, std::size_t sought);
  // Increases with each attempt to fetch the list, whether or not it succeeds.
  std::int64_t generation() const { return generation_; }
  const std::string& failure() const { return failure_; }
  const std::vector<github::WorkflowRun>& runs() const { return runs_; }

  // Finds a run by its id if that is known, and otherwise by its title. With an id, it asks GitHub
  // directly if the list lacks the run, and so may throw.
  std::optional<github::WorkflowRun> find(const std::string& title, std::optional<std::int64_t> id);

 private:
  void count_requests(std::size_t requests);

  github::Actions& actions_;
  std::string repo_;
  std::string workflow_;
  const Clock& clock_;
  std::vector<github::WorkflowRun> runs_;  // Newest first.
  std::string failure_;
  std::int64_t generation_ = 0;
  Time listed_at_;
  Time next_request_at_;
};

// The rate limit, a token bucket: 1,200 requests an hour, in bursts of up to 200.
constexpr Duration kRequestInterval = 3s;
constexpr Duration kBurstCredit = 200 * kRequestInterval;
constexpr std::size_t kPage = 100;
constexpr std::size_t kMaxPages = 10;

// Lists the workflow's runs, or all runs if GitHub no longer knows the workflow. Its file may be
// renamed while runs are in progress.
std::vector<github::WorkflowRun> list_runs(github::Actions& actions, github::RunQuery query) {
  try {
    return actions.runs(query);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::BadInput) throw;
    query.workflow.clear();
    return actions.runs(query);
  }
}

WorkflowRunCache::WorkflowRunCache(github::Actions& actions, std::string repo, std::string workflow,
                                   const Clock& clock)
    : actions_(actions), repo_(std::move(repo)), workflow_(std::move(workflow)), clock_(clock) {}

void WorkflowRunCache::refresh(Duration age, std::size_t sought) {
  const Time now = clock_.now();
  if (now < listed_at_) listed_at_ = next_request_at_ = {};  // The clock was set back.
  if (now - listed_at_ < age || next_request_at_ > now) return;
  // Allow for as many finished runs as active ones.
  const std::size_t pages = std::min(1 + 2 * sought / kPage, kMaxPages);
  count_requests(pages);
  ++generation_;
  try {
    runs_ =
        list_runs(actions_, {.workflow = workflow_, .event = "workflow_dispatch", .pages = pages});
    std::erase_if(runs_, [&](const github::WorkflowRun& run) {
      return to_lower(run.head_repo) != to_lower(repo_);
    });
    failure_.clear();
  } catch (const Error& error) {
    failure_ = error.what();
  }
  listed_at_ = clock_.now();
}

std::optional<github::WorkflowRun> WorkflowRunCache::find(const std::string& title,
                                                          std::optional<std::int64_t> id) {
  // Take the oldest match, since anybody who may dispatch can copy a title that they have seen.
  for (const github::WorkflowRun& run : runs_ | std::views::reverse) {
    if (id ? run.id == *id : run.title == title) return run;
  }
  if (!id) return std::nullopt;
  count_requests(1);
  return actions_.run(*id);
}

void WorkflowRunCache::count_requests(std::size_t requests) {
  next_request_at_ =
      std::max(next_request_at_, clock_.now() - kBurstCredit) + kRequestInterval * requests;
}

constexpr const char* kArtifact = "perfsheriff-result";
constexpr std::size_t kMaxArtifactEntries = 10;
// How long GitHub may fail to answer before a poll throws.
constexpr Duration kGitHubOutageLimit = 15min;
// GitHub's lists lag behind, sometimes by minutes.
constexpr Duration kRunLag = 3min;
constexpr Duration kArtifactLag = 20s;
constexpr Duration kMaxRunPollInterval = 1min;

// A job that has been dispatched, and has no result yet.
struct PendingActionsJob {
  JobAttempt attempt;
  Time since;
  Time last_healthy_at;  // When its run was last seen queued or running.
  Time last_answer_at;   // When GitHub last answered a query about it.
  std::int64_t generation = 0;
  std::optional<Time> ended_at;  // When we first saw that its run had ended.
};

fs::path run_id_file(const JobAttempt& attempt) { return attempt.directory.root / "run"; }

std::optional<std::int64_t> stored_run_id(const JobAttempt& attempt) {
  if (!fs::exists(run_id_file(attempt))) return std::nullopt;
  const std::optional<double> id = parse_number(trim(read_file(run_id_file(attempt))));
  return id ? std::optional(static_cast<std::int64_t>(*id)) : std::nullopt;
}

class ActionsExecutor final : public Executor {
 public:
  ActionsExecutor(const Config& config, const TestbedConfig& testbed, const GitHubConfig& github,
                  Clock& clock)
      : config_(config),
        testbed_(testbed),
        repo_(github.repo),
        ref_(testbed.actions.ref),
        clock_(clock),
        attempts_(config.state_dir / "jobs"),
        client_(github, clock),
        actions_(client_, repo_),
        run_cache_(actions_, repo_, testbed.actions.workflow, clock) {}

  bool shares_file_system() const override { return false; }

  bool adopt(const std::string& job_id) override {
    const std::optional<JobAttempt> attempt = attempts_.current(job_id);
    if (!attempt) return false;
    const Time now = clock_.now();
    pending_.insert_or_assign(job_id,
                              PendingActionsJob{*attempt, now, now, now, run_cache_.generation()});
    return true;
  }

  void submit(const Job& job) override {
    if (adopt(job.id)) return;
    const std::string payload = encode_payload(make_payload(config_, testbed_, job));
    if (ref_.empty()) ref_ = actions_.default_branch();
    const JobAttempt attempt = attempts_.begin(job.id);
    write_file(attempt.directory.job(), encode(job));
    try {
      const std::optional<std::int64_t> run =
          actions_.dispatch(testbed_.actions.workflow, ref_,
                            {{"name", attempt.name},
                             {"labels", dump_json(testbed_.actions.labels)},
                             {"job", payload}});
      if (run) write_file(run_id_file(attempt), std::to_string(*run));
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::TryAgain || error.retry_after_seconds() > 0) {
        JobAttempts::abandon(attempt);
        throw;
      }
      log::warning("job {} may or may not have a run, which is sought: {}", job.id, error.what());
    }
    adopt(job.id);
  }

  std::optional<JobResult> poll(const std::string& job_id) override {
    PendingActionsJob& pending = pending_.at(job_id);
    const Time now = clock_.now();
    run_cache_.refresh(std::clamp((now - pending.since) * kPollIntervalShare, kMinPollInterval,
                                  kMaxRunPollInterval),
                       pending_.size());
    if (std::exchange(pending.generation, run_cache_.generation()) == run_cache_.generation())
      return std::nullopt;
    std::optional<JobResult> result;
    try {
      if (!run_cache_.failure().empty()) throw try_again("{}", run_cache_.failure());
      cancel_abandoned();
      result = check_progress(pending);
      pending.last_answer_at = now;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::TryAgain &&
          now - pending.last_answer_at < kGitHubOutageLimit) {
        return std::nullopt;
      }
      pending_.erase(job_id);  // Keep the attempt: its run may be fine, so the retry adopts it.
      throw;
    }
    if (result && result->fault) JobAttempts::abandon(pending.attempt);
    if (result) pending_.erase(job_id);
    return result;
  }

  void cancel(const std::string& job_id) override {
    pending_.erase(job_id);
    const std::optional<JobAttempt> attempt = attempts_.last(job_id);
    if (!attempt) return;
    // The marker file lasts until GitHub accepts the cancellation. An attempt that failed by itself
    // gets none, since it has no run that is known to be active.
    const fs::path mark = attempt->directory.root / "cancelling";
    if (attempts_.current(job_id)) write_file(mark, "");
    if (!fs::exists(mark)) return;
    JobAttempts::abandon(*attempt);
    std::optional<std::int64_t> id = stored_run_id(*attempt);
    if (!id) {
      run_cache_.refresh(0s, pending_.size());
      const auto run = run_cache_.find(attempt->name, std::nullopt);
      if (!run) throw try_again("GitHub does not list its run yet");
      id = run->id;
    }
    actions_.cancel(*id);
    fs::remove(mark);
  }

 private:
  std::optional<JobResult> check_progress(PendingActionsJob& pending) {
    const Time now = clock_.now();
    const std::optional<std::int64_t> known = stored_run_id(pending.attempt);
    const std::optional<github::WorkflowRun> run = run_cache_.find(pending.attempt.name, known);
    if (!run) {
      if (now - pending.last_healthy_at < kRunLag) return std::nullopt;
      return transient_fault(known ? "its run was deleted"
                                   : "GitHub lists no run with its name, which the workflow's "
                                     "`run-name` must be");
    }
    if (!known) write_file(run_id_file(pending.attempt), std::to_string(run->id));
    if (!run->completed) {
      pending.last_healthy_at = now;
      return std::nullopt;
    }
    if (!pending.ended_at) pending.ended_at = now;
    const bool succeeded = run->conclusion == "success";
    std::optional<JobResult> result = fetch_result(*run, pending.attempt.directory);
    if (!result && succeeded && now - *pending.ended_at < kArtifactLag) return std::nullopt;
    // Distrust the result of an interrupted run, which may report its own end as a benchmark's
    // crash.
    if (!result || (!succeeded && !result->fault)) {
      result = transient_fault(fmt::format("its run ended as '{}' and left no whole result",
                                           printable(run->conclusion)));
    }
    if (result->fault) result->fault.message += fmt::format(" ({})", printable(run->url));
    // Link to the run for the logs. A path on that machine must not be mistaken for a local one.
    for (BuildOutcome& build : result->builds) build.log = run->url;
    for (Run& one : result->runs) one.log = run->url;
    return result;
  }

  std::optional<JobResult> fetch_result(const github::WorkflowRun& run,
                                        const JobDirectory& directory) {
    const std::vector<github::Artifact> artifacts = actions_.run_artifacts(run.id);
    const auto artifact = std::ranges::find(artifacts, kArtifact, &github::Artifact::name);
    if (artifact == artifacts.end()) return std::nullopt;
    if (artifact->size > kLargestResult) return transient_fault("its result is over 256 MiB");
    const fs::path file = directory.root / "artifact";
    if (!actions_.download(*artifact, file, kLargestResult)) return std::nullopt;
    const JobDirectory unpacked{directory.root / "unpacked"};
    try {
      fs::remove_all(unpacked.root);
      const bool zipped = is_archive(file);
      if (zipped) unpack_archive(file, unpacked.root, {kLargestResult, kMaxArtifactEntries});
      return read_remote_result(zipped ? unpacked.result() : file,
                                decode<Job>(read_file(directory.job())));
    } catch (const Error& error) {
      return transient_fault(fmt::format("its artifact is refused: {}", error.what()));
    }
  }

  // Cancels the runs of abandoned attempts, such as a dispatch that was presumed lost. It tries
  // each run once.
  void cancel_abandoned() {
    if (std::exchange(last_swept_, run_cache_.generation()) == run_cache_.generation()) return;
    for (const github::WorkflowRun& run : run_cache_.runs()) {
      if (run.completed || !attempts_.was_abandoned(run.title)) continue;
      try {
        if (cancelled_runs_.insert(run.id).second) actions_.cancel(run.id);
      } catch (const Error& error) {
        log::warning("the run {} is no longer wanted, but goes on: {}", run.url, error.what());
      }
    }
  }

  const Config& config_;
  const TestbedConfig& testbed_;
  const std::string repo_;
  std::string ref_;
  Clock& clock_;
  JobAttempts attempts_;
  github::Client client_;
  github::Actions actions_;
  WorkflowRunCache run_cache_;
  std::map<std::string, PendingActionsJob> pending_;  // By job.
  std::set<std::int64_t> cancelled_runs_;
  std::int64_t last_swept_ = 0;
};

// On Enterprise Server, upload-artifact 4 and later fail, but only after the whole job has run.
void require_usable_upload(const GitHubConfig& home, const TestbedConfig& testbed) {
  constexpr std::string_view kUpload = "uses: actions/upload-artifact@v";
  if (!home.api_url.ends_with("/api/v3")) return;
  const std::string path = ".github/workflows/" + testbed.actions.workflow;
  const std::string text =
      github::Api(home, system_clock()).file(home.repo, path, testbed.actions.ref).value_or("");
  const std::size_t at = text.find(kUpload);
  if (at == std::string::npos || text.substr(at + kUpload.size()).starts_with('3')) return;
  throw bad_input(
      "{} of {} uses a version of actions/upload-artifact that Enterprise Server cannot run. "
      "Change "
      "it to v3.2.2",
      path, home.repo);
}

}  // namespace

GitHubConfig workflow_repository(const Config& config, const TestbedConfig& testbed) {
  GitHubConfig github = config.github.value_or(GitHubConfig{});
  if (!testbed.actions.repo.empty()) github.repo = testbed.actions.repo;
  if (github.repo.empty()) {
    throw bad_input(
        "testbed {} has `executor: actions`, but no repository holds its workflow. Set "
        "github.repo, or the testbed's `repo`",
        testbed.name);
  }
  return github;
}

std::unique_ptr<Executor> make_actions_executor(const Config& config, const TestbedConfig& testbed,
                                                Clock& clock) {
  return std::make_unique<ActionsExecutor>(config, testbed, workflow_repository(config, testbed),
                                           clock);
}

std::string probe_actions(const Config& config, const Job& job, const TestbedConfig& testbed) {
  make_payload(config, testbed, job);
  const GitHubConfig home = workflow_repository(config, testbed);
  github::Client client(home, system_clock());
  github::Actions(client, home.repo).require_workflow(testbed.actions.workflow);
  require_usable_upload(home, testbed);
  return fmt::format("{} has the workflow {} for {}. Starting it takes `actions: write`", home.repo,
                     testbed.actions.workflow, testbed.name);
}

}  // namespace perfsheriff::executors
