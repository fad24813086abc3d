#include "runner/workspace/builder.h"

#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "core/base/codec.h"
#include "core/base/disk.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "runner/host/fingerprint.h"
#include "runner/workspace/checkout.h"
#include "runner/workspace/folders.h"
#include "runner/workspace/logs.h"
#include "runner/workspace/published.h"
#include "runner/workspace/seal.h"
#include "runner/workspace/usage.h"

namespace perfsheriff {
namespace {

// A build that took this long is worth syncing to disk. That also keeps its writeback from
// disturbing the runs.
constexpr Duration kWorthFlushing = 30s;
// Python's bytecode cache and some build tools compare file times in whole seconds. A file replaced
// within the same second would look unchanged, and two commits would run the same code.
constexpr auto kCoarsestTimestamp = 1100ms;
// With less free space than this, a failed build is blamed on the disk and not on the commit.
constexpr std::uint64_t kLeastRoom = 16U << 20U;
constexpr Duration kCommitTimeout = 5min;
constexpr std::size_t kLongestCommitOutput = 1 << 20;
// Disable pip's cache, which would grow with every nightly and is not limited by
// `project.cache_size`.
constexpr const char* kPipInstall = R"([ -n "${PIP_CACHE_DIR-}" ] || export PIP_NO_CACHE_DIR=1
python -I -m pip install --no-input --progress-bar off $PERFSHERIFF_PACKAGES)";

std::vector<std::string> keys_of(const Job& job) {
  std::vector<std::string> keys;
  keys.reserve(job.builds.size());
  for (const Build& build : job.builds) keys.push_back(key_of(build));
  return keys;
}

StartLogs logs_of(const JobFolder& folder, std::size_t index) {
  return {folder, fmt::format("build-{}", index)};
}

void note_ending(const ProcessEnding& ending, std::string_view of_what, BuildOutcome& outcome) {
  if (ending.failure.empty()) return;
  const bool late = ending.cause == ProcessEnding::Cause::TimeLimit;
  outcome.status = late ? Status::Timeout : Status::Failed;
  outcome.reason = fmt::format("{} {}", of_what, ending.failure);
}

// The key in BuildRecord::tools that marks a build as made without this submodule.
std::string absence_of(const Repository& submodule) { return "submodule " + submodule.name; }

// Adds the submodules that could not be fetched to a failed build's reason, since it may have
// needed them. Throws if a later fetch may succeed.
void note_unfetched(const std::vector<Repository>& submodules, BuildOutcome& outcome) {
  for (const Repository& one : submodules) {
    const std::string note =
        fmt::format("the submodule {} could not be fetched ({})", one.name, one.failure);
    if (one.failure_may_pass) throw try_again("the build failed, and {}", note);
    outcome.reason = fmt::format("{}, and {}", note, outcome.reason);
  }
}

void flush_disk(const fs::path& folder) {
  const Descriptor handle(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!handle || ::syncfs(handle.get()) != 0) throw system_failure("write out " + folder.string());
}

}  // namespace

Builder::Builder(const Job& job, JobFolder folder, const CommandSetting& setting,
                 const MachineLocks& locks, std::optional<SystemAccount> account, Facts toolchain)
    : job_(job),
      folder_(std::move(folder)),
      setting_(setting),
      locks_(locks),
      account_(std::move(account)),
      user_(account_ ? account_->name : ""),
      toolchain_(std::move(toolchain)),
      cache_(job.workspace / "builds", keys_of(job), job.needed_builds) {}

Builder::~Builder() {
  for (const auto& [key, held] : held_) seal(held.folder());
}

