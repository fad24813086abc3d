#pragma once

#include "bot/domain/series.h"

namespace perfsheriff {

// Who waits for the answer to a task or a lookup.
struct Owner {
  enum class Kind { Source, Nightly, Case, Task, Terminal, Order, Threads };

  Kind kind = Kind::Terminal;
  Id id = 0;

  bool operator==(const Owner&) const = default;
};

constexpr auto names_of(Owner::Kind) {
  return names("source", "nightly", "case", "task", "terminal", "order", "threads");
}

}  // namespace perfsheriff
