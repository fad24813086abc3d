#include "bot/executors/dispatch_payload.h"

#include <algorithm>

#include <zlib.h>

#include "bot/config/secrets.h"
#include "bot/net/crypto.h"
#include "core/base/files.h"
#include "core/base/json_fields.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/git/program.h"

namespace perfsheriff {

PERFSHERIFF_FIELDS_ELSEWHERE(Job)
PERFSHERIFF_FIELDS(CompanionConfig, name, repo, ref)
PERFSHERIFF_FIELDS_EXCEPT(NightlyConfig, (poll, at, stale_after, list), source, packages, index_url,
                          local_tag, asset, workflow, artifact)

}  // namespace perfsheriff

namespace perfsheriff::executors {

PERFSHERIFF_FIELDS(DirectoryInGit, repo, commit, prefix)
PERFSHERIFF_STORED_AS(DispatchPayload, {"config_directory", "config_folder"})
PERFSHERIFF_FIELDS(DispatchPayload, version, job, keeps_builds, repo, branch, companions, nightly,
                   private_index, source_repo, config_directory)

namespace {

// GitHub allows 65,535 characters for all inputs together.
constexpr std::size_t kLongestInput = 60'000;
// Deflate compresses by at most 1,032 to 1, so a buffer this many times larger always suffices.
constexpr std::size_t kMaxCompressionRatio = 1100;
constexpr std::string_view kConfigVariable = "PERFSHERIFF_CONFIG_DIR";

std::string compress_to_base64(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(),
                Z_BEST_COMPRESSION) != Z_OK) {
    throw give_up("zlib cannot compress the job");
  }
  bytes.resize(size);
  return net::encode_base64(bytes);
}

// Returns a URL that another machine can fetch. A local path is replaced by its origin.
std::string fetchable_url(const std::string& repo) {
  if (repo.empty()) return repo;
  const git::Remote remote{repo};
  return git::public_url(remote.is_local() ? git::find_origin_url(remote).value_or(repo) : repo);
}

bool names_config_directory(const Job& job) {
  const std::string commands = encode(Job{.builds = job.builds, .workloads = job.workloads});
  return commands.find(kConfigVariable) != std::string::npos;
}

DirectoryInGit find_in_git(const Config& config, const TestbedConfig& testbed) {
  const auto refusal = [&](std::string_view cause) {
    return bad_input(
        "a command names {}, but {} {}. The runners of testbed {} get that directory from git: "
        "commit "
        "and push it, or keep what the command needs in the project",
        kConfigVariable, config.directory.string(), cause, testbed.name);
  };
  const auto ask = [&](const std::vector<std::string>& question) {
    return git::git_output(config.directory, question);
  };
  const std::optional<std::string> commit = ask({"rev-parse", "--verify", "HEAD"});
  if (!commit) throw refusal("is in no git repository");
  const std::optional<std::string> origin = ask({"remote", "get-url", "origin"});
  if (!origin) throw refusal("is in a repository that has no origin");
  if (ask({"ls-files", "--directory", "."}).value_or("").empty()) throw refusal("is not committed");
  std::vector<std::string> changes{"diff", "--name-only", "HEAD", "--", "."};
  if (!config.file.empty()) changes.push_back(":!" + config.file.filename().string());
  if (ask(changes) != "") throw refusal("has changes that are not committed");
  return {git::public_url(*origin), *commit, ask({"rev-parse", "--show-prefix"}).value_or("")};
}

}  // namespace

DispatchPayload make_payload(const Config& config, const TestbedConfig& testbed, Job job) {
  DispatchPayload payload{.version = std::string(version()),
                          .keeps_builds = !job.workspace.empty() && !testbed.ephemeral,
                          .repo = fetchable_url(config.project.repo),
                          .branch = config.project.branch,
                          .companions = config.project.companions,
                          .nightly = config.nightly,
                          .source_repo = config.github ? config.github->source_repo : ""};
  payload.nightly.index_url = git::public_url(config.nightly.index_url);
  payload.private_index = config.nightly.source == SourceKind::Pip &&
                          (payload.nightly.index_url != config.nightly.index_url ||
                           read_secret("PERFSHERIFF_INDEX_TOKEN"));
  for (CompanionConfig& companion : payload.companions)
    companion.repo = fetchable_url(companion.repo);
  if (names_config_directory(job)) payload.config_directory = find_in_git(config, testbed);
  job.workspace.clear();
  job.config_dir.clear();
  job.assets = {};  // None of them is on the runner's machine.
  payload.job = std::move(job);
  return payload;
}

std::string encode_payload(DispatchPayload payload) {
  std::string text = compress_to_base64(encode(payload));
  if (text.size() > kLongestInput) {
    payload.job.needed_builds.clear();
    text = compress_to_base64(encode(payload));
  }
  if (text.size() > kLongestInput) {
    for (Workload& workload : payload.job.workloads) workload.tests.clear();
    text = compress_to_base64(encode(payload));
  }
  if (text.size() <= kLongestInput) return text;
  throw bad_input(
      "the job packs into {} characters, and a dispatch takes {}. Move long commands and `env` "
      "values into scripts of the project, or make the matrix smaller",
      text.size(), kLongestInput);
}

DispatchPayload decode_payload(std::string_view text) {
  const auto no_job = [] {
    return bad_input("the input `job` is none that perfsheriff made. Only it starts this workflow");
  };
  if (text.size() > kLongestInput) throw no_job();
  std::string bytes;
  try {
    bytes = net::decode_base64(text);
  } catch (const Error&) {
    throw no_job();
  }
  uLongf size = bytes.size() * kMaxCompressionRatio;
  std::string json(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(json.data()), &size,
                 reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK) {
    throw no_job();
  }
  json.resize(size);
  DispatchPayload payload = decode<DispatchPayload>(json, "the input `job`");
  if (payload.version != version()) {
    throw bad_input("the job is from perfsheriff {}, but the workflow installs {}. Make them alike",
                    printable(payload.version), version());
  }
  if (payload.private_index && !read_secret("PERFSHERIFF_INDEX_TOKEN")) {
    throw bad_input(
        "the package index needs credentials, which a dispatch does not carry. Give the workflow's "
        "repository the secret PERFSHERIFF_INDEX_TOKEN");
  }
  return payload;
}

}  // namespace perfsheriff::executors
