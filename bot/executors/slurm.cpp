#include "bot/executors/slurm.h"

#include <algorithm>

#include "bot/executors/attempts.h"
#include "bot/executors/local.h"
#include "bot/executors/remote_result.h"
#include "bot/executors/slurm_queue.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/quantity.h"

namespace perfsheriff {
namespace {

using Standing = slurm::QueueEntry::Standing;

// For a controller that is silent, or a partition with no node up. Slurm rides out a restart.
constexpr Duration kSlurmPatience = 15min;
// For a result to cross a network file system, or a killed daemon's sbatch to get through.
constexpr Duration kGrace = 10s;
constexpr Duration kSlowestQueueLook = 30s;

// Where Slurm names no GPU, the node's are other jobs'.
constexpr std::string_view kScript = R"(#!/bin/sh
export CUDA_VISIBLE_DEVICES="${CUDA_VISIBLE_DEVICES-}"
exec "$1" run "$2"
)";

struct SlurmFlight {
  Attempt attempt;
  Time since;
  Time well_at;  // When it was last known to be on its way.
  std::optional<slurm::Errand> sbatch;
  std::int64_t first_listing = 0;      // Earlier ones may not know it.
  std::optional<Duration> time_limit;  // Unknown if it was adopted.
};

// Listing a folder makes NFS forget that a file was not there.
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
    if (adopt(job.id)) return;
    Command sbatch = slurm::command_of({"sbatch", "--parsable"});
    SlurmFlight flight = flight_of(attempts_.begin(job.id));
    const JobFolder& folder = flight.attempt.folder;
    Job placed = job;
    // What was built for another kind of machine may not suit these.
    if (!placed.workspace.empty()) placed.workspace = home_ / "workspace";
    write_file(folder.job(), encode(placed));
    write_file(folder.root / "job.sh", kScript);

    std::vector<std::string>& words = sbatch.arguments;
    flight.time_limit = time_limit_of(job);
    std::ranges::copy(slurm::resources_for(job, config_, *flight.time_limit),
                      std::back_inserter(words));
    // Last, so that no option overrides them. A requeued job would go on on another node.
    words.insert(words.end(), {"--job-name=" + flight.attempt.name, "--no-requeue",
                               "--chdir=" + folder.root.string(), "--output=runner.log",
                               folder.root / "job.sh", runner_, folder.root});
    flight.sbatch.emplace(sbatch, folder.root / "sbatch.log", clock_.now());
    flights_.insert_or_assign(job.id, std::move(flight));
  }

  std::optional<JobResult> poll(const std::string& job_id) override {
    SlurmFlight& flight = flights_.at(job_id);
    std::optional<JobResult> result = flight.sbatch ? hear_sbatch(flight) : hear_squeue(flight);
    if (!result) return std::nullopt;
    if (!result->fault.empty()) cancel(job_id);
    flights_.erase(job_id);
    return result;
  }

  // If scancel does not get through, a later listing shows the job, and it is sent again.
  void cancel(const std::string& job_id) override {
    flights_.erase(job_id);
    if (const std::optional<Attempt> attempt = attempts_.current(job_id)) {
      Attempts::abandon(*attempt);
      queue_.cancel(attempt->name);
    }
  }

 private:
  SlurmFlight flight_of(const Attempt& attempt) const {
    return {attempt, clock_.now(), clock_.now(), std::nullopt, queue_.next_number()};
  }

  Duration time_limit_of(const Job& job) const {
    const Duration longest = slurm::longest_time_of(job);
    return config_.time_limit.value_or(std::min(longest, partition_limit_.value_or(longest)));
  }

  std::optional<JobResult> hear_sbatch(SlurmFlight& flight) {
    const std::optional<Captured> said = flight.sbatch->poll(clock_.now());
    if (!said) return std::nullopt;
    flight.sbatch.reset();
    flight.well_at = clock_.now();
    flight.first_listing = queue_.next_number();
    if (said->status == 0) return std::nullopt;
    if (said->out.find("time limit") != std::string::npos) return too_long(flight, said->out);
    if (!slurm::is_lasting_refusal(said->out)) return passing_fault("sbatch failed: " + said->out);
    return refused(said->out);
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

    // Slurm forgets a job some minutes after its end.
    if (done) return result_of(flight);
    if (listing.failure.empty()) return unless_recent(flight, kGrace, "Slurm knows no such job");
    if (now - flight.well_at < kSlurmPatience) return std::nullopt;
    // The job may well be running, so the next try is this one again.
    flight.well_at = now;
    throw try_again("squeue has failed for {}: {}", format_duration(kSlurmPatience),
                    listing.failure);
  }

  std::optional<JobResult> judge(SlurmFlight& flight, const slurm::QueueEntry& entry, bool done) {
    const std::string what = "the job is " + entry.text();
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
      case Standing::TooLong:
        return too_long(flight, what);
      case Standing::Refused:
        return refused(what);
    }
    return std::nullopt;
  }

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
      return read_remote_result(folder.result(), decode<Job>(read_file(folder.job())));
    } catch (const Error& error) {
      return passing_fault(error.what());
    }
  }

  static JobResult refused(const std::string& what) {
    return {.fault = fmt::format("Slurm will not run the job: {}. Check the testbed's `partition`, "
                                 "`cores`, `gpus`, `time_limit` and `options`",
                                 what)};
  }

  // A limit that we chose ourselves is lowered to the partition's.
  JobResult too_long(const SlurmFlight& flight, const std::string& what) {
    if (config_.time_limit) return refused(what);
    Command sinfo = slurm::command_of({"sinfo", "--all", "--noheader", slurm::kPartitionsFormat});
    sinfo.timeout = kGrace;
    partition_limit_ = slurm::time_limit_of(config_.partition, capture(sinfo).out);
    if (!partition_limit_ || (flight.time_limit && *flight.time_limit <= *partition_limit_)) {
      return refused(what);
    }
    return passing_fault(fmt::format("the partition allows a job only {}, so that is its limit",
                                     format_duration(*partition_limit_)));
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
  std::optional<Duration> partition_limit_;
  std::int64_t swept_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_slurm_executor(const Config& config, const TestbedConfig& testbed,
                                              fs::path runner, const Clock& clock) {
  return std::make_unique<SlurmExecutor>(config, testbed, std::move(runner), clock);
}

}  // namespace perfsheriff
