#include "runner/workspace/builder.h"

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "runner/host/fingerprint.h"
#include "runner/workspace/build_directory.h"
#include "runner/workspace/checkout.h"
#include "runner/workspace/command_environment.h"
#include "runner/workspace/published.h"

namespace perfsheriff::runner {
namespace {

// A build that took this long is worth syncing to disk. That also keeps its writeback from
// disturbing the runs.
constexpr Duration kMinBuildTimeToSync = 30s;
// Python's bytecode cache and some build tools compare file times in whole seconds. A file replaced
// within the same second would look unchanged, and two commits would run the same code.
constexpr auto kCoarsestTimestamp = 1100ms;
// With less free space than this, a failed build is blamed on the disk and not on the commit.
constexpr std::uint64_t kMinFreeSpace = 16U << 20U;
constexpr Duration kCommitTimeout = 5min;
constexpr std::size_t kLongestCommitOutput = 1 << 20;
// Disable pip's cache, which would grow with every nightly and is not limited by
// `project.cache_size`.
constexpr const char* kPipInstall = R"([ -n "${PIP_CACHE_DIR-}" ] || export PIP_NO_CACHE_DIR=1
python -I -m pip install --no-input --progress-bar off $PERFSHERIFF_PACKAGES)";

std::vector<std::string> build_keys(const Job& job) {
  std::vector<std::string> keys;
  keys.reserve(job.builds.size());
  for (const Build& build : job.builds) keys.push_back(key_of(build));
  return keys;
}

CommandLogs build_logs(const JobDirectory& directory, std::size_t index) {
  return {directory, fmt::format("build-{}", index)};
}

void record_failure(const process::SupervisedResult& ending, std::string_view command_name,
                    BuildOutcome& outcome) {
  if (ending.failure.empty()) return;
  const bool timed_out = ending.cause == process::SupervisedResult::Cause::TimeLimit;
  outcome.status = timed_out ? Status::Timeout : Status::Failed;
  outcome.reason = fmt::format("{} {}", command_name, ending.failure);
}

// The key in BuildRecord::tools that marks a build as made without this submodule.
std::string missing_submodule_key(const Repository& submodule) {
  return "submodule " + submodule.name;
}

// Adds the submodules that could not be fetched to a failed build's reason, since it may have
// needed them. Throws if a later fetch may succeed.
void record_unfetched(const std::vector<Repository>& submodules, BuildOutcome& outcome) {
  for (const Repository& one : submodules) {
    const std::string note =
        fmt::format("the submodule {} could not be fetched ({})", one.name, one.failure);
    if (one.failure_may_pass) throw try_again("the build failed, and {}", note);
    outcome.reason = fmt::format("{}, and {}", note, outcome.reason);
  }
}

void flush_disk(const fs::path& directory) {
  const FileDescriptor handle(::open(directory.c_str(), O_RDONLY | O_CLOEXEC));
  if (!handle || ::syncfs(handle.get()) != 0)
    throw system_failure("write out " + directory.string());
}

}  // namespace

Builder::Builder(const Job& job, JobDirectory directory, const CommandEnvironment& command_env,
                 const MachineLocks& locks, std::optional<process::SystemAccount> account,
                 Facts toolchain)
    : job_(job),
      directory_(std::move(directory)),
      command_env_(command_env),
      locks_(locks),
      account_(std::move(account)),
      user_(account_ ? account_->name : ""),
      toolchain_(std::move(toolchain)),
      cache_(job.workspace / "builds", build_keys(job), job.needed_builds) {}

Builder::~Builder() {
  for (const auto& [key, locked] : locked_) save_checksum(locked.directory());
}

