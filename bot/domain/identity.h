#pragma once

#include <string>

#include "core/model/build.h"

namespace perfsheriff {

// What tells one nightly from another: its version if it is published, else its full SHA. Two
// versions may share a commit, and a version's commit may be learnt late.
inline const std::string& identity_of(const Revision& revision) {
  return is_published(revision) ? revision.version : revision.commit;
}

}  // namespace perfsheriff
