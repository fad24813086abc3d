#include "bot/daemon/retry.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace perfsheriff {

std::optional<Retry> next_retry(const RetryLimits& limits, const std::exception& failure,
                                int attempts, Time now) {
  constexpr Duration kLongestBackoff = 1h;
  const auto [message, kind] = to_failure(failure);
  const bool transient = kind == Error::Kind::TryAgain;
  const int tries = transient                       ? limits.transient
                    : kind == Error::Kind::BadInput ? limits.bad_input
                                                    : limits.permanent;
  const auto* error = dynamic_cast<const Error*>(&failure);
  const Duration requested(error != nullptr ? error->retry_after_seconds() : 0);
  const Duration backoff = transient
                               ? std::min(Duration(std::pow(4.0, attempts - 1)), kLongestBackoff)
                               : kLongestBackoff;
  const Duration wait = std::max(requested, backoff);
  if (attempts >= tries || wait > limits.longest_wait.value_or(wait)) return std::nullopt;
  return Retry{now + wait, requested > 0s, message};
}

}  // namespace perfsheriff
