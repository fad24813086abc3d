// A lock by which one process says that it is at work, and which others glance at.
#pragma once

#include <optional>

#include "core/base/files.h"

namespace perfsheriff {

// Unset if another process is present. It outwaits one that only glances, or is just dying.
std::optional<FileLock> claim_presence(const fs::path& lock);

bool is_present(const fs::path& lock);

}  // namespace perfsheriff
