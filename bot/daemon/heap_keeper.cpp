#include "bot/daemon/heap_keeper.h"

#include <ctime>
#include <utility>

#include <malloc.h>

namespace perfsheriff {
namespace {

constexpr Duration kSpellOfWork = 30ms;
constexpr Duration kAtRest = 2ms;
constexpr int kLargestIdleTop = 1 << 20;

Duration cpu_time() { return Duration(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

}  // namespace

// malloc_trim leaves the top of each thread's heap alone, and by default glibc raises this
// threshold with the largest block that it has seen.
HeapKeeper::HeapKeeper() { ::mallopt(M_TRIM_THRESHOLD, kLargestIdleTop); }

void HeapKeeper::attend() {
  const Duration now = cpu_time();
  const bool at_rest = now - std::exchange(at_last_call_, now) < kAtRest;
  if (!at_rest || now - at_last_trim_ < kSpellOfWork) return;
  ::malloc_trim(0);
  at_last_trim_ = now;
}

}  // namespace perfsheriff