BuildOutcome Builder::provide(std::size_t index) {
  const Build& build = job_.builds.at(index);
  BuildRecord wanted{
      .key = key_of(build), .user = user_, .commit = build.revision.commit, .batch = job_.batch};
  if (const auto duplicate = failed_.find(wanted.key); duplicate != failed_.end()) {
    const BuildOutcome& first = duplicate->second;
    return {.build = index, .status = first.status, .reason = first.reason, .log = first.log};
  }
  // Incremental builds are off under another account, since we would run git in a repository whose
  // configuration that account could write. They are also off for an extra copy of a build, which
  // must be independent of the first.
  if (build.recipe.incremental && !is_published(build.revision) && !account_ &&
      build.revision.copy.empty() && build.revision.layout_seed.empty()) {
    wanted.family = short_hash(key_of({.recipe = build.recipe}) + encode(toolchain_));
  }

  BuildOutcome outcome{.build = index};
  if (!job_.submodules.empty()) {
    cache_.discard_if(wanted, [&](const BuildRecord& kept) {
      return std::ranges::any_of(job_.submodules, [&](const Repository& one) {
        return one.failure.empty() && kept.tools.contains(missing_submodule_key(one));
      });
    });
  }
  const bool damaged = cache_.discard_if_damaged(wanted);
  std::optional<LockedBuild> locked = cache_.acquire(wanted, [&](const std::string& commit) {
    return commits_between(job_, commit, wanted.commit);
  });
  if (!locked->finished()) {
    const FileDescriptor building = locks_.enter(MachineUse::Building);
    cache_.evict(job_.cache_size, job_.keep_builds);
    make(build, *locked, outcome);
    if (outcome.status != Status::Ok) locked.reset();
    cache_.evict(job_.cache_size, job_.keep_builds);
  }
  outcome.started = build_logs(directory_, index).count();
  if (locked) {
    if (is_published(build.revision)) outcome.commit = locked->directory().commit;
    if (damaged) outcome.reason = "its files had changed since its last job, so it was made again";
    outcome.packages = installed_packages(locked->directory().prefix());
    for (const char* name : {".venv", "venv"}) {
      outcome.packages.merge(installed_packages(locked->directory().source() / name));
    }
    outcome.tools = locked->record().tools;
    outcome.batch = locked->record().batch;
    outcome.made_at = locked->record().made_at;
    outcome.made_in = locked->record().made_in;
    locked_.emplace(wanted.key, std::move(*locked));
    run_setup(build);
  } else {
    failed_.emplace(wanted.key, outcome);
  }
  return outcome;
}

const BuildDirectory& Builder::directory_for(const Build& build) const {
  return locked_.at(key_of(build)).directory();
}

std::vector<std::string> Builder::kept_builds() const { return cache_.keys(user_); }

bool Builder::discard_layout_builds() {
  bool discarded = false;
  for (const Build& build : job_.builds) {
    if (build.revision.layout_seed.empty()) continue;
    if (auto entry = locked_.extract(key_of(build))) {
      entry.mapped().mark_unfinished();
      discarded = true;
    }
  }
  if (discarded) cache_.evict(job_.cache_size, job_.keep_builds);
  return discarded;
}

void Builder::make(const Build& build, LockedBuild& locked, BuildOutcome& outcome) const {
  log::info("{} {} in {}", is_published(build.revision) ? "installing" : "building",
            label_of(build.revision), locked.directory().root.string());
  const Stopwatch stopwatch;
  if (const auto last_used = locked.previous_use()) {
    const auto age = fs::file_time_type::clock::now() - *last_used;
    std::this_thread::sleep_for(kCoarsestTimestamp - std::max<Duration>(age, 0s));
    try {
      attempt(build, locked, outcome);
    } catch (const Error& error) {
      outcome = {.build = outcome.build, .status = Status::Failed, .reason = error.what()};
    }
    if (outcome.status != Status::Ok) {
      log::info("trying again in a clean directory, after: {}", outcome.reason);
      locked.empty();
    }
  }
  if (!locked.previous_use()) attempt(build, locked, outcome);
  outcome.duration = stopwatch.elapsed();
  const std::vector<Repository> unfetched = unfetched_submodules(job_, locked.directory().source());
  if (outcome.status != Status::Ok) record_unfetched(unfetched, outcome);
  if (outcome.status == Status::Ok) {
    if (outcome.duration > kMinBuildTimeToSync) flush_disk(locked.directory().root);
    Facts tools = build_tool_versions(build, locked.directory().source());
    tools.insert(toolchain_.begin(), toolchain_.end());
    for (const Repository& one : unfetched) tools[missing_submodule_key(one)] = "not fetched";
    locked.finish(outcome.commit.empty() ? build.revision.commit : outcome.commit, std::move(tools),
                  outcome.duration);
  } else if (disk_is_full(locked.directory().root, kMinFreeSpace)) {
    locked.empty();
    throw try_again("the disk of {} is full. Make room, or lower `project.cache_size`",
                    job_.workspace.string());
  }
}

void Builder::attempt(const Build& build, const LockedBuild& locked, BuildOutcome& outcome) const {
  outcome = {.build = outcome.build};
  if (auto failure = prepare_files(build, locked)) {
    outcome.status = Status::Failed;
    outcome.reason = std::move(*failure);
    return;
  }
  if (is_published(build.revision)) {
    install(build, locked.directory(), outcome);
  } else if (!build.recipe.command.empty()) {
    outcome.log = build_logs(directory_, outcome.build).next();
    record_failure(run(build.recipe.command, build, locked.directory(), outcome.log), "the build",
                   outcome);
  }
}

