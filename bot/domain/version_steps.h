#pragma once

#include "bot/domain/case.h"

namespace perfsheriff {

// A version is the same build whether or not its commit is known yet.
inline bool is_same_build(const Revision& one, const Revision& other) {
  return is_published(one) ? one.version == other.version : one == other;
}

// Whether commits account for it. If not, the two versions are all that is known of its cause.
inline bool is_traced(const VersionStep& step) {
  return step.verdict == BisectVerdict::Found || step.verdict == BisectVerdict::BenchmarkChanged;
}

inline bool is_same_step(const VersionStep& one, const VersionStep& other) {
  return one.before.version == other.before.version && one.after.version == other.after.version;
}

// The step between published versions that the case is about, or that holds its culprit.
inline const VersionStep* own_step(const Case& c) {
  if (!c.bisection || c.bisection->version_steps.empty()) return nullptr;
  return &c.bisection->version_steps.front();
}

// The case's last unaffected build of the same kind as `later`, since a published build is never
// compared with a compiled one. It is of the other kind only if the case has no such build.
inline const Revision& last_unaffected(const Case& c, const Revision& later) {
  if (c.culprit && !(is_published(later) && is_published(c.base.revision)))
    return c.culprit->before;
  return own_step(c) != nullptr ? own_step(c)->before : c.base.revision;
}

}  // namespace perfsheriff
