#include "core/base/presence.h"

#include <thread>

#include "core/base/clock.h"

namespace perfsheriff {
namespace {

constexpr Duration kLongestDeath = 300ms;
// A glance takes an instant, unless its process is kept from running.
constexpr Duration kLongestGlance = 30s;

}  // namespace

std::optional<FileLock> claim_presence(const fs::path& lock) {
  const Stopwatch waited;
  for (;;) {
    if (auto held = FileLock::try_acquire(lock)) return held;
    if (waited.elapsed() > (is_present(lock) ? kLongestDeath : kLongestGlance)) return std::nullopt;
    std::this_thread::sleep_for(1ms);
  }
}

// Shared, so that a glance is not taken for presence.
bool is_present(const fs::path& lock) {
  return fs::exists(lock) && !FileLock::try_acquire(lock, FileLock::Mode::Shared);
}

}  // namespace perfsheriff
