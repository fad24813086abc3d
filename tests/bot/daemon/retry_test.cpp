#include <gtest/gtest.h>

#include "bot/daemon/workers.h"
#include "core/base/error.h"

namespace perfsheriff::daemon {
namespace {

// The time from the first attempt to the last, if every attempt fails in this way.
Duration time_until_given_up(const RetryLimits& limits, const Error& failure) {
  Time now;
  for (int attempts = 1;; ++attempts) {
    const std::optional<store::Retry> retry = next_retry(limits, failure, attempts, now);
    if (!retry) return now - Time();
    now = retry->not_before;
  }
}

TEST(RetryLimits, LastAsLongAsTheirTableSays) {
  const Error outage = try_again("502");
  EXPECT_EQ(time_until_given_up(kTerminalJobRetries, outage), 5s);
  EXPECT_EQ(time_until_given_up(kJobRetries, outage), 341s);
  EXPECT_EQ(
      std::chrono::round<std::chrono::days>(time_until_given_up(kOutageJobRetries, outage)).count(),
      2);
  EXPECT_EQ(std::chrono::round<std::chrono::days>(time_until_given_up(kLongLookupRetries, outage))
                .count(),
            4);
  EXPECT_EQ(time_until_given_up(kMessageRetries, give_up("410")), 23h);
}

TEST(RetryLimits, DependOnTheKindOfFailure) {
  EXPECT_FALSE(next_retry(kJobRetries, bad_input("no token"), 1, Time()));
  EXPECT_TRUE(next_retry(kOutageJobRetries, bad_input("no token"), 1, Time()));
  EXPECT_FALSE(next_retry(kOutageJobRetries, Error(Error::Kind::UnfitMachine, "smt"), 1, Time()));
}

TEST(RetryLimits, AServersWaitIsKeptOrEndsAShortLookup) {
  const Error limited(Error::Kind::TryAgain, "rate limit", 60);
  EXPECT_FALSE(next_retry(kShortLookupRetries, limited, 1, Time()));
  const store::Retry retry = next_retry(kLongLookupRetries, limited, 1, Time()).value();
  EXPECT_EQ(retry.not_before, Time() + 60s);
  EXPECT_TRUE(retry.held);
}

}  // namespace
}  // namespace perfsheriff::daemon
