#include "bot/daemon/retry.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/log.h"

namespace perfsheriff {

Retry retry_after(const std::exception& failure, int attempts, Time now) {
  constexpr Duration kLongestWait = 1h;
  const auto* error = dynamic_cast<const Error*>(&failure);
  const Duration asked(error != nullptr ? error->retry_after_seconds() : 0);
  const Duration own = kind_of(failure) == Error::Kind::TryAgain
                           ? std::min(Duration(std::pow(4.0, attempts - 1)), kLongestWait)
                           : kLongestWait;
  return {now + std::max(asked, own), asked > 0s, redact(failure.what())};
}

}  // namespace perfsheriff
