#include "bot/actions/state_artifact.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "bot/github/actions.h"
#include "bot/store/store.h"
#include "core/base/archive.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff::actions {
namespace {

constexpr const char* kStoreFile = "store.sqlite";
// The most that fits on a hosted runner's disk beside the builds.
constexpr std::uint64_t kLargestStore = 5'000'000'000;
constexpr std::size_t kMostEntries = 10;
// A page lists 100 artifacts. Forks can upload any number of artifacts that are newer than ours.
constexpr std::size_t kMostPages = 50;
constexpr int kTries = 3;

template <class Call>
auto with_retries(Call call) {
  for (int tries = 1;; ++tries) {
    try {
      return call();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::TryAgain || tries == kTries) throw;
      log::warning("{}. Trying again", error.what());
      system_clock().sleep(
          std::clamp<Duration>(Duration(error.retry_after_seconds()), tries * 1s, 5min));
    }
  }
}

class Restorer {
 public:
  Restorer(const Config& config, const WorkflowJob& job, std::vector<std::string> workflows)
      : config_(config),
        job_(job),
        workflows_(std::move(workflows)),
        client_({.repo = job.repository, .api_url = job.api_url}, system_clock()),
        actions_(client_, job.repository),
        scratch_(config.state_dir / "restoring") {
    workflows_.push_back(job.workflow);
  }

  RestoreResult run() {
    // The artifact is nearly always on the first page, so that is tried alone first.
    for (const std::size_t pages : {std::size_t{1}, kMostPages}) {
      result_ = {};
      const std::vector<github::Artifact> artifacts =
          with_retries([&] { return actions_.artifacts_named(artifact_name(config_), pages); });
      result_.restored = std::ranges::any_of(artifacts, [&](const github::Artifact& artifact) {
        return is_trusted(artifact) && try_restore(artifact);
      });
      if (result_.restored) break;
    }
    fs::remove_all(scratch_);
    return result_;
  }

 private:
  bool is_our_branch(const std::string& branch) const {
    return !branch.empty() &&
           (branch == job_.payload.default_branch || branch == config_.project.branch);
  }

  bool is_trusted(const github::Artifact& artifact) {
    if (artifact.expired || artifact.from_fork || !is_our_branch(artifact.branch)) return false;
    const std::optional<github::WorkflowRun> run =
        with_retries([&] { return actions_.run(artifact.run); });
    if (!run || to_lower(run->head_repo) != to_lower(job_.repository)) return false;
    const EventType type = classify_event(run->event);
    if (type != EventType::Nightly && type != EventType::Comment) return false;
    // Other workflows are not trusted, because they may run a fork's code on any event.
    const std::string workflow = fs::path(run->path.substr(0, run->path.find('@'))).filename();
    if (std::ranges::count(workflows_, workflow) > 0) return true;
    record_skip(
        fmt::format("The state that {0} has saved is not taken. If it is that of this "
                    "project, add `trust: {0}` to the action's inputs",
                    workflow));
    return false;
  }

  bool try_restore(const github::Artifact& artifact) {
    fs::remove_all(scratch_);
    fs::create_directories(scratch_);
    const fs::path zip = scratch_ / "artifact";
    const fs::path directory = scratch_ / "state";
    if (!with_retries([&] { return actions_.download(artifact, zip, kLargestStore); })) {
      return false;
    }
    if (const std::string damage = unpack(zip, directory); !damage.empty()) {
      record_skip(fmt::format("The state of run {} is damaged, and is not taken: {}", artifact.run,
                              damage));
      return false;
    }
    fs::rename(directory / kStoreFile, config_.state_dir / kStoreFile);
    log::info("the state is that of run {}, from {}", artifact.run, iso_time(artifact.created_at));
    return true;
  }

  // Unpacks and checks the store. Returns what is wrong with it, or an empty string.
  static std::string unpack(const fs::path& zip, const fs::path& directory) {
    try {
      unpack_archive(zip, directory, {.bytes = kLargestStore, .entries = kMostEntries});
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::BadInput) throw;
      return error.what();
    }
    const fs::path file = directory / kStoreFile;
    if (!fs::is_regular_file(fs::symlink_status(file)) || fs::is_empty(file)) {
      return fmt::format("it holds no {}", kStoreFile);
    }
    // This opens a Database, since a Store would also reject a file from a newer perfsheriff. Such
    // a file must stop the job later, not be skipped here as damaged.
    try {
      const std::string verdict =
          store::Database(file).one("PRAGMA quick_check(1)", {}, &store::Row::text).value();
      return verdict == "ok" ? "" : verdict;
    } catch (const std::exception& failure) {
      return failure.what();
    }
  }

  void record_skip(const std::string& reason) {
    if (std::ranges::count(result_.skipped, reason) == 0) result_.skipped.push_back(reason);
  }

  const Config& config_;
  const WorkflowJob& job_;
  std::vector<std::string> workflows_;
  github::Client client_;
  github::Actions actions_;
  fs::path scratch_;
  RestoreResult result_;
};

}  // namespace

std::string artifact_name(const Config& config) {
  const std::string& project = config.project.name;
  std::string name = project;
  const auto is_forbidden = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '_' && letter != '.';
  };
  std::ranges::replace_if(name, is_forbidden, '-');
  if (name != project) name += "-" + short_hash(project);
  return "perfsheriff-state-" + name;
}

RestoreResult restore_state(const Config& config, const WorkflowJob& job,
                            const std::vector<std::string>& workflows) {
  try {
    return Restorer(config, job, workflows).run();
  } catch (const Error& error) {
    throw Error(
        error.kind(),
        fmt::format("the state cannot be restored, which takes `actions: read`: {}", error.what()));
  }
}

}  // namespace perfsheriff::actions
