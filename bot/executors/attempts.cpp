#include "bot/executors/attempts.h"

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/model/state_directory.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kPrefix = "perfsheriff-";
constexpr std::size_t kLongestName = 100;

fs::path tombstone_in(const fs::path& folder) { return folder / "abandoned"; }

}  // namespace

std::optional<JobAttempt> JobAttempts::last(const std::string& job_id) const {
  const int number = count(job_id);
  return number == 0 ? std::nullopt : std::optional(numbered(job_id, number));
}

std::optional<JobAttempt> JobAttempts::current(const std::string& job_id) const {
  const std::optional<JobAttempt> attempt = last(job_id);
  return attempt && !fs::exists(tombstone_in(attempt->folder.root)) ? attempt : std::nullopt;
}

JobAttempt JobAttempts::begin(const std::string& job_id) const {
  JobAttempt next = numbered(job_id, count(job_id) + 1);
  fs::create_directories(next.folder.root);
  make_private(next.folder.root.parent_path());
  return next;
}

void JobAttempts::abandon(const JobAttempt& attempt) {
  write_file(tombstone_in(attempt.folder.root), "");
  fs::remove(attempt.folder.job());
}

bool JobAttempts::was_abandoned(std::string_view name) const {
  if (!name.starts_with(kPrefix) || name.size() > kLongestName) return false;
  name.remove_prefix(kPrefix.size());
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos || name.find_first_of("./") != std::string_view::npos) {
    return false;
  }
  return fs::exists(
      tombstone_in(jobs_folder_ / name.substr(0, dash) / fmt::format("try{}", name.substr(dash))));
}

JobAttempt JobAttempts::numbered(const std::string& job_id, int number) const {
  return {fmt::format("{}{}-{}", kPrefix, job_id, number),
          {jobs_folder_ / job_id / fmt::format("try-{}", number)}};
}

int JobAttempts::count(const std::string& job_id) const {
  int number = 0;
  while (fs::exists(numbered(job_id, number + 1).folder.root)) ++number;
  return number;
}

}  // namespace perfsheriff
