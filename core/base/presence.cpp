#include "core/base/presence.h"

#include <thread>

#include "core/base/clock.h"

namespace perfsheriff {
namespace {

constexpr Duration kOwnerExitTimeout = 300ms;
// A status check holds the lock only for an instant, unless its process is descheduled.
constexpr Duration kStatusCheckTimeout = 30s;

}  // namespace

std::optional<FileLock> try_claim_process_lock(const fs::path& lock) {
  const Stopwatch waited;
  for (;;) {
    if (auto held = FileLock::try_acquire(lock)) return held;
    if (waited.elapsed() > (is_process_lock_held(lock) ? kOwnerExitTimeout : kStatusCheckTimeout)) return std::nullopt;
    std::this_thread::sleep_for(1ms);
  }
}

// Tests with a shared lock, so that two concurrent checks do not mistake each other for the owner.
bool is_process_lock_held(const fs::path& lock) {
  return fs::exists(lock) && !FileLock::try_acquire(lock, FileLock::Mode::Shared);
}

}  // namespace perfsheriff
