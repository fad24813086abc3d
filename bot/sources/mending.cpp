#include "bot/sources/mending.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include <fmt/core.h>

#include "bot/store/backlog.h"
#include "bot/store/troubles.h"
#include "core/base/disk.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/git/program.h"
#include "core/git/salvage.h"

namespace perfsheriff {
namespace {

// Words in the error messages of git and libgit2 that suggest a damaged repository.
constexpr std::array kSignsOfDamage{"corrupt", "object", "pack", "inflate", "zlib", "cannot read"};
// After a check finds no damage, the next one waits this many times as long as the check took.
constexpr double kCooldownFactor = 100;

std::optional<std::string> damage_in(const fs::path& mirror) {
  std::vector<std::vector<std::string>> checks;
  if (!was_salvaged(mirror)) checks.push_back({"fsck", "--connectivity-only", "--no-dangling"});
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(mirror / "objects/pack", absent)) {
    // A full fsck would also reject the old commits of many healthy projects.
    if (entry.path().extension() == ".idx") checks.push_back({"verify-pack", entry.path()});
  }
  for (std::vector<std::string>& check : checks) {
    check.insert(check.begin(), {"git", "--git-dir", mirror});
    const Captured result = capture({.arguments = check, .timeout = 2h});
    if (result.status != 0 && !result.timed_out) return complaint_of(result);
  }
  return std::nullopt;
}

class MirrorRepairingSource final : public Source {
 public:
  MirrorRepairingSource(const Config& config, std::unique_ptr<Source> source)
      : config_(config), folder_(config.state_dir / "mirrors"), source_(std::move(source)) {}

  void add_answerers(Answerers& answerers) override {
    Answerers plain;
    source_->add_answerers(plain);
    for (auto& entry : plain) {
      answerers[entry.first] = [this, answer = std::move(entry.second)](const std::string& asked) {
        return retry_after_repair([&] { return answer(asked); });
      };
    }
  }

  void supply(Job& job) override {
    // Only a checkout reads a commit's files, so damage to them shows first as a job's failure.
    Store store(config_.state_dir);
    repair_after(backlog::failure_of_job(store, job.id));
    retry_after_repair([&] { source_->supply(job); });
  }

 private:
  template <class Call>
  auto retry_after_repair(const Call& call) -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& failure) {
      if (!repair_after(failure.what())) throw;
    }
    return call();
  }

  bool repair_after(std::string_view failure) {
    const auto says = [&](std::string_view words) { return failure.find(words) != failure.npos; };
    if (!says(folder_.string()) && std::ranges::none_of(kSignsOfDamage, says)) return false;
    const std::scoped_lock guard(mutex_);
    if (since_check_.elapsed() < cooldown_ || disk_is_full(folder_)) return false;
    const Stopwatch checking;
    std::vector<fs::path> mirrors;
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder_, absent)) {
      if (entry.path().extension() == ".git") mirrors.push_back(entry.path());
    }
    const auto repair = [this](const fs::path& mirror) { return set_aside_if_damaged(mirror); };
    const bool repaired = std::ranges::count_if(mirrors, repair) > 0;
    cooldown_ = repaired ? 0s : checking.elapsed() * kCooldownFactor;
    since_check_ = {};
    return repaired;
  }

  bool set_aside_if_damaged(const fs::path& mirror) const {
    const FileLock no_fetch = FileLock::acquire(mirror.string() + ".lock");
    const std::optional<std::string> damage = damage_in(mirror);
    if (!damage) return false;
    // Keep the damaged mirror. It may hold the only copy of a commit that was force-pushed away.
    const fs::path aside = mirror.string() + ".damaged";
    fs::remove_all(aside);
    fs::rename(mirror, aside);
    Store store(config_.state_dir);
    troubles::record(store, {Trouble::Kind::Repair, system_clock().now(),
                             fmt::format("a mirror was damaged, and is fetched anew. The old one "
                                         "is {}, of which git says: {}",
                                         aside.string(), *damage)});
    return true;
  }

  const Config& config_;
  fs::path folder_;
  std::unique_ptr<Source> source_;

  std::mutex mutex_;  // Guards the two members below.
  Stopwatch since_check_;
  Duration cooldown_{0};
};

}  // namespace

std::unique_ptr<Source> with_mirror_repair(const Config& config, std::unique_ptr<Source> source) {
  return std::make_unique<MirrorRepairingSource>(config, std::move(source));
}

}  // namespace perfsheriff