BuildOutcome Builder::provide(std::size_t index) {
  const Build& build = job_.builds.at(index);
  BuildRecord wanted{
      .key = key_of(build), .user = user_, .commit = build.revision.commit, .batch = job_.batch};
  if (const auto twin = failed_.find(wanted.key); twin != failed_.end()) {
    const BuildOutcome& first = twin->second;
    return {.build = index, .status = first.status, .reason = first.reason, .log = first.log};
  }
  // Incremental builds are off under another account, since we would run git in a repository whose
  // configuration that account could write. They are also off for an extra copy of a build, which
  // must be independent of the first.
  if (build.recipe.incremental && !is_published(build.revision) && !account_ &&
      build.revision.copy.empty()) {
    wanted.family = short_hash(key_of({.recipe = build.recipe}) + encode(toolchain_));
  }

  BuildOutcome outcome{.build = index};
  if (!job_.submodules.empty()) {
    cache_.discard_if(wanted, [&](const BuildRecord& kept) {
      return std::ranges::any_of(job_.submodules, [&](const Repository& one) {
        return one.failure.empty() && kept.tools.contains(absence_of(one));
      });
    });
  }
  const bool damaged = cache_.discard_if_damaged(wanted);
  std::optional<HeldBuild> held = cache_.hold(wanted, [&](const std::string& commit) {
    return commits_between(job_, commit, wanted.commit);
  });
  if (!held->finished()) {
    const Descriptor building = locks_.enter(Activity::Building);
    cache_.evict(job_.cache_size, job_.keep_builds);
    make(build, *held, outcome);
    if (outcome.status != Status::Ok) held.reset();
    cache_.evict(job_.cache_size, job_.keep_builds);
  }
  outcome.started = logs_of(folder_, index).count();
  if (held) {
    if (is_published(build.revision)) outcome.commit = held->folder().commit;
    if (damaged) outcome.reason = "its files had changed since its last job, so it was made again";
    outcome.packages = packages_in(held->folder().prefix());
    for (const char* name : {".venv", "venv"}) {
      outcome.packages.merge(packages_in(held->folder().source() / name));
    }
    outcome.tools = held->record().tools;
    outcome.batch = held->record().batch;
    outcome.made_at = held->record().made_at;
    outcome.made_in = held->record().made_in;
    held_.emplace(wanted.key, std::move(*held));
    set_up(build);
  } else {
    failed_.emplace(wanted.key, outcome);
  }
  return outcome;
}

const BuildFolder& Builder::folder_of(const Build& build) const {
  return held_.at(key_of(build)).folder();
}

std::vector<std::string> Builder::kept_builds() const { return cache_.keys(user_); }

void Builder::make(const Build& build, HeldBuild& held, BuildOutcome& outcome) const {
  log::info("{} {} in {}", is_published(build.revision) ? "installing" : "building",
            label_of(build.revision), held.folder().root.string());
  const Stopwatch stopwatch;
  if (const auto last_used = held.taken_over()) {
    const auto age = fs::file_time_type::clock::now() - *last_used;
    std::this_thread::sleep_for(kCoarsestTimestamp - std::max<Duration>(age, 0s));
    try {
      attempt(build, held, outcome);
    } catch (const Error& error) {
      outcome = {.build = outcome.build, .status = Status::Failed, .reason = error.what()};
    }
    if (outcome.status != Status::Ok) {
      log::info("trying again in a clean folder, after: {}", outcome.reason);
      held.empty();
    }
  }
  if (!held.taken_over()) attempt(build, held, outcome);
  outcome.duration = stopwatch.elapsed();
  const std::vector<Repository> unfetched = unfetched_submodules(job_, held.folder().source());
  if (outcome.status != Status::Ok) note_unfetched(unfetched, outcome);
  if (outcome.status == Status::Ok) {
    if (outcome.duration > kWorthFlushing) flush_disk(held.folder().root);
    Facts tools = tools_of(build, held.folder().source());
    tools.insert(toolchain_.begin(), toolchain_.end());
    for (const Repository& one : unfetched) tools[absence_of(one)] = "not fetched";
    held.finish(outcome.commit.empty() ? build.revision.commit : outcome.commit, std::move(tools),
                outcome.duration);
  } else if (disk_is_full(held.folder().root, kLeastRoom)) {
    held.empty();
    throw try_again("the disk of {} is full. Make room, or lower `project.cache_size`",
                    job_.workspace.string());
  }
}

void Builder::attempt(const Build& build, const HeldBuild& held, BuildOutcome& outcome) const {
  outcome = {.build = outcome.build};
  if (auto failure = lay_out(build, held)) {
    outcome.status = Status::Failed;
    outcome.reason = std::move(*failure);
    return;
  }
  if (is_published(build.revision)) {
    install(build, held.folder(), outcome);
  } else if (!build.recipe.command.empty()) {
    outcome.log = logs_of(folder_, outcome.build).next();
    note_ending(run(build.recipe.command, build, held.folder(), outcome.log), "the build", outcome);
  }
}

