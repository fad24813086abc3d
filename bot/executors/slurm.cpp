#include "bot/executors/slurm.h"

#include <algorithm>

#include "bot/executors/attempts.h"
#include "bot/executors/local.h"
#include "bot/executors/remote_result.h"
#include "bot/executors/slurm_cluster.h"
#include "bot/executors/slurm_queue.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

using slurm::Refusal;
using Standing = slurm::QueueEntry::Standing;

// How long to wait for a silent controller, or for a partition with no node up. Slurm's jobs
// survive a restart of the controller.
constexpr Duration kSlurmPatience = 15min;
// Time for a result to cross a network file system, or for a killed daemon's sbatch to complete.
constexpr Duration kGrace = 10s;
constexpr Duration kSlowestQueueLook = 30s;
// Resubmit rarely, since each rejected submission leaves a directory behind.
constexpr Duration kBetweenSubmissions = 2min;

// If Slurm assigns no GPU, hide the node's GPUs, which belong to other jobs.
constexpr std::string_view kScript = R"(#!/bin/sh
export CUDA_VISIBLE_DEVICES="${CUDA_VISIBLE_DEVICES-}"
exec "$1" run "$2"
)";

// A job that has been submitted, and has no result yet.
struct SlurmFlight {
  Attempt attempt;
  Time since;
  Time well_at;  // When it was last seen queued or running normally.
  std::optional<slurm::Errand> sbatch;
  std::int64_t first_listing = 0;      // Earlier squeue snapshots may not list it.
  std::optional<Duration> time_limit;  // Unset for an adopted job.
  bool turned_away = false;            // sbatch rejected it because we have too many jobs.
  bool has_room = false;               // Another of our jobs has ended since it was submitted.
  std::string wait;                    // Slurm's reason for not starting it.
};

Job job_of(const SlurmFlight& flight) {
  return decode<Job>(read_file(flight.attempt.folder.job()));
}

// Lists the directory first, which clears NFS's cached "no such file" for the result.
bool has_result(const JobFolder& folder) {
  std::error_code gone;
  const fs::directory_iterator listing(folder.root, gone);
  return fs::exists(folder.result(), gone);
}

class SlurmExecutor final : public Executor {
 public:
  SlurmExecutor(const Config& config, const TestbedConfig& testbed, fs::path runner,
                const Clock& clock)
      : config_(testbed.slurm),
        home_(config.state_dir / "slurm" / testbed.name),
        runner_(std::move(runner)),
        clock_(clock),
        attempts_(config.state_dir / "jobs"),
        queue_(home_, clock) {}

  bool adopt(const std::string& job_id) override {
    const std::optional<Attempt> attempt = attempts_.current(job_id);
    if (attempt) flights_.try_emplace(job_id, flight_of(*attempt));
    return attempt.has_value();
  }

  void submit(const Job& job) override {
    if (!adopt(job.id)) start(job);
  }

  std::optional<JobResult> poll(const std::string& job_id) override {
    SlurmFlight& flight = flights_.at(job_id);
    if (flight.turned_away) {
      if (flight.has_room || clock_.now() - flight.well_at >= kBetweenSubmissions)
        start_over(flight);
      return std::nullopt;
    }
    std::optional<JobResult> result = flight.sbatch ? hear_sbatch(flight) : hear_squeue(flight);
    if (!result) return std::nullopt;
    if (!result->fault.empty()) cancel(job_id);
    flights_.erase(job_id);
    for (auto& [id, other] : flights_) other.has_room = true;
    return result;
  }

  // If scancel fails, the job shows up in a later snapshot, and is cancelled again.
  void cancel(const std::string& job_id) override {
    flights_.erase(job_id);
    if (const std::optional<Attempt> attempt = attempts_.current(job_id)) {
      Attempts::abandon(*attempt);
      queue_.cancel(attempt->name);
    }
  }

  std::string wait_of(const std::string& job_id) const override { return flights_.at(job_id).wait; }

