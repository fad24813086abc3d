#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace perfsheriff {

// A move that interleaved runs did not bear out.
struct Doubt {
  std::int64_t position = 0;
  double before = 0;
  double after = 0;
  int patience = 0;  // How many further points at that level are no new evidence.
};

// What is remembered of a series from one night to the next. Positions are Nightly::position.
struct Watch {
  std::int64_t baseline = 0;  // Where its last accepted level starts.
  // Its latest real changes. They say nothing about its noise.
  std::vector<std::int64_t> explained;
  std::optional<Doubt> doubt;
};

}  // namespace perfsheriff
