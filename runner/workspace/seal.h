// A kept build that lost a file, to a power cut, a cleaner or a person, would fail or run slowly,
// and its commit would take the blame. So a job that is done with a build notes the names and sizes
// of its files, and the next job builds it again if they differ. Between those two moments a build
// has no seal, since benchmarks may write to it.
#pragma once

#include "runner/workspace/build_cache.h"

namespace perfsheriff {

// A cached build may lose a file to a power cut, a cleanup job or a person. It would then fail or
// run slowly, and its commit would be blamed. So a job that has finished with a build saves a
// checksum of its file names and sizes, and the next job rebuilds it if they differ. A build in use
// has no checksum, since benchmarks may write to it.
//
// save_checksum() only logs a warning if it cannot write the checksum.
void save_checksum(const BuildFolder& build) noexcept;
void remove_checksum(const BuildFolder& build);
bool checksum_differs(const BuildFolder& build);

}  // namespace perfsheriff