 private:
  // Submits a new attempt, which replaces any that the job has.
  void start(const Job& job) {
    Command sbatch = slurm::command_of({"sbatch", "--parsable"});
    SlurmFlight flight = flight_of(attempts_.begin(job.id));
    const JobFolder& folder = flight.attempt.folder;
    Job placed = job;
    // Use a workspace for this testbed alone, since builds for other machines may not suit its
    // nodes.
    if (!placed.workspace.empty()) placed.workspace = home_ / "workspace";
    write_file(folder.job(), encode(placed));
    write_file(folder.root / "job.sh", kScript);

    std::vector<std::string>& words = sbatch.arguments;
    flight.time_limit = time_limit_of(job);
    std::ranges::copy(slurm::resources_for(job, config_, *flight.time_limit),
                      std::back_inserter(words));
    // These come last, so that the testbed's options cannot override them. Requeueing is off, since
    // the job would continue on a different node.
    words.insert(words.end(), {"--job-name=" + flight.attempt.name, "--no-requeue",
                               "--chdir=" + folder.root.string(), "--output=runner.log",
                               folder.root / "job.sh", runner_, folder.root});
    flight.sbatch.emplace(sbatch, folder.root / "sbatch.log", clock_.now());
    flights_.insert_or_assign(job.id, std::move(flight));
  }

  SlurmFlight flight_of(const Attempt& attempt) const {
    return {attempt, clock_.now(), clock_.now(), std::nullopt, queue_.next_number()};
  }

  Duration time_limit_of(const Job& job) const {
    const Duration longest = slurm::longest_time_of(job);
    return config_.time_limit.value_or(std::min(longest, allowed_time_.value_or(longest)));
  }

  std::optional<JobResult> hear_sbatch(SlurmFlight& flight) {
    const std::optional<Captured> said = flight.sbatch->poll(clock_.now());
    if (!said) return std::nullopt;
    flight.sbatch.reset();
    flight.well_at = clock_.now();
    flight.first_listing = queue_.next_number();
    if (said->status == 0) return std::nullopt;
    switch (const Refusal refusal = slurm::read_refusal(said->out)) {
      case Refusal::Passing:
        return passing_fault("sbatch failed: " + said->out);
      case Refusal::TooManyJobs:
        // If we have other jobs in Slurm, wait for one to end, without using up a retry. Otherwise
        // there may never be room.
        flight.turned_away = true;
        flight.wait = said->out;
        if (has_job_in_slurm()) return std::nullopt;
        return passing_fault("sbatch failed: " + said->out);
      case Refusal::TooLongForPartition:
      case Refusal::TooLongForPolicy:
        return too_long(flight, refusal, said->out);
      case Refusal::Lasting:
        break;
    }
    return refused(said->out);
  }

  bool has_job_in_slurm() const {
    return std::ranges::any_of(flights_, [](const auto& one) { return !one.second.turned_away; });
  }

  // Invalidates `pending`.
  void start_over(const SlurmFlight& flight) {
    const Job job = job_of(flight);
    std::string wait = flight.turned_away ? flight.wait : "";
    cancel(job.id);
    start(job);
    flights_.at(job.id).wait = std::move(wait);
  }

  std::optional<JobResult> hear_squeue(SlurmFlight& flight) {
    const Time now = clock_.now();
    const JobFolder& folder = flight.attempt.folder;
    const bool done = has_result(folder);
    const slurm::Listing& listing = queue_.look(
        done ? kQuickestLook
             : std::clamp((now - flight.since) * kLookShare, 4 * kQuickestLook, kSlowestQueueLook));
    cancel_strays(listing);
    if (listing.number < flight.first_listing) return std::nullopt;
    const auto found = listing.entries.find(flight.attempt.name);
    if (found != listing.entries.end()) return judge(flight, found->second, done);

    // Slurm forgets a job a few minutes after it ends.
    if (done) return result_of(flight);
    if (listing.failure.empty()) return unless_recent(flight, kGrace, "Slurm knows no such job");
    if (now - flight.well_at < kSlurmPatience) return std::nullopt;
    // Keep the attempt: the job may well be running, so the retry adopts it.
    flight.well_at = now;
    throw try_again("squeue has failed for {}: {}", format_duration(kSlurmPatience),
                    listing.failure);
  }

