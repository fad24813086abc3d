#include <algorithm>

#include "bot/executors/local.h"
#include "bot/executors/remote.h"
#include "bot/executors/slurm/commands.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::executors {
namespace {

using slurm::Rejection;
using JobCondition = slurm::ListedJob::JobCondition;

// How long to wait for a silent controller, or for a partition with no node up. Slurm's jobs
// survive a restart of the controller.
constexpr Duration kSlurmOutageLimit = 15min;
// Time for a result to cross a network file system, or for a killed daemon's sbatch to complete.
constexpr Duration kGrace = 10s;
constexpr Duration kMaxQueuePollInterval = 30s;
// Resubmit rarely, since each rejected submission leaves a directory behind.
constexpr Duration kResubmitInterval = 2min;

// If Slurm assigns no GPU, hide the node's GPUs, which belong to other jobs.
constexpr std::string_view kScript = R"(#!/bin/sh
export CUDA_VISIBLE_DEVICES="${CUDA_VISIBLE_DEVICES-}"
exec "$1" run "$2"
)";

// A job that has been submitted, and has no result yet.
struct PendingSlurmJob {
  JobAttempt attempt;
  Time since;
  Time last_healthy_at;  // When it was last seen queued or running normally.
  std::optional<slurm::AsyncProcess> sbatch;
  std::int64_t first_snapshot = 0;     // Earlier squeue snapshots may not list it.
  std::optional<Duration> time_limit;  // Unset for an adopted job.
  bool over_submit_limit = false;      // sbatch rejected it because we have too many jobs.
  bool has_room = false;               // Another of our jobs has ended since it was submitted.
  std::string wait;                    // Slurm's reason for not starting it.
};

Job load_job(const PendingSlurmJob& pending) {
  return decode<Job>(read_file(pending.attempt.directory.job()));
}

// Lists the directory first, which clears NFS's cached "no such file" for the result.
bool has_result(const JobDirectory& directory) {
  std::error_code gone;
  const fs::directory_iterator snapshot(directory.root, gone);
  return fs::exists(directory.result(), gone);
}

class SlurmExecutor final : public Executor {
 public:
  SlurmExecutor(const Config& config, const TestbedConfig& testbed, fs::path runner,
                const Clock& clock)
      : config_(testbed.slurm),
        directory_(config.state_dir / "slurm" / testbed.name),
        runner_(std::move(runner)),
        clock_(clock),
        attempts_(config.state_dir / "jobs"),
        queue_(directory_, clock) {}

  bool adopt(const std::string& job_id) override {
    const std::optional<JobAttempt> attempt = attempts_.current(job_id);
    if (attempt) pending_.try_emplace(job_id, make_pending(*attempt));
    return attempt.has_value();
  }

  void submit(const Job& job) override {
    if (!adopt(job.id)) start(job);
  }

  std::optional<JobResult> poll(const std::string& job_id) override {
    PendingSlurmJob& pending = pending_.at(job_id);
    if (pending.over_submit_limit) {
      if (pending.has_room || clock_.now() - pending.last_healthy_at >= kResubmitInterval)
        resubmit(pending);
      return std::nullopt;
    }
    std::optional<JobResult> result = pending.sbatch ? poll_sbatch(pending) : poll_squeue(pending);
    if (!result) return std::nullopt;
    if (result->fault) cancel(job_id);
    pending_.erase(job_id);
    for (auto& [id, other] : pending_) other.has_room = true;
    return result;
  }

  // If scancel fails, the job shows up in a later snapshot, and is cancelled again.
  void cancel(const std::string& job_id) override {
    pending_.erase(job_id);
    if (const std::optional<JobAttempt> attempt = attempts_.current(job_id)) {
      JobAttempts::abandon(*attempt);
      queue_.cancel(attempt->name);
    }
  }

  std::string wait_reason(const std::string& job_id) const override {
    return pending_.at(job_id).wait;
  }

