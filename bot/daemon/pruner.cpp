// The pruner, which keeps the state directory from growing without limit. It applies the
// configuration's `keep` periods to job directories, downloads, and old tasks' runs and pull
// request checks. Builds are pruned by the runner, on whichever machine holds them.

#include <algorithm>
#include <memory>
#include <utility>

#include "bot/daemon/workers.h"
#include "bot/store/pull_checks.h"
#include "bot/store/status.h"
#include "bot/store/tasks.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff::daemon {
namespace {

constexpr Duration kPruneInterval = 6h;

// Returns nothing if the path no longer exists.
std::optional<Time> modification_time(const fs::path& path) {
  std::error_code gone;
  const fs::file_time_type time = fs::last_write_time(path, gone);
  if (gone) return std::nullopt;
  return Time(std::chrono::file_clock::to_sys(time).time_since_epoch());
}

std::vector<fs::path> directories_older_than(const fs::path& root, Time time) {
  std::vector<fs::path> old;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, absent)) {
    if (!entry.is_directory(absent) || entry.is_symlink(absent)) continue;
    if (modification_time(entry).value_or(time) < time) old.push_back(entry);
  }
  return old;
}

// What cannot be removed, such as another account's files, is tried again in the next pass.
void remove_directory(const fs::path& directory) {
  std::error_code error;
  fs::remove_all(directory, error);
  if (error) log::warning("cannot prune {}: {}", directory.string(), error.message());
}

class Pruner {
 public:
  Pruner(const Config& config, const Services& services)
      : config_(config), clock_(services.clock), uptime_(services.uptime) {}

  // A call removes only one job directory or one task's runs, so that it delays neither a shutdown
  // nor another writer.
  Duration work() {
    const Time now = clock_.now();
    if (clock_jumped_since_last_call(now)) {
      store_.reset();
      last_pass_ = now;
      return kPruneInterval;
    }
    if (!store_) {
      // The difference is negative if the clock was set back.
      if (last_pass_ && std::chrono::abs(now - *last_pass_) < kPruneInterval) return kPruneInterval;
      last_pass_ = now;
      if (clock_jumped_in_last_day(now)) return kPruneInterval;
      begin_pass(now);
    }
    if (!job_directories_.empty()) {
      remove_directory(job_directories_.back());
      job_directories_.pop_back();
      return 0s;
    }
    if (store::pruning::prune_one_task(*store_, now - config_.keep.samples)) return 0s;
    store::pull_checks::prune(*store_, now - config_.keep.samples);
    store_.reset();
    return kPruneInterval;
  }

 private:
  // Detects a jump ahead. The event worker records jumps too, but this worker may run first.
  bool clock_jumped_since_last_call(Time now) {
    if (!uptime_) return false;
    const Time boot_time = now - uptime_();
    return boot_time - std::exchange(boot_time_, boot_time).value_or(boot_time) > 1h;
  }

  // After a jump ahead everything would look old. So pruning waits for a day after any jump, which
  // leaves time to correct the clock.
  bool clock_jumped_in_last_day(Time now) const {
    store::Store store(config_.state_dir);
    return std::ranges::count(store::alerts::since(store, now - 24h), store::Alert::Kind::Clock,
                              &store::Alert::kind) > 0;
  }

  void begin_pass(Time now) {
    store_.emplace(config_.state_dir);
    const store::pruning::InUse in_use = store::pruning::in_use(*store_);
    job_directories_ = directories_older_than(config_.state_dir / "jobs", now - config_.keep.logs);
    std::erase_if(job_directories_, [&](const fs::path& directory) {
      return in_use.jobs.contains(directory.filename());
    });
    // Downloads that unfinished work has used are kept, because their source may have withdrawn
    // them. Each job updates the modification time of its downloads when it starts.
    prune_downloads(std::min(now - config_.keep.builds, in_use.since.value_or(now) - 1min));
  }

  void prune_downloads(Time time) const {
    const fs::path root = config_.state_dir / "downloads";
    if (!fs::exists(root)) return;
    const std::optional<FileLock> lock = FileLock::try_acquire(root / ".lock");
    if (!lock) return;
    // Each directory is renamed before it is removed, so that a half-deleted download is never
    // mistaken for a complete one.
    const fs::path leaving = root / "leaving";
    remove_directory(leaving);
    for (const fs::path& directory : directories_older_than(root, time)) {
      fs::rename(directory, leaving);
      remove_directory(leaving);
    }
  }

  const Config& config_;
  Clock& clock_;
  std::function<Duration()> uptime_;
  std::optional<Time> boot_time_;
  std::optional<Time> last_pass_;
  std::optional<store::Store> store_;  // Open only during a pass.
  std::vector<fs::path> job_directories_;
};

}  // namespace

Worker make_pruner(const Config& config, const Services& services) {
  return [pruner = std::make_shared<Pruner>(config, services)] { return pruner->work(); };
}

}  // namespace perfsheriff::daemon
