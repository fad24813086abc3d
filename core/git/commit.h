#pragma once

#include <string>

#include "core/base/clock.h"

namespace perfsheriff {

// All text here is other people's.
struct Commit {
  std::string sha;
  std::string subject;
  std::string author_name;
  std::string author_email;
  Time time;  // The committer's. For display only: order comes from ancestry.
};

}  // namespace perfsheriff
