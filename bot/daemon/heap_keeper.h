// A night takes tens or hundreds of megabytes for a few seconds. The allocator would keep them for
// the rest of the day, on the very machine whose memory the benchmarks need.
#pragma once

#include "core/base/clock.h"

namespace perfsheriff {

class HeapKeeper {
 public:
  HeapKeeper();

  // Called every second. Gives free memory back once a spell of work has ended.
  void attend();

 private:
  // Of this process's CPU time.
  Duration at_last_call_{0};
  Duration at_last_trim_{0};
};

}  // namespace perfsheriff
