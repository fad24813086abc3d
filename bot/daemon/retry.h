// When the workers try a failed event, lookup, job or message again, and when they give up.
//
// All of them use exponential backoff: 1 s, 4 s, 16 s and so on, up to an hour. A failure that is
// not transient waits the full hour at once, and a rate limit waits at least as long as the server
// asks. They differ only in their limits, which are all in the table below.
#pragma once

#include <exception>
#include <limits>
#include <optional>

#include "bot/store/store.h"

namespace perfsheriff {

// How many attempts are made in all, by the kind of the latest failure. 1 means no retry.
struct RetryLimits {
  int transient = 1;
  int bad_input = 1;
  int permanent = 1;
  std::optional<Duration> longest_wait;  // If set, give up rather than wait longer.
};

constexpr int kUnlimitedTries = std::numeric_limits<int>::max();

// A dropped event would leave its case or command waiting for ever.
constexpr RetryLimits kEventRetries{kUnlimitedTries, kUnlimitedTries, kUnlimitedTries};

// For lookups::RetryPolicy::Short: somebody is waiting, or the lookup is soon repeated anyway.
constexpr RetryLimits kShortLookupRetries{.transient = 3, .longest_wait = 10s};
// Four days, which covers a long weekend.
constexpr RetryLimits kLongLookupRetries{.transient = 102};

// About five minutes. A nightly gets no more: the next poll measures it again, and missing
// nightlies must be noticed.
constexpr RetryLimits kJobRetries{.transient = 6};
// Five seconds, for a task that was started at a terminal.
constexpr RetryLimits kTerminalJobRetries{.transient = 3};
// Two days, for a case's job during an outage of a git remote, a scheduler or GitHub, because the
// case has hours of measurements to lose. Bad input counts as an outage too: somebody will replace
// a revoked token or restore a missing directory.
constexpr RetryLimits kOutageJobRetries{.transient = 54, .bad_input = 54};
constexpr RetryLimits kCancelRetries{.transient = 4};

// A message that GitHub rejects permanently, for example on a deleted issue, is dropped after a
// day. Others are kept, because even a revoked token is replaced some day.
constexpr RetryLimits kMessageRetries{kUnlimitedTries, kUnlimitedTries, 24};

// The retry that follows `attempts` attempts, of which the last has just ended with `failure`.
// Unset if the limits allow none.
std::optional<Retry> next_retry(const RetryLimits& limits, const std::exception& failure,
                                int attempts, Time now);

}  // namespace perfsheriff