 private:
  // Submits a new attempt, which replaces any that the job has.
  void start(const Job& job) {
    process::Command sbatch = slurm::make_command({"sbatch", "--parsable"});
    PendingSlurmJob pending = make_pending(attempts_.begin(job.id));
    const JobDirectory& directory = pending.attempt.directory;
    Job placed = job;
    // Use a workspace for this testbed alone, since builds for other machines may not suit its
    // nodes.
    if (!placed.workspace.empty()) placed.workspace = directory_ / "workspace";
    write_file(directory.job(), encode(placed));
    write_file(directory.root / "job.sh", kScript);

    std::vector<std::string>& words = sbatch.arguments;
    pending.time_limit = choose_time_limit(job);
    std::ranges::copy(slurm::resource_options(job, config_, *pending.time_limit),
                      std::back_inserter(words));
    // These come last, so that the testbed's options cannot override them. Requeueing is off, since
    // the job would continue on a different node.
    words.insert(words.end(), {"--job-name=" + pending.attempt.name, "--no-requeue",
                               "--chdir=" + directory.root.string(), "--output=runner.log",
                               directory.root / "job.sh", runner_, directory.root});
    pending.sbatch.emplace(sbatch, directory.root / "sbatch.log", clock_.now());
    pending_.insert_or_assign(job.id, std::move(pending));
  }

  PendingSlurmJob make_pending(const JobAttempt& attempt) const {
    return {attempt, clock_.now(), clock_.now(), std::nullopt, queue_.next_number()};
  }

  Duration choose_time_limit(const Job& job) const {
    const Duration longest = slurm::max_job_duration(job);
    return config_.time_limit.value_or(std::min(longest, allowed_time_.value_or(longest)));
  }

  std::optional<JobResult> poll_sbatch(PendingSlurmJob& pending) {
    const std::optional<process::CommandResult> captured = pending.sbatch->poll(clock_.now());
    if (!captured) return std::nullopt;
    pending.sbatch.reset();
    pending.last_healthy_at = clock_.now();
    pending.first_snapshot = queue_.next_number();
    if (captured->status == 0) return std::nullopt;
    switch (const Rejection rejection = slurm::parse_rejection(captured->out)) {
      case Rejection::Transient:
        return transient_fault("sbatch failed: " + captured->out);
      case Rejection::TooManyJobs:
        // If we have other jobs in Slurm, wait for one to end, without using up a retry. Otherwise
        // there may never be room.
        pending.over_submit_limit = true;
        pending.wait = captured->out;
        if (has_job_in_slurm()) return std::nullopt;
        return transient_fault("sbatch failed: " + captured->out);
      case Rejection::TooLongForPartition:
      case Rejection::TooLongForPolicy:
        return retry_with_shorter_limit(pending, rejection, captured->out);
      case Rejection::Permanent:
        break;
    }
    return refused(captured->out);
  }

  bool has_job_in_slurm() const {
    return std::ranges::any_of(pending_,
                               [](const auto& one) { return !one.second.over_submit_limit; });
  }

  // Invalidates `pending`.
  void resubmit(const PendingSlurmJob& pending) {
    const Job job = load_job(pending);
    std::string wait = pending.over_submit_limit ? pending.wait : "";
    cancel(job.id);
    start(job);
    pending_.at(job.id).wait = std::move(wait);
  }

  std::optional<JobResult> poll_squeue(PendingSlurmJob& pending) {
    const Time now = clock_.now();
    const JobDirectory& directory = pending.attempt.directory;
    const bool done = has_result(directory);
    const slurm::QueueSnapshot& snapshot =
        queue_.poll(done ? kMinPollInterval
                         : std::clamp((now - pending.since) * kPollIntervalShare,
                                      4 * kMinPollInterval, kMaxQueuePollInterval));
    cancel_abandoned(snapshot);
    if (snapshot.number < pending.first_snapshot) return std::nullopt;
    const auto found = snapshot.entries.find(pending.attempt.name);
    if (found != snapshot.entries.end()) return check_progress(pending, found->second, done);

    // Slurm forgets a job a few minutes after it ends.
    if (done) return load_result(pending);
    if (snapshot.failure.empty()) return fault_after(pending, kGrace, "Slurm knows no such job");
    if (now - pending.last_healthy_at < kSlurmOutageLimit) return std::nullopt;
    // Keep the attempt: the job may well be running, so the retry adopts it.
    pending.last_healthy_at = now;
    throw try_again("squeue has failed for {}: {}", format_duration(kSlurmOutageLimit),
                    snapshot.failure);
  }

