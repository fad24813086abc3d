// The lookup worker. The event worker must not wait for git or GitHub, so it stores each query as a
// lookup. This worker runs the query, retries transient failures, and stores the answer or the
// failure, which reaches the lookup's owner as an event.

#include <memory>

#include "bot/daemon/workers.h"
#include "bot/store/queues.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/numbers.h"

namespace perfsheriff::daemon {
namespace {

void answer_lookup(store::Store& store, Clock& clock, const Answerers& answerers,
                   const store::lookups::Pending& waiting) {
  std::optional<Lookup> lookup = store::lookups::find(store, waiting.id);
  if (!lookup) return;
  try {
    const auto answerer = answerers.find(lookup->kind);
    if (answerer == answerers.end()) {
      throw give_up("the configuration has nothing that answers a {} lookup",
                    store::plain_kind(lookup->kind));
    }
    lookup->answer = answerer->second(lookup->question);
  } catch (const std::exception& failure) {
    const Time now = clock.now();
    const RetryLimits& limits = waiting.policy == store::lookups::RetryPolicy::Long
                                    ? kLongLookupRetries
                                    : kShortLookupRetries;
    if (const std::optional<store::Retry> retry =
            next_retry(limits, failure, lookup->attempts + 1, now)) {
      log::warning("the {} lookup will be tried again in {}: {}", store::plain_kind(lookup->kind),
                   format_duration(retry->not_before - now), retry->failure);
      store::lookups::postpone(store, lookup->id, *retry);
      return;
    }
    lookup->failure = to_failure(failure);
  }
  store::Transaction transaction(store);
  store::lookups::settle(store, *lookup);
  transaction.commit();
}

}  // namespace

bool answer_due_lookups(Owner owner, store::Store& store, Clock& clock,
                        const Answerers& answerers) {
  bool any = false;
  for (const store::lookups::Pending& waiting : store::lookups::due(store, clock.now())) {
    if (store::lookups::find(store, waiting.id).value_or(Lookup()).owner != owner) continue;
    answer_lookup(store, clock, answerers, waiting);
    any = true;
  }
  return any;
}

Worker make_lookup_worker(const Config& config, Clock& clock, Answerers answerers,
                          std::function<bool(const std::string& kind)> accepts,
                          const LoopScope& scope) {
  return [&clock, scope, answerers = std::move(answerers), accepts = std::move(accepts),
          store = std::make_shared<store::Store>(config.state_dir)]() -> Duration {
    for (const store::lookups::Pending& waiting :
         store::lookups::due(*store, clock.now(), scope.task)) {
      if (!accepts(waiting.kind)) continue;
      answer_lookup(*store, clock, answerers, waiting);
      return 0s;
    }
    return kIdlePause;
  };
}

}  // namespace perfsheriff::daemon
