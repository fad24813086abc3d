// A kept build that lost a file, to a power cut, a cleaner or a person, would fail or run slowly,
// and its commit would take the blame. So a job that is done with a build notes the names and sizes
// of its files, and the next job builds it again if they differ. Between those two moments a build
// has no seal, since benchmarks may write to it.
#pragma once

#include "runner/workspace/build_cache.h"

namespace perfsheriff {

// Does nothing if the seal cannot be written.
void seal(const BuildFolder& build) noexcept;
void remove_seal(const BuildFolder& build);
bool seal_is_broken(const BuildFolder& build);

}  // namespace perfsheriff