  std::optional<JobResult> check_progress(PendingSlurmJob& pending, const slurm::ListedJob& entry,
                                          bool done) {
    const std::string what = "the job is " + entry.text();
    const bool waits = entry.state == "PENDING" && entry.reason != "None";
    pending.wait = waits ? entry.text() : "";
    switch (entry.condition()) {
      case JobCondition::Alive:
        pending.last_healthy_at = clock_.now();
        break;
      case JobCondition::Ended:
        return done ? load_result(pending) : fault_after(pending, kGrace, what + " with no result");
      case JobCondition::Lost:
        return transient_fault(what + advice_on(entry, pending.attempt.directory));
      case JobCondition::Blocked:
        return fault_after(pending, kSlurmOutageLimit, what);
      case JobCondition::NoNode:
      case JobCondition::NoNodeAndSomeDown:
        if (clock_.now() - pending.last_healthy_at < kSlurmOutageLimit) break;
        if (!slurm::any_node_is_up(config_).value_or(entry.condition() == JobCondition::NoNode)) {
          return transient_fault(what);
        }
        pending.last_healthy_at = clock_.now();
        break;
      case JobCondition::TooLongForPartition:
        return retry_with_shorter_limit(pending, Rejection::TooLongForPartition, what);
      case JobCondition::TooLongForPolicy:
        return retry_with_shorter_limit(pending, Rejection::TooLongForPolicy, what);
      case JobCondition::Refused:
        return refused(what);
    }
    return std::nullopt;
  }

  // Returns a transient fault, unless the job was seen to be healthy within the last `wait`.
  std::optional<JobResult> fault_after(const PendingSlurmJob& pending, Duration wait,
                                       const std::string& why) const {
    if (clock_.now() - pending.last_healthy_at < wait) return std::nullopt;
    return transient_fault(why);
  }

  static std::string advice_on(const slurm::ListedJob& entry, const JobDirectory& directory) {
    if (entry.state == "TIMEOUT") return ". Raise the testbed's `time_limit`";
    if (entry.state != "FAILED") return {};
    if (fs::exists(runner_log(directory))) return runner_log_tail(directory);
    return ". It left no log: the nodes must see the state directory at the same path";
  }

  static JobResult load_result(const PendingSlurmJob& pending) {
    const JobDirectory& directory = pending.attempt.directory;
    try {
      return read_remote_result(directory.result(), load_job(pending));
    } catch (const Error& error) {
      return transient_fault(error.what());
    }
  }

  static JobResult refused(const std::string& what) {
    return {
        .fault = {fmt::format("Slurm will not run the job: {}. Check the testbed's `partition`, "
                              "`cores`, `gpus`, `time_limit` and `options`",
                              what)}};
  }

  // Resubmits with a shorter time limit. A limit that the operator has set is never lowered.
  std::optional<JobResult> retry_with_shorter_limit(const PendingSlurmJob& pending,
                                                    Rejection rejection, const std::string& what) {
    if (config_.time_limit) return refused(what);
    const Duration asked = pending.time_limit.value_or(slurm::max_job_duration(load_job(pending)));
    const std::optional<Duration> shorter =
        allowed_time_ && *allowed_time_ < asked
            ? allowed_time_
            : slurm::shorter_time_limit(config_, asked, rejection);
    // If no shorter limit helps, this forgets the learned limit, since the operator may fix the
    // cause.
    allowed_time_ = shorter;
    if (!shorter) return refused(what);
    log::info("Slurm allows no job of {}, so the time limit is now {}", format_duration(asked),
              format_duration(*shorter));
    resubmit(pending);
    return std::nullopt;
  }

