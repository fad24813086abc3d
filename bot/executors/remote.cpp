#include "bot/executors/remote.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/model/state_directory.h"

namespace perfsheriff::executors {
namespace {

constexpr std::string_view kPrefix = "perfsheriff-";
constexpr std::size_t kLongestName = 100;

fs::path tombstone_in(const fs::path& directory) { return directory / "abandoned"; }

constexpr std::size_t kLongestFault = 2000;
// Tasks sum these values, so bound them. No real runner comes near the bounds.
constexpr int kMaxStarts = 10'000;
constexpr Duration kLongestStep = 365 * 24h;

void require(bool condition, std::string_view flaw) {
  if (!condition) throw give_up("{}", flaw);
}

void check_bounds(int started, Duration duration) {
  require(started >= 0 && started <= kMaxStarts && duration >= 0s && duration <= kLongestStep,
          "a count of starts or a duration is impossible");
}

void check_measurements(const std::vector<Measurement>& measurements) {
  for (const Measurement& one : measurements) {
    require(one.value.has_value() == (one.status == Status::Ok),
            "a measurement's value contradicts its status");
  }
}

// Returns the indexes of the builds that succeeded.
std::set<std::size_t> check_builds(const JobResult& result, const Job& job) {
  require(result.builds.size() == job.builds.size(), "it has other builds than the job");
  std::set<std::size_t> built;
  for (std::size_t index = 0; index < result.builds.size(); ++index) {
    const BuildOutcome& outcome = result.builds[index];
    require(outcome.build == index, "it has other builds than the job");
    require(outcome.commit.find_first_not_of("0123456789abcdef") == std::string::npos,
            "a build's commit is no SHA");
    check_bounds(outcome.started, outcome.duration);
    if (outcome.status == Status::Ok) built.insert(index);
  }
  return built;
}

void check_result(const JobResult& result, const Job& job) {
  const std::set<std::size_t> built = check_builds(result, job);
  std::set<std::tuple<std::size_t, std::size_t, int>> seen;
  for (const Run& run : result.runs) {
    require(built.contains(run.build) && run.workload < job.workloads.size() && run.round >= 0 &&
                run.round < job.rounds,
            "it has a run that the job did not ask for");
    require(seen.emplace(run.build, run.workload, run.round).second, "it has a run twice");
    check_bounds(run.started, run.duration);
    check_measurements(run.results.measurements);
  }
  require(seen.size() == built.size() * job.workloads.size() * static_cast<std::size_t>(job.rounds),
          "runs are missing");
  check_measurements(result.canaries);
}

}  // namespace

std::optional<JobAttempt> JobAttempts::last(const std::string& job_id) const {
  const int number = count(job_id);
  return number == 0 ? std::nullopt : std::optional(numbered(job_id, number));
}

std::optional<JobAttempt> JobAttempts::current(const std::string& job_id) const {
  const std::optional<JobAttempt> attempt = last(job_id);
  return attempt && !fs::exists(tombstone_in(attempt->directory.root)) ? attempt : std::nullopt;
}

JobAttempt JobAttempts::begin(const std::string& job_id) const {
  JobAttempt next = numbered(job_id, count(job_id) + 1);
  fs::create_directories(next.directory.root);
  make_private(next.directory.root.parent_path());
  return next;
}

void JobAttempts::abandon(const JobAttempt& attempt) {
  write_file(tombstone_in(attempt.directory.root), "");
  fs::remove(attempt.directory.job());
}

bool JobAttempts::was_abandoned(std::string_view name) const {
  if (!name.starts_with(kPrefix) || name.size() > kLongestName) return false;
  name.remove_prefix(kPrefix.size());
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos || name.find_first_of("./") != std::string_view::npos) {
    return false;
  }
  return fs::exists(tombstone_in(jobs_directory_ / name.substr(0, dash) /
                                 fmt::format("try{}", name.substr(dash))));
}

JobAttempt JobAttempts::numbered(const std::string& job_id, int number) const {
  return {fmt::format("{}{}-{}", kPrefix, job_id, number),
          {jobs_directory_ / job_id / fmt::format("try-{}", number)}};
}

int JobAttempts::count(const std::string& job_id) const {
  int number = 0;
  while (fs::exists(numbered(job_id, number + 1).directory.root)) ++number;
  return number;
}

JobResult read_remote_result(const fs::path& file, const Job& job) {
  try {
    require(fs::is_regular_file(fs::symlink_status(file)), "there is no file result.json");
    require(fs::file_size(file) <= kLargestResult, "it is larger than 256 MiB");
    JobResult result = decode<JobResult>(read_file(file), "result.json");
    if (const Failure& fault = result.fault) {
      return {.fault = {std::string(first_bytes(fault.message, kLongestFault)), fault.kind}};
    }
    check_result(result, job);
    return result;
  } catch (const std::exception& flaw) {
    return transient_fault(
        fmt::format("the runner's result is refused: {}", first_bytes(flaw.what(), kLongestFault)));
  }
}

JobResult transient_fault(std::string why) {
  return {.fault = {std::move(why), Error::Kind::TryAgain}};
}

}  // namespace perfsheriff::executors