void Builder::install(const Build& build, const BuildDirectory& build_dir,
                      BuildOutcome& outcome) const {
  const auto succeeds = [&](const std::string& command, std::string_view name,
                            const fs::path& log) {
    outcome.log = log;
    const process::SupervisedResult ending =
        run(command, build, build_dir, log, install_variables(job_, build));
    if (is_network_failure(ending.failure)) throw try_again("{} {}", name, ending.failure);
    record_failure(ending, name, outcome);
    return outcome.status == Status::Ok;
  };
  const std::string& own = build.recipe.install;
  const CommandLogs logs = build_logs(directory_, outcome.build);
  if (!own.empty() && !succeeds(own, "`install`", logs.next())) return;
  // Run pip also if `install` has replaced a package, so that the named version is what we measure.
  if (!has_packages(build.revision, build_dir.prefix()) &&
      !succeeds(kPipInstall, "pip",
                own.empty() ? logs.next() : CommandLogs(directory_, "pip").next())) {
    return;
  }
  if (!build.recipe.commit_command.empty()) outcome.commit = query_commit(build, build_dir);
}

// Returns an empty string on failure. A version with an unknown commit is still worth measuring.
std::string Builder::query_commit(const Build& build, const BuildDirectory& build_dir) const {
  const process::SupervisedResult ending =
      process::supervise(command_env_.prepare(build.recipe.commit_command, build, build_dir, {},
                                              process::affinity().size()),
                         {.timeout = kCommitTimeout,
                          .output_limit = kLongestCommitOutput,
                          .log = CommandLogs(directory_, "commit").next()});
  std::string commit = ending.failure.empty() ? parse_printed_commit(ending.out) : "";
  if (commit.empty()) {
    log::warning("the commit of {} is not known: `nightly.commit` {}", build.revision.version,
                 ending.failure.empty() ? "printed no SHA on its last line" : ending.failure);
  }
  return commit;
}

// Checks out or unpacks the build's files. Returns the reason if that can never succeed.
std::optional<std::string> Builder::prepare_files(const Build& build,
                                                  const LockedBuild& locked) const {
  const BuildDirectory& build_dir = locked.directory();
  const Revision& revision = build.revision;
  if (!revision.pin_failure.empty()) return revision.pin_failure;
  if (!is_published(revision)) {
    if (auto failure = check_out_project(job_, revision, build_dir.source())) return failure;
  }
  for (const Pin& pin : revision.companions) {
    if (auto failure = check_out_companion(job_, revision, pin, build_dir.companion(pin.name))) {
      return failure;
    }
  }
  remove_tree(build_dir.prefix());
  make_directory_for(build_dir.prefix(), account_);
  if (auto failure = unpack_downloads(job_, revision, build_dir.prefix())) return failure;
  if (account_) {
    chown_tree(build_dir.prefix(), *account_);
    chown_tree(build_dir.source(), *account_);
    chown_tree(build_dir.companions(), *account_);
  }
  if (has_venv(build)) {
    // -I keeps a directory named venv in the checkout from shadowing the module.
    const process::SupervisedResult ending =
        run(R"(python3 -I -m venv "$PERFSHERIFF_PREFIX")", build, build_dir,
            CommandLogs(directory_, "venv").next());
    if (!ending.failure.empty()) {
      throw give_up("{} needs Python's venv module (on Debian, python3-venv), which {}",
                    build.recipe.venv ? "`venv: true`" : "the pip source", ending.failure);
    }
  }
  return std::nullopt;
}

// Runs `project.setup`, once for each workspace, account and command.
void Builder::run_setup(const Build& build) const {
  const std::string& command = build.recipe.setup;
  const fs::path done = job_.workspace / "setup" / short_hash(user_ + "\n" + command);
  if (command.empty() || fs::exists(done)) return;
  const FileLock guard = FileLock::acquire(done.parent_path() / ".lock");
  if (fs::exists(done)) return;
  const FileDescriptor building = locks_.enter(MachineUse::Building);
  log::info("setting the machine up");
  const fs::path log = CommandLogs(directory_, "setup").next();
  const process::SupervisedResult ending = run(command, build, directory_for(build), log);
  if (!ending.failure.empty()) throw try_again("`project.setup` {}", ending.failure);
  write_file(done, command);
}

process::SupervisedResult Builder::run(const std::string& command, const Build& build,
                                       const BuildDirectory& build_dir, const fs::path& log,
                                       const Environment& more) const {
  const process::LaunchOptions launch =
      command_env_.prepare(command, build, build_dir, {.env = more}, process::affinity().size());
  process::SupervisedResult ending =
      process::supervise(launch, {.timeout = build.recipe.timeout, .log = log});
  if (!ending.failure.empty()) throw_if_deleted(build_dir);
  if (ending.cause == process::SupervisedResult::Cause::NotStarted)
    throw give_up("bash {}", ending.failure);
  return ending;
}

}  // namespace perfsheriff::runner