  void cancel_abandoned(const slurm::QueueSnapshot& snapshot) {
    if (std::exchange(last_swept_, snapshot.number) == snapshot.number) return;
    for (const auto& [name, entry] : snapshot.entries) {
      const bool is_active =
          entry.state == "PENDING" || entry.state == "RUNNING" || entry.state == "SUSPENDED";
      if (is_active && attempts_.was_abandoned(name)) queue_.cancel(name);
    }
  }

  const SlurmConfig config_;
  const fs::path directory_;
  const fs::path runner_;
  const Clock& clock_;
  JobAttempts attempts_;
  slurm::Queue queue_;
  std::map<std::string, PendingSlurmJob> pending_;  // By job.
  std::optional<Duration> allowed_time_;            // Set once Slurm has rejected a longer limit.
  std::int64_t last_swept_ = 0;
};

process::CommandResult test_submission(const Job& job, const SlurmConfig& config, Duration limit) {
  process::Command sbatch = slurm::make_command({"sbatch", "--test-only", "--wrap=true"});
  std::ranges::copy(slurm::resource_options(job, config, limit),
                    std::back_inserter(sbatch.arguments));
  sbatch.timeout = 1min;
  return process::capture(sbatch);
}

// Returns the time limit that a real job would end up with. --test-only cannot tell us: it accepts
// a limit that is too long for the partition, or for a QOS without DenyOnLimit, although the job
// would then wait forever.
Duration time_limit_to_test(const Job& job, const TestbedConfig& testbed) {
  const SlurmConfig& config = testbed.slurm;
  Duration limit = config.time_limit.value_or(slurm::max_job_duration(job));
  const auto keep_within = [&](std::string_view whose, std::optional<Duration> most) {
    if (!most || limit <= *most) return;
    limit = *most;
    if (!config.time_limit) return;
    throw bad_input("Slurm would not run a job of {}: its {} allows {}. Lower `time_limit`",
                    testbed.name, whose, format_duration(*most));
  };
  // A QOS may override the partition's limit.
  const auto names_qos = [](const std::string& option) { return option.starts_with("--qos="); };
  if (!config.time_limit || std::ranges::none_of(config.options, names_qos)) {
    keep_within("partition", slurm::partition_time_limit(config));
  }
  keep_within("QOS", slurm::qos_time_limit(config));
  return limit;
}

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              fs::path runner, const Clock& clock) {
  return std::make_unique<SlurmExecutor>(config, testbed, std::move(runner), clock);
}

std::string probe_slurm(const Job& job, const TestbedConfig& testbed) {
  for (Duration limit = time_limit_to_test(job, testbed);;) {
    const process::CommandResult captured = test_submission(job, testbed.slurm, limit);
    if (captured.status == 0) {
      return fmt::format("Slurm would take a job of {}, with a time limit of {}", testbed.name,
                         format_duration(limit));
    }
    const std::string error_text = printable(replace_all(trim(captured.err), "\n", "; "));
    const Rejection rejection = slurm::parse_rejection(error_text);
    const std::optional<Duration> shorter =
        rejection == Rejection::TooLongForPolicy && !testbed.slurm.time_limit
            ? slurm::shorter_time_limit(testbed.slurm, limit, rejection)
            : std::nullopt;
    if (!shorter) {
      const bool may_pass =
          rejection == Rejection::Transient || rejection == Rejection::TooManyJobs;
      throw Error(may_pass ? Error::Kind::TryAgain : Error::Kind::BadInput,
                  fmt::format("Slurm would not take a job of {}: {}", testbed.name,
                              captured.timed_out ? "no answer" : error_text));
    }
    limit = *shorter;
  }
}

}  // namespace perfsheriff::executors