void Builder::install(const Build& build, const BuildFolder& place, BuildOutcome& outcome) const {
  const auto succeeds = [&](const std::string& command, std::string_view name,
                            const fs::path& log) {
    outcome.log = log;
    const ProcessEnding ending = run(command, build, place, log, install_variables(job_, build));
    if (blames_the_network(ending.failure)) throw try_again("{} {}", name, ending.failure);
    note_ending(ending, name, outcome);
    return outcome.status == Status::Ok;
  };
  const std::string& own = build.recipe.install;
  const StartLogs logs = logs_of(folder_, outcome.build);
  if (!own.empty() && !succeeds(own, "`install`", logs.next())) return;
  // Run pip also if `install` has replaced a package, so that the named version is what we measure.
  if (!has_packages_of(build.revision, place.prefix()) &&
      !succeeds(kPipInstall, "pip", own.empty() ? logs.next() : StartLogs(folder_, "pip").next())) {
    return;
  }
  if (!build.recipe.commit_command.empty()) outcome.commit = ask_for_commit(build, place);
}

// Returns an empty string on failure. A version with an unknown commit is still worth measuring.
std::string Builder::ask_for_commit(const Build& build, const BuildFolder& place) const {
  const ProcessEnding ending =
      supervise(setting_.prepare(build.recipe.commit_command, build, place, {}, affinity().size()),
                {.timeout = kCommitTimeout,
                 .output_limit = kLongestCommitOutput,
                 .log = StartLogs(folder_, "commit").next()});
  std::string commit = ending.failure.empty() ? commit_printed_in(ending.out) : "";
  if (commit.empty()) {
    log::warning("the commit of {} is not known: `nightly.commit` {}", build.revision.version,
                 ending.failure.empty() ? "printed no SHA on its last line" : ending.failure);
  }
  return commit;
}

// Checks out or unpacks the build's files. Returns the reason if that can never succeed.
std::optional<std::string> Builder::lay_out(const Build& build, const HeldBuild& held) const {
  const BuildFolder& place = held.folder();
  const Revision& revision = build.revision;
  if (!is_published(revision)) {
    if (auto failure = check_out_project(job_, revision, place.source())) return failure;
  }
  for (const Pin& pin : revision.companions) {
    check_out_companion(job_, pin, place.companion(pin.name));
  }
  remove_tree(place.prefix());
  make_folder_for(place.prefix(), account_);
  if (auto failure = lay_out_downloads(job_, revision, place.prefix())) return failure;
  if (account_) {
    give_tree(place.prefix(), *account_);
    give_tree(place.source(), *account_);
    give_tree(place.companions(), *account_);
  }
  if (has_venv(build)) {
    // -I keeps a directory named venv in the checkout from shadowing the module.
    const ProcessEnding ending = run(R"(python3 -I -m venv "$PERFSHERIFF_PREFIX")", build, place,
                                     StartLogs(folder_, "venv").next());
    if (!ending.failure.empty()) {
      throw give_up("{} needs Python's venv module (on Debian, python3-venv), which {}",
                    build.recipe.venv ? "`venv: true`" : "the pip source", ending.failure);
    }
  }
  return std::nullopt;
}

// Runs `project.setup`, once for each workspace, account and command.
void Builder::set_up(const Build& build) const {
  const std::string& command = build.recipe.setup;
  const fs::path done = job_.workspace / "setup" / short_hash(user_ + "\n" + command);
  if (command.empty() || fs::exists(done)) return;
  const FileLock turn = FileLock::acquire(done.parent_path() / ".lock");
  if (fs::exists(done)) return;
  const Descriptor building = locks_.enter(Activity::Building);
  log::info("setting the machine up");
  const fs::path log = StartLogs(folder_, "setup").next();
  const ProcessEnding ending = run(command, build, folder_of(build), log);
  if (!ending.failure.empty()) throw try_again("`project.setup` {}", ending.failure);
  write_file(done, command);
}

ProcessEnding Builder::run(const std::string& command, const Build& build, const BuildFolder& place,
                           const fs::path& log, const Environment& more) const {
  const Launch launch = setting_.prepare(command, build, place, {.env = more}, affinity().size());
  ProcessEnding ending = supervise(launch, {.timeout = build.recipe.timeout, .log = log});
  if (!ending.failure.empty()) throw_if_deleted(place);
  if (ending.cause == ProcessEnding::Cause::NotStarted) throw give_up("bash {}", ending.failure);
  return ending;
}

}  // namespace perfsheriff
