#include <algorithm>
#include <memory>
#include <utility>

#include "bot/daemon/workers.h"
#include "bot/store/pruning.h"
#include "bot/store/troubles.h"
#include "core/base/files.h"
#include "core/base/log.h"

namespace perfsheriff {
namespace {

constexpr Duration kBetweenPrunings = 6h;

// Unset if it has gone.
std::optional<Time> changed_at(const fs::path& path) {
  std::error_code gone;
  const fs::file_time_type time = fs::last_write_time(path, gone);
  if (gone) return std::nullopt;
  return Time(std::chrono::file_clock::to_sys(time).time_since_epoch());
}

std::vector<fs::path> folders_older_than(const fs::path& root, Time time) {
  std::vector<fs::path> old;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, absent)) {
    if (!entry.is_directory(absent) || entry.is_symlink(absent)) continue;
    if (changed_at(entry).value_or(time) < time) old.push_back(entry);
  }
  return old;
}

// What cannot be removed, as another account's files, is tried again at the next pruning.
void remove_folder(const fs::path& folder) {
  std::error_code fault;
  fs::remove_all(folder, fault);
  if (fault) log::warning("cannot prune {}: {}", folder.string(), fault.message());
}

class Pruner {
 public:
  Pruner(const Config& config, const World& world)
      : config_(config), clock_(world.clock), uptime_(world.uptime) {}

  Duration work() {
    const Time now = clock_.now();
    if (sees_a_jump(now)) {
      store_.reset();
      last_ = now;
      return kBetweenPrunings;
    }
    if (!store_) {
      // The clock may have been set back.
      if (last_ && std::chrono::abs(now - *last_) < kBetweenPrunings) return kBetweenPrunings;
      last_ = now;
      if (clock_has_jumped(now)) return kBetweenPrunings;
      begin(now);
    }
    if (!job_folders_.empty()) {
      remove_folder(job_folders_.back());
      job_folders_.pop_back();
      return 0s;
    }
    if (pruning::forget_a_task_before(*store_, now - config_.keep.samples)) return 0s;
    store_.reset();
    return kBetweenPrunings;
  }

 private:
  // Since our last turn. The stepper records it too, but ours may be the first turn after it.
  bool sees_a_jump(Time now) {
    if (!uptime_) return false;
    const Time boot = now - uptime_();
    return boot - std::exchange(boot_, boot).value_or(boot) > 1h;
  }

  // All would look old. There is then a day in which to set the clock right.
  bool clock_has_jumped(Time now) const {
    Store store(config_.state_dir);
    return std::ranges::count(troubles::since(store, now - 24h), Trouble::Kind::Clock,
                              &Trouble::kind) > 0;
  }

  void begin(Time now) {
    store_.emplace(config_.state_dir);
    const pruning::InUse in_use = pruning::in_use(*store_);
    job_folders_ = folders_older_than(config_.state_dir / "jobs", now - config_.keep.logs);
    std::erase_if(job_folders_,
                  [&](const fs::path& folder) { return in_use.jobs.contains(folder.filename()); });
    // Each job touches its downloads as it starts. Their source may have withdrawn them since.
    prune_downloads(std::min(now - config_.keep.builds, in_use.since.value_or(now) - 1min));
  }

  void prune_downloads(Time time) const {
    const fs::path root = config_.state_dir / "downloads";
    if (!fs::exists(root)) return;
    const std::optional<FileLock> turn = FileLock::try_acquire(root / ".lock");
    if (!turn) return;
    // Half a folder must not pass for a whole one.
    const fs::path leaving = root / "leaving";
    remove_folder(leaving);
    for (const fs::path& folder : folders_older_than(root, time)) {
      fs::rename(folder, leaving);
      remove_folder(leaving);
    }
  }

  const Config& config_;
  Clock& clock_;
  std::function<Duration()> uptime_;
  std::optional<Time> boot_;
  std::optional<Time> last_;
  std::optional<Store> store_;  // While a pruning is under way.
  std::vector<fs::path> job_folders_;
};

}  // namespace

Worker make_pruner(const Config& config, const World& world) {
  return [pruner = std::make_shared<Pruner>(config, world)] { return pruner->work(); };
}

}  // namespace perfsheriff
