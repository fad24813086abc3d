// What an Actions runner is sent: the job, and where to fetch its code. It travels as one input of
// a workflow dispatch. Anybody who can see the repository's runs may read it, so it holds no secret
// and no file contents.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/config/config.h"
#include "core/model/job.h"

namespace perfsheriff::executors {

// Locates the configuration's directory in git: the path `prefix` in one commit.
struct DirectoryInGit {
  std::string repo;
  std::string commit;
  std::string prefix;
};

struct DispatchPayload {
  // Of perfsheriff. It must match, since another version would ignore unknown fields.
  std::string version;
  Job job;                    // Without local paths.
  bool keeps_builds = false;  // Whether the runner's machine caches builds between jobs.

  std::string repo;
  std::string branch;
  std::vector<CompanionConfig> companions;
  NightlyConfig nightly;       // Without credentials.
  bool private_index = false;  // Whether the package index needs credentials.
  std::string source_repo;
  std::optional<DirectoryInGit> config_directory;  // Set if a command uses PERFSHERIFF_CONFIG_DIR.
};

// Throws bad input if the job needs something that an Actions runner cannot fetch.
DispatchPayload make_payload(const Config& config, const TestbedConfig& testbed, Job job);

// Compresses the payload and encodes it in Base64. If it is too long for a workflow input, it drops
// the hints that only save time: first the builds to keep, then the benchmark filters. Throws bad
// input if it is still too long.
std::string encode_payload(DispatchPayload payload);
// Called on the Actions runner. Throws bad input if the job cannot run there.
DispatchPayload decode_payload(std::string_view text);

}  // namespace perfsheriff::executors
