// What an Actions runner is sent: the job, and where to fetch its code. It travels as one input of
// a dispatch, which all who see the repository's runs may read, so it holds no secret and no file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "core/model/job.h"

namespace perfsheriff {

// The configuration's folder, as a part of one commit.
struct FolderInGit {
  std::string repo;
  std::string commit;
  std::string prefix;
};

struct Parcel {
  std::string version;  // Another would pass over fields that it does not know.
  Job job;              // With no paths.
  bool keeps_builds = false;

  std::string repo;
  std::string branch;
  std::vector<CompanionConfig> companions;
  NightlyConfig nightly;  // Without credentials.
  bool private_index = false;
  std::string source_repo;
  std::optional<FolderInGit> config_folder;  // If a command names PERFSHERIFF_CONFIG_DIR.
};

// Throws bad input if the job needs something that a runner cannot get.
Parcel parcel_for(const Config& config, const TestbedConfig& testbed, Job job);

// Compressed, in Base64. If it would not fit an input, it goes without what only saves time: first
// the builds to keep, then the benchmarks to select. Throws bad input if that is not enough.
std::string wrap(Parcel parcel);
// On the runner. Throws bad input if the job cannot be done there.
Parcel unwrap(std::string_view text);

}  // namespace perfsheriff
