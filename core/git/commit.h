#pragma once

#include <string>

#include "core/base/clock.h"

namespace perfsheriff {

// A commit's metadata. Its text is untrusted.
struct Commit {
  std::string sha;
  std::string subject;
  std::string author_name;
  std::string author_email;
  Time time;  // The committer date. Commits are ordered by ancestry, never by this.
};

}  // namespace perfsheriff