  std::optional<JobResult> judge(SlurmFlight& flight, const slurm::QueueEntry& entry, bool done) {
    const std::string what = "the job is " + entry.text();
    const bool waits = entry.state == "PENDING" && entry.reason != "None";
    flight.wait = waits ? entry.text() : "";
    switch (entry.standing()) {
      case Standing::Alive:
        flight.well_at = clock_.now();
        break;
      case Standing::Ended:
        return done ? result_of(flight) : unless_recent(flight, kGrace, what + " with no result");
      case Standing::Lost:
        return passing_fault(what + advice_on(entry, flight.attempt.folder));
      case Standing::Starved:
        return unless_recent(flight, kSlurmPatience, what);
      case Standing::NoNode:
      case Standing::NoNodeAndSomeDown:
        if (clock_.now() - flight.well_at < kSlurmPatience) break;
        if (!slurm::any_node_is_up(config_).value_or(entry.standing() == Standing::NoNode)) {
          return passing_fault(what);
        }
        flight.well_at = clock_.now();
        break;
      case Standing::TooLongForPartition:
        return too_long(flight, Refusal::TooLongForPartition, what);
      case Standing::TooLongForPolicy:
        return too_long(flight, Refusal::TooLongForPolicy, what);
      case Standing::Refused:
        return refused(what);
    }
    return std::nullopt;
  }

  // Returns a transient fault, unless the job was seen to be healthy within the last `wait`.
  std::optional<JobResult> unless_recent(const SlurmFlight& flight, Duration wait,
                                         const std::string& why) const {
    if (clock_.now() - flight.well_at < wait) return std::nullopt;
    return passing_fault(why);
  }

  static std::string advice_on(const slurm::QueueEntry& entry, const JobFolder& folder) {
    if (entry.state == "TIMEOUT") return ". Raise the testbed's `time_limit`";
    if (entry.state != "FAILED") return {};
    if (fs::exists(log_of(folder))) return last_words_of(folder);
    return ". It left no log: the nodes must see the state folder at the same path";
  }

  static JobResult result_of(const SlurmFlight& flight) {
    const JobFolder& folder = flight.attempt.folder;
    try {
      return read_remote_result(folder.result(), job_of(flight));
    } catch (const Error& error) {
      return passing_fault(error.what());
    }
  }

  static JobResult refused(const std::string& what) {
    return {.fault = fmt::format("Slurm will not run the job: {}. Check the testbed's `partition`, "
                                 "`cores`, `gpus`, `time_limit` and `options`",
                                 what)};
  }

  // Resubmits with a shorter time limit. A limit that the operator has set is never lowered.
  std::optional<JobResult> too_long(const SlurmFlight& flight, Refusal refusal,
                                    const std::string& what) {
    if (config_.time_limit) return refused(what);
    const Duration asked = flight.time_limit.value_or(slurm::longest_time_of(job_of(flight)));
    const std::optional<Duration> shorter =
        allowed_time_ && *allowed_time_ < asked
            ? allowed_time_
            : slurm::shorter_time_limit(config_, asked, refusal);
    // If no shorter limit helps, this forgets the learned limit, since the operator may fix the
    // cause.
    allowed_time_ = shorter;
    if (!shorter) return refused(what);
    log::info("Slurm allows no job of {}, so the time limit is now {}", format_duration(asked),
              format_duration(*shorter));
    start_over(flight);
    return std::nullopt;
  }

  void cancel_strays(const slurm::Listing& listing) {
    if (std::exchange(swept_, listing.number) == listing.number) return;
    for (const auto& [name, entry] : listing.entries) {
      const bool holds_on =
          entry.state == "PENDING" || entry.state == "RUNNING" || entry.state == "SUSPENDED";
      if (holds_on && attempts_.was_abandoned(name)) queue_.cancel(name);
    }
  }

  const SlurmConfig config_;
  const fs::path home_;
  const fs::path runner_;
  const Clock& clock_;
  Attempts attempts_;
  slurm::Queue queue_;
  std::map<std::string, SlurmFlight> flights_;  // By job.
  std::optional<Duration> allowed_time_;        // Set once Slurm has rejected a longer limit.
  std::int64_t swept_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              fs::path runner, const Clock& clock) {
  return std::make_unique<SlurmExecutor>(config, testbed, std::move(runner), clock);
}

}  // namespace perfsheriff
